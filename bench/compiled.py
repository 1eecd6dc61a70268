"""Times transforms that are written in Python beside CPython and Numba, on synthetic rows.

The sides take turns, with their columns ready, and each gets its best round. Numba's loop over the
rows is compiled too.
"""

import inspect
import json
import math
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
import types
from collections.abc import Callable
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

import numba
import numpy as np

SOURCE = Path(__file__).parent / "peers" / "features.py"
ROWS, ROUNDS = 8192, 25
WORDS = ["Grand", "Hotel", "by", "the", "SEA,", "Order", "#20417", "Old", "Town", "Zürich", "4*"]
NUMERIC = ["haversine", "present_value", "luhn_digit", "cosine_of"]


def column(name: str, rng: random.Random) -> list[Any]:
    makers: dict[str, Callable[[], Any]] = {
        "number": lambda: rng.randrange(10**14, 10**15),
        "a": lambda: [rng.uniform(-1, 1) for _ in range(64)],
        "email": lambda: f" {rng.choice(WORDS[:4])}.{rng.randrange(999)}@Example.com",
        "title": lambda: " ".join(rng.choices(WORDS, k=rng.randint(2, 6))),
        "at": lambda: datetime.fromtimestamp(rng.randrange(16 * 10**8, 18 * 10**8), timezone.utc),
    }
    make = makers.get("a" if name == "b" else name, lambda: rng.uniform(-90, 90))
    return [make() for _ in range(ROWS)]


def nanoseconds(run: Callable[[], Any]) -> float:
    started = time.perf_counter()
    run()
    return (time.perf_counter() - started) * 1e9 / ROWS


def in_numba(function: Callable[..., Any], columns: list[list[Any]]) -> Callable[[], Any]:
    names = ", ".join(f"c{at}" for at in range(len(columns)))
    cells = ", ".join(f"c{at}[i]" for at in range(len(columns)))
    scope = {"f": numba.njit(function)}
    exec(f"def loop(out, {names}):\n for i in range(len(out)): out[i] = f({cells})", scope)
    loop, arrays = numba.njit(scope["loop"]), [np.zeros(ROWS), *map(np.array, columns)]
    return lambda: loop(*arrays)


def skewless(folder: Path, *arguments: str, cache: str = "cache") -> Any:
    command = [sys.argv[1], "-C", str(folder), "--json", *arguments]
    env = {**os.environ, "SKEWLESS_CACHE": str(folder / cache)}
    return json.loads(subprocess.run(command, check=True, capture_output=True, env=env).stdout)


def compare(folder: Path, function: Callable[..., Any]) -> str:
    name, rng = function.__name__, random.Random(1)
    columns = {it: column(it, rng) for it in inspect.signature(function).parameters}
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    (folder / "rows.jsonl").write_text("\n".join(json.dumps(row, default=str) for row in rows))
    call = f"{name}({', '.join(columns)})"
    sides = [lambda: list(map(function, *columns.values()))]
    sides += [in_numba(function, list(columns.values()))] if name in NUMERIC else []
    rounds = []
    for _ in range(ROUNDS):
        trial = skewless(folder, "transform", "run", call, "rows.jsonl")
        rounds.append([trial["ns_per_row"], *map(nanoseconds, sides)])
    for result, expected in zip(trial["results"], sides[0](), strict=True):
        assert result == expected or math.isclose(result, expected), (name, result, expected)
    ours, cpython, *peers = map(min, zip(*rounds, strict=True))
    line = f"{name:14}{ours:8.0f}{cpython:9.0f}{cpython / ours:7.1f}x"
    if name not in NUMERIC:
        return line + f"{'':16}  {'met' if cpython >= 3 * ours else 'MISSED'}"
    [peer] = peers
    return line + f"{peer:8.0f}{peer / ours:7.2f}x  {'met' if ours <= 2 * peer else 'MISSED'}"


def main() -> None:
    functions: list[Callable[..., Any]] = []
    stand_in: Any = types.SimpleNamespace(transform=functions.append)
    sys.modules["skewless"] = stand_in
    exec(SOURCE.read_text(), {})
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "transforms").mkdir()
        shutil.copy(SOURCE, folder / "transforms")
        print("Python transforms, ns a row (targets: half of Numba's speed, or 3x CPython's)")
        print(f"{'':14}{'ours':>8}{'CPython':>9}{'':8}{'Numba':>8}")
        for function in functions:
            print(compare(folder, function))
        (folder / "skewless.toml").touch()
        (folder / "one.csv").write_text("title\nA title\n")
        run = ["transform", "run", "slug(title)", "one.csv"]
        for what, command in [("compiled", ["list"]), ("made native", run), ("cached", run)]:
            started = time.perf_counter()
            skewless(folder, *command, cache="new cache")
            print(f"A command that needs the file {what}: {time.perf_counter() - started:.2f} s")


if __name__ == "__main__":
    main()
