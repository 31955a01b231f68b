"""Makes an image: imports the modules that the arguments name, and stops in a call to the host."""

import gc
import os
import sys
import time
from importlib.machinery import ModuleSpec

STARTUP = frozenset(sys.modules).union(sys.builtin_module_names)

# The bridge's modules are compiled into the image, since a run has other files at /plugin.
BRIDGE = {}
for file in ["ssl.py", "wasched.py", *["_wasched/" + name for name in os.listdir("/plugin/_wasched")]]:
    with open("/plugin/" + file, "rb") as text:
        BRIDGE[file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")] = compile(text.read(), "<wasched>/" + file, "exec")
BRIDGE["concurrent.futures.thread"] = BRIDGE["_wasched.pool"]
for name in "", ".connection", ".managers", ".pool", ".queues":
    BRIDGE["multiprocessing" + name] = BRIDGE["_wasched.processes"]


class Bridge:
    """Finds and loads those."""

    @classmethod
    def find_spec(cls, name: str, *where: object) -> ModuleSpec | None:
        return ModuleSpec(name, cls, is_package=name in ("_wasched", "multiprocessing")) if name in BRIDGE else None  # type: ignore[arg-type]

    @staticmethod
    def create_module(spec: ModuleSpec) -> None:
        return None

    @staticmethod
    def exec_module(module: object) -> None:
        exec(BRIDGE[vars(module)["__name__"]], vars(module))


sys.meta_path.insert(0, Bridge)
from _wasched import host, importer, localtime, run, threads  # noqa: E402

importer.install(STARTUP)
localtime.mend_time()
threads.mend()
run.prepare()
for name in sys.argv[1:]:
    __import__(name)

# A run should not walk the image's objects when it collects.
gc.collect()
gc.freeze()

# In a type, the offset of its objects' vectorcall entry comes five words after the header.
WORD = (sys.maxsize.bit_length() + 1) // 8
host.call(b"ready", id(run.resume), id(type(run.resume)) + object.__basicsize__ + 5 * WORD)
time.clock_getres(time.CLOCK_MONOTONIC)
