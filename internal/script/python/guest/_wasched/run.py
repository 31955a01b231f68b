"""One run: puts right what the image remembers, runs the script, and ends as Python would."""

from __future__ import annotations

import atexit
import builtins
import gc
import io
import os
import sys
import time

from . import host, importer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

Module = type(sys)

# What is done after the script's own exit handlers, if it has not failed.
on_success: list[Callable[[], None]] = []

_access = os.access
_boot = sys.modules["__main__"]  # whose frame is still there


def prepare() -> None:
    """Change what is the same for all runs."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)  # a timeout loses no line
    gc.set_threshold(20_000)  # Python's own 700 has a tenth of a large import go to collecting
    os.access = access  # type: ignore[assignment]


def access(path: str, mode: int, *, dir_fd: int | None = None, **options: bool) -> bool:
    """Ask a path's own folder whether it may be written to. The C library would ask the root."""
    if not mode & os.W_OK or dir_fd is not None or not _access(path, os.F_OK):
        return _access(path, mode, dir_fd=dir_fd, **options)
    folder, name = (path, ".") if os.path.isdir(path) else os.path.split(os.path.abspath(path))
    fd = os.open(folder, os.O_RDONLY)
    try:
        return _access(name, mode, dir_fd=fd, **options)
    finally:
        os.close(fd)


def resume() -> None:
    """Begin a run. The host calls this, and it does not return."""
    sys.argv = os.fsdecode(host.answer(b"arguments")).split("\0")
    if not sys.argv[0]:  # it is no run of a job's, but one in which a module of the bridge does its part of a load
        repair()
        host.call(b"exit", __import__("_wasched." + sys.argv[1], fromlist=["main"]).main(sys.argv[2:]), b"")
    known = len(sys.modules)
    main = sys.modules["__main__"] = Module("__main__")
    code, failure = 0, ""
    try:
        repair()
        loader = importer.ScriptLoader("__main__", sys.argv[0])
        vars(main).update(__file__=sys.argv[0], __loader__=loader, __builtins__=builtins, __cached__=None)
        exec(loader.get_code("__main__") or "", vars(main))
    except BaseException as error:
        code, failure = report(error)
    try:
        atexit._run_exitfuncs()
        for work in on_success if code == 0 else ():
            work()
        close_down(main, known)
    except BaseException as error:
        if code == 0:
            code, failure = report(error)
    host.call(b"exit", code, failure.encode(errors="replace"))


def repair() -> None:
    """Have the modules of the image read again what they read of the world when they were imported."""
    variables: dict[bytes, bytes] = vars(os.environ)["_data"]
    variables.clear()
    variables.update([pair.split(b"=", 1) for pair in host.answer(b"variables").split(b"\0")])  # type: ignore[misc]
    if b"PYTHONPATH" in variables:
        sys.path[:0] = os.environ["PYTHONPATH"].split(":")
    if "random" in sys.modules:  # and so the others of that image
        sys.modules["random"].seed()
        logging = vars(sys.modules["logging"])
        logging["_startTime"] = time.time_ns() if isinstance(logging["_startTime"], int) else time.time()
        if variables[b"PYTHONTZPATH"] != b"/./usr/share/zoneinfo":
            sys.modules["zoneinfo"].reset_tzpath()
    if modules := host.answer(b"modules"):
        importer.adopt(os.fsdecode(modules).split("\0"))
        if "_wasched.patterns" in sys.modules:
            sys.modules["_wasched.patterns"].install()


def report(error: BaseException) -> tuple[int, str]:
    """Tell of what the script did not catch. Return the exit code, and the reason for the record."""
    if isinstance(error, SystemExit):
        if error.code is None or isinstance(error.code, int):
            return int(error.code or 0), ""
        print(error.code, file=sys.stderr)
        return 1, str(error.code)
    from . import missing

    error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next  # without resume
    advice = missing.explain(error)
    if advice:
        error.add_note(advice)
    failure = type(error).__qualname__
    try:
        sys.excepthook(type(error), error, error.__traceback__)
        failure = ": ".join(filter(None, [failure, str(error), advice]))
    except BaseException:  # its own hook or __str__ has failed, and the type is all that is known
        sys.__excepthook__(type(error), error, error.__traceback__)
    return 1, failure


def flush_streams() -> None:
    for stream in sys.stdout, sys.stderr, sys.__stdout__:
        try:
            if stream:
                stream.flush()
        except ValueError:  # it is closed or detached
            continue


def let_go(module: object, kept: tuple[type, ...]) -> None:
    """Clear the globals of one of the script's modules, the last first."""
    names = vars(module) if isinstance(module, Module) else {}
    for name in reversed(list(names)) if str(names.get("__file__")).startswith(importer.OWN) else ():
        if not (name.startswith("__") or isinstance(names[name], kept)):
            names[name] = None


def close_down(main: object, known: int) -> None:
    """Let go of what the script holds, so that what it wrote is not lost."""
    code = Module, type, type(resume)  # which stays, for the sake of __del__ methods
    let_go(main, code)
    flush_streams()
    if not host.call(b"opened") and "shelve" not in sys.modules:  # which keeps no file open
        return
    for module in reversed(list(sys.modules.values())[known:]):
        let_go(module, code)
    for kind in [kind for kind in vars(main).values() if isinstance(kind, type) and kind.__module__ == "__main__"]:
        for name in [name for name, value in vars(kind).items() if hasattr(type(value), "close")]:
            delattr(kind, name)
    # The collector comes last, since in a cycle it may close a file before the buffer above it.
    for held in gc.get_objects():
        if type(held) in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom):
            try:
                held.flush()
            except ValueError:  # it is closed or detached
                continue
    gc.collect()
