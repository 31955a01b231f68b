package python

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/wasched/wasched/internal/script/source"
)

// This file guesses from a script's text what it imports. A wrong guess only costs time: any
// other module is compiled or imported by the run that needs it.

// preloaded are the standard modules that each level's image has, besides those of the levels
// below. A higher one takes longer to copy. Before one is added, see what it and its imports read
// of the world as they load: _wasched/run.py has to put that right.
var preloaded = [...][]string{
	strings.Fields("atexit builtins codecs errno gc io itertools marshal math os os.path posixpath stat sys time __future__"),
	strings.Fields(`wasched argparse base64 binascii bisect calendar collections collections.abc contextlib copy csv dataclasses datetime
		decimal enum fnmatch functools glob hashlib heapq hmac json logging operator pathlib random re secrets shutil string struct
		tempfile textwrap traceback typing urllib urllib.parse uuid warnings zoneinfo _strptime
		encodings.ascii encodings.latin_1 encodings.utf_8_sig _wasched.patterns`),
	strings.Fields(`email email.message email.parser email.utils encodings.idna getpass gzip html http http.client http.cookiejar
		http.cookies importlib.resources importlib.util ipaddress mimetypes netrc platform queue select selectors socket ssl
		urllib.error urllib.request zipfile _wasched.web`),
	strings.Fields(`asyncio concurrent.futures configparser email.mime.application email.mime.multipart email.mime.text email.policy
		fractions html.parser importlib.metadata logging.handlers pickle pprint shlex smtplib sqlite3 statistics subprocess tarfile
		tomllib xml.etree.ElementTree`),
}

// levelFor returns the lowest level that has all that it can of these modules.
func levelFor(modules []string) (level int) {
	for _, module := range modules {
		found := slices.IndexFunc(preloaded[:], func(names []string) bool { return slices.Contains(names, module) })
		if top, _, _ := strings.Cut(module, "."); found < 0 && !slices.Contains(preloaded[0], top) {
			found = 1 // it is likely to import some of those
		}
		level = max(level, found)
	}
	return level
}

// follow returns the script's files that its main one may import, that one first, and the
// modules that they import from elsewhere.
func follow(s *source.Source) (reached, foreign []string) {
	reached, seen := []string{s.Main}, map[string]bool{s.Main: true}
	for i := 0; i < len(reached); i++ {
		for _, module := range importsOf(s.Code(reached[i]), path.Dir(reached[i])) {
			own := false
			for at := module; at != "."; at = path.Dir(at) { // its packages are imported too
				for _, name := range []string{at + ".py", at + "/__init__.py"} {
					_, exists := s.Files[name]
					exists = exists && len(s.Files) > 1 // see topModules
					if own = own || exists; exists && !seen[name] {
						reached, seen[name] = append(reached, name), true
					}
				}
			}
			if !own {
				foreign = append(foreign, strings.ReplaceAll(module, "/", "."))
			}
		}
	}
	return reached, foreign
}

var (
	importStatement = regexp.MustCompile(`(?:^|[;:])\s*(?:from\s+(\.*)([\pL\w.]*)\s+)?import\b\s*(\([^)]*|[^;#\n]*)`)
	importedName    = regexp.MustCompile(`#.*|([\pL_][\pL\w.]*)(?:\s+as\s+[\pL\w]+)?`)
)

// importsOf returns, as clean paths, the modules that a file in a folder may import. What it
// takes from one may be a module as well.
func importsOf(text, folder string) (modules []string) {
	for text != "" {
		line, rest, _ := strings.Cut(text, "\n")
		if strings.Contains(line, "import (") && !strings.Contains(line, ")") {
			line, rest, _ = strings.Cut(text, ")")
		}
		if text = rest; !strings.Contains(line, "import") {
			continue
		}
		for _, statement := range importStatement.FindAllStringSubmatch(line, -1) {
			from := strings.ReplaceAll(statement[2], ".", "/")
			if dots := len(statement[1]); dots > 0 {
				from = path.Join(folder, strings.Repeat("../", dots-1), from)
			}
			modules = append(modules, path.Join(".", from))
			for _, name := range importedName.FindAllStringSubmatch(statement[3], -1) {
				modules = append(modules, path.Join(".", from, strings.ReplaceAll(name[1], ".", "/")))
			}
		}
	}
	return slices.DeleteFunc(modules, func(module string) bool { return module == "." })
}
