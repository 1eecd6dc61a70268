"""Each operator and function of numbers, at its edges."""

import math

from skewless import transform


@transform
def int_division(a: int, b: int) -> str:
    return str((a // b, a % b, a / b, divmod(a, -7), a % 8, a // 8))


@transform
def int_arithmetic(a: int, b: int) -> list[int]:
    return [a + b, a - b, -a, abs(b), a & b, a | b, a ^ b, a >> b % 70, True + True]


@transform
def int_growth(a: int, b: int) -> list[int]:
    return [a * b, a << b % 66, a ** (b % 5)]


@transform
def int_power(a: int, b: int) -> float:
    return a ** (b % 7 - 3) + pow(a, abs(b), 1009)


@transform
def float_division(a: float, b: float) -> str:
    return str((a / b, a // b, a % b, -a % 3))


@transform
def float_power(a: float, b: float) -> float:
    return abs(a) ** b


@transform
def comparisons(a: int, b: float) -> str:
    close = float(a)
    return str((a < b, a <= b, a == b, a > close, a == close, close >= a, a != b, 0 < a < b))


@transform
def rounding(x: float, places: int) -> str:
    return str((round(x, places % 7 - 2), round(x, 2), round(places, -1), round(places, -2)))


@transform
def whole(x: float) -> list[int]:
    return [round(x), int(x), math.floor(x), math.ceil(x), math.trunc(x)]


@transform
def float_text(x: float) -> str:
    return f"{x} {x!r} {x:.2f} {x:10.3e} {x:g} {x:+,.1%} {x:08.2f} {x:.3} {x=} " + "%5.1f|%s" % (
        x,
        x,
    )


@transform
def int_text(n: int) -> str:
    return f"{n} {n:,} {n:>8} {n:+06d} {n:x} {n:.1f} {n > 0} {n > 0:d} " + "%03d %x" % (n, n)


@transform
def logarithms(x: float) -> list[float]:
    return [math.log(x), math.log10(x), math.log(x, 3), math.sqrt(x), math.log1p(x)]


@transform
def growth(x: float) -> list[float]:
    return [math.exp(x), math.expm1(x), math.tanh(x), math.cosh(x), math.erf(x), math.pow(x, 3)]


@transform
def parts(x: float, y: float) -> str:
    tests = math.isclose(x, y, abs_tol=0.5), math.isinf(x), math.isnan(x - x)
    return str((math.modf(x), math.frexp(x), math.copysign(x, y), math.fmod(x, y), tests))


@transform
def counting(a: int, b: int) -> list[int]:
    n, k = a % 20, b % 9
    ways = [math.comb(n, k), math.perm(n, k), math.factorial(n), math.lcm(n, k)]
    return [*ways, math.gcd(a, b), math.isqrt(a), math.prod([n, k, 2])]


@transform
def mixed_kinds(a: int, x: float, flag: bool) -> str:
    value = a if flag else x
    return str(
        [value, value + 1, max(value, 0), min(a, x, 3), sum([a % 9, flag]), value == 2, -flag]
    )


@transform
def round_numbers(n: int) -> list[int]:
    """Their last bits decide these."""
    n = n % 25 + 1
    logarithms = math.floor(math.log(3**n, 3)), math.floor(math.log10(10.0**n))
    return [
        10**-n == float(f"1e-{n}"),
        int((n**3) ** (1 / 3)),
        *logarithms,
        int(math.hypot(n, n, n, n)),
    ]
