"""NumPy's operators, on its scalars and on arrays of one dimension.

An array holds plain bools, ints or floats, and makes a NumPy scalar of each that is taken out.
"""

import builtins

_NumpyNumber = _NumpyBool | _NumpyInt | _NumpyFloat
_Number = _Bool | _Int | _Float | _NumpyNumber
_Numpy = _NumpyNumber | _Array
_ArrayLike = list | tuple | range | _Array
_Operand = _Number | _ArrayLike


def _plain(x: bool):
    return x


def _plain(x: int):
    return x


def _plain(x: float):
    return x


def _scalar(x: _Bool):
    return _as(_NumpyBool, x)


def _scalar(x: _Int):
    return _as(_NumpyInt, x)


def _scalar(x: _Float):
    return _as(_NumpyFloat, x)


def _apply(function, x: _Number):
    return _scalar(function(_plain(x)))


def _apply(function, x: _ArrayLike):
    return _array_of(function(item) for item in _items(x))


def _apply(function, a: _Number, b: _Operand):
    first = _plain(a)
    return _apply(lambda item: function(first, item), b)


def _apply(function, a: _ArrayLike, b: _Number):
    second = _plain(b)
    return _apply(lambda item: function(item, second), a)


def _apply(function, a: _ArrayLike, b: _ArrayLike):
    first, second = _items(a), _items(b)
    length = _shared_length(len(first), len(second))
    return _array_of(
        function(*pair) for pair in zip(_spread(first, length), _spread(second, length))
    )


def _shared_length(a, b):
    if a != b and a != 1 and b != 1:
        raise ValueError("operands could not be broadcast together")
    return b if a == 1 else a


def _spread(items, length):
    return items if len(items) == length else items * length


def _plus(a, b):
    return a or b if _is(a, _Bool) and _is(b, _Bool) else a + b


def _minus(a, b):
    if _is(a, _Bool) and _is(b, _Bool):
        raise TypeError("numpy boolean subtract is not supported")
    return a - b


def _times(a, b):
    return a and b if _is(a, _Bool) and _is(b, _Bool) else a * b


def _over(a: float, b: float):
    return _fdiv(a, b)


def _floor_over(a: int, b: int):
    return a // b if b else 0


def _floor_over(a: float, b: float):
    return a // b if b else _fdiv(a, b)


def _modulo(a: int, b: int):
    return a % b if b else 0


def _modulo(a: float, b: float):
    return a % b if b else _NAN


def _raised_to(a: int, b: int):
    if b < 0:
        raise ValueError("Integers to negative integer powers are not allowed.")
    return int(a**b)


def _raised_to(a: float, b: float):
    return _power(a, b)


def _alike(a, b):
    """NumPy compares an int with a float as two floats."""
    return (float(a), float(b)) if _is(a, _Float) or _is(b, _Float) else (a, b)


def _is_equal(a, b):
    a, b = _alike(a, b)
    return a == b


def _is_less(a, b):
    a, b = _alike(a, b)
    return a < b


def _is_at_most(a, b):
    a, b = _alike(a, b)
    return a <= b


def __mul__(self: list | tuple, times: _NumpyInt):
    return self * int(times)


@_either_way
def __add__(self: _Numpy, other: _Operand):
    return _apply(_plus, self, other)


@_either_way
def __sub__(self: _Numpy, other: _Operand):
    return _apply(_minus, self, other)


@_either_way
def __mul__(self: _Numpy, other: _Operand):
    return _apply(_times, self, other)


@_either_way
def __truediv__(self: _Numpy, other: _Operand):
    return _apply(_over, self, other)


@_either_way
def __floordiv__(self: _Numpy, other: _Operand):
    return _apply(_floor_over, self, other)


@_either_way
def __mod__(self: _Numpy, other: _Operand):
    return _apply(_modulo, self, other)


@_either_way
def __pow__(self: _Numpy, other: _Operand):
    return _apply(_raised_to, self, other)


@_either_way
def __eq__(self: _Numpy, other: _Operand):
    return _apply(_is_equal, self, other)


@_either_way
def __lt__(self: _Numpy, other: _Operand):
    return _apply(_is_less, self, other)


@_either_way
def __le__(self: _Numpy, other: _Operand):
    return _apply(_is_at_most, self, other)


@_either_way
def __and__(self: _Numpy, other: _Operand):
    return _apply(lambda a, b: a & b, self, other)


@_either_way
def __or__(self: _Numpy, other: _Operand):
    return _apply(lambda a, b: a | b, self, other)


@_either_way
def __xor__(self: _Numpy, other: _Operand):
    return _apply(lambda a, b: a ^ b, self, other)


def __ne__(self, other):
    is_equal = self == other
    return ~is_equal if _is(is_equal, _Numpy) else not is_equal


def __matmul__(self: _ArrayLike, other: _ArrayLike):
    return dot(self, other)


def __neg__(self: _Numpy):
    return _apply(lambda x: _minus(False, x) if _is(x, _Bool) else -x, self)


def __pos__(self: _Numpy):
    return _apply(lambda x: x, self)


def __invert__(self: _Numpy):
    return _apply(lambda x: not x if _is(x, _Bool) else ~x, self)


def __abs__(self: _Numpy):
    return absolute(self)


def __round__(self: _NumpyNumber, places: int):
    return around(self, places)


def __bool__(self: _Array):
    if len(self) != 1:
        raise ValueError("The truth value of an array with more than one element is ambiguous")
    return bool(_at(self, 0))


def item(self: _NumpyNumber):
    return _plain(self)


def __iadd__(self: _Array, other):
    return _overwrite(self, self + other)


def __isub__(self: _Array, other):
    return _overwrite(self, self - other)


def __imul__(self: _Array, other):
    return _overwrite(self, self * other)


def __itruediv__(self: _Array, other):
    return _overwrite(self, self / other)


def __ifloordiv__(self: _Array, other):
    return _overwrite(self, self // other)


def __imod__(self: _Array, other):
    return _overwrite(self, self % other)


def __ipow__(self: _Array, other):
    return _overwrite(self, self**other)


def __iand__(self: _Array, other):
    return _overwrite(self, self & other)


def __ior__(self: _Array, other):
    return _overwrite(self, self | other)


def __ixor__(self: _Array, other):
    return _overwrite(self, self ^ other)
