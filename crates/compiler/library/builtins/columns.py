"""From the columns of a call to a transform's arguments, and from its results to a column.

`docs/internals/abi.md` gives the offsets. A type is a letter, which is in upper case for a list.
"""

import datetime as _datetime


def _begin_row(): ...
def _read_cell(column: int, row: int, letter: int) -> object: ...
def _has_null_item(column: int, items: list) -> bool: ...
def _begin_results(): ...
def _write_cell(value, letter: int) -> bool: ...
def _end_results(call: int): ...
def _standard_call(arguments: tuple, letters: str) -> int: ...
def _standard_result(call: int, has_succeeded: bool, letter: int) -> object: ...


def _run(call, function, parameters, result):
    """Returns how many rows it has computed."""
    letter, rows, row, has_room = result[0], _load32(call, 0), 0, True
    is_plain = letter in ("b", "i", "f", "t")
    if not is_plain:
        _begin_results()
    while _lt(row, rows) and has_room:
        _store32(call, 4, row)
        _begin_row()
        has_room = _compute(call, row, function, parameters, letter)
        row = _add(row, 1)
    if is_plain:
        _store32(call, 20, _result_address() + 8 * _rows_at_most())
        _store32(call, 24, _result_address())
    else:
        _end_results(call)
    return row


def _compute(call, row, function, parameters, result):
    arguments, column = (), _add(call, 36)
    for letter, is_other_class, is_optional, has_optional_items in _unrolled(parameters):
        index, valid = _mul(row, _load32(column, 0)), _load32(column, 4)
        if valid and not _load8(_add(valid, index), 0):
            if not is_optional:
                return _write(row, result, None)
            argument = None
        else:
            argument = _read(column, row, index, letter, has_optional_items)
            if (
                letter in ("I", "F", "S")
                and not has_optional_items
                and _has_null_item(column, argument)
            ):
                return _write(row, result, None)
            if is_other_class:
                argument = argument.date() if letter == "t" else _view(_Array, argument)
        arguments, column = (*arguments, argument), _add(column, 20)
    return _write(row, result, function(*arguments))


def _read(column, row, index, letter, has_optional_items):
    if letter == "b":
        return _load8(_add(_load32(column, 8), index), 0) != 0
    if letter not in ("i", "f", "t"):
        cell = _read_cell(column, row, ord(letter))
        if letter == "s":
            return _typed(str, cell)
        items = _typed(list, cell)
        _holds(items, _example(letter))
        return _holds(items, None) if has_optional_items else items
    address = _add(_load32(column, 8), _shl(index, 3))
    if letter == "f":
        return _load_float(address, 0)
    return _load64(address, 0) if letter == "i" else _datetime._in_utc(_load64(address, 0))


def _example(letter):
    return 0 if letter == "I" else 0.0 if letter == "F" else ""


def _write(row, letter, value):
    """Returns whether there is room for another row."""
    if letter == "s":
        return _write_cell(None if value is None else value.__returns_str__(), ord(letter))
    if letter in ("I", "F", "S"):
        items = None if value is None else _returned_items(value.__returns_list__(), letter)
        return _write_cell(items, ord(letter))
    _store8(_add(_result_address(), row), 8 * _rows_at_most(), value is not None)
    address = _add(_result_address(), row if letter == "b" else _shl(row, 3))
    if letter == "b":
        _store8(address, 0, False if value is None else value.__returns_bool__())
    elif value is None:
        _store64(address, 0, 0)
    elif letter == "f":
        _store_float(address, 0, value.__returns_float__())
    else:
        _store64(
            address, 0, value.__returns_int__() if letter == "i" else value.__returns_datetime__()
        )
    return True


def _returned_items(items, letter):
    def checked(item):
        if letter == "S":
            return item.__returns_str__()
        return item.__returns_int__() if letter == "I" else item.__returns_float__()

    return _ordered_list(None if item is None else checked(item) for item in items)


def __returns_bool__(self: bool):
    return self


def __returns_int__(self: int):
    return self


def __returns_float__(self: float):
    return self


def __returns_str__(self: str):
    return self


def __returns_list__(self: _Sequence | range | _Iterator):
    return self


def __returns_datetime__(self: datetime):
    """One with no zone is in UTC, as it is in a file."""
    return _datetime._instant(self)


def __returns_datetime__(self: date):
    return _datetime._midnight(self.toordinal())


def _as_cell(value):
    """In a column, NaN and empty text are null."""
    if _is(value, str | _Float | _NumpyFloat):
        return value if value == value and value != "" else None
    return value.__returns_datetime__() if _is(value, datetime | date) else value


def _standard(export, arguments, letters, letter):
    call = _standard_call(arguments, letters)
    cell = _standard_result(call, _call_export(export, call), ord(letter))
    if letter == "b":
        return _lenient(bool | None, cell)
    if letter == "f":
        return _lenient(float | None, cell)
    if letter == "s":
        return _lenient(str | None, _typed(str | None, cell) or None)
    if letter == "I":
        return _lenient(list[int | None] | None, cell)
    if letter == "F":
        return _lenient(list[float | None] | None, cell)
    if letter == "S":
        return _lenient(list[str | None] | None, cell)
    number = _lenient(int | None, cell)
    if letter == "i":
        return number
    return _lenient(datetime | None, None if number is None else _datetime._in_utc(number))
