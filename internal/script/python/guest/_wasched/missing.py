"""Says by name what the sandbox lacks, where Python's own words would puzzle."""

import os
import sys

NO_PROCESSES = "wasched runs no subprocesses"
PROCESS_MODULES = {"multiprocessing", "_multiprocessing", "_posixsubprocess", "_posixshmem"}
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
    if not isinstance(error, ImportError) or not error.name:
        return ""
    if error.name in PROCESS_MODULES:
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
    return "a script brings its own packages: make it main.py in a folder, and fill that with pip install -t FOLDER"
