"""Regular expressions, as far as they match in linear time."""

I = IGNORECASE = 2
M = MULTILINE = 8
S = DOTALL = 16
U = UNICODE = 32
X = VERBOSE = 64
A = ASCII = 256
error = PatternError


def _compile_pattern(source: str, flags: int) -> _Pattern: ...
def _pattern_source(pattern: _Pattern) -> str: ...
def _group_names(pattern: _Pattern) -> list[str | None]: ...
def _group_count(pattern: _Pattern) -> int: ...
def _first_match(pattern: _Pattern, text: str, reach: int, start: int) -> _Match | None: ...
def _all_matches(pattern: _Pattern, text: str, most: int) -> list[_Match]: ...
def _pattern_of(found: _Match) -> _Pattern: ...
def _group_number(found: _Match, group: int | str) -> int: ...
def _group_text(found: _Match, number: int) -> object: ...
def _group_edge(found: _Match, number: int, is_end: bool) -> int: ...
def _substituted(pattern: _Pattern, text: str, found: list, template: str) -> str: ...


def compile(pattern: str, flags: int = 0):
    _check_pattern(pattern, flags)
    return _compile_pattern(pattern, flags)


def compile(pattern: _Pattern, flags: int = 0):
    if flags:
        raise ValueError("cannot process flags argument with a compiled pattern")
    return pattern


def search(pattern, string, flags=0):
    return compile(pattern, flags).search(string)


def match(pattern, string, flags=0):
    return compile(pattern, flags).match(string)


def fullmatch(pattern, string, flags=0):
    return compile(pattern, flags).fullmatch(string)


def findall(pattern, string, flags=0):
    return compile(pattern, flags).findall(string)


def finditer(pattern, string, flags=0):
    return compile(pattern, flags).finditer(string)


def split(pattern, string, maxsplit=0, flags=0):
    return compile(pattern, flags).split(string, maxsplit)


def sub(pattern, repl, string, count=0, flags=0):
    return compile(pattern, flags).sub(repl, string, count)


def subn(pattern, repl, string, count=0, flags=0):
    return compile(pattern, flags).subn(repl, string, count)


def escape(text: str):
    return "".join("\\" + it if it in "()[]{}?*+-|^$\\.&~# \t\n\r\v\f" else it for it in text)


@property
def pattern(self: _Pattern):
    return _pattern_source(self)


def search(self: _Pattern, string: str, pos: int = 0):
    return _first_match(self, string, 0, pos)


def match(self: _Pattern, string: str, pos: int = 0):
    return _first_match(self, string, 1, pos)


def fullmatch(self: _Pattern, string: str, pos: int = 0):
    return _first_match(self, string, 2, pos)


def finditer(self: _Pattern, string: str):
    yield from _all_matches(self, string, 0)


def findall(self: _Pattern, string: str):
    found, groups = _all_matches(self, string, 0), _group_count(self)
    return [it.groups("") if groups > 1 else _numbered(it, groups) or "" for it in found]


def split(self: _Pattern, string: str, maxsplit: int = 0):
    parts, done = [], 0
    for found in _all_matches(self, string, maxsplit):
        parts.append(string[done : found.start()])
        if _group_count(self):
            parts.extend(found.groups())
        done = found.end()
    parts.append(string[done:])
    return parts


def sub(self: _Pattern, repl, string: str, count: int = 0):
    return self.subn(repl, string, count)[0]


def subn(self: _Pattern, repl: str, string: str, count: int = 0):
    found = _all_matches(self, string, count)
    return _substituted(self, string, found, repl), len(found)


def subn(self: _Pattern, repl, string: str, count: int = 0):
    found, text, done = _all_matches(self, string, count), "", 0
    for it in found:
        text, done = text + string[done : it.start()] + (repl(it) or ""), it.end()
    return text + string[done:], len(found)


def _numbered(found, number):
    return _lenient(str | None, _group_text(found, number))


def group(self: _Match, group=0, /):
    return _numbered(self, _group_number(self, group))


def group(self: _Match, /, *groups):
    return tuple(self.group(group) for group in groups)


def __getitem__(self: _Match, group):
    return self.group(group)


def _or_else(text, default):
    return text if default is None or text is not None else default


def groups(self: _Match, default=None):
    count = _group_count(_pattern_of(self))
    return tuple(_or_else(_numbered(self, number + 1), default) for number in range(count))


def groupdict(self: _Match, default=None):
    named = zip(_group_names(_pattern_of(self)), self.groups(default))
    return {name: text for name, text in named if name is not None}


def start(self: _Match, group=0, /):
    return _group_edge(self, _group_number(self, group), False)


def end(self: _Match, group=0, /):
    return _group_edge(self, _group_number(self, group), True)


def span(self: _Match, group=0, /):
    return self.start(group), self.end(group)
