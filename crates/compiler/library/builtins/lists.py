"""Lists, tuples and ranges. A list or a tuple starts with words for its address and its length."""

_Sequence = list | tuple | _Array


def _new_list(capacity: int) -> list: ...
def _list_append(items: list, item): ...
def _splice(items: _Sequence, start: int, stop: int, new: _Sequence): ...
def _repeated(items: _Sequence, times: int) -> list: ...
def _place_of(items: _Sequence | _Bag, item, start: int, stop: int) -> int: ...
def _sliced(items: _Sequence, start: int | None, stop: int | None, step: int | None) -> list: ...
def _sort_by(items: list, keys: list, is_reversed: bool): ...


def _address(items, at):
    return _add(_load32(items, 0), _shl(at, 3))


def _at(items, at):
    return _item(items, _load_object(_address(items, at), 0), at)


def _within(index, length, message):
    """The place that an index stands for."""
    at = index if index >= 0 else _add(index, length)
    if not _lt_unsigned(at, length):
        raise IndexError(message)
    return at


def _clamped(index, length):
    return max(index + length, 0) if index < 0 else min(index, length)


def _as_tuple(items):
    return _view(tuple, items)


def _ordered_list(items):
    result = []
    for item in items:
        result.append(item)
    return result


def _indexable(items: list):
    return items


def _indexable(items: tuple):
    return _as_tuple(items)


def _indexable(items):
    return _ordered_list(items)


@_class(list | _Bag)
def list():
    return []


def list(items: list | tuple, /):
    return _like(_sliced(items, None, None, None), items)


@_any_order
def list(items, /):
    result = []
    for item in items:
        result.append(item)
    return _view(_Bag, result) if _was_unordered() else result


@_class(tuple)
def tuple(items: tuple = (), /):
    return items


def tuple(items, /):
    return _as_tuple(_ordered_list(items))


def __len__(self: tuple):
    return _load32(self, 4) if _arity(self) is None else _arity(self)


def __len__(self: list | _Bag | _Array):
    return _load32(self, 4)


def __iter__(self: list | tuple):
    at = 0
    while _lt(at, _load32(self, 4)):
        yield _at(self, at)
        at = _add(at, 1)


@_unordered
def __iter__(self: _Bag):
    yield from _view(list, self)


def __getitem__(self: list | tuple, index: int):
    items = _indexable(self)
    return _at(items, _within(index, len(items), "index out of range"))


def __getslice__(self: list | tuple, start: int | None, stop: int | None, step: int | None):
    items = _like(_sliced(self, start, stop, step), self)
    return items if _is(self, list) else _as_tuple(items)


def __setitem__(self: list, index: int, item):
    _holds(_changes(self), item)
    at = _within(index, len(self), "list assignment index out of range")
    _store_object(_address(self, at), 0, item)


def __setslice__(self: list, start: int | None, stop: int | None, step: None, items):
    new = _ordered_list(items)
    first = 0 if start is None else _clamped(start, len(self))
    end = len(self) if stop is None else _clamped(stop, len(self))
    _splice(_like(_changes(self), new), first, max(first, end), new)


def __delitem__(self: list, index: int):
    self.pop(index)


def __delslice__(self: list, start: int | None, stop: int | None, step: None):
    self[start:stop] = ()


def __contains__(self: list | tuple | _Bag, item):
    return _place_of(self, item, 0, len(self)) >= 0


def __add__(self: list, other: list):
    both = list(self)
    both.extend(other)
    return both


def __add__(self: tuple, other: tuple):
    if _arity(self) is None or _arity(other) is None:
        return _as_tuple(list(self) + list(other))
    return (*self, *other)


def __iadd__(self: list, items):
    self.extend(items)
    return self


def __mul__(self: list | tuple, times: int):
    items = _like(_repeated(self, times), self)
    return items if _is(self, list) else _as_tuple(items)


def __mul__(self: int, items: list | tuple):
    return items * self


def __imul__(self: list, times: int):
    self[:] = self * times
    return self


def append(self: list, item, /):
    _list_append(_holds(_changes(self), item), item)


def extend(self: list, items: list | tuple, /):
    _splice(_like(_changes(self), items), len(self), len(self), items)


def extend(self: list, items, /):
    for item in items:
        self.append(item)


def insert(self: list, index: int, item, /):
    self[index:index] = (item,)


def pop(self: list, index: int = -1, /):
    at = _within(index, len(_changes(self)), "pop from empty list, or index out of range")
    item = _at(self, _add(at, 0))
    _splice(self, at, at + 1, ())
    return item


def remove(self: list, item, /):
    del self[self.index(item)]


def clear(self: list):
    del self[:]


def copy(self: list):
    return list(self)


def reverse(self: list):
    self[:] = self[::-1]


def index(self: list | tuple, item, start: int = 0, stop: int = 1 << 62, /):
    at = _place_of(self, item, _clamped(start, len(self)), _clamped(stop, len(self)))
    if at < 0:
        raise ValueError(f"{_shown(item)} is not in list")
    return at


def _check_findable(a, b):
    """Python finds a NaN only if it is the very same object."""
    if _is(a, _Float | _NumpyFloat) and _is(b, _Float | _NumpyFloat) and b != b and a != a:
        raise Unsupported("whether NaN is found depends on how it was made; use `math.isnan`")
    return True


def count(self: list | tuple | _Bag, item, /):
    return sum(1 for own in self if _check_findable(own, item) and own == item)


def sort(self: list, *, key=None, reverse: bool = False):
    keys = self if key is None else [key(item) for item in self]
    _sort_by(_changes(self), keys, reverse)


def sorted(items, /, *, key=None, reverse: bool = False):
    result = list(items)
    if _is(result, _Bag) and key is not None:
        _refuse_order()
    result = _view(list, result)
    result.sort(key=key, reverse=reverse)
    return result


def _is_sequence(value):
    return _is(value, list | tuple | range | _Bag)


def _unpacked(value, count, has_star):
    items = _indexable(value)
    if len(items) < count:
        raise ValueError("not enough values to unpack")
    if len(items) > count and not has_star:
        raise ValueError("too many values to unpack")
    return items


def _starred(items, before, after):
    return list(items[before : len(items) - after])


def _check_spread(items, count):
    if len(items) != count:
        raise Unsupported("`*` gave another number of arguments than was compiled for")


# A range is the address of its start, its step and its length.


@_class(range)
def range(stop: int, /):
    return range(0, stop)


def range(start: int, stop: int, step: int = 1, /):
    if step == 0:
        raise ValueError("range() arg 3 must not be zero")
    length = stop - start if step == 1 else -((start - stop) // step)
    address = _load32(_new_list(3), 0)
    _store64(address, 0, start)
    _store64(address, 8, step)
    _store64(address, 16, length if length > 0 else 0)
    return _retag(range, address)


def __len__(self: range):
    return _load64(self, 16)


def __iter__(self: range):
    number, step, left = _load64(self, 0), _load64(self, 8), len(self)
    while left:
        yield number
        number, left = _add(number, step), _sub(left, 1)


def __getitem__(self: range, index: int):
    at = _within(index, len(self), "range object index out of range")
    return _add(_load64(self, 0), _mul(at, _load64(self, 8)))


def __contains__(self: range, number: int):
    steps, left = divmod(number - _load64(self, 0), _load64(self, 8))
    return left == 0 and 0 <= steps < len(self)


def __contains__(self: range, number: float):
    return number.is_integer() and _fabs(number) < 9e18 and int(number) in self


def __contains__(self: range, other):
    return False
