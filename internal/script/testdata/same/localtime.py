import logging
import os
import sqlite3
import time
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

print(time.tzname, time.timezone, time.altzone, time.daylight)
for change in datetime(2027, 3, 14, 7, tzinfo=UTC), datetime(2027, 11, 7, 6, tzinfo=UTC):
    for minutes in -1500, -61, -30, 0, 30, 61, 300:
        seconds = (change + timedelta(minutes=minutes)).timestamp() + 0.25
        local, fields = datetime.fromtimestamp(seconds), time.localtime(seconds)
        print(repr(local), local.timestamp() == seconds, local.astimezone().isoformat(), local.astimezone().tzname())
        print(date.fromtimestamp(seconds), time.mktime(fields), time.strftime("%H:%M %Z %z %%Z", fields), time.ctime(seconds))
for fold in 0, 1:
    print(datetime(2027, 3, 14, 2, 30, fold=fold).timestamp(), datetime(2027, 11, 7, 1, 30, fold=fold).astimezone(ZoneInfo("Asia/Tokyo")))
print(abs(datetime.now() - datetime.now(ZoneInfo("America/New_York")).replace(tzinfo=None)) < timedelta(minutes=1))
print(date.today() == datetime.today().date() or "midnight", datetime.fromtimestamp(-1e9), datetime.strptime("09:00 EDT", "%H:%M %Z"))
print(logging.Formatter("%(asctime)s").format(logging.makeLogRecord({"created": 1800000000, "msecs": 0})))


class Later(datetime):
    pass


print(type(Later.now()).__name__, type(Later.fromtimestamp(0, UTC)).__name__)
os.environ["TZ"] = "Asia/Kolkata"
time.tzset()
print(datetime.fromtimestamp(0), time.tzname[0], time.strftime("%z", time.localtime(0)))
os.environ["TZ"] = "Europe/Berlin"
time.tzset()
print([time.mktime((2024, month, 3, 12, 0, 0, 0, 0, summer)) for month in (1, 7) for summer in (-1, 0, 1)])
print(time.strftime("%l:%M %P|%k|%-l%p|%^b %^a|%#Z|%-d %_m|%Q|%%l|100%", time.localtime(1719990300)))
for call in "datetime(1720000000, 'unixepoch', 'LocalTime')", "strftime('%H', '2024-01-01 12:00', 'utc', '+1 hour')", "date(null, 'utc')":
    print(sqlite3.connect(":memory:").execute("select " + call).fetchone())
