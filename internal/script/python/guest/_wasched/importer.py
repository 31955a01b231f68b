"""Finds a script's bytecode, and mends standard modules as they load."""

from __future__ import annotations

import marshal
import sys
from importlib.machinery import FileFinder, ModuleSpec, SourceFileLoader

from . import host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.abc import Loader
    from types import CodeType, ModuleType

OWN = "/plugin"

# For a standard module, the bridge's module and its function that mends it.
MENDS = {
    "_datetime": ("localtime", "mend_datetime"),
    "_socket": ("sockets", "mend_socket"),
    "select": ("sockets", "mend_select"),
    "asyncio": ("loop", "mend"),
    "hashlib": ("hashes", "mend"),
    "_sqlite3": ("database", "mend"),
}

_startup: frozenset[str] = frozenset()


class ScriptLoader(SourceFileLoader):
    """Loads a file of the script's, from the bytecode that the host has if it has any."""

    def get_code(self, fullname: str) -> CodeType | None:
        bytecode = host.answer(b"bytecode", self.path.encode(errors="replace"))
        return marshal.loads(bytecode) if bytecode else super().get_code(fullname)


class MendingLoader:
    """Stands in for the loader of a standard module until that has run."""

    def __init__(self, loader: Loader) -> None:
        self.loader = loader

    def create_module(self, spec: ModuleSpec) -> ModuleType | None:
        return self.loader.create_module(spec)

    def exec_module(self, module: ModuleType) -> None:
        if module.__spec__:
            module.__spec__.loader = module.__loader__ = self.loader
        self.loader.exec_module(module)
        mender, function = MENDS[module.__name__]
        getattr(__import__("_wasched." + mender, fromlist=[function]), function)(module)


class Finder:
    """Comes before Python's own finders."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        for finder in sys.meta_path if name in MENDS else ():
            if finder is not Finder and (spec := finder.find_spec(name, path, target)) and spec.loader:
                if not isinstance(spec.loader, ScriptLoader):
                    spec.loader = MendingLoader(spec.loader)  # type: ignore[assignment]
                return spec
        return find_compiled(name, (sys.path if path is None else path)[:1])


def find_compiled(name: str, first: Sequence[str]) -> ModuleSpec | None:
    """Find a module that the host has compiled, if it is in the first folder to look in. That spares the search."""
    if not first or name in _startup:
        return None
    stem = f"{first[0]}/{name.rpartition('.')[2]}"
    for file in stem + "/__init__.py", stem + ".py":
        if host.call(b"bytecode", file.encode(errors="replace"), b""):
            spec = ModuleSpec(name, ScriptLoader(name, file), origin=file)
            spec.has_location, spec.cached = True, file + "c"
            spec.submodule_search_locations = None if file == stem + ".py" else [stem]
            return spec
    return None


def find_in_script(path: str) -> FileFinder:
    """Serve as the first of sys.path_hooks."""
    if not (path + "/").startswith(OWN + "/"):
        raise ImportError
    return FileFinder(path, (ScriptLoader, [".py"]))


def install(startup: frozenset[str]) -> None:
    """Put the finders in place. Startup are the modules that a script cannot hide."""
    global _startup
    _startup = startup
    sys.meta_path.insert(1, Finder)  # after that of the bridge
    sys.path_hooks.insert(0, find_in_script)


def adopt(modules: list[str]) -> None:
    """Put the script's folder first on the path, as if nothing had been imported before."""
    sys.path.insert(0, OWN)
    if hidden := {name for name in modules if name in sys.modules and name not in _startup}:
        for name in [name for name in sys.modules if name.partition(".")[0] in hidden]:
            del sys.modules[name]
