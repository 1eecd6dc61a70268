"""Races a command of ours against peers that write the same file."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl
from polars.testing import assert_frame_equal

from harness.processes import Command, seconds
from harness.results import TOLERANCE, Row
from harness.settings import ROUNDS


def read(path: Path) -> pl.DataFrame:
    if path.suffix == ".csv":
        return pl.read_csv(path, try_parse_dates=True)
    return pl.read_parquet(path)


def race(
    work: str, out: Path, ours: Command, peers: Mapping[str, Command], target: float | None = None
) -> Row:
    """The best time of each side. Each command takes its output's path as a last argument.

    Every peer runs once and is checked, row for row. Then all take turns with us.
    """
    theirs = out.with_stem(f"{out.stem}-peer")
    best, times = seconds([*ours, out]), {}
    expected = read(out)
    for name, command in peers.items():
        times[name] = seconds([*command, theirs])
        assert_frame_equal(
            expected, read(theirs), check_dtypes=False, rel_tol=TOLERANCE, abs_tol=TOLERANCE
        )
    for _ in range(ROUNDS - 1):
        best = min(best, seconds([*ours, out]))
        for name, command in peers.items():
            times[name] = min(times[name], seconds([*command, theirs]))
    fastest = min(times, key=lambda name: times[name])
    out.unlink()
    theirs.unlink()
    note = ", ".join(f"{name} {time:.2f} s" for name, time in times.items() if name != fastest)
    is_headline = target is not None
    return Row(work, "s", best, fastest, times[fastest], target, note=note, is_headline=is_headline)
