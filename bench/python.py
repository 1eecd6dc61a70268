"""Times `fit` beside `lightgbm.train`, and `predict` on one dict beside lleaves on one ready row.

The data is the flights project's. Each peer starts from the finished feature matrix, while Skewless
starts from the request's fields, and so also does 4 lookups and 2 WebAssembly transforms.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import lightgbm
import lleaves
import numpy as np
import pandas as pd
import skewless

FLIGHTS = Path(__file__).parents[1] / "models" / "flights"
MODEL = "without_window"
REQUEST = ["carrier", "tailnum", "origin", "dest", "scheduled_at", "predicted_at"]

# Our model, LightGBM's, the ready matrix, and LightGBM's predictions for it.
Fitted = tuple[skewless.Model, lightgbm.Booster, Any, Any]


def open_project(folder: Path, rounds: int, leaves: int) -> skewless.Project:
    """Without a holdout, both sides train on the same rows for the same rounds."""
    heading = f"[models.{MODEL}]\n"
    settings = f"holdout = 0\nlightgbm = {{ num_iterations = {rounds}, num_leaves = {leaves} }}\n"
    definitions = (FLIGHTS / "skewless.toml").read_text().replace(heading, heading + settings)
    (folder / "skewless.toml").write_text(definitions)
    return skewless.Project(folder)


def ready_matrix(project: skewless.Project, rows: pd.DataFrame) -> Any:
    features = project.dataset(MODEL, rows)[project.features(MODEL)]
    for name in project.categorical(MODEL):
        codes = features[name].astype("category").cat.codes
        features[name] = codes.where(codes >= 0)
    return np.ascontiguousarray(features.to_numpy(dtype=float, na_value=np.nan))


def on_own_thread(job: Callable[[], Any]) -> Any:
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(job).result()


def fastest(jobs: Sequence[Callable[[], Any]], repeats: int) -> tuple[list[float], list[Any]]:
    """Each job's best time, and its result. They take turns, so that noise falls on all alike."""
    best, results = [float("inf")] * len(jobs), [None] * len(jobs)
    for _ in range(repeats):
        for index, job in enumerate(jobs):
            start = time.perf_counter()
            results[index] = job()
            best[index] = min(best[index], time.perf_counter() - start)
    return best, results


def compare_fits(folder: Path, rows: pd.DataFrame, rounds: int, leaves: int) -> Fitted:
    project = open_project(folder, rounds, leaves)
    matrix, names = ready_matrix(project, rows), project.features(MODEL)
    categorical = [names.index(name) for name in project.categorical(MODEL)]
    settings = {"objective": "binary", "num_leaves": leaves, "verbosity": -1}
    settings |= {"deterministic": True, "force_row_wise": True}

    def train() -> Any:
        dataset = lightgbm.Dataset(matrix, rows["late"], categorical_feature=categorical)
        # On a thread that ends, like ours. OpenMP slows each team while another thread keeps one.
        return on_own_thread(lambda: lightgbm.train(settings, dataset, rounds))

    jobs = [lambda: project.fit(MODEL, rows), train]
    (ours, theirs), (model, booster) = fastest(jobs, repeats=max(2, 500 // rounds))
    expected = on_own_thread(lambda: booster.predict(matrix))
    np.testing.assert_allclose(model.score(rows), expected, rtol=1e-12)
    print(f"{rounds} trees of {leaves} leaves, {len(rows):,} rows of {len(names)} features")
    print(f"  fit      {ours:6.2f} s   lightgbm.train {theirs:6.2f} s   {ours / theirs:.2f}x")
    return model, booster, matrix, expected


def compare_predictions(folder: Path, rows: pd.DataFrame, fitted: Fitted) -> None:
    model, booster, matrix, expected = fitted
    model.project.publish()
    booster.save_model(folder / "model.txt")
    compiled = lleaves.Model(folder / "model.txt")
    compiled.compile()
    sample = np.random.default_rng(0).choice(len(rows), 1000, replace=False)
    records: list[Any] = rows[REQUEST].iloc[sample].to_dict("records")
    ready = [matrix[row : row + 1] for row in sample]
    jobs = [
        lambda: [model.predict(record) for record in records],
        lambda: [compiled.predict(row) for row in ready],
        lambda: [compiled.predict(row, n_jobs=1) for row in ready],
    ]
    seconds, answers = fastest(jobs, repeats=30)
    for answer in answers:
        np.testing.assert_allclose(np.concatenate(answer), expected[sample], rtol=1e-12)
    ours, *peers = (each / len(sample) * 1e6 for each in seconds)
    for name, theirs in zip(["lleaves", "with n_jobs=1"], peers, strict=True):
        print(f"  predict  {ours:6.2f} µs  {name:15}{theirs:6.2f} µs  {ours / theirs:.2f}x")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        fetch: list[str | Path] = [sys.executable, FLIGHTS / "fetch.py", folder / "data"]
        subprocess.run(fetch, check=True, stdout=subprocess.DEVNULL)
        rows = pd.read_csv(folder / "data" / "flights.csv").dropna(subset="late")
        compare_predictions(folder, rows, compare_fits(folder, rows, rounds=100, leaves=31))
        # lleaves takes minutes to compile a forest of this size.
        compare_fits(folder, rows, rounds=500, leaves=127)


if __name__ == "__main__":
    main()
