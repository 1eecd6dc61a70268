"""`@transform`, and the transforms that a program gives to a project."""

from __future__ import annotations

import inspect
import math
import re
from collections.abc import Callable, Iterable
from datetime import date, datetime, timedelta, timezone
from pathlib import Path
from typing import Any, TypeVar, overload

from skewless import _sources

Function = TypeVar("Function", bound=Callable[..., Any])

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
# A transcendental function may differ in its last bits, and later steps may magnify that.
_TOLERANCE = 1e-9


@overload
def transform(function: Function, /) -> Function: ...
@overload
def transform(*, name: str | None = None) -> Callable[[Function], Function]: ...
def transform(function: Any = None, /, *, name: str | None = None) -> Any:
    """Lets expressions call a function, by its own name or by `name`. It stays plain Python."""

    def mark(function: Any) -> Any:
        function._skewless_name = name or function.__name__
        return function

    return mark if function is None else mark(function)


def moment(micros: int) -> datetime:
    return _EPOCH + timedelta(microseconds=micros)


def _name(function: Callable[..., Any]) -> str:
    return str(getattr(function, "_skewless_name", getattr(function, "__name__", function)))


class Given:
    def __init__(self, functions: Iterable[Callable[..., Any]], project: Path) -> None:
        self.functions = [functions] if callable(functions) else list(functions)
        self._folder = (project / "transforms").resolve()

    def files(self) -> list[tuple[str, str]]:
        """Each path and text. A function that the project has in a file already is left to that."""
        own = [it for it in self.functions if _sources.folder_of(it) != self._folder]
        return _sources.files({function: _name(function) for function in own})

    def difference(self, name: str, types: list[str], cells: list[Any], ours: Any) -> str | None:
        """How a compiled function's result differs from what CPython gives, if it does."""
        for function in self.functions:
            parameters = list(inspect.signature(function).parameters.values())[: len(cells)]
            if _name(function) != name or len(parameters) < len(cells):
                continue
            words = [_words(function, parameter.annotation) for parameter in parameters]
            if sum(_name(it) == name for it in self.functions) > 1 and not all(
                map(_is, words, types)
            ):
                continue
            # A null that it doesn't take gives null, with no call.
            if ours is None and any(
                it is None or (type(it) is list and None in it) for it in cells
            ):
                return None
            arguments = list(map(_argument, cells, types, words))
            call = f"{name}({', '.join(map(repr, arguments))})"
            try:
                theirs = function(*arguments)
            except Exception as error:
                return f"{call} gives {ours!r}, but raises {error!r} there"
            return None if _agree(ours, theirs) else f"{call} gives {ours!r}, not {theirs!r}"
        return None


def _words(function: Callable[..., Any], annotation: Any) -> set[str]:
    """The names in an annotation, which may be text, and in any alias that it names."""
    names = getattr(inspect.unwrap(function), "__globals__", {})
    words = re.findall(r"\w+(?![\w.])", str(annotation))
    aliased = [names[word] for word in words if isinstance(annotation, str) and word in names]
    return {*words, *re.findall(r"\w+(?![\w.])", " ".join(map(str, aliased)))}


def _is(words: set[str], ty: str) -> bool:
    spellings = {
        "string": {"str"},
        "timestamp": {"datetime", "date"},
        "float": {"float", "ndarray"},
    }
    lists = {"list", "List", "Sequence", "Iterable", "tuple", "ndarray"}
    item = ty.removesuffix("[]")
    return bool(words & spellings.get(item, {item})) and bool(words & lists) == (item != ty)


def _argument(cell: Any, ty: str, words: set[str]) -> Any:
    if cell is not None and ty == "timestamp":
        return moment(cell).date() if "date" in words else moment(cell)
    if cell is not None and words & {"ndarray", "NDArray"}:
        import numpy as np

        return np.array(cell)
    return cell


def _agree(ours: Any, theirs: Any) -> bool:
    if isinstance(ours, list):
        items = [] if theirs is None else list(theirs)
        return theirs is not None and len(ours) == len(items) and all(map(_agree, ours, items))
    if isinstance(theirs, date):
        at = theirs if isinstance(theirs, datetime) else datetime(*theirs.timetuple()[:3])
        since = at.replace(tzinfo=at.tzinfo or timezone.utc) - _EPOCH
        return bool(ours == since // timedelta(microseconds=1))
    if ours is None or theirs is None:
        return ours is None and (theirs is None or bool(theirs != theirs) or str(theirs) == "")
    if isinstance(ours, float):
        return math.isclose(ours, theirs, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE**1.5)
    return bool(ours == theirs)
