package scaffold

import (
	"cmp"
	"embed"
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	files "github.com/wasched/wasched/internal/script/source"
	"github.com/wasched/wasched/sdk"
)

// The suffix .tmpl keeps Go's tools and git from taking a template for the real thing.
//
//go:embed all:templates
var templates embed.FS

// Languages are those that [New] can write a plugin in.
var Languages = []string{"go", "c", "rust", "zig", "assemblyscript", "python", "javascript", "typescript"}

// scripts has, for each language that needs no toolchain, its extension and the SDK's file for editors.
var scripts = map[string]struct{ extension, stub string }{
	"python":     {".py", "python/wasched.pyi"},
	"javascript": {".js", "javascript/wasched.d.ts"},
	"typescript": {".ts", "javascript/wasched.d.ts"},
}

// Source is the source of a new plugin, and what to do with it.
type Source struct {
	Files []string // the paths written
	Needs string   // the toolchain, in words; empty for a script
	Setup string   // a shell command to run once, with a network; often empty
	Build string   // the shell command that builds it into the plugins folder; empty for a script
	Entry string   // the lines that make a job of it
}

// New writes a script to the plugins folder, or a plugin's source to src/NAME there. The name is
// a valid job's, and the language one of [Languages]. It replaces nothing, and refuses a name
// that would then mean two things.
func New(name, language, plugins string) (Source, error) {
	dir := filepath.Join(plugins, "src", name)
	taken := []string{dir}
	for _, extension := range append([]string{".wasm"}, files.Extensions...) {
		taken = append(taken, filepath.Join(plugins, name+extension), filepath.Join(plugins, name, "main"+extension))
	}
	if i := slices.IndexFunc(taken, exists); i >= 0 {
		return Source{}, fmt.Errorf("%s is there already: choose another name", taken[i])
	}
	entry := fmt.Sprintf("[%s]\nschedule = \"every 1m\"", toml.Key{"jobs", name})
	if script, isScript := scripts[language]; isScript {
		written, err := writeScript(filepath.Join(plugins, name+script.extension), script.stub)
		return Source{Files: written, Entry: entry}, err
	}
	source := recipe(language, ShellWord("../../"+name+".wasm"))
	source.Entry = entry
	write := func(from fs.FS, root, to string) error {
		return fs.WalkDir(from, root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			text, err := fs.ReadFile(from, path)
			if err != nil {
				return err
			}
			path = filepath.Join(to, strings.TrimSuffix(strings.TrimPrefix(path, root), ".tmpl"))
			source.Files = append(source.Files, path)
			return create(path, []byte(strings.ReplaceAll(string(text), "{{build}}", source.Build)))
		})
	}
	err := write(templates, "templates/"+language, dir)
	if err != nil {
		return Source{}, err
	}
	if language == "go" {
		err = write(sdk.Files, language, filepath.Join(dir, "wasched"))
	} else {
		err = write(sdk.Files, language, dir)
	}
	source.Setup, source.Build = inFolder(dir, source.Setup), inFolder(dir, source.Build)
	return source, err
}

// writeScript returns the paths that it wrote. The stub serves all scripts of the folder.
func writeScript(path, stub string) ([]string, error) {
	text, err := templates.ReadFile("templates/scripts/script" + filepath.Ext(path) + ".tmpl")
	stubText, stubErr := sdk.Files.ReadFile(stub)
	if err = cmp.Or(err, stubErr, create(path, text)); err != nil {
		return nil, err
	}
	if stub = filepath.Join(filepath.Dir(path), filepath.Base(stub)); exists(stub) {
		return []string{path}, nil
	}
	return []string{path, stub}, create(stub, stubText)
}

// recipe returns a language's commands, as they are run in the source's folder.
func recipe(language, wasm string) Source {
	switch language {
	case "go":
		return Source{Needs: "Go 1.24 or later", Build: "GOOS=wasip1 GOARCH=wasm go build -o " + wasm}
	case "c":
		return Source{
			Needs: "clang and a WASI sysroot. On Debian: apt install clang lld wasi-libc libclang-rt-dev-wasm32",
			Build: `clang --target=wasm32-wasi --sysroot="${WASI_SYSROOT:-/usr}" -O2 -s main.c -o ` + wasm,
		}
	case "rust":
		return Source{
			Needs: "Rust with its WASI target: rustup target add wasm32-wasip1, or on Debian: apt install rustc libstd-rust-dev-wasm32",
			Build: "rustc --edition 2021 --target " + rustTarget() + " -O -C strip=debuginfo main.rs -o " + wasm,
		}
	case "zig":
		return Source{Needs: "Zig 0.15", Build: "zig build-exe main.zig -target wasm32-wasi -O ReleaseSmall -femit-bin=" + wasm}
	}
	return Source{
		Needs: "Node.js 20 or later, and the compiler",
		Setup: "npm install",
		Build: "node_modules/.bin/asc main.ts --config node_modules/@assemblyscript/wasi-shim/asconfig.json -O -o " + wasm,
	}
}

// rustTarget returns the target's name, which changed in Rust 1.78. No release since 1.84
// knows the old one, and Debian 12's knows no other.
func rustTarget() string {
	list, err := exec.Command("rustc", "--print", "target-list").Output()
	if err == nil && !slices.Contains(strings.Fields(string(list)), "wasm32-wasip1") {
		return "wasm32-wasi"
	}
	return "wasm32-wasip1"
}

func inFolder(dir, command string) string {
	if command == "" {
		return ""
	}
	return "(cd " + ShellWord(filepath.ToSlash(dir)) + " && " + command + ")"
}
