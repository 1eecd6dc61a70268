"""The flights server on the embedded store, beside FastAPI with dicts."""

import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import numpy as np
from harness import arrivals, flights
from harness.load import bodies, check_servers, take_turns, wrk
from harness.processes import Command, Server, peer, serve, serving
from harness.results import Report, Row
from harness.settings import BINARIES, BOTH_CORES, ROUNDS

FASTAPI, LLEAVES = "FastAPI + LightGBM", "FastAPI + lleaves"
# What the peers can sustain too, or their queues would only grow.
ROWS_A_SECOND, BATCHES_A_SECOND = 1000, 5


def run(report: Report) -> None:
    project = flights.project()
    footprint(report, project)
    for model in flights.MODELS:
        commands = [serve(project, model)]
        commands += [fastapi(project, model, engine) for engine in ("lightgbm", "lleaves")]
        with ExitStack() as stack:
            servers = [stack.enter_context(serving(command)) for command in commands]
            one_row(report, project, model, servers)
            hundred_rows(report, project, model, servers)
            explain(report, project, model, servers[:2])
            if model == "small":
                beside_empty_handler(report, project, servers[0])
                mixed_arrivals(report, project, servers[0], servers[2])
            else:
                two_cores(report, project, model, servers[0])


def fastapi(project: Path, model: str, engine: str) -> Command:
    return peer("fastapi_server", project, model, engine, "{port}")


def start_ms(command: Command, body: bytes, **variables: str) -> float:
    """From the start of the process to its first prediction."""
    started = time.perf_counter()
    with serving(command, variables=variables) as server:
        server.ask(body)
        return (time.perf_counter() - started) * 1e3


def footprint(report: Report, project: Path) -> None:
    requests = project / "requests-1.jsonl"
    commands = [serve(project, "small"), fastapi(project, "small", "lightgbm")]
    (body,), megabytes = bodies(requests, 1), []
    with tempfile.TemporaryDirectory() as empty:
        cold = start_ms(commands[0], body, SKEWLESS_CACHE=empty)
    # One at a time, or they would share the cost of their libraries.
    for command in commands:
        with serving(command) as server:
            wrk(server, requests, connections=32)
            megabytes.append(server.megabytes())
    report.add(Row("memory after load", "MB", megabytes[0], FASTAPI, megabytes[1], limit=50))
    ours, theirs = (start_ms(command, body) for command in commands)
    report.add(Row("start", "ms", ours, FASTAPI, theirs, limit=200))
    report.add(Row("start, with no module cached", "ms", cold))


def one_row(report: Report, project: Path, model: str, servers: list[Server]) -> None:
    requests, work = project / "requests-1.jsonl", f"HTTP, 1 row, {model} model"
    check_servers(servers, requests, 200)
    ours, theirs = take_turns(servers[:2], requests, connections=32)
    report.add(
        Row(work, "req/s", ours.rate, FASTAPI, theirs.rate, 10, note=ours.note, is_headline=True)
    )
    if model == "small":
        ours, theirs = take_turns(servers[:2], requests, connections=1)
        report.add(Row("  p99 on one connection", "ms", ours.p99_ms, FASTAPI, theirs.p99_ms, 4))


def hundred_rows(report: Report, project: Path, model: str, servers: list[Server]) -> None:
    requests, work = project / "requests-100.jsonl", f"HTTP, 100 rows, {model} model"
    check_servers(servers, requests, 50)
    ours, lightgbm, lleaves = take_turns(servers, requests, connections=8)
    report.add(Row(work, "req/s", ours.rate, FASTAPI, lightgbm.rate, 8, note=ours.note))
    report.add(Row(work, "req/s", ours.rate, LLEAVES, lleaves.rate, 3, is_headline=True))


def explain(report: Report, project: Path, model: str, servers: list[Server]) -> None:
    requests = project / "requests-explain.jsonl"
    check_servers(servers, requests, 20)
    ours, theirs = take_turns(servers, requests, connections=4)
    work = f"HTTP, 1 row explained, {model} model"
    report.add(Row(work, "req/s", ours.rate, FASTAPI, theirs.rate, note=ours.note))


def beside_empty_handler(report: Report, project: Path, server: Server) -> None:
    with serving([BINARIES / "skewless-bench", "empty-server", "{port}"]) as handler:
        ours, empty = take_turns([server, handler], project / "requests-1.jsonl", connections=32)
    work, note = "HTTP, 1 row, small model", f"the handler is {empty.note}"
    report.add(Row(work, "req/s", ours.rate, "empty axum handler", empty.rate, 0.7, note=note))


def two_cores(report: Report, project: Path, model: str, on_one: Server) -> None:
    """wrk shares the second core, so this uses the requests that cost it least for the work."""
    requests = project / "requests-100.jsonl"
    with serving(serve(project, model), BOTH_CORES) as on_two:
        check_servers([on_two, on_one], requests, 10)
        two, one = take_turns([on_two, on_one], requests, connections=16)
    work = f"two cores, 100 rows, {model} model"
    report.add(Row(work, "req/s", two.rate, "ours on one core", one.rate, note=two.note))


def mixed_arrivals(report: Report, project: Path, ours: Server, theirs: Server) -> None:
    singles = bodies(project / "requests-1.jsonl", ROWS_A_SECOND)
    batches = bodies(project / "requests-2000.jsonl", BATCHES_A_SECOND)
    check_servers([ours, theirs], project / "requests-2000.jsonl", 1)

    def p99_ms(server: Server, batch_rate: int) -> float:
        timed = arrivals.schedule(singles, ROWS_A_SECOND, seconds=1)
        arrivals.play(server, timed + arrivals.schedule(batches, batch_rate, seconds=1))
        return float(np.percentile([exchange.latency for exchange in timed], 99)) * 1e3

    for work, batch_rate in [
        (f"p99 of 1 row at {ROWS_A_SECOND:,} a second", 0),
        (f"  with {BATCHES_A_SECOND} batches of 2,000 a second", BATCHES_A_SECOND),
    ]:
        rounds = [[p99_ms(server, batch_rate) for server in (ours, theirs)] for _ in range(ROUNDS)]
        our_p99, their_p99 = map(median, zip(*rounds, strict=True))
        report.add(Row(work, "ms", our_p99, LLEAVES, their_p99))
