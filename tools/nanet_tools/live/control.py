"""The exchange with slow control: a line with `status`, `start` or `stop`, and a line in answer."""

import json
import socket
import socketserver
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from ipaddress import IPv4Address
from typing import Any

from nanet.errors import NanetError

LONGEST_LINE = 64
LAST_ANSWER_SECONDS = 2
ENDED = ("done", "failed")


class RunState:
    """It goes through starting, ready, running and stopping to done, or at any point to failed."""

    def __init__(self) -> None:
        self.name = "starting"
        self.stop_wanted = False
        self._facts: dict[str, Any] = {}
        self._changed = threading.Condition()
        self._answers_owed = 0

    def update(self, name: str | None = None, **facts: Any) -> None:
        with self._changed:
            self.name, self._facts = name or self.name, self._facts | facts
            self._changed.notify_all()

    def line(self) -> bytes:
        return f"{self.name} {json.dumps(self._facts)}\n".encode("ascii")

    @contextmanager
    def answering(self, request: str) -> Iterator[bytes]:
        """`start` is answered once packets are being received, and `stop` once the files are written."""
        with self._changed:
            self._answers_owed += 1
            if request == "start":
                self._changed.wait_for(lambda: self.name != "starting")
                self.name = "running" if self.name == "ready" else self.name
            if request == "stop":
                self.stop_wanted = True
                self._changed.wait_for(lambda: self.name in ENDED)
            answer = self.line()
        try:
            yield answer
        finally:
            with self._changed:
                self._answers_owed -= 1
                self._changed.notify_all()

    def await_answers(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._answers_owed, LAST_ANSWER_SECONDS)


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True


@contextmanager
def serving(state: RunState, address: tuple[IPv4Address, int]) -> Iterator[int]:
    """Gives the port, which Linux chooses if it is 0. Whoever is still connected hears the last state."""
    untold: set[socket.socket] = set()

    class Exchange(socketserver.StreamRequestHandler):
        def setup(self) -> None:
            super().setup()
            untold.add(self.connection)

        def finish(self) -> None:
            untold.discard(self.connection)
            super().finish()

        def handle(self) -> None:
            with suppress(OSError):  # the other end has gone
                while line := self.rfile.readline(LONGEST_LINE):
                    request = line.decode("ascii", "replace").strip().lower()
                    if request not in ("status", "start", "stop"):
                        # Hanging up keeps another protocol's text, such as a web page's, from stopping a run.
                        self.wfile.write(b'error {"error": "expected status, start or stop"}\n')
                        return
                    with state.answering(request) as answer:
                        self.wfile.write(answer)
                        if answer.split()[0].decode() in ENDED:
                            untold.discard(self.connection)

    try:
        server = _Server((str(address[0]), address[1]), Exchange)
    except OSError as error:
        raise NanetError(f"--control cannot listen on {address[0]}:{address[1]}: {error.strerror}") from None
    with server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            state.await_answers()
            for connection in untold.copy():
                with suppress(OSError):
                    connection.send(state.line(), socket.MSG_DONTWAIT)
            server.shutdown()
