"""`dataset` on synthetic history, and `score` on the flights: whole processes on two cores."""

from harness import flights, synthetic
from harness.files import race
from harness.processes import peer, prepared, skewless
from harness.results import Report

# A peer's name, its module, and how it is to compute windows.
POLARS = ("Polars", "polars_dataset", "rolling")
WINDOWS = [
    ("Polars rolling", "polars_dataset", "rolling"),
    ("Polars join", "polars_dataset", "join"),
    ("DuckDB window", "duckdb_dataset", "rolling"),
    ("DuckDB join", "duckdb_dataset", "join"),
]
DATASETS = [
    ("dataset, as-of join", "asof", "parquet", [POLARS, ("DuckDB", "duckdb_dataset", "asof")], 2),
    ("dataset, 6 windows", "windows", "parquet", WINDOWS, 2),
    ("dataset, as-of join, CSV to CSV", "asof_csv", "csv", [POLARS], None),
]


def run(report: Report) -> None:
    project = prepared("joins", synthetic.prepare_joins)
    for work, model, form, engines, target in DATASETS:
        rows = f"rows.{form}"
        ours = skewless(project, "dataset", model, rows, "-o")
        peers = {name: peer(module, project, model, rows, way) for name, module, way in engines}
        report.add(race(work, project / f"out.{form}", ours, peers, target))

    project = flights.project()
    for model in flights.MODELS:
        ours = skewless(project, "score", model, "rows.parquet", "-o")
        peers = {"Polars + lleaves": peer("polars_score", project, model, "rows.parquet")}
        report.add(race(f"score, {model} model", project / "out.parquet", ours, peers, 3))
