bisect = bisect_right


def _first(items, low, high, is_past):
    if low < 0:
        raise ValueError("lo must be non-negative")
    high = len(items) if high is None else high
    while low < high:
        middle = (low + high) >> 1
        if is_past(items[middle]):
            high = middle
        else:
            low = middle + 1
    return low


def bisect_left(a, x, lo: int = 0, hi: int | None = None, *, key=None):
    return _first(a, lo, hi, lambda item: not (item if key is None else key(item)) < x)


def bisect_right(a, x, lo: int = 0, hi: int | None = None, *, key=None):
    return _first(a, lo, hi, lambda item: x < (item if key is None else key(item)))
