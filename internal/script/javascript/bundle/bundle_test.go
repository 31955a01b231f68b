package bundle

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/wasched/wasched/internal/script/source"
)

func TestWhatAnImportFinds(t *testing.T) {
	manifests := map[string]string{
		"package.json":                       `{"imports": {"#lib/*": "./lib/*.ts", "#plain": "plain"}}`,
		"node_modules/main/package.json":     `{"main": "./dist", "module": "esm.js"}`,
		"node_modules/@a/both/package.json":  `{"exports": {".": {"types": "./x.d.ts", "require": "./c.cjs", "import": {"default": "./m.js"}}, "./x/*": "./all/*.js", "./x/deep/*": ["./deep/*.js"]}}`,
		"node_modules/web/package.json":      `{"exports": {"node": "./node.js", "browser": "./web.js"}}`,
		"node_modules/replaced/package.json": `{"main": "node.js", "browser": {"./node.js": "./web.js", "net": false}}`,
	}
	files := strings.Fields(`lib/a.ts lib/a.js lib/only.ts lib/folder/index.js node_modules/plain/index.js node_modules/plain/index.ts
		node_modules/main/dist/index.js node_modules/main/esm.js node_modules/@a/both/c.cjs node_modules/@a/both/m.js node_modules/@a/both/all/y.js
		node_modules/@a/both/deep/y.js node_modules/web/node.js node_modules/web/web.js node_modules/replaced/node.js node_modules/replaced/web.js
		node_modules/.pnpm/l/node_modules/linked/index.js node_modules/.pnpm/l/node_modules/its/index.js node_modules/events/index.js`)
	for statement, want := range map[string]string{
		`import "./lib/a"`:                  "lib/a.ts",
		`import "./lib/a.js"`:               "lib/a.js",
		`import "./lib/only.js"`:            "lib/only.ts",
		`await import("./lib/folder")`:      "lib/folder/index.js",
		`import "#lib/a"`:                   "lib/a.ts",
		`import "#plain"`:                   "node_modules/plain/index.js",
		`import "main"`:                     "node_modules/main/dist/index.js",
		`import "main/esm"`:                 "node_modules/main/esm.js",
		`import "@a/both"`:                  "node_modules/@a/both/m.js",
		`require("@a/both")`:                "node_modules/@a/both/c.cjs",
		`import "@a/both/x/y"`:              "node_modules/@a/both/all/y.js",
		`import "@a/both/x/deep/y"`:         "node_modules/@a/both/deep/y.js",
		`import "@a/both/m.js"`:             `cannot find "@a/both/m.js"`,
		`import "web"`:                      "node_modules/web/web.js",
		`import "replaced"`:                 "node_modules/replaced/web.js",
		`import "linked"`:                   "node_modules/.pnpm/l/node_modules/its/index.js",
		`import "events"`:                   "node_modules/events/index.js",
		`import "node:events"`:              "node:events is not available",
		`try { require("absent") } catch{}`: `"absent"`,
	} {
		s := source.Single("main.js", statement)
		s.Links = map[string]string{"node_modules/linked": "node_modules/.pnpm/l/node_modules/linked"}
		for name, text := range manifests {
			s.Files[name] = text
		}
		for _, name := range files {
			s.Files[name] = "found(" + strconv.Quote(name) + ");"
		}
		s.Files["node_modules/.pnpm/l/node_modules/linked/index.js"] = `require("its")`
		s.Files["node_modules/replaced/web.js"] += `require("net")`
		b := Make(s)
		got := b.Code
		if b.Mistake != nil {
			got = b.Mistake.Text
		} else if !strings.HasPrefix(want, `"`) {
			want = "found(" + strconv.Quote(want) + ")"
		}
		if !strings.Contains(got, want) || strings.Count(got, "found(") > 1 {
			t.Errorf("%s: got %s, want %s", statement, got, want)
		}
	}
}

func TestNothingOfTheHostIsRead(t *testing.T) {
	t.Chdir(t.TempDir())
	here, _ := os.Getwd()
	for name, text := range map[string]string{
		"private.json": `"sesame"`, "node_modules/host/index.js": `leak("sesame")`, "tsconfig.json": "sesame",
		"private.map": `{"version": 3, "sources": ["sesame"], "mappings": "AAAA"}`,
	} {
		if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil || os.WriteFile(name, []byte(text), 0o666) != nil {
			t.Fatal("cannot write ", name)
		}
	}
	here = filepath.ToSlash(here)
	for code, refused := range map[string]bool{
		`leak(require("` + here + `/private.json"))`:                   true,
		`leak(require("file://` + here + `/private.json"))`:            true,
		`leak(require("../` + filepath.Base(here) + `/private.json"))`: true,
		`leak(require("./private.json"))`:                              true,
		`leak(require("p"))`:                                           true,
		`leak(require("p/../../../private.json"))`:                     true,
		`import "host"`:                   true,
		"leak(require(`./${name}.json`))": true,
		"leak()\n//# sourceMappingURL=file://" + here + "/private.map":          false,
		"leak(__dirname)\n//# sourceMappingURL=file://" + here + "/private.map": false,
	} {
		s := source.Single("main.js", code)
		s.Files["node_modules/p/package.json"] = `{"main": "../../../` + filepath.Base(here) + `/private.json"}`
		if b := Make(s); (b.Mistake != nil) != refused || strings.Contains(b.Code+b.Map, "sesame") {
			t.Errorf("%s: got %+v", code, b)
		}
	}
}

// A module takes all of a CommonJS package's exports as its default, as in Node.js.
func TestModulesAreKnownByTheirPackage(t *testing.T) {
	s := source.Single("main.js", `import p from "./p.cjs"; use(p)`)
	s.Files["p.cjs"], s.Files["package.json"] = "exports.a = 1", `{"type": "module"}`
	if b := Make(s); !strings.Contains(b.Code, "require_p(), 1)") || !strings.Contains(b.Code, `{"use strict";`) {
		t.Errorf("got %+v", b)
	}
}
