"""What goes through any iterable."""


def enumerate(items, start: int = 0):
    number = start
    for item in items:
        yield number, item
        number = number + 1


def zip(first, /, *others, strict: bool = False):
    if _arity(others) is None:
        yield from _zip_any((first, *others), strict)
        return
    lists, at = (), 0
    for other in _unrolled(others):
        lists = (*lists, _read_ahead(other))
    for item in first:
        row = (item,)
        for other in _unrolled(lists):
            if not _lt(at, len(other)):
                _check_even(not strict)
                return
            row = (*row, _at(other, at))
        at = _add(at, 1)
        yield row
    _check_even(not strict or all(len(other) == at for other in _unrolled(lists)))


def zip(*iterables, strict: bool = False):
    yield from _zip_any(iterables, strict)


def _read_ahead(items):
    """Python might have stopped before the item that raises, so no handler may get that."""
    try:
        return _indexable(items)
    except Exception as error:
        raise Unsupported(f"an iterator in `zip` failed: {error}") from None


def _zip_any(iterables, strict):
    lists = [_indexable(items) for items in iterables]
    lengths = [len(items) for items in lists]
    for at in range(min(lengths, default=0)):
        yield tuple(_at(items, at) for items in lists)
    _check_even(not strict or len(set(lengths)) < 2)


def _check_even(is_even):
    if not is_even:
        raise ValueError("zip() arguments differ in length")


@_any_order
def map(function, items, /):
    for item in items:
        yield function(item)


def map(function, first, second, /):
    for a, b in zip(first, second):
        yield function(a, b)


@_any_order
def filter(function, items, /):
    for item in items:
        if item if function is None else function(item):
            yield item


def reversed(items: range, /):
    for at in range(len(items)):
        yield items[-1 - at]


def reversed(items: _Sequence | _Text | dict | _Keys | _Values | _Items, /):
    own = _indexable(items)
    at = len(own)
    while 0 < at <= len(own):
        at = _sub(at, 1)
        yield _at(own, at)


def iter(items, /):
    yield from items


def next(items: _Iterator, /, *default):
    for item in items:
        return item
    if not default:
        raise StopIteration
    return default[0]


@_any_order
def any(items, /):
    for item in items:
        if item:
            return True
    return False


@_any_order
def all(items, /):
    for item in items:
        if not item:
            return False
    return True


@_any_order
def sum(items, /, start=0):
    total = start
    for item in items:
        # Floats are rounded at each step.
        if _was_unordered() and not (_is(item, int) and _is(total, int)):
            _refuse_order()
        total = total + item
    return total


@_any_order
def _best(items, key, is_better, default):
    is_first = True
    for item in items:
        if _was_unordered() and key is not None:
            _refuse_order()
        rank = item if key is None else key(item)
        if is_first or is_better(rank, best_rank):
            best, best_rank, is_first = item, rank, False
    if not is_first:
        return best
    if not default:
        raise ValueError("min() or max() of an empty sequence")
    return default[0]


def min(items, /, *, key=None):
    return _best(items, key, lambda a, b: a < b, ())


def min(items, /, *, key=None, default):
    return _best(items, key, lambda a, b: a < b, (default,))


def min(*items, key=None):
    return min(_unrolled(items), key=key)


def max(items, /, *, key=None):
    return _best(items, key, lambda a, b: a > b, ())


def max(items, /, *, key=None, default):
    return _best(items, key, lambda a, b: a > b, (default,))


def max(*items, key=None):
    return max(_unrolled(items), key=key)
