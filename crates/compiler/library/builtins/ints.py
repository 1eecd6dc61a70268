"""Ints and bools. A result that needs more than 64 bits is an error that nothing can catch."""


def _wide_product(a: int, b: int) -> int: ...
def _wide_quotient(a: int, b: int) -> float: ...
def _product_modulo(a: int, b: int, c: int, modulus: int) -> int: ...
def _parse_int(text: str, base: int) -> int: ...
def _parse_int_modulo(text: str, base: int, modulus: int) -> int: ...


def _overflow():
    raise Unsupported("an int needs more than 64 bits")


def _is_small(n):
    """Whether it has 32 bits, so that a float holds it, and an int its square."""
    return -2147483647 <= n <= 2147483647


def _check_divisor(n):
    if n == 0:
        raise ZeroDivisionError("division by zero")


@_class(_Int | _Bool)
def int(x: int = 0, /):
    return x


def int(x: float, /):
    if not _flt(_fabs(x), 9223372036854775808.0) and x != -9223372036854775808.0:
        if x != x:
            raise ValueError("cannot convert float NaN to integer")
        if _fabs(x) == _INFINITY:
            raise OverflowError("cannot convert float infinity to integer")
        _overflow()
    return _to_int(x)


def int(x: str, /, base: int = 10):
    return _parse_int(x, base)


@_class(_Bool)
def bool(x=False, /):
    return not not x


def __bool__(self: _Bool | _NumpyBool):
    return _as(bool, self)


def __bool__(self: int):
    return not _eq(self, 0)


def __eq__(self: int, other: int):
    return _eq(self, other)


def __lt__(self: int, other: int):
    return _lt(self, other)


def __le__(self: int, other: int):
    return _le(self, other)


def __add__(self: int, other: int):
    total = _add(self, other)
    if _lt(_and(_xor(self, total), _xor(other, total)), 0):
        _overflow()
    return total


def __sub__(self: int, other: int):
    difference = _sub(self, other)
    if _lt(_and(_xor(self, other), _xor(self, difference)), 0):
        _overflow()
    return difference


def __mul__(self: int, other: int):
    if _is_small(self) and _is_small(other):
        return _mul(self, other)
    return _wide_product(self, other)


def __truediv__(self: int, other: int):
    _check_divisor(other)
    if _is_exact(self) and _is_exact(other):
        return _fdiv(self, other)
    return _wide_quotient(self, other)


def _is_exact(n):
    return _is_small(n) or _lt_unsigned(_add(n, 1 << 53), 1 << 54)


def __floordiv__(self: int, other: int):
    _check_divisor(other)
    if other == -1:
        return -self
    quotient = _div(self, other)
    return _sub(quotient, _has_other_sign(_sub(self, _mul(quotient, other)), other))


def __mod__(self: int, other: int):
    _check_divisor(other)
    left = _rem(self, other)
    return _add(left, _and(other, _sub(0, _has_other_sign(left, other))))


def _has_other_sign(left, divisor):
    return _lt(left, 0) if divisor > 0 else _lt(0, left)


def __pow__(self: int, exponent: int):
    if exponent < 0:
        return float(self) ** exponent
    if exponent == 2:
        return self * self
    power = 1
    while True:
        if _and(exponent, 1):
            power = power * self
        exponent = _shr(exponent, 1)
        if exponent == 0:
            return power
        self = self * self


def pow(base, exp):
    return base**exp


def pow(base: int, exp: int, mod: int):
    if mod == 0:
        raise ValueError("pow() 3rd argument cannot be 0")
    if exp < 0:
        raise Unsupported("`pow` can't find a modular inverse")
    power = 1 % mod
    while exp:
        if exp & 1:
            power = _product_modulo(power, base, 0, mod)
        base, exp = _product_modulo(base, base, 0, mod), exp >> 1
    return power


def __neg__(self: int):
    return 0 - self


def __pos__(self: int):
    return self


def __invert__(self: int):
    return _xor(self, -1)


def __abs__(self: int):
    return -self if self < 0 else self


def __and__(self: _Bool, other: _Bool):
    return self and other


def __or__(self: _Bool, other: _Bool):
    return self or other


def __xor__(self: _Bool, other: _Bool):
    return self != other


def __and__(self: int, other: int):
    return _and(self, other)


def __or__(self: int, other: int):
    return _or(self, other)


def __xor__(self: int, other: int):
    return _xor(self, other)


def __lshift__(self: int, count: int):
    shifted = _shl(self, count)
    if (shifted >> count) != self or (count > 63 and self != 0):
        _overflow()
    return shifted


def __rshift__(self: int, count: int):
    if count < 0:
        raise ValueError("negative shift count")
    return _shr(self, count if count < 63 else 63)


def __round__(self: int, places: int | None):
    if places is None or places >= 0:
        return self
    if places < -19:
        return 0
    unit = int(10**-places)
    units, left = divmod(self, unit)
    is_up = left > unit - left or (left == unit - left and units % 2 == 1)
    return (units + is_up) * unit


def bit_length(self: int):
    return _sub(64, _leading_zeros(self if self >= 0 else _sub(0, self)))


def bit_count(self: int):
    return _ones(self if self >= 0 else _sub(0, self))


def bin(n: int, /):
    return format(n, "#b")


def oct(n: int, /):
    return format(n, "#o")


def hex(n: int, /):
    return format(n, "#x")


def _big_end_first(data, byteorder):
    if byteorder not in ("big", "little"):
        raise ValueError("byteorder must be either 'little' or 'big'")
    return data if byteorder == "big" else data[::-1]


def int__from_bytes(data: bytes, byteorder: str = "big", *, signed: bool = False):
    ordered = _big_end_first(data, byteorder)
    number = -1 if signed and ordered and ordered[0] > 127 else 0
    for byte in ordered:
        number = number * 256 + byte
    return number


# The compiler calls the rest for `int(…) % m`, `(a * b + c) % m` and `(a * b + c) & m`.


def _int_modulo(convert, text: str, base: int, modulus: int):
    return _parse_int_modulo(text, base, modulus)


def _int_modulo(convert, text: str, modulus: int):
    return _parse_int_modulo(text, 10, modulus)


def _int_modulo(convert, data: bytes, byteorder: str, modulus: int):
    return _parse_int_modulo("0" + _big_end_first(data, byteorder).hex(), 16, modulus)


def _int_modulo(convert, x, base, modulus):
    return convert(x, base) % modulus


def _int_modulo(convert, x, modulus):
    return convert(x) % modulus


def _modulo_of_product(a: _Int, b: _Int, c: _Int, modulus: _Int):
    if _is_small(a) and _is_small(b) and _is_small(c):
        return _add(_mul(a, b), c) % modulus
    _check_divisor(modulus)
    return _product_modulo(a, b, c, modulus)


def _modulo_of_product(a: _Int, b: _Int, modulus: _Int):
    return _modulo_of_product(a, b, 0, modulus)


def _modulo_of_product(a, b, c, modulus):
    return (a * b + c) % modulus


def _modulo_of_product(a, b, modulus):
    return a * b % modulus


def _mask_of_product(a: _Int, b: _Int, c: _Int, mask: _Int):
    return _and(_add(_mul(a, b), c), mask) if mask >= 0 else (a * b + c) & mask


def _mask_of_product(a: _Int, b: _Int, mask: _Int):
    return _mask_of_product(a, b, 0, mask)


def _mask_of_product(a, b, c, mask):
    return (a * b + c) & mask


def _mask_of_product(a, b, mask):
    return a * b & mask
