"""Processes and servers for tests."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

BIN = Path(sys.executable).parent
ROOT = Path(__file__).parents[2]
# Seconds to wait for what should take a moment, so that only a hang fails.
PATIENCE = 120


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextlib.contextmanager
def listening(command, port, **options):
    """Runs a server in a process group of its own, and waits until it takes connections."""
    with subprocess.Popen(command, start_new_session=True, **options) as server:
        try:
            deadline = time.monotonic() + PATIENCE
            while not _accepts(port):
                assert server.poll() is None, f"{command} exited"
                assert time.monotonic() < deadline, f"{command} never listened"
                time.sleep(0.05)
            yield server
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)


def _accepts(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def serving(folder):
    """Runs the wheel's `skewless serve`, and gives its port."""
    port = free_port()
    with listening([BIN / "skewless", "-C", folder, "serve", f"--listen=127.0.0.1:{port}"], port):
        yield port


def run_python(*arguments):
    """Runs a fresh interpreter, which must succeed, and gives what it printed."""
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 0, done.stderr
    return done.stdout
