"""Uses files and zones as any script does."""

import os
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

print("relative", Path("in/note.txt").read_text())
print("absolute", Path("/in/note.txt").read_text())
with tempfile.TemporaryDirectory() as folder, tempfile.NamedTemporaryFile("w", dir=folder) as scratch:
    print("kept", end="", file=scratch, flush=True)
    print("temporary", Path(scratch.name).read_text())
try:
    open("/etc/passwd")
except FileNotFoundError:
    print("not found true")

with tempfile.TemporaryFile() as nameless:
    nameless.write(b"kept")
    nameless.seek(0)
    print("nameless", nameless.read(), tempfile.gettempdir(), os.listdir("/tmp"))
print("root", os.getcwd(), sorted({"dev", "in", "job", "tmp", "home"} & set(os.listdir("."))))
with open(os.devnull, "r+") as null:
    print("null", null.write("gone"), repr(null.read()))
print("zone", datetime(2027, 6, 1, tzinfo=UTC).astimezone(ZoneInfo("Europe/Berlin")))
