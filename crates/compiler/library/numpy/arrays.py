"""Making arrays of one dimension, and taking them apart."""

ndarray = array
float32 = int32 = _refuse("only 64-bit numbers are supported", "use `float` or `int`")
random = _refuse("a row must give the same result each time", "hash an ID with `zlib.crc32`")


def _mark_shared(array: _Array): ...
def _check_unshared(array: _Array): ...


def _array_of(items):
    return _view(_Array, _ordered_list(items))


def _items(a: _Array):
    return _view(list, a)


def _items(a: list[_Float]):
    return a


def _items(a: _Number):
    return [_plain(a)]


def _items(a: list | tuple | range):
    """Of one type, as NumPy would make them."""
    items = [_plain(item) for item in a]
    if not _may_be(items, int | bool):
        return items
    if _may_be(items, float) and builtins.any(_is(item, _Float) for item in items):
        return [float(item) for item in items]
    if _may_be(items, int) and builtins.any(_is(item, _Int) for item in items):
        return [int(item) for item in items]
    return items


def _floats(a):
    return [float(item) for item in _items(a)]


@_class(_NumpyFloat)
def float64(x, /):
    return _scalar(float(x))


@_class(_NumpyInt)
def int64(x, /):
    return _scalar(int(x))


@_class(_Array)
def array(items: _ArrayLike, dtype=None):
    if dtype is None:
        return _view(_Array, list(_items(items)))
    return _array_of(_plain(dtype(_NAN if item is None else item)) for item in items)


def asarray(items: _Array, dtype: None = None):
    return items


def asarray(items: _Array, dtype):
    # NumPy gives the same array if the type fits, so neither may change.
    _mark_shared(items)
    return _shared(array(items, dtype))


def asarray(items, dtype=None):
    return array(items, dtype)


def full(length: int, value: _Number, dtype=None):
    if length < 0:
        raise ValueError("negative dimensions are not allowed")
    return _view(_Array, [_plain(value if dtype is None else dtype(value))] * length)


def zeros(length: int, dtype=float):
    return full(length, 0, dtype)


def ones(length: int, dtype=float):
    return full(length, 1, dtype)


def arange(start: int, stop: int, step: int = 1):
    return array(range(start, stop, step))


def arange(start: float, stop: float, step: float = 1.0):
    gap = (start + step) - start
    return _array_of(start + at * gap for at in range(math.ceil((stop - start) / step)))


def arange(stop):
    return arange(0, stop)


def linspace(start: float, stop: float, num: int = 50):
    if num < 0:
        raise ValueError("Number of samples must be non-negative")
    step = _fdiv(stop - start, builtins.max(num - 1, 1))
    return _array_of(stop if 0 < at == num - 1 else at * step + start for at in range(num))


def concatenate(arrays, /):
    return array([item for part in arrays for item in _items(part)])


def append(a, more, /):
    return concatenate((a, more))


def sort(a: _ArrayLike, /):
    items = _items(a)
    return _view(_Array, sorted(x for x in items if x == x) + [x for x in items if x != x])


def argsort(a: _ArrayLike, /, *, kind: str = "quicksort"):
    if kind not in ("stable", "mergesort"):
        _refuse("NumPy's order for ties differs by machine", 'add `kind="stable"`')
    items = _items(a)
    return _view(_Array, sorted(range(len(items)), key=lambda at: items[at]))


def unique(a: _ArrayLike, /):
    items = _items(sort(a))
    return _array_of(x for at, x in enumerate(items) if at == 0 or _differ(items[at - 1], x))


def _differ(a, b):
    return a != b and (a == a or b == b)


def diff(a: _ArrayLike, /):
    items = _items(a)
    return _array_of(a != b if _is(a, _Bool) else b - a for a, b in zip(items, items[1:]))


def tolist(self: _Array):
    return list(_items(self))


def copy(self: _Array):
    return array(self)


def astype(self: _Array, dtype):
    return array(self, dtype)


@property
def size(self: _Array):
    return len(self)


@property
def shape(self: _Array):
    return (len(self),)


def __iter__(self: _Array):
    for item in _items(self):
        yield _scalar(item)


def __contains__(self: _Array, item):
    return item in _items(self)


def __getitem__(self: _Array, index: _Int | _NumpyInt):
    return _scalar(_items(self)[index])


def __getitem__(self: _Array, picks: list | _Array):
    return _array_of(_at(self, at) for at in _picked(self, _items(picks)))


def _picked(array, picks):
    """The places that a mask or some indexes stand for."""
    for at, pick in enumerate(picks):
        if not _is(pick, _Bool):
            yield _within(pick.__index__(), len(array), "index is out of bounds")
        elif len(picks) != len(array):
            raise IndexError("boolean index did not match indexed array")
        elif pick:
            yield at


def __index__(self: int):
    return self


def _shared(array):
    _mark_shared(array)
    return array


def __getslice__(self: _Array, start, stop, step):
    """It is a copy where NumPy's is a view, so from now on neither may change."""
    return _shared(_view(_Array, _items(_shared(self))[start:stop:step]))


def __setitem__(self: _Array, index: _Int | _NumpyInt, value: _Number):
    _check_unshared(self)
    items = _items(self)
    old = items[index]
    items[index] = (
        bool(value) if _is(old, _Bool) else int(value) if _is(old, _Int) else float(value)
    )


def __setitem__(self: _Array, picks: list | _Array, value: _Number):
    for at in list(_picked(self, _items(picks))):
        self[at] = value


def __setslice__(self: _Array, start, stop, step, values: _Operand):
    places, new = list(range(len(self)))[start:stop:step], list(_items(values))
    if len(new) not in (1, len(places)):
        raise ValueError("could not broadcast input array")
    for at, value in zip(places, _spread(new, len(places))):
        self[at] = value


def _overwrite(array, new):
    if len(new) != len(array):
        raise ValueError("operands could not be broadcast together")
    for at, item in enumerate(_items(new)):
        if _is(item, _Float) and not _is(_at(array, at), _Float):
            raise TypeError("Cannot cast a float to the array's type")
        array[at] = item
    return array
