"""NumPy's functions of a whole vector."""

import itertools
import math

amin = min
amax = max


def _pairwise_sum(numbers: list) -> float: ...


def _filled(a):
    items = _items(a)
    if not items:
        raise ValueError("zero-size array to a reduction that has no identity")
    return items


def sum(a: _Operand, /):
    items = _items(a)
    if not _may_be(items, int | bool) or (items and _is(items[0], _Float)):
        return _scalar(_pairwise_sum(items))
    return _scalar(builtins.sum(int(item) for item in items))


def prod(a: _Operand, /):
    return _scalar(math.prod(_items(a)))


def mean(a: _Operand, /):
    items = _items(a)
    return _scalar(_fdiv(_pairwise_sum(items), len(items)))


def average(a: _ArrayLike, *, weights=None):
    if weights is None:
        return mean(a)
    if len(a) != len(weights):
        raise TypeError("the weights must have the shape of the array")
    total = sum(_floats(weights))
    if total == 0:
        raise ZeroDivisionError("Weights sum to zero, can't be normalized")
    return sum(multiply(_floats(a), weights)) / total


def var(a: _ArrayLike, /, *, ddof: int = 0):
    items, middle = _items(a), float(mean(a))
    squares = [(item - middle) * (item - middle) for item in items]
    return _scalar(_fdiv(_pairwise_sum(squares), builtins.max(len(items) - ddof, 0)))


def std(a: _ArrayLike, /, *, ddof: int = 0):
    return sqrt(var(a, ddof=ddof))


def _first_best(a, is_better):
    """The place of the first NaN, or else of the best."""
    items, best = _filled(a), 0
    for at, item in enumerate(items):
        if item != item:
            return at
        if is_better(item, _at(items, best)):
            best = at
    return best


def argmin(a: _Operand, /):
    return _scalar(_first_best(a, lambda a, b: a < b))


def argmax(a: _Operand, /):
    return _scalar(_first_best(a, lambda a, b: a > b))


def min(a: _Operand, /):
    return _scalar(_items(a)[argmin(a)])


def max(a: _Operand, /):
    return _scalar(_items(a)[argmax(a)])


def ptp(a: _ArrayLike, /):
    return max(a) - min(a)


def any(a: _Operand, /):
    return _scalar(builtins.any(_items(a)))


def all(a: _Operand, /):
    return _scalar(builtins.all(_items(a)))


def count_nonzero(a: _ArrayLike, /):
    return _scalar(builtins.sum(1 for item in _items(a) if item))


def cumsum(a: _ArrayLike, /):
    return _array_of(itertools.accumulate(+item for item in _items(a)))


def dot(a: _ArrayLike, b: _ArrayLike, /):
    first, second = _items(a), _items(b)
    if len(first) != len(second):
        raise ValueError("shapes not aligned")
    total = 0 if _may_be(first, int | bool) and _may_be(second, int | bool) else 0.0
    for x, y in zip(first, second):
        total = total + x * y
    return _scalar(total)


def median(a: _ArrayLike, /):
    items = _items(sort(a))
    if items and items[-1] != items[-1]:
        return _scalar(_NAN)
    return mean(items[(len(items) - 1) // 2 : len(items) // 2 + 1])


def quantile(a: _ArrayLike, q: _Operand):
    items = _floats(sort(a))

    def at_share(share: float):
        if not 0 <= share <= 1:
            raise ValueError("Quantiles must be in the range [0, 1]")
        if items[-1] != items[-1]:
            return _NAN
        place = (len(items) - 1) * share
        below, beyond = items[int(place)], place - _floor(place)
        above = items[builtins.min(int(place) + 1, len(items) - 1)]
        gap = above - below
        return below + gap * beyond if beyond < 0.5 else above - gap * (1 - beyond)

    return _apply(at_share, q)


def percentile(a: _ArrayLike, q: _Operand):
    return quantile(a, divide(q, 100))


def _present(a):
    return [item for item in _items(a) if item == item]


def nansum(a: _ArrayLike, /):
    return sum([0.0 if _is(item, _Float) and item != item else item for item in _items(a)])


def nanmean(a: _ArrayLike, /):
    return nansum(_floats(a)) / len(_present(a))


def nanmedian(a: _ArrayLike, /):
    return median(_present(a))


def nanmin(a: _ArrayLike, /):
    return min(_present(a) or a)


def nanmax(a: _ArrayLike, /):
    return max(_present(a) or a)


def sum(self: _Array):
    return sum(self)


def prod(self: _Array):
    return prod(self)


def mean(self: _Array):
    return mean(self)


def argmin(self: _Array):
    return argmin(self)


def argmax(self: _Array):
    return argmax(self)


def min(self: _Array):
    return min(self)


def max(self: _Array):
    return max(self)


def any(self: _Array):
    return any(self)


def all(self: _Array):
    return all(self)


def cumsum(self: _Array):
    return cumsum(self)


def var(self: _Array, *, ddof=0):
    return var(self, ddof=ddof)


def std(self: _Array, *, ddof=0):
    return std(self, ddof=ddof)


def dot(self: _Array, other):
    return dot(self, other)
