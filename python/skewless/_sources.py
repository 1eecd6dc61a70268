"""Writes a running program's functions as files to compile, with what they read around them.

There is a file for each module that they come from, and for each closure.
"""

from __future__ import annotations
import __future__

import ast
import collections
import dis
import functools
import inspect
import math
import re
import sys
import sysconfig
import types
import zoneinfo
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from skewless._errors import DefinitionError

_INSTALLED = tuple(sysconfig.get_path(it) for it in ("stdlib", "purelib", "platlib"))
_PRELUDE = "import collections as _c, datetime as _d, numpy as _np, re as _re, zoneinfo as _z\n"
_PUBLIC_HOMES = {f"_{it}": it for it in ("bisect", "functools", "hashlib", "operator")} | {
    "zoneinfo._common": "zoneinfo"
}
_PLAIN = (bool, int, float, str, bytes)
_CACHED = type(functools.cache(len))


class _File:
    def __init__(self, name: str) -> None:
        self.name = name
        self.values: dict[str, Any] = {}
        self.parts: list[str] = []

    def text(self) -> str:
        text = "".join(self.parts)
        return _PRELUDE * bool(re.search(r"\b_(c|d|np|re|z)\.", text)) + text


def files(transforms: Mapping[Callable[..., Any], str]) -> list[tuple[str, str]]:
    """Each file's path and text, given the transforms and their names."""
    writer = _Writer({_uncached(function): name for function, name in transforms.items()})
    for function in writer.transforms:
        if not _is_own(function):
            raise DefinitionError(f"{function!r} can't be a transform\nhint: give a `def` of yours")
        writer.define(function)
    return [(f"{file.name}.py", file.text()) for file in writer.files.values()]


def folder_of(function: Any) -> Path | None:
    code = getattr(_uncached(function), "__code__", None)
    return Path(code.co_filename).resolve().parent if code else None


def _uncached(function: Any) -> Any:
    return function.__wrapped__ if isinstance(function, _CACHED) else function


def _is_own(value: Any) -> bool:
    """Whether it is the user's own function, module or class of exceptions, not a library's."""
    if isinstance(value, types.FunctionType):
        path, module = value.__code__.co_filename, value.__module__
    elif isinstance(value, type) and issubclass(value, Exception):
        module = value.__module__
        path = getattr(sys.modules.get(module), "__file__", None) or ""
        if module in sys.stdlib_module_names:
            return False
    elif isinstance(value, types.ModuleType) and getattr(value, "__file__", None):
        path, module = str(value.__file__), value.__name__
    else:
        return False
    is_installed = path.startswith(_INSTALLED) or "site-packages" in path
    return not is_installed and str(module).partition(".")[0] != "skewless"


def _global_names(code: types.CodeType) -> Iterator[str]:
    for inner in _inner_codes(code):
        yield from (it.argval for it in dis.get_instructions(inner) if it.opname == "LOAD_GLOBAL")


def _parsed(lines: list[str]) -> ast.Module:
    try:
        return ast.parse("".join(lines))
    except SyntaxError:
        # A cell may have IPython's magics.
        return ast.parse("".join(re.sub(r"^(\s*)[%!].*", r"\1pass", it) for it in lines))


def _gist(code: types.CodeType) -> list[Any]:
    """The constants and operators of some code, which are the same however it was compiled."""
    telling = ("LOAD_CONST", "LOAD_SMALL_INT", "BINARY_OP", "COMPARE_OP")
    steps = [it for it in dis.get_instructions(code) if it.opname in telling]
    return [sorted(code.co_names), *(str(it.argval) for it in steps if type(it.argval) in _PLAIN)]


