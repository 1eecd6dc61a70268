"""Strings and bytes. One starts with words for its address, its bytes and its code points."""

_Text = str | bytes


def _char_at(text: str, index: int) -> str: ...
def _char_from(text: str, offset: int) -> str: ...
def _sliced_text(text: _Text, start: int | None, stop: int | None, step: int | None) -> object: ...
def _concat(a: _Text, b: _Text) -> object: ...
def _repeated_text(text: _Text, times: int) -> object: ...
def _same_text(a: _Text, b: _Text) -> bool: ...
def _first_code_point(text: str) -> int: ...
def _has_part(text: _Text, part: _Text) -> bool: ...
def _has_prefix(text: _Text, part: _Text, start: int | None, end: int | None) -> bool: ...
def _has_suffix(text: _Text, part: _Text, start: int | None, end: int | None) -> bool: ...
def _stripped(text: str, chars: str | None, left: bool, right: bool) -> str: ...
def _joined(separator: str, parts: list | tuple) -> str: ...
def _fill_braces(template: str, positional: tuple, named: dict) -> str: ...
def _fill_percents(template: str, values) -> str: ...
def _int_text(n: int) -> str: ...
def _float_text(x: float) -> str: ...
def _text_of(value) -> str: ...
def _repr_of(value) -> str: ...
def _shown(value) -> str: ...
def _format_text(text: str, spec: str) -> str: ...
def _format_int(n: int, spec: str) -> str: ...
def _format_float(x: float, spec: str) -> str: ...
def _format_value(value, spec: str) -> str: ...
def ascii(value, /) -> str: ...
def chr(code: int, /) -> str: ...
def lower(self: str) -> str: ...
def upper(self: str) -> str: ...
def casefold(self: str) -> str: ...
def title(self: str) -> str: ...
def capitalize(self: str) -> str: ...
def swapcase(self: str) -> str: ...
def isalnum(self: str) -> bool: ...
def isalpha(self: str) -> bool: ...
def isdecimal(self: str) -> bool: ...
def isdigit(self: str) -> bool: ...
def isnumeric(self: str) -> bool: ...
def isspace(self: str) -> bool: ...
def isprintable(self: str) -> bool: ...
def islower(self: str) -> bool: ...
def isupper(self: str) -> bool: ...
def istitle(self: str) -> bool: ...
def find(self: str, part: str, start: int | None = None, end: int | None = None, /) -> int: ...
def rfind(self: str, part: str, start: int | None = None, end: int | None = None, /) -> int: ...
def count(self: str, part: str, start: int | None = None, end: int | None = None, /) -> int: ...
def replace(self: str, old: str, new: str, count: int = -1) -> str: ...
def split(self: str, sep: str | None = None, maxsplit: int = -1) -> list[str]: ...
def rsplit(self: str, sep: str | None = None, maxsplit: int = -1) -> list[str]: ...
def splitlines(self: str, keepends: bool = False) -> list[str]: ...
def encode(self: str, encoding: str = "utf-8", errors: str = "strict") -> bytes: ...
def decode(self: bytes, encoding: str = "utf-8", errors: str = "strict") -> str: ...
def hex(self: bytes) -> str: ...


def _size(text):
    return _load32(text, 4)


def _byte(text, offset):
    return _load8(_add(_load32(text, 0), offset), 0)


def _ascii_char(code):
    return _retag(str, _add(_ascii_table(), _mul(code, 24)))


def _same_kind(model, text):
    return _typed(str, text) if _is(model, str) else _typed(bytes, text)


@_class(str)
def str(value: str = "", /):
    return value


def str(value: _Int, /):
    return _int_text(value)


def str(value: _Float, /):
    return _float_text(value)


def str(value: set | _Bag, /):
    _refuse_order()


def str(value, /):
    return _text_of(value)


def repr(value, /):
    return _repr_of(value)


def format(value: str, spec: str = "", /):
    return _format_text(value, spec)


def format(value: _Int, spec: str = "", /):
    return _format_int(value, spec)


def format(value: _Float, spec: str = "", /):
    return _format_float(value, spec)


def format(value, spec: str = "", /):
    return _format_value(value, spec)


def format(self: str, /, *positional, **named):
    return _fill_braces(self, positional, named)


def __mod__(self: str, values):
    return _fill_percents(self, values)


@_class(bytes)
def bytes(text: str, encoding: str, errors: str = "strict"):
    return text.encode(encoding, errors)


def ord(char: str, /):
    if _eq(_size(char), 1):
        return _byte(char, 0)
    if len(char) != 1:
        raise TypeError("ord() expected a character")
    return _first_code_point(char)


def __len__(self: _Text):
    return _load32(self, 8)


