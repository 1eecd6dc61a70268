"""What holds for any value, where no earlier overload has taken it."""

_Sized = _Text | list | tuple | _Bag | range | _Table
_Ordered = _Text | list | tuple | set | _Keys | date | datetime | time | timedelta

print = _refuse(
    "a transform has no I/O, so it can't `print`", "try it with `skewless transform run`"
)
open = input = _refuse("a transform has no I/O", "keep data in a constant, or in a table")
hash = id = _refuse("this differs from run to run", "use `zlib.crc32` or `hashlib`")
type = _refuse("`type` isn't supported", "use `isinstance`")
getattr = setattr = hasattr = eval = exec = globals = locals = _refuse(
    "names can't be looked up while a transform runs", "use a dict"
)


def _equals(a, b) -> bool: ...
def _compare(a, b) -> float: ...
def _new_exception(name: str, lineage: int, message: str) -> _Exception: ...
def _catch() -> _Exception: ...
def _is_of_class(exception: _Exception, classes: int) -> bool: ...


def _cast(annotation, value, /):
    return value


def len(sized, /):
    return sized.__len__()


def isinstance(value, classes, /):
    return _instances(value, classes)


def __bool__(self: None):
    return False


def __bool__(self: _Sized):
    return not _eq(len(self), 0)


def __bool__(self):
    return True


def __eq__(self: float | None, other: str | None):
    return self is None and other is None


def __eq__(self: str | None, other: float | None):
    return self is None and other is None


def __eq__(self, other):
    return _equals(self, other)


def __lt__(self: _Ordered, other: _Ordered):
    return _flt(_compare(self, other), 0.0)


def __le__(self: _Ordered, other: _Ordered):
    return _fle(_compare(self, other), 0.0)


def __is__(self: _Bool, other: _Bool):
    return self == other


def __is__(self, other):
    if _is(self, _Bool | None) or _is(other, _Bool | None):
        return self is None and other is None
    _refuse("`is` can only test for None, True and False", "use `==`")


def __contains__(self: _Values | _Items | _Iterator, item):
    return any(_check_findable(own, item) and own == item for own in self)


def __iadd__(self, other):
    return self + other


def __isub__(self, other):
    return self - other


def __imul__(self, other):
    return self * other


def __itruediv__(self, other):
    return self / other


def __ifloordiv__(self, other):
    return self // other


def __imod__(self, other):
    return self % other


def __ipow__(self, other):
    return self**other


def __iand__(self, other):
    return self & other


def __ior__(self, other):
    return self | other


def __ixor__(self, other):
    return self ^ other


def _exception(name, lineage, message=""):
    return _new_exception(name, lineage, _shown(message) if name == "KeyError" else str(message))


def _exception(name, lineage, *parts):
    return _new_exception(name, lineage, _shown(parts))


def _raised(exception: _Exception):
    return exception


def _fail_assertion(message):
    raise AssertionError(message)


def _check_bound(is_bound, name):
    if not is_bound:
        raise UnboundLocalError(f"`{name}` has no value yet")
