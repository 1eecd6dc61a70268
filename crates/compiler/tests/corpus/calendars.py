import calendar
import datetime as dt
import math
from datetime import UTC, date, datetime, time, timedelta, timezone
from zoneinfo import ZoneInfo

from skewless import transform

TEXTS = [
    "2024-03-10",
    "2024-02-30",
    "2023-11-05T01:30:00+05:30",
    "31/12/1999 23:59",
    "Asia/Tokyo",
    "2023-01-05 10:20:30 +0100",
]
NEW_YORK = ZoneInfo("America/New_York")
HOLIDAYS = {(1, 1), (7, 4), (12, 25), (3, 10)}
LAUNCH = datetime(2020, 2, 29, 12, tzinfo=timezone.utc)


@transform
def age(born: date, now: datetime) -> int:
    return now.year - born.year - ((now.month, now.day) < (born.month, born.day))


@transform
def local_hour(t: datetime) -> float:
    local = t.astimezone(NEW_YORK)
    return local.hour + local.minute / 60


@transform
def is_open(t: datetime) -> bool:
    local = t.astimezone(ZoneInfo("Europe/Paris"))
    return local.weekday() < 5 and time(9) <= local.time() < time(17, 30)


@transform
def hour_in(t: datetime, zone: str) -> int | None:
    if zone != "Asia/Tokyo":
        return None
    return t.astimezone(ZoneInfo(zone)).hour


@transform
def business_days(start: date, days: int) -> date:
    left = days % 30
    while left:
        start += timedelta(days=1)
        if start.isoweekday() < 6 and (start.month, start.day) not in HOLIDAYS:
            left -= 1
    return start


@transform
def days_to_month_end(day: date) -> int:
    return calendar.monthrange(day.year, day.month)[1] - day.day


@transform
def easter(day: date) -> date:
    golden, (century, year) = day.year % 19, divmod(day.year, 100)
    moon = (19 * golden + century - century // 4 - (8 * century + 13) // 25 + 15) % 30
    sunday = (32 + 2 * (century % 4) + 2 * (year // 4) - moon - year % 4) % 7
    days = moon + sunday - 7 * ((golden + 11 * moon + 22 * sunday) // 451) + 114
    return dt.date(day.year, days // 31, days % 31 + 1)


@transform
def season_wave(t: datetime) -> float:
    return math.sin(math.tau * t.timetuple().tm_yday / 365.25)


@transform
def iso_week(t: datetime) -> str:
    year, week, _ = t.isocalendar()
    return f"{year}-W{week:02}/{t.isocalendar().week} {t:%a %d %b %Y, %I:%M %p %j}"


@transform
def days_since_launch(t: datetime | None) -> float | None:
    return t and (t - LAUNCH) / timedelta(days=1)


@transform
def elapsed(start: datetime, end: datetime) -> str:
    gap = end - start
    parts = gap.days, gap.seconds, gap.microseconds, gap.total_seconds(), gap // timedelta(hours=1)
    return f"{gap} {parts} {abs(gap) * 0.37} {gap / 7} {gap % timedelta(weeks=1)}"


@transform
def later(t: datetime, hours: float, minutes: int) -> datetime:
    return t + timedelta(hours=hours % 1000, minutes=minutes % 999, milliseconds=0.0005)


@transform
def tomorrow_on_the_clock(t: datetime) -> str:
    local = t.astimezone(NEW_YORK)
    next_day, earlier = local + timedelta(days=1), local - timedelta(hours=1)
    shown = f"{local.isoformat()} {local.fold} {next_day} {earlier.utcoffset()} {earlier.tzname()}"
    return f"{shown} {local.dst()} {local == t} {next_day.timestamp()}"


@transform
def start_of_day(t: datetime) -> datetime:
    return t.astimezone(NEW_YORK).replace(hour=0, minute=0, second=0, microsecond=0)


@transform
def parsed(text: str) -> datetime | None:
    for layout in ["%Y-%m-%d", "%d/%m/%Y %H:%M"]:
        try:
            return datetime.strptime(text, layout).replace(tzinfo=UTC)
        except ValueError:
            continue
    return datetime.fromisoformat(text) if text.startswith("2023") else None


@transform
def from_seconds(seconds: float) -> str:
    zone = timezone(timedelta(hours=-3, minutes=-30))
    moment = datetime.fromtimestamp(seconds % 1e9 * 1.7, tz=zone)
    return moment.isoformat(timespec="milliseconds") + moment.strftime(" %z %y %U %f")


@transform
def next_month(day: date) -> datetime:
    same = day.replace(year=day.year + day.month // 12, month=day.month % 12 + 1)
    return datetime.combine(max(same, date(2000, 1, 1)), time.min)
