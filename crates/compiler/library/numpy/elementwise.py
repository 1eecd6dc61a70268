"""NumPy's functions of each number. Where `math` raises, they give NaN or an infinity."""

import bisect

pi = 3.141592653589793
e = 2.718281828459045
inf = _INFINITY
nan = _NAN
abs = absolute
round = around
deg2rad = radians
rad2deg = degrees


def sqrt(x, /):
    return _apply(lambda x: _sqrt(x), x)


def cbrt(x, /):
    return _apply(_cbrt, x)


def exp(x, /):
    return _apply(_exp, x)


def exp2(x, /):
    return _apply(_exp2, x)


def expm1(x, /):
    return _apply(_expm1, x)


def log(x, /):
    return _apply(_log, x)


def log2(x, /):
    return _apply(_log2, x)


def log10(x, /):
    return _apply(_log10, x)


def log1p(x, /):
    return _apply(_log1p, x)


def sin(x, /):
    return _apply(_sin, x)


def cos(x, /):
    return _apply(_cos, x)


def tan(x, /):
    return _apply(_tan, x)


def arcsin(x, /):
    return _apply(_asin, x)


def arccos(x, /):
    return _apply(_acos, x)


def arctan(x, /):
    return _apply(_atan, x)


def sinh(x, /):
    return _apply(_sinh, x)


def cosh(x, /):
    return _apply(_cosh, x)


def tanh(x, /):
    return _apply(_tanh, x)


def arcsinh(x, /):
    return _apply(_asinh, x)


def arctanh(x, /):
    return _apply(_atanh, x)


def fabs(x, /):
    return _apply(lambda x: _fabs(x), x)


def rint(x, /):
    return _apply(lambda x: _nearest(x), x)


def floor(x, /):
    return _apply(lambda x: _floor(x) if _is(x, _Float) else x, x)


def ceil(x, /):
    return _apply(lambda x: _ceil(x) if _is(x, _Float) else x, x)


def trunc(x, /):
    return _apply(lambda x: _trunc(x) if _is(x, _Float) else x, x)


def radians(x, /):
    return _apply(lambda x: x * (pi / 180.0), x)


def degrees(x, /):
    return _apply(lambda x: x * (180.0 / pi), x)


def square(x, /):
    return _apply(lambda x: x * x, x)


def absolute(x, /):
    return _apply(lambda x: x if _is(x, _Bool) else builtins.abs(x), x)


def sign(x, /):
    return _apply(_sign, x)


def isnan(x, /):
    return _apply(lambda x: x != x, x)


def isinf(x, /):
    return _apply(lambda x: _fabs(x) == _INFINITY, x)


def isfinite(x, /):
    return _apply(_is_finite, x)


def logical_not(x, /):
    return _apply(lambda x: not x, x)


def add(a, b, /):
    return _apply(_plus, a, b)


def subtract(a, b, /):
    return _apply(_minus, a, b)


def multiply(a, b, /):
    return _apply(_times, a, b)


def divide(a, b, /):
    return _apply(_over, a, b)


def mod(a, b, /):
    return _apply(_modulo, a, b)


def power(a, b, /):
    return _apply(_raised_to, a, b)


def arctan2(a, b, /):
    return _apply(_atan2, a, b)


def hypot(a, b, /):
    return _apply(_hypot, a, b)


def minimum(a, b, /):
    return _apply(_least, a, b)


def maximum(a, b, /):
    return _apply(_greatest, a, b)


def logical_and(a, b, /):
    return _apply(lambda a, b: bool(a and b), a, b)


def logical_or(a, b, /):
    return _apply(lambda a, b: bool(a or b), a, b)


def _sign(x: int):
    return (x > 0) - (x < 0)


def _sign(x: float):
    return 1.0 if x > 0 else -1.0 if x < 0 else 0.0 if x == 0 else x


def _least(a, b):
    a, b = _alike(a, b)
    return a if a < b or a != a else b


def _greatest(a, b):
    a, b = _alike(a, b)
    return a if a > b or a != a else b


def clip(a, a_min=None, a_max=None):
    raised = _apply(lambda x: x, a) if a_min is None else maximum(a_min, a)
    return raised if a_max is None else minimum(a_max, raised)


def clip(self: _Numpy, min=None, max=None):
    return clip(self, min, max)


def around(a, decimals: int = 0):
    scale = _pow(10.0, builtins.abs(decimals))

    def rounded(x):
        if decimals < 0:
            whole = _nearest(_fdiv(x, scale)) * scale
            return whole if _is(x, _Float) else int(whole)
        return _fdiv(_nearest(x * scale), scale) if _is(x, _Float) else x

    return _apply(rounded, a)


def round(self: _Numpy, decimals=0):
    return around(self, decimals)


def nan_to_num(x, *, nan=0.0, posinf=1.7976931348623157e308, neginf=-1.7976931348623157e308):
    def finite(x):
        if not _is(x, _Float) or _is_finite(x):
            return x
        return float(nan if x != x else posinf if x > 0 else neginf)

    return _apply(finite, x)


def isclose(a, b, rtol=1e-5, atol=1e-8):
    def is_close(a, b):
        return a == b or (_is_finite(b) and _fabs(a - b) <= atol + rtol * _fabs(b))

    return _apply(is_close, a, b)


def where(condition: _Number, a: _Number, b: _Number, /):
    a, b = _alike(_plain(a), _plain(b))
    return _scalar(a if condition else b)


def where(condition: _Operand, a: _Operand, b: _Operand, /):
    conditions, firsts, seconds = _items(condition), _items(a), _items(b)
    length = _shared_length(_shared_length(len(conditions), len(firsts)), len(seconds))
    rows = zip(_spread(conditions, length), _spread(firsts, length), _spread(seconds, length))
    return _array_of(_plain(where(*row)) for row in rows)


def interp(x, xp: _ArrayLike, fp: _ArrayLike):
    xs, ys = _floats(xp), _floats(fp)
    if not xs or len(xs) != len(ys):
        raise ValueError("fp and xp must have one length, which is not zero")

    def between(x: float):
        at = bisect.bisect_right(xs, x) - 1
        if x != x or at < 0 or at == len(xs) - 1 or x == xs[at]:
            return x if x != x else ys[builtins.max(at, 0)]
        return _fdiv(ys[at + 1] - ys[at], xs[at + 1] - xs[at]) * (x - xs[at]) + ys[at]

    return _apply(between, x)


def searchsorted(a: _ArrayLike, v, side: str = "left"):
    items = _items(a)
    if items and items[-1] != items[-1]:
        raise Unsupported("can't search among NaNs")

    def place(x):
        # NaN sorts last.
        return (
            bisect.bisect_left(items, x) if side == "left" and x == x else bisect.bisect(items, x)
        )

    return _apply(place, v)


def digitize(x, bins: _ArrayLike, right: bool = False):
    edges = _items(bins)
    if builtins.any(a > b for a, b in zip(edges, edges[1:])):
        raise Unsupported("`digitize` needs bins that rise")
    return searchsorted(edges, x, "left" if right else "right")
