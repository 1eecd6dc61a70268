"""Every command on the wide synthetic project: 200 features, and a million keys."""

import shutil

import polars as pl
from harness import synthetic
from harness.files import race
from harness.load import answers, take_turns
from harness.processes import peer, prepared, seconds, serve, serving, skewless
from harness.results import Report, Row
from harness.settings import ROUNDS

CHECKED_ROWS = 500


def run(report: Report) -> None:
    project = prepared("wide", synthetic.prepare_wide)
    # So that `publish` starts from an empty store.
    shutil.rmtree(project / ".skewless", ignore_errors=True)
    dataset = skewless(project, "dataset", "wide", "rows.parquet", "-o")
    peers = {"Polars": peer("polars_dataset", project, "wide", "rows.parquet", "rolling")}
    report.add(race("dataset, 200,000 rows", project / "out.parquet", dataset, peers))
    fit = skewless(project, "fit", "wide", "rows.parquet")
    report.add(Row("fit, 100 trees of 31 leaves", "s", seconds(fit), note="run once"))
    score = skewless(project, "score", "wide", "rows.parquet", "-o", "scored.parquet")
    report.add(Row("score", "s", min(seconds(score) for _ in range(ROUNDS))))
    publish = skewless(project, "publish")
    report.add(Row("publish, 3.6 million rows", "s", seconds(publish), note="run once"))

    scored = pl.read_parquet(project / "scored.parquet")["prediction"].head(CHECKED_ROWS).to_list()
    with serving(serve(project, "wide")) as server:
        for size, work, connections in [(1, "HTTP, 1 row", 32), (100, "HTTP, 100 rows", 8)]:
            requests = project / f"requests-{size}.jsonl"
            if answers(server, requests, CHECKED_ROWS // size) != scored:
                raise RuntimeError("the server and `score` differ")
            (load,) = take_turns([server], requests, connections)
            report.add(Row(work, "req/s", load.rate, note=load.note))
        (load,) = take_turns([server], project / "requests-1.jsonl", connections=1)
        report.add(Row("p99 of 1 row on one connection", "ms", load.p99_ms))
