"""The flights project without its window, fitted at two sizes, with what the peers need of it."""

import json
import sys
import zipfile
from pathlib import Path

import polars as pl
import tomllib
from peers.forests import compiled

from harness.load import write_requests
from harness.processes import output, prepared, skewless
from harness.settings import BENCH

SOURCE = BENCH.parent / "models" / "flights"
# Trees, and leaves in each.
MODELS = {"small": (100, 31), "big": (500, 127)}
TABLES = ["planes", "airports", "weather"]
REQUEST = ["carrier", "tailnum", "origin", "dest", "scheduled_at", "predicted_at"]
SAMPLED_ROWS = 20_000


def project() -> Path:
    """Published afresh, by the binary under test."""
    folder = prepared("flights", prepare)
    output(skewless(folder, "publish", *TABLES))
    return folder


def prepare(folder: Path) -> None:
    output([sys.executable, SOURCE / "fetch.py", folder / "data"])
    (folder / "skewless.toml").write_text(definitions())
    for model in MODELS:
        output(skewless(folder, "fit", model, "data/flights.csv"))
        with zipfile.ZipFile(folder / ".skewless" / "models" / f"{model}.skw") as bundle:
            # lleaves insists on the last line that LightGBM's Python package writes.
            booster = bundle.read("model.txt") + b"\npandas_categorical:null\n"
            (folder / f"{model}.txt").write_bytes(booster)
            (folder / f"{model}.json").write_bytes(bundle.read("vocabularies.json"))
        compiled(folder, model)
    write_inputs(folder)


def definitions() -> str:
    text = (SOURCE / "skewless.toml").read_text()
    features = tomllib.loads(text)["models"]["without_window"]["features"]
    for model, (trees, leaves) in MODELS.items():
        text += (
            f'\n[models.{model}]\nuse = ["without_window"]\nlabel = "late"\nholdout = 0\n'
            f"features = {json.dumps(features)}\n"
            f"lightgbm = {{ num_iterations = {trees}, num_leaves = {leaves} }}\n"
        )
    return text


def write_inputs(folder: Path) -> None:
    rows = pl.read_csv(folder / "data" / "flights.csv", columns=REQUEST)
    sample = rows.sample(SAMPLED_ROWS, shuffle=True, seed=1)
    for size in (1, 100, 2000):
        write_requests(folder / f"requests-{size}.jsonl", sample, size)
    write_requests(folder / "requests-explain.jsonl", sample, 1, params={"explain": True})
    # Three times over makes a million rows, so that starting Python is not most of a peer's time.
    million = pl.concat([rows] * 3).with_columns(pl.col("^.*_at$").str.to_datetime(time_zone="UTC"))
    million.write_parquet(folder / "rows.parquet", compression="snappy")
