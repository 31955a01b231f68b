"""Stands in for multiprocessing, which packages import long before they use it."""

from _wasched.missing import NO_PROCESSES


class Refused:
    def __init__(self, *args: object, **options: object) -> None:
        raise OSError(NO_PROCESSES)


def cpu_count() -> int:
    return 1


def __getattr__(name: str) -> type[Refused]:
    if name.startswith("__"):
        raise AttributeError(name)
    return Refused
