def cache(function, /):
    """A function's result can't depend on a cache, so there is none."""
    return _cached(function)


def lru_cache(maxsize: int | None = 128, typed=False):
    return cache


def lru_cache(function, /):
    return cache(function)


def wraps(wrapped, /):
    return lambda wrapper: wrapper


def partial(function, /, *first):
    return lambda *rest: function(*first, *rest)


def reduce(function, items, initial, /):
    for item in items:
        initial = function(initial, item)
    return initial


def reduce(function, items, /):
    own = _indexable(items)
    if not own:
        raise TypeError("reduce() of empty iterable with no initial value")
    return reduce(function, own[1:], own[0])
