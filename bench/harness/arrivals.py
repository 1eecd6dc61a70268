"""Open-loop load: requests arrive on a schedule, however slow the server is.

A latency runs from when the request was due, so a stall counts against every request that it holds
up. wrk would stop sending instead.
"""

import os
import select
import socket
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from harness.processes import PATIENCE_SECONDS, Server
from harness.settings import CLIENT_CORE

CONNECTIONS = 128
HEAD = (
    b"POST /invocations HTTP/1.1\r\nHost: localhost\r\n"
    b"Content-Type: application/json\r\nContent-Length: %d\r\n\r\n"
)


@dataclass
class Exchange:
    due: float
    unsent: memoryview
    received: bytes = b""
    latency: float = float("nan")

    def is_answered(self) -> bool:
        head, found, body = self.received.partition(b"\r\n\r\n")
        if not found:
            return False
        if not head.startswith(b"HTTP/1.1 200"):
            raise RuntimeError(f"a request failed: {self.received[:500]!r}")
        return len(body) == int(head.lower().split(b"content-length:")[1].split()[0])


def schedule(bodies: Sequence[bytes], rate: int, seconds: int) -> list[Exchange]:
    in_turn = (bodies[index % len(bodies)] for index in range(rate * seconds))
    return [
        Exchange((index + 0.5) / rate, memoryview(HEAD % len(body) + body))
        for index, body in enumerate(in_turn)
    ]


@contextmanager
def on_core(core: int) -> Iterator[None]:
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {core})
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def play(server: Server, exchanges: Sequence[Exchange]) -> None:
    """Fills in each latency. It spins, since a sleep's lateness would count as the server's."""
    waiting = deque(sorted(exchanges, key=lambda exchange: exchange.due))
    active: dict[socket.socket, Exchange] = {}
    with ExitStack() as stack, on_core(CLIENT_CORE):
        address = ("127.0.0.1", server.port)
        idle = [stack.enter_context(socket.create_connection(address)) for _ in range(CONNECTIONS)]
        for connection in idle:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            connection.setblocking(False)
        server.ask(None, "/ping")
        started = time.perf_counter()
        while waiting or active:
            now = time.perf_counter() - started
            if now > PATIENCE_SECONDS:
                raise RuntimeError("the server stopped answering")
            if waiting and idle and waiting[0].due <= now:
                active[idle.pop()] = waiting.popleft()
            sending = [connection for connection, exchange in active.items() if exchange.unsent]
            readable, writable, _ = select.select(active, sending, [], 0)
            for connection in writable:
                exchange = active[connection]
                exchange.unsent = exchange.unsent[connection.send(exchange.unsent) :]
            for connection in readable:
                exchange, data = active[connection], connection.recv(1 << 16)
                if not data:
                    raise RuntimeError("the server hung up")
                exchange.received += data
                if exchange.is_answered():
                    exchange.latency = time.perf_counter() - started - exchange.due
                    del active[connection]
                    idle.append(connection)
