"""Spares a run the compiling of its packages' regular expressions: see patterns.go."""

from __future__ import annotations

import _sre
import marshal
import re
import sys

from . import host

_compiler = vars(sys.modules["re._compiler"])
_compile, _build = _compiler["compile"], vars(_sre)["compile"]


def key_of(pattern: object, flags: int) -> bytes:
    return marshal.dumps((pattern, int(flags)), 2) if type(pattern) in (str, bytes) else b""  # type: ignore[arg-type]


def look_up(pattern: object, flags: int = 0) -> re.Pattern[str]:
    known = host.answer(b"pattern", key_of(pattern, flags))
    compiled: re.Pattern[str] = _build(pattern, *marshal.loads(known)) if known else _compile(pattern, flags)
    return compiled


def install() -> None:
    _compiler["compile"] = look_up


def main(packages: list[str]) -> int:
    """Import the packages, and tell the host what each pattern compiles to."""
    asked: list[bytes] = []

    def compile(pattern: object, flags: int = 0) -> object:
        asked.append(key_of(pattern, flags))
        return _compile(pattern, flags)

    def build(pattern: object, flags: int, code: list[int], *groups: int) -> object:
        if asked and (key := asked.pop()):
            host.call(b"note_pattern", key, marshal.dumps((int(flags), list(map(int, code)), *groups)))
        asked.clear()
        return _build(pattern, flags, code, *groups)

    _compiler["compile"], vars(_sre)["compile"] = compile, build
    for package in packages:
        try:
            __import__(package)
        except BaseException:  # it may need what only a real run has
            continue
    return 0
