"""What monitoring costs the server, how fast `audit` replays its log, and how soon a swap shows."""

import json
import shutil
import time
from pathlib import Path

from harness import flights
from harness.load import answers, middle, wrk
from harness.processes import Server, output, serve, serving, skewless
from harness.results import Report, Row
from harness.settings import BINARIES, QUICK, ROUNDS, SERVER_CORE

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

    bundles = project / ".skewless" / "models"
    paths = [project, bundles / "small.skw", requests]
    timed = output([BINARIES / "skewless-bench", "time-calls", *paths], SERVER_CORE)
    bare, monitored = map(float, timed.split())
    added, whole = monitored - bare, 1e9 / without
    note = f"{added:.0f} ns of {whole:,.0f}"
    report.add(Row("metrics and drift", "% of a request", 100 * added / whole, limit=5, note=note))
    report.add(Row("a new bundle takes traffic", "s", slowest_swap(project, requests), limit=2))

    started = time.perf_counter()
    audited = json.loads(output(skewless(project, "audit", "small", "--log", log, "--json")))
    rows, seconds = audited["rows"], time.perf_counter() - started
    if audited["differing_rows"] or not rows:
        raise RuntimeError(f"`audit` found that {audited['differing_rows']} of {rows} rows differ")
    report.add(Row("audit", "rows/s", rows / seconds, note=f"{rows:,} rows, run once"))


def slowest_swap(project: Path, requests: Path) -> float:
    """From replacing the file that is served until the answer changes, among ten swaps."""
    served = project / "served.skw"
    versions = [project / "one.skw", project / "other.skw"]
    for rows, version in zip(["data/flights.csv", "half.csv"], versions, strict=True):
        if not version.exists():
            lines = (project / "data" / "flights.csv").read_text().splitlines(keepends=True)
            (project / "half.csv").write_text("".join(lines[::2]))
            output(skewless(project, "fit", "big", rows, "-o", version))
    shutil.copy(versions[0], served)
    slowest = 0.0
    with serving(serve(project, str(served))) as server:
        for swap in range(1, 11):
            before = answers(server, requests, 1)
            Path(shutil.copy(versions[swap % 2], project / "next.skw")).replace(served)
            started = time.perf_counter()
            while answers(server, requests, 1) == before:
                if time.perf_counter() > started + 30:
                    raise RuntimeError("the server never took the new bundle")
            slowest = max(slowest, time.perf_counter() - started)
    return slowest


def dropped_rows(server: Server) -> int:
    lines = server.ask(None, "/metrics").decode().splitlines()
    (line,) = (line for line in lines if "log_dropped_rows_total{" in line)
    return int(line.split()[-1])
