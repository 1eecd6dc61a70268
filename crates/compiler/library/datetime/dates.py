"""A `date` is its ordinal, and a `time` the address of its microseconds.

A `datetime` starts with what its clock shows, in microseconds, its offset, its fold and its zone.
"""

_EPOCH = 719_163
_Dated = date | datetime

MINYEAR = 1
MAXYEAR = 9999
date__min = date(1, 1, 1)
date__max = date(9999, 12, 31)
datetime__min = datetime(1, 1, 1)
datetime__max = datetime(9999, 12, 31, 23, 59, 59, 999999)
time__min = time()
time__max = time(23, 59, 59, 999999)
datetime__now = datetime__utcnow = datetime__today = date__today = _refuse(
    "a transform has no clock, or training and serving would differ",
    "take the model's time as a parameter",
)


def _ordinal_of(year: int, month: int, day: int) -> int: ...
def _ordinal_of_week(year: int, week: int, day: int) -> int: ...
def _civil_date(ordinal: int) -> int: ...
def _iso_week(ordinal: int) -> int: ...
def _time_of_day(hour: int, minute: int, second: int, microsecond: int) -> int: ...
def _showing(shown: int, zone: _Zone | None, fold: int) -> datetime: ...
def _micros_between(later: datetime, earlier: datetime) -> int: ...
def _parse_date(text: str) -> int: ...
def _parse_datetime(text: str) -> datetime: ...
def _strptime(text: str, format: str) -> datetime: ...
def _strftime(value: _Dated | time, format: str) -> str: ...
def _iso_text(value: _Dated | time, separator: str, kept: int) -> str: ...


def _shown_on(moment):
    return _load64(moment, 0)


def _midnight(ordinal):
    return _mul(_sub(ordinal, _EPOCH), _DAY)


def _since_midnight(value):
    return _micros(value) if _is(value, time) else _shown_on(value) % _DAY


@_class(_Dated)
def date(year: int, month: int, day: int):
    return _retag(date, _ordinal_of(year, month, day))


@_class(time)
def time(hour: int = 0, minute: int = 0, second: int = 0, microsecond: int = 0):
    return _retag(time, _new_timedelta(_time_of_day(hour, minute, second, microsecond)))


@_class(datetime)
def datetime(year, month, day, hour=0, minute=0, second=0, microsecond=0, tzinfo=None, *, fold=0):
    midnight = _midnight(_ordinal_of(year, month, day))
    return _showing(midnight + _time_of_day(hour, minute, second, microsecond), tzinfo, fold)


def date__fromordinal(ordinal: int, /):
    if not 1 <= ordinal <= 3_652_059:
        raise ValueError("the ordinal is out of range")
    return _retag(date, ordinal)


def date__fromisoformat(text: str, /):
    return _retag(date, _parse_date(text))


def date__fromisocalendar(year: int, week: int, day: int):
    return _retag(date, _ordinal_of_week(year, week, day))


def datetime__fromisoformat(text: str, /):
    return _parse_datetime(text)


def datetime__strptime(text: str, format: str, /):
    return _strptime(text, format)


def datetime__combine(date: _Dated, time: time, tzinfo=None):
    return _showing(_midnight(date.toordinal()) + _micros(time), tzinfo, 0)


def toordinal(self: date):
    return _payload(self)


def toordinal(self: datetime):
    return _add(_shown_on(self) // _DAY, _EPOCH)


def date(self: datetime):
    return _retag(date, self.toordinal())


def time(self: datetime):
    return _retag(time, _new_timedelta(_since_midnight(self)))


@property
def year(self: _Dated):
    return _div(_civil_date(self.toordinal()), 10_000)


@property
def month(self: _Dated):
    return _rem(_div(_civil_date(self.toordinal()), 100), 100)


@property
def day(self: _Dated):
    return _rem(_civil_date(self.toordinal()), 100)


@property
def hour(self: datetime | time):
    return _div(_since_midnight(self), 3600 * _SECOND)


@property
def minute(self: datetime | time):
    return _rem(_div(_since_midnight(self), 60 * _SECOND), 60)


@property
def second(self: datetime | time):
    return _rem(_div(_since_midnight(self), _SECOND), 60)


@property
def microsecond(self: datetime | time):
    return _rem(_since_midnight(self), _SECOND)


def weekday(self: _Dated):
    return _rem(_add(self.toordinal(), 6), 7)


def isoweekday(self: _Dated):
    return _add(self.weekday(), 1)


def isocalendar(self: _Dated):
    year, week = divmod(_iso_week(self.toordinal()), 100)
    return year, week, self.isoweekday()


def timetuple(self: _Dated):
    clock = (self.hour, self.minute, self.second) if _is(self, datetime) else (0, 0, 0)
    day_of_year = self.toordinal() - _ordinal_of(self.year, 1, 1) + 1
    summer = self.dst() if _is(self, datetime) else None
    is_summer = -1 if summer is None else int(bool(summer))
    return (self.year, self.month, self.day, *clock, self.weekday(), day_of_year, is_summer)


# The fields of what those two give.


@property
def year(self: tuple):
    return self[0]


@property
def week(self: tuple):
    return self[1]


@property
def tm_wday(self: tuple):
    return self[6]


@property
def tm_yday(self: tuple):
    return self[7]


def _given(new, old):
    return old if new is None else new


def replace(self: date, year=None, month=None, day=None):
    return date(_given(year, self.year), _given(month, self.month), _given(day, self.day))


def replace(
    self: datetime,
    year=None,
    month=None,
    day=None,
    hour=None,
    minute=None,
    second=None,
    microsecond=None,
    tzinfo=True,
    *,
    fold=None,
):
    shown = _shown_on(self)
    if not (year is None and month is None and day is None):
        shown = _midnight(self.date().replace(year, month, day).toordinal()) + shown % _DAY
    if not (hour is None and minute is None and second is None and microsecond is None):
        clock = _given(hour, self.hour), _given(minute, self.minute), _given(second, self.second)
        shown += _time_of_day(*clock, _given(microsecond, self.microsecond)) - shown % _DAY
    return _showing(shown, self.tzinfo if tzinfo is True else tzinfo, _given(fold, self.fold))


def strftime(self: _Dated | time, format: str):
    return _strftime(self, format)


def isoformat(self: _Dated | time, sep: str = "T", timespec: str = "auto"):
    if timespec == "auto":
        return _iso_text(self, sep, 0)
    kept = {"hours": 2, "minutes": 5, "seconds": 8, "milliseconds": 12, "microseconds": 15}
    if timespec not in kept:
        raise ValueError("Unknown timespec value")
    return _iso_text(self, sep, kept[timespec])


def __add__(self: date, span: timedelta):
    ordinal = self.toordinal() + span.days
    if not 1 <= ordinal <= 3_652_059:
        raise OverflowError("date value out of range")
    return _retag(date, ordinal)


def __sub__(self: date, span: timedelta):
    return self + timedelta(-span.days)


def __sub__(self: date, other: date):
    return timedelta(self.toordinal() - other.toordinal())


def __add__(self: datetime, span: timedelta):
    return _showing(_shown_on(self) + _micros(span), self.tzinfo, 0)


def __sub__(self: datetime, span: timedelta):
    return self + -span


def __sub__(self: datetime, other: datetime):
    return _new_timedelta(_micros_between(self, other))