def _inner_codes(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for inner in code.co_consts:
        if isinstance(inner, types.CodeType):
            yield from _inner_codes(inner)


def _is_edited(code: types.CodeType, tree: ast.Module, node: ast.AST) -> bool:
    """Whether a file no longer has the code that is running. pytest rewrites an `assert`."""
    if any(isinstance(it, ast.Assert) for it in ast.walk(node)):
        return False
    flags = code.co_flags & __future__.annotations.compiler_flag | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    written = _inner_codes(compile(tree, code.co_filename, "exec", flags, dont_inherit=True))
    own = list(map(_gist, _inner_codes(code)))
    namesakes = [it for it in written if it.co_name == code.co_name]
    return all(list(map(_gist, _inner_codes(it))) != own for it in namesakes)


@functools.lru_cache(maxsize=256)
def _source(code: types.CodeType, file: str) -> tuple[ast.FunctionDef | ast.Lambda, str]:
    """A function's tree, and its text without its decorators, after a line on where it is from."""
    try:
        lines, _ = inspect.findsource(code)
        tree = _parsed(lines)
    except (OSError, SyntaxError):
        tree = ast.Module([], [])
    found = [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.FunctionDef | ast.Lambda)
        and getattr(node, "name", "<lambda>") == code.co_name
        and [*getattr(node, "decorator_list", []), node][0].lineno == code.co_firstlineno
    ]
    if len(found) != 1 or _is_edited(code, tree, found[0]):
        raise DefinitionError(
            f"the source of `{code.co_name}` can't be found, or has been edited\n"
            "hint: write it with `def`, in a file or a notebook's cell, and reload an edited file"
        )
    [node] = found
    origin = f"# from {Path(file).name}, line {node.lineno}\n"
    if isinstance(node, ast.Lambda):
        return node, f"{origin}_lambda_{node.lineno} = {ast.unparse(node)}\n"
    # The lines inside a string must stay as they are.
    strings = [it for it in ast.walk(node) if isinstance(it, ast.Constant | ast.JoinedStr)]
    inside = {line for it in strings for line in range(it.lineno + 1, (it.end_lineno or 0) + 1)}
    indent = lines[node.lineno - 1][: node.col_offset]
    own = enumerate(lines[node.lineno - 1 : node.end_lineno], node.lineno)
    text = "".join(line if number in inside else line.removeprefix(indent) for number, line in own)
    return node, f"{origin}{text.rstrip()}\n"


class _Writer:
    def __init__(self, transforms: Mapping[Any, str]) -> None:
        self.transforms = transforms
        self.files: dict[int, _File] = {}
        self._defined: dict[Any, tuple[_File, str]] = {}

    def _file(self, owner: Any) -> _File:
        name = f"notebook_{len(self.files) + 1}".removesuffix("_1")
        return self.files.setdefault(id(owner), _File(name))

    def define(self, function: types.FunctionType) -> tuple[_File, str]:
        """The file that has the function, and its name there."""
        if function in self._defined:
            return self._defined[function]
        code, around = function.__code__, function.__globals__
        node, text = _source(code, code.co_filename)
        name = node.name if isinstance(node, ast.FunctionDef) else f"_lambda_{node.lineno}"
        # One that isn't its module's function of that name mustn't take that name from another.
        is_global = _uncached(around.get(name)) is function and not function.__closure__
        file = self._file(around if is_global else function)
        self._defined[function] = file, name
        cells = zip(code.co_freevars, function.__closure__ or (), strict=True)
        values = {**around, **{name: cell.cell_contents for name, cell in cells}}
        for used in dict.fromkeys([*_global_names(code), *code.co_freevars]):
            if used in values:
                self._bind(file, used, values[used], node)
        self._bind_header(file, function, node, values)
        if function in self.transforms:
            origin, _, text = text.partition("\n")
            decorator = f"@_transform(name={self.transforms[function]!r})"
            text = f"from skewless import transform as _transform\n{decorator}\n{origin}\n{text}"
        file.parts.append(f"\n{text}\n")
        return file, name

    def _class(self, exception: type) -> tuple[_File, str]:
        """Each class of exceptions is defined once, in a file of its own."""
        file = self._file(exception)
        if not file.parts:
            self._bind(file, "_Base", exception.__bases__[0], ast.Pass())
            file.parts.append(f"class {exception.__name__}(_Base): pass\n")
        return file, exception.__name__

    def _bind_header(self, file: _File, function: Any, node: Any, values: dict[str, Any]) -> None:
        """Binds the names in a function's defaults and annotations."""
        written = [*node.args.defaults, *filter(None, node.args.kw_defaults)]
        defaults = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
        for default, value in zip(written, defaults, strict=True):
            # It has the value that it had at the `def`.
            known = {default.id: value} if isinstance(default, ast.Name) else values
            for name in [it.id for it in ast.walk(default) if isinstance(it, ast.Name)]:
                if name in known:
                    self._bind(file, name, known[name], node)
        annotations = [it.annotation for it in node.args.args] + [getattr(node, "returns", None)]
        for part in [it for whole in filter(None, annotations) for it in ast.walk(whole)]:
            if isinstance(part, ast.Name) and part.id in values and function in self.transforms:
                self._bind(file, part.id, values[part.id], ast.Pass())

    def _bind(self, file: _File, name: str, value: Any, user: ast.AST) -> None:
        value = _uncached(value)
        if _is_own(value) and isinstance(value, types.ModuleType):
            own = self._file(vars(value))
            for part in ast.walk(user):
                if isinstance(part, ast.Attribute) and getattr(part.value, "id", "") == name:
                    self._bind(own, part.attr, getattr(value, part.attr), user)
        if name in file.values:
            if file.values[name] is not value:
                raise DefinitionError(
                    f"`{name}` has changed since it became a parameter's default\n"
                    "hint: run that `def` again"
                )
            return
        file.values[name] = value
        line = self._statement(file, name, value)
        file.parts.append(line and line + "\n")

    def _statement(self, file: _File, name: str, value: Any) -> str:
        if isinstance(value, types.ModuleType):
            module = self._file(vars(value)).name if _is_own(value) else value.__name__
            return f"import {module} as {name}"
        if _is_own(value):
            home, own = self._class(value) if isinstance(value, type) else self.define(value)
            if home is not file:
                return f"from {home.name} import {own} as {name}"
            return "" if own == name else f"{name} = {own}"
        if hasattr(value, "__args__"):
            return f"{name} = {re.sub(r'NoneType', 'None', repr(value))!r}"
        if callable(value) or type(value).__module__ == "typing":
            module = getattr(value, "__module__", None) or type(value).__module__
            own = getattr(value, "__name__", "") or getattr(value, "_name", "")
            module = _PUBLIC_HOMES.get(module, module)
            own = own.removeprefix("openssl_")
            if getattr(sys.modules.get(module), own, None) is value and module != "__main__":
                return f"from {module} import {own} as {name}"
        try:
            return f"{name} = {_literal(value)}"
        except TypeError as error:
            raise DefinitionError(
                f"a transform can't use `{name}`, which is or holds a `{error}`\n"
                "hint: make it of numbers, strings, times, lists, dicts or sets"
            ) from None


