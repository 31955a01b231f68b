package python

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/gob"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/wasched/wasched/internal/script/bridge"
	"github.com/wasched/wasched/internal/script/source"
)

// Python compiles regular expressions in Python, and that can be half of the time that a package
// takes to import. They are built by its code, so the text does not tell them. Hence a script's
// packages are imported once when it is loaded, by a run that is given nothing, and what each
// pattern compiled to is kept like bytecode. Nothing else of that run is.

const (
	rehearsalTime = 3 * time.Second
	maxPatterns   = 4 << 20 // bytes
)

// patterns returns the compiled patterns of a script's packages, by the keys of _wasched/patterns.py.
func (e *Engine) patterns(ctx context.Context, script *bridge.Script, s *source.Source, reached []string) (found map[string]string, err error) {
	var packages []string
	key := sha256.New()
	for _, name := range reached {
		if top, rest, inPackage := strings.Cut(name, "/"); inPackage {
			fmt.Fprintf(key, "%q %d %s", name, len(s.Files[name]), s.Files[name])
			if rest == "__init__.py" {
				packages = append(packages, top)
			}
		}
	}
	if packages == nil {
		return nil, nil
	}
	encoded, err := e.runtime.Remember(fmt.Sprintf("patterns %s %x", script.Engine.Hash(), key.Sum(nil)), func() ([]byte, error) {
		rehearsal, noted, room := *script, map[string]string{}, maxPatterns
		rehearsal.Main, rehearsal.Extra = "", maps.Clone(script.Extra)
		rehearsal.Extra["note_pattern"] = bridge.Function{Takes: "bb", Call: func(r *bridge.Run, a []bridge.Arg) int64 {
			if size := int(a[0].Length) + int(a[1].Length) + 1<<8; size <= room {
				noted[string(r.Bytes(a[0]))], room = string(r.Bytes(a[1])), room-size
			}
			return 0
		}}
		spec := bridge.Preparing(append([]string{"", "patterns"}, packages...)...)
		spec.Timeout, spec.Memory, spec.Tmp = rehearsalTime, 0, 1
		rehearsal.Run(ctx, spec) // however it ends, what it has noted is right
		var encoded bytes.Buffer
		err := cmp.Or(ctx.Err(), gob.NewEncoder(&encoded).Encode(noted))
		return encoded.Bytes(), err
	})
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(encoded)).Decode(&found)
	}
	return found, err
}
