"""Commands that are timed whole, and servers on loopback."""

import http.client
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from harness.settings import BENCH, BINARIES, BOTH_CORES, DATA, SERVER_CORE

Command = Sequence[str | Path | int]

ENVIRONMENT = os.environ | {
    "PYTHONPATH": str(BENCH),
    "DO_NOT_TRACK": "true",
    "FEAST_USAGE": "False",
    "MLFLOW_DISABLE_TELEMETRY": "true",
}
PATIENCE_SECONDS = 120


def skewless(project: Path, *arguments: str | Path) -> Command:
    return [BINARIES / "skewless", "-C", project, *arguments]


def peer(module: str, *arguments: str | Path | int) -> Command:
    return [sys.executable, "-m", f"peers.{module}", *arguments]


def pinned(command: Command, cores: int | str) -> list[str]:
    return [str(word) for word in ["taskset", "-c", cores, *command]]


def output(command: Command, cores: int | str = BOTH_CORES) -> str:
    words = pinned(command, cores)
    done = subprocess.run(words, env=ENVIRONMENT, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"`{' '.join(words)}` failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def seconds(command: Command) -> float:
    started = time.perf_counter()
    output(command)
    return time.perf_counter() - started


def prepared(name: str, prepare: Callable[[Path], None]) -> Path:
    """A folder that is filled once. One left half done is started again."""
    folder = DATA / name
    if not (folder / ".prepared").exists():
        print(f"  preparing {folder}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        prepare(folder)
        (folder / ".prepared").touch()
    return folder


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@dataclass
class Server:
    process: subprocess.Popen[bytes]
    port: int

    def ask(self, body: bytes | None, path: str = "/invocations") -> bytes:
        """Posts JSON, or with no body gets the path. Anything but a 200 is an error."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_SECONDS)
        with closing(connection):
            method = "GET" if body is None else "POST"
            connection.request(method, path, body, {"Content-Type": "application/json"})
            reply = connection.getresponse()
            content = reply.read()
        if reply.status != 200:
            raise RuntimeError(f"{path} answered {reply.status}: {content[:2000]!r}")
        return content

    def megabytes(self) -> float:
        """Resident memory, with that of its children. Pages that they share count once."""
        texts = (Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in family(self.process.pid))
        return sum(int(text.split("Pss:")[1].split()[0]) for text in texts) * 1024 / 1e6

    def busy_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def is_listening(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


def family(pid: int) -> Iterator[int]:
    yield pid
    for status in Path("/proc").glob("[0-9]*/status"):
        with suppress(OSError):
            if f"\nPPid:\t{pid}\n" in status.read_text():
                yield from family(int(status.parent.name))


@contextmanager
def serving(
    command: Command,
    cores: int | str = SERVER_CORE,
    variables: Mapping[str, str] | None = None,
) -> Iterator[Server]:
    """Runs a server, with a free port in place of `{port}`, from when it listens."""
    port = free_port()
    words = [word.replace("{port}", str(port)) for word in pinned(command, cores)]
    environment = ENVIRONMENT | dict(variables or {})
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(words, env=environment, stdout=log, stderr=log, process_group=0)
        try:
            server, deadline = Server(process, port), time.monotonic() + PATIENCE_SECONDS
            while not server.is_listening():
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"`{' '.join(words)}` didn't start")
                time.sleep(0.001)
            yield server
        except Exception:
            log.seek(0)
            sys.stderr.write(log.read()[-3000:].decode(errors="replace"))
            raise
        finally:
            stop(process)


def stop(process: subprocess.Popen[bytes]) -> None:
    """Asks first, so that a prediction log is flushed."""
    process.terminate()
    with suppress(subprocess.TimeoutExpired):
        process.wait(timeout=30)
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def serve(project: Path, *arguments: str | Path) -> Command:
    return skewless(project, "serve", *arguments, "--listen", "127.0.0.1:{port}")
