@_any_order
def chain(*iterables):
    for items in iterables:
        yield from items


@_any_order
def chain__from_iterable(iterables, /):
    for items in iterables:
        yield from items


def pairwise(items, /):
    is_first = True
    for item in items:
        if not is_first:
            yield before, item
        before, is_first = item, False


def accumulate(items, func=None):
    is_first = True
    for item in items:
        total = item if is_first else total + item if func is None else func(total, item)
        is_first = False
        yield total


def islice(items, stop: int | None, /):
    yield from islice(items, 0, stop)


def islice(items, start: int, stop: int | None, /):
    if start < 0 or (stop is not None and stop < 0):
        raise ValueError("islice() takes no negative index")
    if stop != 0:
        for at, item in enumerate(items):
            if at >= start:
                yield item
            if at + 1 == stop:
                return


def takewhile(is_taken, items, /):
    for item in items:
        if not is_taken(item):
            return
        yield item


def product(first, second, /):
    inner = _ordered_list(second)
    for a in _ordered_list(first):
        for b in inner:
            yield a, b


def combinations(items, r: int):
    if r < 0:
        raise ValueError("r must be non-negative")
    own, places = _ordered_list(items), list(range(r))
    while r <= len(own):
        yield tuple(own[at] for at in places)
        last = r - 1
        while last >= 0 and places[last] == len(own) - r + last:
            last -= 1
        if last < 0:
            return
        places[last:] = range(places[last] + 1, places[last] + 1 + r - last)


def groupby(items, key=None):
    group = []
    for item in items:
        own = item if key is None else key(item)
        if group and own != shared:
            yield shared, iter(group)
            group = []
        if not group:
            shared = own
        group.append(item)
    if group:
        yield shared, iter(group)


def zip_longest(first, second, /, *, fillvalue=None):
    a, b = _indexable(first), _indexable(second)
    for at in range(max(len(a), len(b))):
        yield a[at] if at < len(a) else fillvalue, b[at] if at < len(b) else fillvalue
