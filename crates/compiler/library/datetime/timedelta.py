"""A `timedelta` is the address of its microseconds."""

_SECOND = 1_000_000
_DAY = 86_400_000_000


def _new_timedelta(micros: int) -> timedelta: ...
def _scaled_micros(micros: int, times, over) -> int: ...


def _micros(span):
    return _load64(span, 0)


@_class(timedelta)
def timedelta(days=0, seconds=0, microseconds=0, milliseconds=0, minutes=0, hours=0, weeks=0):
    whole, fraction = 0, 0.0
    small = (microseconds, 1), (milliseconds, 1000), (seconds, _SECOND), (minutes, 60 * _SECOND)
    large = (hours, 3600 * _SECOND), (days, _DAY), (weeks, 7 * _DAY)
    for count, unit in _unrolled(small + large):
        if not (_is_known(count) and count == 0):
            whole, fraction = _with_more(whole, fraction, count, unit)
    if fraction:
        # A half goes to the even total.
        is_odd = whole & 1
        whole += int(
            _nearest(fraction + is_odd) - is_odd
            if _fabs(fraction) % 1 == 0.5
            else _nearest(fraction)
        )
    return _new_timedelta(whole)


def _with_more(whole, fraction, count: int, unit):
    return whole + count * unit, fraction


def _with_more(whole, fraction, count: float, unit):
    micros = (count - _trunc(count)) * unit
    return whole + int(count) * unit + int(micros), fraction + (micros - _trunc(micros))


@property
def days(self: timedelta):
    return _micros(self) // _DAY


@property
def seconds(self: timedelta):
    return _micros(self) % _DAY // _SECOND


@property
def microseconds(self: timedelta):
    return _micros(self) % _SECOND


def total_seconds(self: timedelta):
    return _micros(self) / _SECOND


def __bool__(self: timedelta):
    return _micros(self) != 0


def __neg__(self: timedelta):
    return _new_timedelta(-_micros(self))


def __abs__(self: timedelta):
    return _new_timedelta(abs(_micros(self)))


def __add__(self: timedelta, other: timedelta):
    return _new_timedelta(_micros(self) + _micros(other))


def __add__(self: timedelta, other: datetime | date):
    return other + self


def __sub__(self: timedelta, other: timedelta):
    return _new_timedelta(_micros(self) - _micros(other))


def __mul__(self: timedelta, times: int):
    return _new_timedelta(_micros(self) * times)


def __mul__(self: timedelta, times: float):
    return _new_timedelta(_scaled_micros(_micros(self), times, 1))


def __mul__(self: _Number, span: timedelta):
    return span * self


def __truediv__(self: timedelta, other: timedelta):
    return _micros(self) / _micros(other)


def __truediv__(self: timedelta, over: _Number):
    _check_divisor(over)
    return _new_timedelta(_scaled_micros(_micros(self), 1, over))


def __floordiv__(self: timedelta, other: timedelta):
    return _micros(self) // _micros(other)


def __floordiv__(self: timedelta, over: int):
    return _new_timedelta(_micros(self) // over)


def __mod__(self: timedelta, other: timedelta):
    return _new_timedelta(_micros(self) % _micros(other))
