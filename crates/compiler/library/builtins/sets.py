"""Sets. Nothing may depend on their order, so a loop over one must say that it doesn't."""

_SetLike = set | _Keys


def frozenset(items=(), /):
    return _frozen(set(items))


@_class(set)
def set(items=(), /):
    result = _retag(set, _new_dict())
    result.update(items)
    return result


@_unordered
def __iter__(self: set):
    yield from _view(_Keys, self)


def add(self: set, item, /):
    _put_entry(_holds(_changes(self), item), item, None)


@_any_order
def update(self: set, /, *others):
    for other in _unrolled(others):
        for item in other:
            self.add(item)


def discard(self: set, item, /):
    at = _find_entry(_changes(self), item)
    if at >= 0:
        _remove_entry(self, at)


def remove(self: set, item, /):
    if item not in self:
        raise KeyError(item)
    self.discard(item)


def pop(self: set):
    _refuse_order()


def copy(self: set):
    return set(self)


def _searchable(items):
    return items if _is(items, _SetLike) else set(items)


def union(self: set, /, *others):
    result = set(self)
    result.update(*others)
    return result


def intersection(self: set, other, /):
    return {item for item in other if item in self}


def difference(self: set, other, /):
    gone = _searchable(other)
    return {item for item in self if item not in gone}


def symmetric_difference(self: set, other, /):
    others = _searchable(other)
    return (self - others) | (others - self)


def isdisjoint(self: _SetLike, other, /):
    return not any(item in self for item in other)


def issubset(self: set, other, /):
    return self <= _searchable(other)


def issuperset(self: set, other, /):
    return all(item in self for item in other)


def __or__(self: _SetLike, other: _SetLike):
    return {*self, *other}


def __and__(self: _SetLike, other: _SetLike):
    return {item for item in self if item in other}


def __sub__(self: _SetLike, other: _SetLike):
    return {item for item in self if item not in other}


def __xor__(self: _SetLike, other: _SetLike):
    return (self - other) | (other - self)


def _become(items, new):
    items.clear()
    items.update(new)
    return items


def __ior__(self: set, other: _SetLike):
    self.update(other)
    return self


def __iand__(self: set, other: _SetLike):
    return _become(self, self & other)


def __isub__(self: set, other: _SetLike):
    return _become(self, self - other)


def __ixor__(self: set, other: _SetLike):
    return _become(self, self ^ other)