def _literal(value: Any) -> str:
    """An expression that makes the value. It raises a `TypeError` that names a class it can't."""
    kind = type(value)

    def listed(items: Any) -> str:
        return "".join(f"{_literal(item)}, " for item in items)

    if kind is float and not math.isfinite(value):
        return "float('nan')" if value != value else repr(value).replace("inf", "1e999")
    if value is None or kind in (bool, int, float, str, bytes, range):
        return repr(value)
    if kind in (list, tuple):
        return f"[{listed(value)}]" if kind is list else f"({listed(value)})"
    if kind in (set, frozenset):
        return f"set(({listed(sorted(value, key=repr))}))"
    if kind in (dict, collections.Counter):
        entries = ", ".join(f"{_literal(key)}: {_literal(it)}" for key, it in value.items())
        return f"{{{entries}}}" if kind is dict else f"_c.Counter({{{entries}}})"
    if kind is collections.defaultdict and value.default_factory:
        default = _literal(value.default_factory())
        return f"(_c.defaultdict(lambda: {default}) | {_literal(dict(value))})"
    if kind.__module__ == "datetime" or kind is zoneinfo.ZoneInfo:
        return re.sub(r"\b(d)atetime\.(?=[a-z])|\b(z)oneinfo\.", r"_\1\2.", repr(value))
    if kind is re.Pattern and isinstance(value.pattern, str):
        return f"_re.compile({value.pattern!r}, {value.flags})"
    if kind.__module__ == "numpy" and getattr(value, "dtype", None) in ("float64", "int64", "bool"):
        if value.ndim == 1:
            return f"_np.array({_literal(value.tolist())})"
        if value.ndim == 0:
            return f"_np.array([{_literal(value.item())}])[0]"
    raise TypeError(
        f"{kind.__name__} of {value.dtype}" if hasattr(value, "dtype") else kind.__name__
    )
