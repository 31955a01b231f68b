"""Gives time and datetime the job's zone. The C library under them knows only UTC."""

from __future__ import annotations

import gc
import os
import sys
import time

from . import host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from datetime import date, datetime, tzinfo
    from types import ModuleType

    Fields = tuple[int, int, int, int, int, int, int, int, int] | time.struct_time

INSTANT, WALL_CLOCK = 0, 1  # and 2 for the later of two readings
DAY = 24 * 60 * 60

_variables: dict[bytes, bytes] = vars(os.environ)["_data"]
_mktime, _strftime, _asctime = time.mktime, time.strftime, time.asctime


def offset(seconds: float, reading: int = INSTANT) -> int:
    """Return by how many seconds local time is ahead of UTC."""
    return host.call(b"zone_offset", _variables.get(b"TZ", b""), int(seconds // 1), reading)


def zone(seconds: float) -> tuple[int, str]:
    """Return whether it is summer time, and the zone's abbreviation."""
    found = host.answer(b"zone_name", _variables.get(b"TZ", b""), int(seconds // 1)).decode()
    return int(found[0]), found[1:]


def localtime(seconds: float | None = None, /) -> time.struct_time:
    seconds = time.time() if seconds is None else seconds
    ahead, (summer, name) = offset(seconds), zone(seconds)
    return time.struct_time((*time.gmtime(seconds + ahead)[:8], summer, name, ahead))


def mktime(fields: Fields, /) -> float:
    wall = _mktime((*fields[:8], 0))
    first, second = wall - offset(wall, WALL_CLOCK), wall - offset(wall, WALL_CLOCK + 1)
    # Where it is said whether this is summer time, the nearest time of that kind has the offset.
    for near in (first, second, *[first + days * DAY for days in (-90, 90, -180, 180)]) if fields[8] >= 0 else ():
        if zone(near)[0] == min(fields[8], 1):
            return wall - offset(near)
    return first


def strftime(format: str, fields: Fields | None = None, /) -> str:
    fields = localtime() if fields is None else fields
    if "%Z" not in format and "%z" not in format and "%s" not in format and (text := _strftime(format, fields)):
        return text
    text, more, rest = format.partition("%")
    while more:
        length = len(rest) - len(rest.lstrip("^#-_0EO")) + 1
        text += directive(rest[:length], fields)
        plain, more, rest = rest[length:].partition("%")
        text += plain
    return text


def directive(spec: str, fields: Fields) -> str:
    """Expand what follows one percent sign as glibc does. For any that musl lacks, it would drop the whole text."""
    flags, letter = spec[:-1], spec[-1:]
    if letter in ("Z", "z"):
        known = fields if isinstance(fields, time.struct_time) and fields.tm_zone else localtime(mktime(fields))
        minutes = abs(known.tm_gmtoff) // 60
        text = known.tm_zone if letter == "Z" else f"{'-' if known.tm_gmtoff < 0 else '+'}{minutes // 60:02}{minutes % 60:02}"
    elif letter == "s":
        text = str(int(mktime(fields)))
    elif letter == "P":
        text = _strftime("%p", fields).lower()
    else:
        padding = flags.strip("^#EO")[-1:] or ("_" if letter in ("k", "l") else "")
        text = _strftime("%" + padding + {"k": "H", "l": "I"}.get(letter, letter), fields) if letter else ""
    if text and "#" in flags and letter in ("p", "Z"):
        return text.lower()
    return text.upper() if text and ("^" in flags or "#" in flags) else text or "%" + spec


def asctime(fields: Fields | None = None, /) -> str:
    return _asctime(localtime() if fields is None else fields)


def ctime(seconds: float | None = None, /) -> str:
    return _asctime(localtime(seconds))


def tzset() -> None:
    """Do nothing: TZ is read at each use."""


def describe_zone(name: str) -> object:
    """Serve as the module's __getattr__, for what depends on the run."""
    if name not in ("timezone", "altzone", "daylight", "tzname"):
        raise AttributeError(f"module 'time' has no attribute {name!r}")
    january = _mktime((time.gmtime().tm_year, 1, 1, 0, 0, 0, 0, 0, 0))
    winter, summer = sorted([january, january + 182 * DAY], key=offset)
    return {
        "timezone": -offset(winter),
        "altzone": -offset(summer),
        "daylight": int(offset(winter) != offset(summer)),
        "tzname": (zone(winter)[1], zone(summer)[1]),
    }[name]


def mend_time() -> None:
    names = vars(time)
    for name in "timezone", "altzone", "daylight", "tzname":
        del names[name]
    names["__getattr__"] = describe_zone
    for function in localtime, mktime, strftime, asctime, ctime, tzset:
        # As a class's attribute, such as logging's converter, it must not become a method.
        names[function.__name__] = staticmethod(function)


def mend_datetime(module: ModuleType) -> None:
    """Replace the methods that use local time, in the types that the C modules share."""
    of_date, of_datetime = (gc.get_referents(vars(kind))[0] for kind in (module.date, module.datetime))
    original = dict(of_datetime)
    utc, span, fixed = module.timezone.utc, module.timedelta, module.timezone

    def aware(moment: datetime) -> datetime:
        if moment.utcoffset() is not None:
            return moment
        wall = original["timestamp"](moment.replace(microsecond=0, tzinfo=utc))
        return moment.replace(tzinfo=fixed(span(seconds=offset(wall, WALL_CLOCK + moment.fold))))

    def fromtimestamp(cls: type[datetime], timestamp: float, tz: tzinfo | None = None) -> datetime:
        moment: datetime = original["fromtimestamp"](cls, timestamp, utc if tz is None else tz)
        if tz is not None:
            return moment
        seconds = original["timestamp"](moment.replace(microsecond=0))
        ahead = offset(seconds)
        fold = int(offset(seconds + ahead, WALL_CLOCK) != ahead)
        later: datetime = moment + span(seconds=ahead)
        return later.replace(tzinfo=None, fold=fold)

    def now(cls: type[datetime], tz: tzinfo | None = None) -> datetime:
        return fromtimestamp(cls, time.time(), tz)

    def timestamp(self: datetime) -> float:
        seconds: float = original["timestamp"](aware(self))
        return seconds

    def astimezone(self: datetime, tz: tzinfo | None = None) -> datetime:
        moment = aware(self)
        if tz is None:
            seconds = timestamp(moment.replace(microsecond=0))
            tz = fixed(span(seconds=offset(seconds)), zone(seconds)[1])
        converted: datetime = original["astimezone"](moment, tz)
        return converted

    def date_fromtimestamp(cls: type[date], timestamp: float, /) -> date:
        return cls(*time.gmtime(timestamp + offset(timestamp))[:3])

    def today(cls: type[date]) -> date:
        return cls.fromtimestamp(time.time())

    of_date.update(fromtimestamp=classmethod(date_fromtimestamp), today=classmethod(today))
    of_datetime.update(fromtimestamp=classmethod(fromtimestamp), now=classmethod(now), timestamp=timestamp, astimezone=astimezone)
    sys._clear_type_cache()
