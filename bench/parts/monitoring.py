"""What the prediction log costs the server, and how fast `audit` replays it."""

import json
import shutil
import time

from harness import flights
from harness.load import answers, middle, wrk
from harness.processes import Server, output, serve, serving, skewless
from harness.results import Report, Row
from harness.settings import QUICK, ROUNDS

SECONDS = 1 if QUICK else 3


def run(report: Report) -> None:
    project = flights.project()
    requests, log = project / "requests-1.jsonl", project / "log"
    shutil.rmtree(log, ignore_errors=True)
    logged, plain, dropped = [], [], 0
    # A new server each time, so that one's writing never falls in the other's turn.
    for _ in range(ROUNDS):
        with serving(serve(project, "small")) as server:
            expected = answers(server, requests, 100)
            plain.append(wrk(server, requests, 32, SECONDS))
        with serving(serve(project, "small", "--log", log)) as server:
            if answers(server, requests, 100) != expected:
                raise RuntimeError("the log changed the predictions")
            logged.append(wrk(server, requests, 32, SECONDS))
            dropped += dropped_rows(server)
    ours, without, note = middle(logged).rate, middle(plain).rate, f"{dropped:,} rows dropped"
    report.add(Row("HTTP, 1 row, logged", "req/s", ours, "ours, no log", without, 0.8, note=note))

    started = time.perf_counter()
    audited = json.loads(output(skewless(project, "audit", "small", "--log", log, "--json")))
    rows, seconds = audited["rows"], time.perf_counter() - started
    if audited["differing_rows"] or not rows:
        raise RuntimeError(f"`audit` found that {audited['differing_rows']} of {rows} rows differ")
    report.add(Row("audit", "rows/s", rows / seconds, note=f"{rows:,} rows, run once"))


def dropped_rows(server: Server) -> int:
    lines = server.ask(None, "/metrics").decode().splitlines()
    (line,) = (line for line in lines if "log_dropped_rows_total{" in line)
    return int(line.split()[-1])
