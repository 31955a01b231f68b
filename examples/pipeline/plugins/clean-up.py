"""Removes what a step has left of its slot, once that has failed for good."""

from pathlib import Path

import wasched

failed = wasched.input()
print(failed["job"], "has failed:", failed["error"])
Path(f"/uploads/{wasched.due:%F}.part").unlink(missing_ok=True)
