"""The standard functions, for a transform to call. They give in CPython what they give compiled.

Each takes its arguments by position. It gives `None` for a null, and raises `ValueError`.
"""

from __future__ import annotations

import functools
import numbers
from collections.abc import Callable
from datetime import date
from typing import Any

from skewless import _native
from skewless._transforms import moment

_CLASSES: dict[str, type] = {
    "bool": bool,
    "int": numbers.Integral,
    "float": numbers.Real,
    "string": str,
    "timestamp": date,
}


def _fits(value: Any, ty: str) -> bool:
    if value is None:
        return True
    if ty.endswith("[]"):
        is_list = isinstance(value, list | tuple) or getattr(value, "ndim", 0) == 1
        return is_list and all(_fits(item, ty[:-2]) for item in value)
    return isinstance(value, _CLASSES[ty])


@functools.cache
def __getattr__(name: str) -> Callable[..., Any]:
    overloads = [(at, it) for at, it in enumerate(_native.standard_functions()) if it[0] == name]
    if not overloads:
        raise AttributeError(f"there is no standard function `{name}`")
    # An int fits a float's parameter too, so its own overload comes first.
    overloads.sort(key=lambda overload: sum("float" in ty for ty in overload[1][1]))

    def call(*arguments: Any) -> Any:
        for place, (_, types, returns) in overloads:
            if len(types) == len(arguments) and all(map(_fits, arguments, types)):
                plain = [int(it) if isinstance(it, bool) else it for it in arguments]
                result = _native.call_standard(place, plain)
                return moment(result) if returns == "timestamp" and result is not None else result
        raise TypeError(f"`{name}` can't take {tuple(type(it).__name__ for it in arguments)}")

    call.__name__ = call.__qualname__ = name
    return call


def __dir__() -> list[str]:
    return sorted({name for name, _, _ in _native.standard_functions()})
