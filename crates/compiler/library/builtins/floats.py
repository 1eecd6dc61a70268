"""Floats, and ints where they meet one."""

_INFINITY = 1e999
_NAN = _fsub(1e999, 1e999)


def _fmod(x: float, y: float) -> float: ...
def _pow(x: float, y: float) -> float: ...
def _round_to(x: float, places: int) -> float: ...
def _parse_float(text: str) -> float: ...
def _acos(x: float) -> float: ...
def _acosh(x: float) -> float: ...
def _asin(x: float) -> float: ...
def _asinh(x: float) -> float: ...
def _atan(x: float) -> float: ...
def _atan2(y: float, x: float) -> float: ...
def _atanh(x: float) -> float: ...
def _cbrt(x: float) -> float: ...
def _cos(x: float) -> float: ...
def _cosh(x: float) -> float: ...
def _exp(x: float) -> float: ...
def _exp2(x: float) -> float: ...
def _expm1(x: float) -> float: ...
def _hypot(x: float, y: float) -> float: ...
def _log(x: float) -> float: ...
def _log10(x: float) -> float: ...
def _log1p(x: float) -> float: ...
def _log2(x: float) -> float: ...
def _sin(x: float) -> float: ...
def _sinh(x: float) -> float: ...
def _tan(x: float) -> float: ...
def _tanh(x: float) -> float: ...


def _is_finite(x):
    return _flt(_fabs(x), _INFINITY)


@_class(_Float | _NumpyFloat)
def float(x: float = 0.0, /):
    return x


def float(x: str, /):
    if _is_known(x) and x in ("inf", "-inf", "nan"):
        return _NAN if x == "nan" else _INFINITY if x == "inf" else -1e999
    return _parse_float(x)


def __bool__(self: float):
    return not _feq(self, 0.0)


# A large int would be rounded on its way to a float.


def __eq__(self: int, other: float):
    return _feq(self, other) if _is_exact(self) else _feq(_compare(self, other), 0.0)


def __eq__(self: float, other: int):
    return other == self


def __eq__(self: float, other: float):
    return _feq(self, other)


def __lt__(self: int, other: float):
    return _flt(self, other) if _is_exact(self) else _flt(_compare(self, other), 0.0)


def __lt__(self: float, other: int):
    return _flt(self, other) if _is_exact(other) else _flt(_compare(self, other), 0.0)


def __lt__(self: float, other: float):
    return _flt(self, other)


def __le__(self: int, other: float):
    return _fle(self, other) if _is_exact(self) else _fle(_compare(self, other), 0.0)


def __le__(self: float, other: int):
    return _fle(self, other) if _is_exact(other) else _fle(_compare(self, other), 0.0)


def __le__(self: float, other: float):
    return _fle(self, other)


def __add__(self: float, other: float):
    return _fadd(self, other)


def __sub__(self: float, other: float):
    return _fsub(self, other)


def __mul__(self: float, other: float):
    return _fmul(self, other)


def __truediv__(self: float, other: float):
    _check_divisor(other)
    return _fdiv(self, other)


def __mod__(self: float, other: float):
    _check_divisor(other)
    return _float_divmod(self, other)[1]


def __floordiv__(self: float, other: float):
    _check_divisor(other)
    return _float_divmod(self, other)[0]


def _float_divmod(x, y):
    left = _fmod(x, y)
    quotient = _fdiv(x - left, y)
    if left == 0.0:
        left = _copysign(0.0, y)
    elif (y < 0.0) != (left < 0.0):
        left, quotient = left + y, quotient - 1.0
    if quotient == 0.0:
        return _copysign(0.0, _fdiv(x, y)), left
    whole = _floor(quotient)
    return whole + 1.0 if quotient - whole > 0.5 else whole, left


def __pow__(self: float, exponent: float):
    power = _power(self, exponent)
    if not _is_finite(power) and _is_finite(self) and _is_finite(exponent):
        if self == 0.0:
            raise ZeroDivisionError("0.0 cannot be raised to a negative power")
        if self < 0.0 and exponent != _floor(exponent):
            raise Unsupported("a negative number to a fractional power is complex")
        raise OverflowError("(34, 'Numerical result out of range')")
    return power


def _power(x, exponent):
    if exponent == 2.0:
        return _fmul(x, x)
    return _sqrt(x) if exponent == 0.5 and x > 0.0 else _pow(x, exponent)


def __neg__(self: float):
    return _fneg(self)


def __pos__(self: float):
    return self


def __abs__(self: float):
    return _fabs(self)


def __round__(self: float, places: int | None):
    return int(_nearest(self)) if places is None else _round_to(self, places)


def is_integer(self: float):
    return _is_finite(self) and self == _floor(self)


def abs(x, /):
    return x.__abs__()


def round(number, ndigits=None):
    return number.__round__(ndigits)


def divmod(a, b, /):
    return a // b, a % b
