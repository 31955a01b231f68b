"""Counts its runs in the job's state, which outlives a restart. Save a change here, and the next run has it."""

import wasched

runs: int = wasched.state.get("runs", 0) + 1
first: str = wasched.state.setdefault("first", f"{wasched.due:%d %B, %H:%M}")
wasched.state["runs"] = runs
print(f"Python: run number {runs} since {first}")
