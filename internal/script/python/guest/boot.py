"""Makes an image: imports the modules that the arguments name, and stops in a call to the host."""

import gc
import sys
import time

STARTUP = frozenset(sys.modules).union(sys.builtin_module_names)

sys.path.insert(0, "/plugin")
from _wasched import host, importer, localtime, run, threads  # noqa: E402

del sys.path[0]
importer.install(STARTUP)
localtime.mend_time()
threads.mend()
run.prepare()
for name in sys.argv[1:]:
    __import__(name)

# A run has other files at /plugin, and should not walk the image's objects when it collects.
for path in [path for path in sys.path_importer_cache if path.startswith("/plugin")]:
    del sys.path_importer_cache[path]
gc.collect()
gc.freeze()

# In a type, the offset of its objects' vectorcall entry comes five words after the header.
WORD = (sys.maxsize.bit_length() + 1) // 8
host.call(b"ready", id(run.resume), id(type(run.resume)) + object.__basicsize__ + 5 * WORD)
time.clock_getres(time.CLOCK_MONOTONIC)
