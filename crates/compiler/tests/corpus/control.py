"""Statements, functions and scopes."""

import functools
from typing import Optional, cast

from skewless import transform

Vector = list[float]
LIMIT: int = 3
if __name__ == "__main__":
    print("never")


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


@functools.lru_cache(maxsize=None)
def is_even(n):
    return n == 0 or is_odd(n - 1)


def is_odd(n):
    return n != 0 and is_even(n - 1)


def quicksort(items):
    if not items:
        return []
    pivot, *rest = items
    return (
        quicksort([x for x in rest if x < pivot])
        + [pivot]
        + quicksort([x for x in rest if x >= pivot])
    )


@transform
def recursion(n: int, items: list[int]) -> str:
    return f"{fibonacci(n % 12)} {is_even(n % 30)} {quicksort(items)}"


def describe(first, second=LIMIT, *rest, scale=1, **options):
    return f"{first * scale} {second} {rest} {options}"


@transform
def calling(a: int, items: list[int]) -> list[str]:
    pair = (a, "b")
    return [
        describe(a),
        describe(*pair, 1, scale=0.5),
        describe(1, 2, *items),
        describe(second=a, first=2, z=a),
    ]


def scaler(factor):
    return lambda x: x * factor


DOUBLE = scaler(2)


@transform
def closures(values: Vector) -> float:
    total = 0

    def add(x):
        nonlocal total
        total += DOUBLE(x)

    for value in values:
        add(value)
    return scaler(0.5)(total)


def chunks(items, size):
    for start in range(0, len(items), size):
        if start > 10:
            return
        yield items[start : start + size]
    yield from [[-1]]


@transform
def generators(items: list[int]) -> str:
    first = next((x for x in items if x % 2), None)
    return f"{[max(chunk) for chunk in chunks(items, 3)]} {first} {5 in (x % 7 for x in items)}"


@transform
def loop_else(items: list[int]) -> int:
    for item in items:
        if item % 5 == 0:
            break
        if item < 0:
            continue
        last = item
    else:
        return last
    n = 0
    while n < item % 4:
        n += 1
    else:
        n += 10
    return n


@transform
def cleanup(items: list[int], at: int) -> str:
    log = []
    for step in range(3):
        try:
            try:
                if step == at:
                    continue
                log.append(10 // items[step])
                if items[step] > 50:
                    return str(log)
            except (KeyError, ZeroDivisionError):
                log.append("zero")
                break
            else:
                log.append("fine")
            finally:
                log.append("done")
        except LookupError as error:
            if at > 10:
                raise
            if at < 0:
                raise RuntimeError("wrapped") from error
    return str(log)


@transform
def messages(n: int) -> str:
    try:
        assert n % 3, f"{n} is a multiple"
        raise ValueError("plain")
    except Exception as error:
        return str(error)


@transform
def narrowing(a: Optional[float], b: int | None, text: "str | None") -> float | None:
    if None in (a, b):
        return len(text) if text else None
    known = text is not None
    if known and text.isdigit():
        return a
    return a + b if isinstance(b, int | float) else 0


@transform
def caught_none(a: float | None) -> float:
    try:
        return a + 1
    except TypeError:
        return -1


@transform
def matching(text: str, items: list[int], flag: bool | None) -> str:
    match text.lower():
        case "a" | "12" as short:
            return short
        case other if len(other) > 20:
            return "long"
    match flag:
        case None:
            return "unknown"
        case True:
            return "yes"
    match items:
        case []:
            return "empty"
        case [int(only)]:
            return str(only)
        case [first, *_, last]:
            return f"{first}..{last}"


@transform
def casting(n: int) -> str:
    return "yes" if cast(bool, n > 100) and filter(None, [n]) else "no"
