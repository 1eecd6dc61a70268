"""The flights server on Redis, beside MLflow and Feast. Redis shares the servers' one core."""

import shutil
import time
from contextlib import ExitStack
from pathlib import Path

from harness import flights
from harness.load import bodies, check_servers, take_turns
from harness.processes import Command, Server, output, serve, serving, skewless
from harness.results import Report, Row
from harness.settings import DATA, TOOLS

PEER = "MLflow + Feast"
PROGRAMS = TOOLS / "bench-feast" / "bin"
REDIS: Command = ["redis-server", "--bind", "127.0.0.1", "--port", "{port}", "--save", ""]


def run(report: Report) -> None:
    project, folder = flights.project(), DATA / "flights-redis"
    requests = project / "requests-1.jsonl"
    (body,) = bodies(requests, 1)
    with ExitStack() as stack:
        redis = stack.enter_context(serving(REDIS))
        publish(project, folder, redis.port)
        output([PROGRAMS / "python", "-m", "peers.feast_store", project, folder, redis.port])

        started = time.perf_counter()
        server = stack.enter_context(serving(serve(folder, "small")))
        server.ask(body)
        our_start, started = time.perf_counter() - started, time.perf_counter()
        feast, mlflow = start_peers(stack, project, folder)
        mlflow.ask(body)
        their_start = time.perf_counter() - started

        check_servers([server, mlflow], requests, 300)
        ours, theirs = take_turns([server, mlflow], requests, connections=32, seconds=2)
        # A queue only slows the peer, so it is given its better figure.
        our_alone, their_alone = take_turns([server, mlflow], requests, connections=1, seconds=2)
        rate = max(theirs.rate, their_alone.rate)
        work, note = "HTTP, 1 row, Redis", f"{ours.note}, without Redis"
        report.add(Row(work, "req/s", ours.rate, PEER, rate, 100, note=note, is_headline=True))
        report.add(Row("  p99 on one connection", "ms", our_alone.p99_ms, PEER, their_alone.p99_ms))
        megabytes = feast.megabytes() + mlflow.megabytes()
        report.add(Row("memory after load", "MB", server.megabytes(), PEER, megabytes, limit=50))
        report.add(Row("start", "ms", our_start * 1e3, PEER, their_start * 1e3, limit=200))


def publish(project: Path, folder: Path, port: int) -> None:
    """A copy of the project, with Redis as its online store."""
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(project / ".skewless" / "models", folder / ".skewless" / "models")
    (folder / "data").symlink_to(project / "data")
    online = f'\n[online]\nurl = "redis://127.0.0.1:{port}"\nnamespace = "bench"\n'
    (folder / "skewless.toml").write_text((project / "skewless.toml").read_text() + online)
    output(skewless(folder, "publish", *flights.TABLES))


def start_peers(stack: ExitStack, project: Path, folder: Path) -> tuple[Server, Server]:
    address = ["--host", "127.0.0.1", "--port", "{port}", "--no-access-log"]
    # By default the worker restarts every so many requests, and the registry is read again.
    steady = ["--max-requests", "0", "--max-requests-jitter", "0", "--registry_ttl_sec", "3600"]
    options = [*address, *steady, "--keep-alive-timeout", "3600"]
    feast = stack.enter_context(serving([PROGRAMS / "feast", "-c", folder, "serve", *options]))
    # What `mlflow models serve` runs, without the command's own process or the access log.
    scoring: Command = [PROGRAMS / "uvicorn", "mlflow.pyfunc.scoring_server.app:app", *address]
    variables = {
        "__pyfunc_model_path__": str(folder / "model"),
        "FLIGHTS_PROJECT": str(project),
        "FEAST_PORT": str(feast.port),
    }
    return feast, stack.enter_context(serving(scoring, variables=variables))
