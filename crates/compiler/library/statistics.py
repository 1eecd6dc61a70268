import collections
import math


def _exact_mean(numbers: list | _Bag) -> int | float: ...
def _exact_variance(numbers: list | _Bag, divisor: int) -> int | float: ...
def _exact_deviation(numbers: list | _Bag, divisor: int) -> float: ...


def _only_pythons(x: _Bool | _Int | _Float | _NumpyFloat):
    return x


def _at_least(count, data):
    numbers = [_only_pythons(x) for x in data]
    if len(numbers) < count:
        raise StatisticsError("there are too few data points")
    return numbers


def _of_their_kind(numbers, result):
    """Of floats alone, it is no int."""
    return result if _may_be(numbers, int | bool) else float(result)


def mean(data):
    numbers = _at_least(1, data)
    return _of_their_kind(numbers, _exact_mean(numbers))


def fmean(data):
    numbers = _at_least(1, data)
    return math.fsum(numbers) / len(numbers)


def geometric_mean(data):
    numbers = _at_least(1, data)
    if any(x <= 0 for x in numbers):
        raise StatisticsError("geometric mean requires positive numbers")
    return math.exp(fmean(map(math.log, numbers)))


def variance(data):
    numbers = _at_least(2, data)
    return _of_their_kind(numbers, _exact_variance(numbers, len(numbers) - 1))


def pvariance(data):
    numbers = _at_least(1, data)
    return _of_their_kind(numbers, _exact_variance(numbers, len(numbers)))


def stdev(data):
    numbers = _at_least(2, data)
    return _exact_deviation(numbers, len(numbers) - 1)


def pstdev(data):
    numbers = _at_least(1, data)
    return _exact_deviation(numbers, len(numbers))


def _sorted(data):
    items = sorted(data)
    if not items:
        raise StatisticsError("no median for empty data")
    return items


def median(data):
    items = _sorted(data)
    half = len(items) // 2
    return items[half] if len(items) % 2 else (items[half - 1] + items[half]) / 2


def median_low(data):
    items = _sorted(data)
    return items[(len(items) - 1) // 2]


def median_high(data):
    items = _sorted(data)
    return items[len(items) // 2]


def multimode(data):
    counts = collections.Counter(iter(data))
    most = max(counts.values(), default=0)
    return [item for item, count in counts.items() if count == most]


def mode(data):
    modes = multimode(data)
    if not modes:
        raise StatisticsError("no mode for empty data")
    return modes[0]


def quantiles(data, *, n: int = 4, method: str = "exclusive"):
    items, cuts = sorted(_at_least(2, data)), []
    if n < 1:
        raise StatisticsError("n must be at least 1")
    if method not in ("exclusive", "inclusive"):
        raise ValueError("Unknown method")
    for cut in range(1, n):
        scaled = cut * (len(items) + 1) - n if method == "exclusive" else cut * (len(items) - 1)
        below = min(max(scaled // n, 0), len(items) - 2)
        beyond = scaled - below * n
        cuts.append((items[below] * (n - beyond) + items[below + 1] * beyond) / n)
    return cuts
