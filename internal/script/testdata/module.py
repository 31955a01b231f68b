import json
from datetime import UTC, timedelta

import wasched
from wasched import due, state


def show(moment):
    return moment.astimezone(UTC).isoformat()[:19] if moment else "never"


def compact(value):
    return json.dumps(value, separators=(",", ":"))


def fails(kind, words, work):
    try:
        work()
    except kind:
        print(words)


assert due.hour == 9 and "none" not in state
print(wasched.job, wasched.run, wasched.attempt, show(due))
state.setdefault("list", []).append("a")
print(compact(state["cursor"]), compact(list(state)))
state["cursor"]["seen"].append(2)
del state["old"]
fails(ValueError, "not JSON", lambda: state["raw"])
fails(ValueError, "too large", lambda: state.update(big="x" * 2**20))
never = wasched.next_time("2020-01-01 00:00")
print(show(wasched.wake(timedelta(seconds=90))), show(wasched.next_time("0 9 * * *", due)), show(never))
fails(ValueError, "bad schedule", lambda: wasched.wake("whenever"))
info = wasched.job_info()
print(info["schedule"], show(info["next"]), info["last_status"], compact(wasched.list_jobs()))
fails(PermissionError, "not seen", lambda: wasched.job_info("other"))
wasched.log("21°", "warn")
