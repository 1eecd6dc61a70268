"""Time zones. A transform has no local zone, since that would differ from machine to machine."""

UTC = timezone__utc = _utc()
date__fromtimestamp = _refuse(
    "this would use the machine's time zone", "write `datetime.fromtimestamp(x, UTC).date()`"
)


def _utc() -> _Zone: ...
def _fixed_zone(offset: int, name: str | None) -> _Zone: ...
def _at_instant(instant: int, zone: _Zone) -> datetime: ...
def _zone_name(moment: datetime) -> str: ...
def _summer_micros(moment: datetime) -> int | None: ...


def _in_utc(instant):
    return _showing(instant, _utc(), 0)


def _instant(moment):
    return _sub(_shown_on(moment), _load64(moment, 8))


def _aware_instant(moment):
    if moment.tzinfo is None:
        raise Unsupported("this datetime has no zone; give it one with `.replace(tzinfo=UTC)`")
    return _instant(moment)


def _micros_of(seconds: int):
    return seconds * _SECOND


def _micros_of(seconds: float):
    return int(seconds) * _SECOND + int(_nearest((seconds - _trunc(seconds)) * _SECOND))


def timezone(offset: timedelta, name: str | None = None):
    return _fixed_zone(_micros(offset), name)


def datetime__fromtimestamp(timestamp: _Number, tz: _Zone):
    micros = _micros_of(timestamp)
    if not -62_135_596_800 * _SECOND <= micros < 253_402_300_800 * _SECOND:
        raise ValueError("year is out of range")
    return _at_instant(micros, tz)


def datetime__fromtimestamp(timestamp):
    _refuse("this would use the machine's time zone", "give it a zone, such as `UTC`")


def datetime__utcfromtimestamp(timestamp: _Number, /):
    return datetime__fromtimestamp(timestamp, _utc()).replace(tzinfo=None)


@property
def tzinfo(self: datetime):
    return _lenient(_Zone | None, _load_object(self, 24))


@property
def fold(self: datetime):
    return _load64(self, 16)


def timestamp(self: datetime):
    return _aware_instant(self) / _SECOND


def astimezone(self: datetime, tz: _Zone):
    if _payload(self.tzinfo) == _payload(tz):
        return self
    return _at_instant(_aware_instant(self), tz)


def astimezone(self: datetime):
    _refuse("this would use the machine's time zone", "give it a zone, such as `UTC`")


def utcoffset(self: datetime):
    offset = None if self.tzinfo is None else _new_timedelta(_load64(self, 8))
    return _lenient(timedelta | None, offset)


def dst(self: datetime):
    micros = None if self.tzinfo is None else _summer_micros(self)
    return _lenient(timedelta | None, None if micros is None else _new_timedelta(micros))


def tzname(self: datetime):
    return _lenient(str | None, None if self.tzinfo is None else _zone_name(self))
