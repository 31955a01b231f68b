"""What wasched offers a script: its state, its run, the log and the schedules."""

from __future__ import annotations

import json
import os
import sys
import time
from collections.abc import Iterator, MutableMapping
from datetime import datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo

from _wasched import host
from _wasched.run import on_success

__all__ = ["attempt", "due", "job", "job_info", "list_jobs", "log", "next_time", "output", "run", "state", "wake"]

job: str
run: int
attempt: int
due: datetime

_LEVELS = {"debug": 0, "info": 1, "warn": 2, "warning": 2, "error": 3}


def __getattr__(name: str) -> str | int | datetime:
    """Give what differs from run to run, since this module is imported before any."""
    if name == "job":
        return os.environ["WASCHED_JOB"]
    if name in ("run", "attempt"):
        return int(os.environ["WASCHED_" + name.upper()])
    if name == "due":
        return datetime.fromisoformat(os.environ["WASCHED_DUE"]).astimezone(_zone())
    raise AttributeError(f"module 'wasched' has no attribute {name!r}")


def _zone() -> tzinfo | None:
    try:
        return ZoneInfo(os.environ["WASCHED_TIMEZONE"])
    except (KeyError, ValueError):  # the machine's, which has no name
        return None


class State(MutableMapping[str, object]):
    """The job's keys, with values that JSON can hold. Changes are kept only if the run ends ok."""

    def __init__(self) -> None:
        # The lists and dicts that the script may change in place, each with its JSON as stored.
        self._lent: dict[str, tuple[object, bytes]] = {}

    def __getitem__(self, key: str) -> object:
        if key in self._lent:
            return self._lent[key][0]
        stored = host.ask(b"kv_get", _key(key))
        if isinstance(stored, int):
            raise _state_error(stored, key)
        try:
            value: object = json.loads(stored)
        except ValueError:
            raise ValueError(f"the state's value for {key!r} is not JSON: delete it, or set another") from None
        if isinstance(value, list | dict):
            self._lent[key] = value, _encode(value)
        return value

    def __setitem__(self, key: str, value: object) -> None:
        encoded = _encode(value)
        if (code := host.call(b"kv_set", _key(key), encoded)) < 0:
            raise _state_error(code, key)
        self._lent.pop(key, None)
        if isinstance(value, list | dict):
            self._lent[key] = value, encoded

    def __delitem__(self, key: str) -> None:
        self._lent.pop(key, None)
        if (code := host.call(b"kv_delete", _key(key))) < 0:
            raise _state_error(code, key)

    def _keys(self) -> list[str]:
        listed = host.ask(b"kv_keys")
        if isinstance(listed, int):
            raise _state_error(listed, "")
        keys: list[str] = json.loads(listed)
        return keys

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys())

    def __len__(self) -> int:
        return len(self._keys())

    def __repr__(self) -> str:
        return repr(dict(self))

    def _save(self) -> None:
        for key, (value, stored) in list(self._lent.items()):
            if _encode(value) != stored:
                self[key] = value


def _encode(value: object) -> bytes:
    encoded = json.dumps(value, allow_nan=False, separators=(",", ":")).encode()
    parts = [value]
    for part in parts if b"{" in encoded else ():  # JSON would make text of a key such as 42, which is then never found
        if isinstance(part, dict):
            for key in part:
                _key(key)
            parts += part.values()
        elif isinstance(part, list | tuple):
            parts += part
    return encoded


def _key(key: str) -> bytes:
    if not isinstance(key, str):
        raise TypeError(f"a key in the state is a str, not {type(key).__name__}: write str({key!r:.40})")
    return key.encode()


def _state_error(code: int, key: str) -> Exception:
    if code == host.NOT_FOUND:
        return KeyError(key)
    if code == host.INVALID:
        return ValueError("a key of the state cannot be empty")
    if code == host.LIMIT:
        return ValueError(f"{key[:80]!r} does not fit the state's limits: 256 bytes a key, 10,000 keys and 1MiB in all")
    return OSError("the job's state cannot be read")


state = State()
on_success.append(state._save)


_inputs: dict[str, bytes] = {}


def input(parent: str = "") -> object:
    """Return standard input as JSON or, by its name, the output of a job that this one follows. An empty one is None."""
    if parent:
        try:
            with open(f"{os.environ['WASCHED_INPUTS']}/{parent}", "rb") as file:
                _inputs[parent] = file.read()
        except OSError:
            raise KeyError(f"the job does not follow {parent!r}") from None
    elif parent not in _inputs:
        _inputs[parent] = sys.stdin.buffer.read()
    try:
        return json.loads(_inputs[parent]) if _inputs[parent].strip() else None
    except ValueError as error:
        raise ValueError(f"the input is not JSON ({error}): read any other from sys.stdin, or a file in $WASCHED_INPUTS") from None


def output(value: object) -> None:
    """Leave a value as JSON, or bytes as they are, for the jobs that follow. It counts only if the run ends ok."""
    encoded = value if isinstance(value, bytes | bytearray) else json.dumps(value, allow_nan=False, separators=(",", ":")).encode()
    with open(os.environ["WASCHED_OUTPUT"], "wb") as file:
        file.write(encoded)


def log(message: object, level: str = "info") -> None:
    """Log a message at the level "debug", "info", "warn" or "error"."""
    if str(level).lower() not in _LEVELS:
        raise ValueError(f'{level!r} is not a level: write log(message, "warn"), or "debug", "info" or "error"')
    host.call(b"log", _LEVELS[level.lower()], str(message).encode(errors="replace"))


def _moment(milliseconds: int, text: str) -> datetime | None:
    if milliseconds < 0:
        raise ValueError(f"{text!r} is not a time or a schedule that wasched can read")
    return datetime.fromtimestamp(milliseconds / 1000, _zone()).astimezone(_zone()) if milliseconds else None


def wake(when: str | datetime | timedelta) -> datetime | None:
    """Ask for one more run, as in "in 90s", should this one end ok. Return its time, or None for never."""
    if isinstance(when, timedelta):
        when = f"in {max(when // timedelta(milliseconds=1), 1)}ms"
    elif isinstance(when, datetime):
        when = when.astimezone().isoformat()
    return _moment(host.call(b"wake", when.encode()), when)


def next_time(schedule: str, after: datetime | None = None) -> datetime | None:
    """Return a schedule's first time after another, or after now, or None for never."""
    seconds = time.time() if after is None else after.timestamp()
    return _moment(host.call(b"next_time", schedule.encode(), round(seconds * 1e6) // 1000), schedule)


def job_info(name: str = "") -> dict[str, object]:
    """Return the name, schedule, timezone, next and last_status of a job that this one sees, or of itself."""
    found = host.ask(b"job_info", name.encode())
    if found == host.DENIED:
        raise PermissionError(f"the job does not see {name!r}: add that to its sees")
    if isinstance(found, int):
        raise KeyError(name)
    info: dict[str, object] = json.loads(found)
    info["next"] = datetime.fromisoformat(str(info["next"])) if "next" in info else None
    return info


def list_jobs() -> list[str]:
    """Return the names of the jobs that this one sees."""
    names: list[str] = json.loads(host.answer(b"list_jobs"))
    return names
