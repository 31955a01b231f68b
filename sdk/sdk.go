// Package sdk holds the guests' side of the host functions, for `wasched new` to copy.
package sdk

import "embed"

// Files has a folder for each language.
//
//go:embed go/wasched.go go/data.go go/http.go go/body.go go/handle.go go/place.go go/socket.go go/*_wasip1.go go/*_other.go
//go:embed go/web/web.go go/web/dial.go go/std/std.go go/std/std_wasip1.go
//go:embed c rust zig assemblyscript python javascript
var Files embed.FS
