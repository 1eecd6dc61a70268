"""Dicts and their views. An entry is known by its place, and -1 is no place."""

_Table = dict | set | _Keys | _Values | _Items


def _new_dict() -> dict: ...
def _new_like(table: dict) -> dict: ...
def _entry_count(table: _Table) -> int: ...
def _find_entry(table: _Table, key) -> int: ...
def _next_entry(table: _Table, start: int) -> int: ...
def _key_at(table: _Table, at: int) -> object: ...
def _value_at(table: _Table, at: int) -> object: ...
def _remove_entry(table: _Table, at: int): ...
def _put_entry(table: _Table, key, value): ...
def _dict_getitem(table: dict, key) -> object: ...


def _places(table):
    count, at = len(table), _next_entry(table, 0)
    while at >= 0:
        yield at
        if len(table) != count:
            raise RuntimeError("dictionary changed size during iteration")
        at = _next_entry(table, _add(at, 1))


def _key_of(table, at):
    return _item(table, _key_at(table, at))


def _value_of(table, at):
    return _value(table, _value_at(table, at))


def _add_entries(table, entries):
    for key, value in entries.items() if _is(entries, dict) else entries:
        table[key] = value
    return table


def _dict_of(entries):
    return _add_entries(_new_dict(), entries)


@_class(dict)
def dict(entries=(), /, **named):
    return _add_entries(_dict_of(entries), named)


def dict__fromkeys(keys, value=None, /):
    return {key: value for key in keys}


def __len__(self: _Table):
    return _entry_count(self)


def __contains__(self: dict | set | _Keys, key):
    return _find_entry(self, key) >= 0


def __iter__(self: dict | _Keys):
    for at in _places(self):
        yield _key_of(self, at)


def __iter__(self: _Values):
    for at in _places(self):
        yield _value_of(self, at)


def __iter__(self: _Items):
    for at in _places(self):
        yield _key_of(self, at), _value_of(self, at)


def __getitem__(self: dict, key):
    if _has_default(self):
        _holds(self, key)
    return _value(self, _dict_getitem(self, key))


def __setitem__(self: dict, key, value):
    _put_entry(_holds_value(_holds(_changes(self), key), value), key, value)


def __delitem__(self: dict, key):
    self.pop(key)


def __or__(self: _Dict, other: _Dict):
    return _add_entries(self.copy(), other)


def __ior__(self: _Dict, other):
    return _add_entries(self, other)


def keys(self: dict):
    return _view(_Keys, self)


def values(self: dict):
    return _view(_Values, self)


def items(self: dict):
    return _view(_Items, self)


def get(self: dict, key, default=None, /):
    at = _find_entry(self, key)
    return default if at < 0 else _value_of(self, at)


def setdefault(self: dict, key, default=None, /):
    if key not in self:
        self[key] = default
    return self[key]


def pop(self: dict, key, /, *default):
    at = _find_entry(_changes(self), key)
    if at < 0:
        if not default:
            raise KeyError(key)
        return default[0]
    value = _value_of(self, at)
    _remove_entry(self, at)
    return value


def update(self: _Dict, entries=(), /, **named):
    _add_entries(_add_entries(self, entries), named)


def copy(self: _Dict):
    return _add_entries(_like(_new_like(self), self), self)


def clear(self: dict | set):
    for at in list(_places(_changes(self))):
        _remove_entry(self, at)
