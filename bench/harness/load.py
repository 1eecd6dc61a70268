"""Request files, and closed-loop load from wrk on the client's core."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Any

import orjson
import polars as pl

from harness.processes import Server, output
from harness.results import check_agreement
from harness.settings import BENCH, CLIENT_CORE, ROUNDS


@dataclass
class Load:
    rate: float
    p99_ms: float
    # The cores that the server kept busy. Well under what it has, wrk was the limit.
    busy: float

    @property
    def note(self) -> str:
        return f"{self.busy:.0%} busy"


def write_requests(path: Path, rows: pl.DataFrame, size: int, **extra: Any) -> None:
    """One body a line, each of `size` rows."""
    records = rows.to_dicts()
    with path.open("wb") as file:
        for first in range(0, len(records), size):
            body = {"dataframe_records": records[first : first + size], **extra}
            file.write(orjson.dumps(body, option=orjson.OPT_APPEND_NEWLINE))


def bodies(requests: Path, count: int) -> list[bytes]:
    with requests.open("rb") as file:
        return list(islice(file, count))


def answers(server: Server, requests: Path, count: int) -> list[float]:
    """The predictions for the first requests, then any contributions."""
    numbers = []
    for body in bodies(requests, count):
        reply = orjson.loads(server.ask(body))
        numbers += reply["predictions"]
        for row in reply.get("contributions", []):
            numbers += [row["base"], *(value for _, value in sorted(row["features"].items()))]
    return numbers


def check_servers(servers: Sequence[Server], requests: Path, count: int) -> None:
    """This also warms them up."""
    ours, *others = (answers(server, requests, count) for server in servers)
    for theirs in others:
        check_agreement(f"the replies to {requests.name}", ours, theirs)


def wrk(server: Server, requests: Path, connections: int, seconds: int = 1) -> Load:
    options = ["-t1", f"-c{connections}", f"-d{seconds}s", "-s", f"{BENCH}/harness/requests.lua"]
    url = f"http://127.0.0.1:{server.port}/invocations"
    before = server.busy_seconds()
    report = output(["wrk", *options, url, "--", requests], CLIENT_CORE)
    busy = server.busy_seconds() - before
    count, micros, p99, failed = map(float, report.splitlines()[-1].split())
    if failed or not count:
        raise RuntimeError(f"requests failed:\n{report}")
    # Waits out what wrk left in the server's queue, which would slow the next in turn.
    server.ask(bodies(requests, 1)[0])
    return Load(count / micros * 1e6, p99 / 1e3, busy / micros * 1e6)


def middle(loads: Sequence[Load]) -> Load:
    return Load(
        median(load.rate for load in loads),
        median(load.p99_ms for load in loads),
        median(load.busy for load in loads),
    )


def take_turns(
    servers: Sequence[Server], requests: Path, connections: int, seconds: int = 1
) -> list[Load]:
    """Each server's median. They take turns, so that noise falls on all alike."""
    rounds = [
        [wrk(each, requests, connections, seconds) for each in servers] for _ in range(ROUNDS)
    ]
    return [middle(loads) for loads in zip(*rounds, strict=True)]
