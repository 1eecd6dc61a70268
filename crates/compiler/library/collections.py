def _new_defaultdict(default) -> dict: ...


def defaultdict(factory, entries=(), /):
    """The factory is called once, and each new key gets a copy of what it gave."""
    if _reads_variables(factory):
        _refuse("this factory reads a variable", "use a plain dict, with `.setdefault(key, value)`")
    default = factory()
    return _add_entries(_holds_default(_holds_value(_new_defaultdict(default), default)), entries)


@_class(_Counter)
def Counter(items=(), /):
    counts = _retag(_Counter, _new_dict())
    counts.update(items)
    return counts


def update(self: _Counter, counts: dict, /):
    for key, count in counts.items():
        self[key] += count


def update(self: _Counter, items, /):
    for item in items:
        self[item] += 1


def __getitem__(self: _Counter, key):
    return self.get(key, 0)


def __delitem__(self: _Counter, key):
    self.pop(key, 0)


def __add__(self: _Counter, other: _Counter):
    return _combined(self, other, lambda a, b: a + b)


def __sub__(self: _Counter, other: _Counter):
    return _combined(self, other, lambda a, b: a - b)


def __or__(self: _Counter, other: _Counter):
    return _combined(self, other, max)


def __and__(self: _Counter, other: _Counter):
    return _combined(self, other, min)


def subtract(self: _Counter, items, /):
    for key, count in Counter(items).items():
        self[key] -= count


def __iadd__(self: _Counter, other: _Counter):
    self.update(other)
    return _only_positive(self)


def __isub__(self: _Counter, other: _Counter):
    self.subtract(other)
    return _only_positive(self)


def __ior__(self: _Counter, other: _Counter):
    return _only_positive(_add_entries(self, self | other))


def __iand__(self: _Counter, other: _Counter):
    return _only_positive(_add_entries(self, {key: min(self[key], other[key]) for key in self}))


def _only_positive(counts):
    for key in [key for key, count in counts.items() if not count > 0]:
        del counts[key]
    return counts


def _combined(a, b, combine):
    counts = ((key, combine(a[key], b[key])) for key in [*a, *b])
    return Counter({key: count for key, count in counts if count > 0})


def most_common(self: _Counter, n: int | None = None):
    ranked = sorted(self.items(), key=lambda entry: entry[1], reverse=True)
    return ranked if n is None else ranked[: max(n, 0)]


def total(self: _Counter):
    return sum(self.values())


def copy(self: _Counter):
    return Counter(self)
