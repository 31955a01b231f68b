// Package engines embeds the interpreters. They are others' work and are not committed: `make
// engines` fetches the packages that ../package-lock.json pins, and assembles them in built.
package engines

import (
	"embed"
	"fmt"
)

// What a build may have.
const (
	Python     = "python.wasm"
	QuickJS    = "quickjs.wasm"
	JavaScript = "bridge.js" // the JavaScript side, bundled with the packages that it uses
)

//go:embed built
var built embed.FS

// Read returns one of these. If this build lacks it, the error says how to get it.
func Read(name string) ([]byte, error) {
	content, err := built.ReadFile("built/" + name)
	if err != nil {
		return nil, fmt.Errorf(`this wasched was built without the engines for scripts (%s): install npm, and build it again with "make install"`, name)
	}
	return content, nil
}
