pi = 3.141592653589793
e = 2.718281828459045
tau = 6.283185307179586
inf = _INFINITY
nan = _NAN


def erf(x: float, /) -> float: ...
def erfc(x: float, /) -> float: ...
def _gamma(x: float) -> float: ...
def _lgamma(x: float) -> float: ...
def _remainder(x: float, y: float) -> float: ...
def _ldexp(x: float, exponent: int) -> float: ...
def _exponent_of(x: float) -> int: ...
def _isqrt(n: int) -> int: ...
def _fsum(numbers: list | _Bag) -> float: ...


def _domain_error():
    raise ValueError("math domain error")


def _checked(result, x, y=0.0, may_overflow=False):
    """C gives NaN or an infinity where Python raises."""
    if not _is_finite(result):
        if result != result:
            if x == x and y == y:
                _domain_error()
        elif _is_finite(x) and _is_finite(y):
            if may_overflow:
                raise OverflowError("math range error")
            _domain_error()
    return result


def acos(x: float, /):
    return _checked(_acos(x), x)


def acosh(x: float, /):
    return _checked(_acosh(x), x)


def asin(x: float, /):
    return _checked(_asin(x), x)


def asinh(x: float, /):
    return _asinh(x)


def atan(x: float, /):
    return _atan(x)


def atanh(x: float, /):
    return _checked(_atanh(x), x)


def cbrt(x: float, /):
    return _cbrt(x)


def cos(x: float, /):
    return _checked(_cos(x), x)


def log10(x: float, /):
    return _checked(_log10(x), x)


def log1p(x: float, /):
    return _checked(_log1p(x), x)


def log2(x: float, /):
    return _checked(_log2(x), x)


def sin(x: float, /):
    return _checked(_sin(x), x)


def sqrt(x: float, /):
    return _checked(_sqrt(x), x)


def tan(x: float, /):
    return _checked(_tan(x), x)


def tanh(x: float, /):
    return _tanh(x)


def cosh(x: float, /):
    return _checked(_cosh(x), x, may_overflow=True)


def exp(x: float, /):
    return _checked(_exp(x), x, may_overflow=True)


def exp2(x: float, /):
    return _checked(_exp2(x), x, may_overflow=True)


def expm1(x: float, /):
    return _checked(_expm1(x), x, may_overflow=True)


def sinh(x: float, /):
    return _checked(_sinh(x), x, may_overflow=True)


def log(x: float, /):
    return _checked(_log(x), x)


def log(x: float, base: float, /):
    return log(x) / log(base)


def gamma(x: float, /):
    return _checked(_gamma(x), x, may_overflow=x != 0)


def lgamma(x: float, /):
    return _checked(_lgamma(x), x, may_overflow=x > 0)


def atan2(y: float, x: float, /):
    return _atan2(y, x)


def pow(x: float, y: float, /):
    return _checked(_power(x, y), x, y, may_overflow=x != 0)


def fmod(x: float, y: float, /):
    return _checked(_fmod(x, y), x, y)


def remainder(x: float, y: float, /):
    return _checked(_remainder(x, y), x, y)


def ldexp(x: float, exponent: int, /):
    return _checked(_ldexp(x, exponent), x, may_overflow=True)


def frexp(x: float, /):
    exponent = _exponent_of(x) if _is_finite(x) else 0
    return _ldexp(x, -exponent), exponent


def modf(x: float, /):
    return _copysign(0.0 if isinf(x) else x - _trunc(x), x), _trunc(x)


def hypot(x: float, y: float, /):
    return _hypot(x, y)


def hypot(*coordinates):
    sizes = [_fabs(_only_number(x)) for x in coordinates]
    if any(map(isinf, sizes)):
        return _INFINITY
    # A power of two scales exactly, and keeps the squares in range.
    exponent = frexp(max(sizes, default=0.0))[1]
    return _ldexp(_sqrt(fsum(_ldexp(x, -exponent) ** 2 for x in sizes)), exponent)


def dist(p, q, /):
    return hypot(*(float(a) - b for a, b in zip(p, q, strict=True)))


def radians(x: float, /):
    return x * (pi / 180.0)


def degrees(x: float, /):
    return x * (180.0 / pi)


def fabs(x: float, /):
    return _fabs(x)


def copysign(x: float, sign: float, /):
    return _copysign(x, sign)


def isnan(x: float, /):
    return x != x


def isinf(x: float, /):
    return _fabs(x) == _INFINITY


def isfinite(x: float, /):
    return _is_finite(x)


def isclose(a: float, b: float, *, rel_tol: float = 1e-9, abs_tol: float = 0.0):
    if rel_tol < 0 or abs_tol < 0:
        raise ValueError("tolerances must be non-negative")
    if a == b or isinf(a) or isinf(b):
        return a == b
    gap = _fabs(a - b)
    return gap <= _fabs(rel_tol * a) or gap <= _fabs(rel_tol * b) or gap <= abs_tol


def _whole(x: _Int | _Bool, rounded):
    return int(x)


def _whole(x: float, rounded):
    return int(rounded(x))


def floor(x, /):
    return _whole(x, lambda x: _floor(x))


def ceil(x, /):
    return _whole(x, lambda x: _ceil(x))


def trunc(x, /):
    return _whole(x, lambda x: x)


def _only_number(x: _Number):
    return x


def fsum(numbers, /):
    return _fsum([_only_number(x) for x in numbers])


def prod(numbers, /, *, start=1):
    for number in numbers:
        start = start * number
    return start


def isqrt(n: int, /):
    if n < 0:
        raise ValueError("isqrt() argument must be nonnegative")
    return _isqrt(n)


def _common_divisor(a: int, b: int):
    while b:
        a, b = b, a % b
    return abs(a)


def gcd(*numbers):
    divisor = 0
    for n in numbers:
        divisor = _common_divisor(divisor, n)
    return divisor


def lcm(*numbers):
    multiple = 1
    for n in numbers:
        multiple = abs(multiple // _common_divisor(multiple, n) * n) if n and multiple else 0
    return multiple


def factorial(n: int, /):
    return perm(n)


def perm(n: int, k: int | None = None, /):
    k = n if k is None else k
    if n < 0 or k < 0:
        raise ValueError("not defined for negative values")
    return prod(range(n - k + 1, n + 1)) if k <= n else 0


def comb(n: int, k: int, /):
    if n < 0 or k < 0:
        raise ValueError("not defined for negative values")
    ways = int(k <= n)
    for taken in range(1, min(k, n - k) + 1):
        shared = _common_divisor(ways, taken)
        ways = ways // shared * ((n - taken + 1) // (taken // shared))
    return ways
