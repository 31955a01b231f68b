// Package sdk holds the guests' side of the host functions, for `wasched new` to copy.
package sdk

import "embed"

// Files has a folder for each language.
//
//go:embed go/wasched.go go/host_wasip1.go go/host_other.go go/web/web.go c rust zig assemblyscript
var Files embed.FS
