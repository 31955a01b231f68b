"""Mends sqlite3."""

from __future__ import annotations

import time

from . import localtime

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from sqlite3 import Connection
    from types import ModuleType

    Value = str | bytes | int | float | None

TIME_FUNCTIONS = "date", "time", "datetime", "julianday", "unixepoch", "strftime"


def in_local_time(name: str, plain: Connection) -> Callable[..., Value]:
    """Return one of SQLite's functions, with the modifiers "localtime" and "utc" going by the job's zone."""

    def ask(name: str, args: list[Value]) -> Value:
        answer: Value = plain.execute(f"select {name}({','.join('?' * len(args))})", args).fetchone()[0]
        return answer

    def function(*given: Value) -> Value:
        args, first = list(given), int(name == "strftime")
        for i in range(first + 1, len(args)):
            if (modifier := str(args[i]).lower()) in ("localtime", "utc") and isinstance(seconds := ask("unixepoch", args[first:i]), int):
                ahead = localtime.offset(seconds) if modifier == "localtime" else -localtime.offset(seconds, localtime.WALL_CLOCK)
                args[i] = f"{ahead:+} seconds"
        return ask(name, args)

    return function


def mend(sqlite: ModuleType) -> None:
    original = sqlite.connect

    def connect(*args: object, **options: object) -> Connection:
        connection: Connection = original(*args, **options)
        # For large sorts, SQLite finds no folder, or traps in making a file.
        sqlite.Connection.execute(connection, "pragma temp_store = memory")
        if time.timezone or time.altzone:
            plain = original(":memory:")
            for name in TIME_FUNCTIONS:
                connection.create_function(name, -1, in_local_time(name, plain), deterministic=True)
        return connection

    vars(sqlite)["connect"] = connect