def __eq__(self: str, other: str):
    if not _eq(_size(self), _size(other)):
        return False
    if _eq(_size(self), 1):
        return _eq(_byte(self, 0), _byte(other, 0))
    return _same_text(self, other)


def __add__(self: str, other: str):
    return _typed(str, _concat(self, other))


def __add__(self: bytes, other: bytes):
    return _typed(bytes, _concat(self, other))


def __mul__(self: _Text, times: int):
    return _same_kind(self, _repeated_text(self, times))


def __mul__(self: int, text: _Text):
    return text * self


def __contains__(self: str, part: str):
    return _has_part(self, part)


def __getitem__(self: str, index: int):
    at = _within(index, len(self), "string index out of range")
    return _ascii_char(_byte(self, at)) if self.isascii() else _char_at(self, at)


def __getitem__(self: bytes, index: int):
    return _byte(self, _within(index, len(self), "index out of range"))


def __getslice__(self: _Text, start: int | None, stop: int | None, step: int | None):
    return _same_kind(self, _sliced_text(self, start, stop, step))


def __iter__(self: str):
    offset = 0
    while _lt(offset, _size(self)):
        first = _byte(self, offset)
        char = _ascii_char(first) if _lt(first, 128) else _char_from(self, offset)
        offset = _add(offset, _size(char))
        yield char


def __iter__(self: bytes):
    offset = 0
    while _lt(offset, _size(self)):
        yield _byte(self, offset)
        offset = _add(offset, 1)


def isascii(self: str):
    return _eq(_size(self), len(self))


def index(self: str, part: str, start: int | None = None, end: int | None = None, /):
    return _found(self.find(part, start, end))


def rindex(self: str, part: str, start: int | None = None, end: int | None = None, /):
    return _found(self.rfind(part, start, end))


def _found(at):
    if at < 0:
        raise ValueError("substring not found")
    return at


def startswith(self: str, part: str, start: int | None = None, end: int | None = None, /):
    return _has_prefix(self, part, start, end)


def startswith(self: str, parts: tuple, start: int | None = None, end: int | None = None, /):
    return any(_has_prefix(self, part, start, end) for part in parts)


def endswith(self: str, part: str, start: int | None = None, end: int | None = None, /):
    return _has_suffix(self, part, start, end)


def endswith(self: str, parts: tuple, start: int | None = None, end: int | None = None, /):
    return any(_has_suffix(self, part, start, end) for part in parts)


def strip(self: str, chars: str | None = None, /):
    return _stripped(self, chars, True, True)


def lstrip(self: str, chars: str | None = None, /):
    return _stripped(self, chars, True, False)


def rstrip(self: str, chars: str | None = None, /):
    return _stripped(self, chars, False, True)


def removeprefix(self: str, part: str, /):
    return self[len(part) :] if self.startswith(part) else self


def removesuffix(self: str, part: str, /):
    return self[: len(self) - len(part)] if self.endswith(part) else self


def partition(self: str, separator: str, /):
    parts = self.split(separator, 1)
    return (parts[0], separator, parts[1]) if len(parts) == 2 else (self, "", "")


def rpartition(self: str, separator: str, /):
    parts = self.rsplit(separator, 1)
    return (parts[0], separator, parts[1]) if len(parts) == 2 else ("", "", self)


def join(self: str, parts: list[str], /):
    return _joined(self, parts)


def join(self: str, parts, /):
    return _joined(self, _ordered_list(_only_text(part) for part in parts))


def _only_text(text: str):
    return text


def _padding(width, text, fill):
    if len(fill) != 1:
        raise TypeError("The fill character must be exactly one character long")
    return width - len(text)


def ljust(self: str, width: int, fill: str = " ", /):
    return self + fill * _padding(width, self, fill)


def rjust(self: str, width: int, fill: str = " ", /):
    return fill * _padding(width, self, fill) + self


def center(self: str, width: int, fill: str = " ", /):
    spare = _padding(width, self, fill)
    left = spare // 2 + (spare & width & 1)
    return self if spare <= 0 else fill * left + self + fill * (spare - left)


def zfill(self: str, width: int, /):
    zeros = "0" * (width - len(self))
    return self[0] + zeros + self[1:] if self.startswith(("+", "-")) else zeros + self


def str__maketrans(old: str, new: str, gone: str = "", /):
    if len(old) != len(new):
        raise ValueError("the first two maketrans arguments must have equal length")
    return {ord(a): ord(b) for a, b in zip(old, new)} | {ord(char): None for char in gone}


def str__maketrans(table: dict, /):
    return {ord(key) if _is(key, str) else key: value for key, value in table.items()}


def translate(self: str, table: dict, /):
    def translated(char):
        new = table.get(ord(char), char)
        return "" if new is None else chr(new) if _is(new, int) else new

    return "".join(translated(char) for char in self)
