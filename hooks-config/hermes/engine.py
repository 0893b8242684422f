"""The one `tool-repair repair` process, which serves all of Hermes's sessions and threads."""

import subprocess
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue
from typing import IO, Any, Literal

from .tool_repair import TIMEOUT_SECONDS, engine_process, parse_object, request_line

try:
    from .wiring import TOOL_REPAIR_WIRING
except ImportError:  # Copied by hand, not by `tool-repair install`.
    TOOL_REPAIR_WIRING = {}


class Connection:
    """One process. It ends when its input closes, so it cannot outlive Hermes."""

    def __init__(self, binary: str | None, version: str | None) -> None:
        self.state: Literal["starting", "ready", "ended", "hung"] = "starting"
        self._process = subprocess.Popen(**engine_process(binary), stdin=subprocess.PIPE)
        self._ready_by = time.monotonic() + TIMEOUT_SECONDS
        self._lock = threading.Lock()
        self._unsent: SimpleQueue[bytes] = SimpleQueue()
        # Answers come in the order of the requests.
        self._waiting: deque[SimpleQueue[bytes]] = deque()
        # The binary checks no calls for a plugin of another version. The answer shows that the process works.
        self.ask(request_line({"pluginVersion": version}), waits=False)
        # Writing needs a thread too, because a write would block once a hung process has let the pipe fill.
        for work, pipe in ((self._write, self._process.stdin), (self._read, self._process.stdout)):
            threading.Thread(target=work, args=(pipe,), name="tool-repair", daemon=True).start()

    def is_over(self) -> bool:
        if self._process.poll() is not None:
            self._end("ended")
        elif self.state == "starting" and time.monotonic() > self._ready_by:
            self._end("hung")
        return self.state in ("ended", "hung")

    def ask(self, line: bytes, waits: bool) -> bytes:
        """The answer's line, which is empty if there is none in time."""
        answer: SimpleQueue[bytes] = SimpleQueue()
        with self._lock:
            if self.state in ("ended", "hung"):
                return b""
            self._waiting.append(answer)
            self._unsent.put(line)
        try:
            return answer.get(timeout=TIMEOUT_SECONDS) if waits else b""
        except Empty:
            self._end("hung")
            return b""

    def _write(self, pipe: IO[bytes]) -> None:
        with suppress(OSError), pipe:
            while line := self._unsent.get():
                pipe.write(line)
                pipe.flush()

    def _read(self, pipe: IO[bytes]) -> None:
        with pipe:
            for line in pipe:
                with self._lock:
                    if self._waiting:
                        self.state = "ready"
                        self._waiting.popleft().put(line)
        self._end("ended")
        self._process.wait()

    def _end(self, state: Literal["ended", "hung"]) -> None:
        with self._lock:
            if self.state in ("ended", "hung"):
                return
            self.state = state
            self._process.kill()
            self._unsent.put(b"")
            while self._waiting:
                self._waiting.popleft().put(b"")


class ResidentEngine:
    """A missing, crashed or slow engine answers with {}, which lets a call through."""

    def __init__(self, wiring: dict[str, str]) -> None:
        self._binary = wiring.get("binary")
        self._version = wiring.get("version")
        config = {"mode": wiring["mode"]} if "mode" in wiring else {}
        self._fields = {"host": "hermes", "defaultMode": "assist", "config": config}
        self._lock = threading.Lock()
        self._connection: Connection | None = None
        self._previous_hung = False

    def start(self) -> Connection | None:
        """Starts a process unless one runs. After a hang, gives None until the new process has answered."""
        with self._lock:
            if self._connection is None or self._connection.is_over():
                self._previous_hung = self._connection is not None and self._connection.state == "hung"
                try:
                    self._connection = Connection(self._binary, self._version)
                except OSError:
                    self._connection = None
                    return None
            return None if self._previous_hung and self._connection.state != "ready" else self._connection

    def ask(self, request: dict[str, Any], waits: bool = True) -> dict[str, Any]:
        connection = self.start()
        if connection is None:
            return {}
        line = connection.ask(request_line(self._fields | request), waits)
        if connection.state == "hung":
            self.start()
        return parse_object(line) or {}

    @contextmanager
    def reporting_errors(self, fields: dict[str, Any], step: str) -> Iterator[None]:
        """Records an error and lets Hermes go on. Only its name is sent, as its message may hold the model's text."""
        try:
            yield
        except Exception as error:
            self.ask(fields | {"failedStep": step, "errorName": type(error).__name__}, waits=False)


# Hermes runs `__init__.py` again when it reloads its plugins, but keeps this module.
engine = ResidentEngine(TOOL_REPAIR_WIRING)
