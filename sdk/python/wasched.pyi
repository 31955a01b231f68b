"""What `import wasched` gives a script. This file is for editors: wasched has the module built in."""

from collections.abc import MutableMapping
from datetime import datetime, timedelta
from typing import Any, Literal, TypedDict

job: str
"""The job's name."""
run: int
"""The run's id; 0 under `wasched exec`."""
attempt: int
"""The attempt, from 1."""
due: datetime
"""The slot that this run is for, in the job's zone."""

state: MutableMapping[str, Any]
"""The job's keys, with any values that JSON can hold. Changes, also those made within a list or
a dict, are kept only if the run ends ok."""

class _JobInfo(TypedDict):
    name: str
    schedule: str
    timezone: str
    next: datetime | None
    last_status: str

def input(parent: str = "") -> Any:
    """Return standard input as JSON or, by its name, the output of a job that this one follows. An empty one is None."""

def output(value: object) -> None:
    """Leave a value as JSON, or bytes as they are, for the jobs that follow: up to 1 MiB, if the run ends ok."""

def log(message: object, level: Literal["debug", "info", "warn", "error"] = "info") -> None:
    """Log a message at a level."""

def wake(when: str | datetime | timedelta) -> datetime | None:
    """Ask for one more run, as in "in 90s", should this one end ok. Return its time, or None for never."""

def next_time(schedule: str, after: datetime | None = None) -> datetime | None:
    """Return a schedule's first time after another, or after now, or None for never."""

def job_info(name: str = "") -> _JobInfo:
    """Describe this job, or one that it `sees`."""

def list_jobs() -> list[str]:
    """Return the names of the jobs that this one sees."""
