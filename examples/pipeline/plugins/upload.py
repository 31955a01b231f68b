"""Puts a day's totals in their place in one step, so that doing it again does no harm."""

import json
from pathlib import Path

import wasched

part = Path(f"/uploads/{wasched.due:%F}.part")
with part.open("w") as file:
    report = wasched.input()
    json.dump(report["totals"], file)
print("uploaded", part.replace(f"/uploads/{report['day']}.json"))
