"""The flights forests beside lleaves, on one core. Each side gets the layout that it reads."""

import time
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import polars as pl
from harness import flights
from harness.arrivals import on_core
from harness.processes import output
from harness.results import Report, Row, check_agreement
from harness.settings import BINARIES, ROUNDS, SERVER_CORE
from peers.forests import compiled
from peers.polars_score import features

ROWS = 20_000
# The work, our rows a call, the peer's, and the targets. lleaves is given 100 rows a call against
# our one, since Python's overhead would be most of its time for one.
SHAPES = [
    ("large batch", ROWS, ROWS, {"small": 4, "big": 3}),
    ("one row a call", 1, 100, {"small": 3, "big": 2}),
]


def run(report: Report) -> None:
    project = flights.project()
    rows = pl.read_parquet(project / "rows.parquet").sample(ROWS, shuffle=True, seed=1)
    for model in flights.MODELS:
        matrix = features(project, model, rows).to_numpy(order="c")
        forest = compiled(project, model)
        expected = forest.predict(matrix, n_jobs=1)
        for shape, our_rows, their_rows, targets in SHAPES:
            ours, theirs = [], []
            for _ in range(ROUNDS):
                nanoseconds, predictions = time_ours(project, model, matrix, our_rows)
                check_agreement(f"the {model} forest", predictions, expected)
                ours.append(nanoseconds)
                theirs.append(time_lleaves(forest, matrix, their_rows))
            row = Row(f"forest, {shape}, {model} model", "ns/row", median(ours), "lleaves")
            row.peer, row.target, row.is_headline = median(theirs), targets[model], our_rows > 1
            report.add(row)


def time_ours(project: Path, model: str, matrix: Any, rows: int) -> tuple[float, Any]:
    calls, scores = project / f"matrix-{rows}.f64", project / "predictions.f64"
    matrix.reshape(-1, rows, matrix.shape[1]).transpose(0, 2, 1).astype("<f8").tofile(calls)
    arguments = ["time-forest", f"{project / model}.txt", str(calls), str(rows), str(scores)]
    nanoseconds = float(output([BINARIES / "skewless-bench", *arguments], SERVER_CORE))
    return nanoseconds, np.fromfile(scores, "<f8")


def time_lleaves(forest: Any, matrix: Any, rows: int) -> float:
    """As on our side, the median of at least three passes, and of a second's worth."""
    calls = np.split(matrix, len(matrix) // rows)
    times: list[float] = []
    with on_core(SERVER_CORE):
        while len(times) < 3 or sum(times) < 1:
            started = time.perf_counter()
            for call in calls:
                forest.predict(call, n_jobs=1)
            times.append(time.perf_counter() - started)
    return median(times) / len(matrix) * 1e9
