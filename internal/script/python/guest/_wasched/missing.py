"""Says by name what the sandbox lacks, where Python's own words would puzzle."""

import errno
import os
import sys

NO_PROCESSES = "wasched runs no subprocesses"
PROCESS_MODULES = {"_multiprocessing", "_posixsubprocess", "_posixshmem"}
PROCESS_FUNCTIONS = ("system", "popen", "fork", "exec", "spawn", "posix_spawn", "kill", "wait", "pipe")


def explain(error: BaseException | None) -> str:
    """Return advice on an exception or on one that led to it, or nothing."""
    for _ in range(10):
        if error is None:
            break
        if advice := advise(error):
            return advice
        error = error.__cause__ or error.__context__
    return ""


def advise(error: BaseException) -> str:
    if isinstance(error, AttributeError) and error.obj is os and (error.name or "").startswith(PROCESS_FUNCTIONS):
        return NO_PROCESSES
    if isinstance(error, OSError) and "does not support processes" in str(error):
        return NO_PROCESSES
    if isinstance(error, OSError) and error.errno == errno.EROFS:
        return 'a job writes only to /tmp, and to the folders that its dirs grant with ":rw"'
    if isinstance(error, FileNotFoundError) and isinstance(error.filename, str) and not os.path.exists(os.path.dirname(error.filename) or "/"):
        return "a job sees only the folders that its dirs grant"
    if getattr(error, "sqlite_errorname", "") == "SQLITE_NOTADB":
        return "nor can this SQLite open one that is in WAL mode"
    if not isinstance(error, ImportError) or not error.name:
        return ""
    if error.name in PROCESS_MODULES or error.name.startswith("multiprocessing."):
        return NO_PROCESSES
    package, _, name = error.name.rpartition(".")
    if not isinstance(error, ModuleNotFoundError):
        package, name = error.name, str(error).partition("'")[2].partition("'")[0]  # cannot import name 'x'
    folder = "/plugin/" + package.replace(".", "/")
    for file in os.listdir(folder) if os.path.isdir(folder) else ():
        if file.startswith(name + ".") and file.endswith((".so", ".pyd")):
            return f"{file} is a C extension, which wasched cannot load: use a package in pure Python"
    if package or not isinstance(error, ModuleNotFoundError):
        return ""
    if name in sys.stdlib_module_names:
        return f"{name} is a part of the standard library that wasched's Python lacks"
    if sys.argv[0] == "/plugin/main.py":
        return "put the module beside main.py, or install its package there with pip install -t FOLDER"
    return "a lone script imports no neighbour: make it main.py in a folder, with its modules, and with packages from pip install -t FOLDER"
