"""Has the start of a thread fail in plain words."""

import _thread


def refuse(*args: object, **options: object) -> None:
    raise RuntimeError("wasched runs no threads: do the work in turn, or with asyncio")


def mend() -> None:
    for name in vars(_thread).keys() & {"start_new", "start_new_thread", "start_joinable_thread"}:
        setattr(_thread, name, refuse)
