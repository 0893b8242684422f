"""Checks a model's tool calls against the tool's schema, and repairs them or says what to send.

This file needs only the standard library and the `tool-repair` binary, so it can be copied into any project. The first
check starts the binary, and later ones use the same process. If that is missing, crashes or is too slow, the call goes
on as it was sent, and the `tool_repair` logger says why, once for each cause.
"""

from __future__ import annotations

import atexit
import json
import logging
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from functools import lru_cache
from io import BufferedReader, BufferedWriter
from operator import methodcaller
from typing import Any, List, Literal, NamedTuple, Sequence, Tuple, TypedDict, cast

__all__ = ["Call", "Outcome", "Problem", "Repair", "Repaired", "ReplyOutcome", "repair_function_args", "repair_reply"]

Status = Literal["valid", "repaired", "rejected", "unchecked"]


class Repair(TypedDict):
    rule: str
    path: str
    """A JSON Pointer into the repaired arguments."""


class _Problem(TypedDict):
    kind: str
    path: str


class Problem(_Problem, total=False):
    sentAs: str
    """For a missing field, the undeclared key that seems to stand in its place."""
    dryRun: bool


class _Partial(TypedDict):
    arguments: str
    repairs: list[Repair]


class _Answer(TypedDict, total=False):
    message: str
    """Text for the model."""
    error: str
    """What was wrong with the request itself."""
    # Only with a `host`, for which the binary also decides what to do and what to say.
    action: Literal["passed", "rewritten", "blocked"]
    note: str
    notice: str
    mode: str


class Outcome(_Answer, total=False):
    """What the binary found in a call. It is empty if the binary gave no answer."""

    status: Status
    tool: str
    arguments: str
    """As JSON text."""
    repairs: list[Repair]
    problems: list[Problem]
    """Why the call is `rejected`."""
    partial: _Partial
    """A `rejected` call with the safe repairs made."""
    warnings: list[Problem]
    """Undeclared fields, which the tool is likely to ignore."""
    reason: str
    """Which limit, or which fault of the schema, kept the call from being checked."""


class Repaired(Tuple[Any, List[str]]):
    """Unpacks as `(args, notes)`."""

    tool: str
    """The name to run."""
    outcome: Outcome


class Call(TypedDict):
    tool: str
    arguments: Any
    """Parsed, or the plain text of a free-form tool."""


class _ReplyOutcome(TypedDict):
    status: Status
    calls: list[Call]
    content: str
    """The reply's text without those calls."""


class ReplyOutcome(_ReplyOutcome, _Answer, total=False):
    reasoning: str
    """The reasoning without the calls, if they came from there."""
    tool: str
    """The tool that a `rejected` attempt named."""
    confirm: bool
    """The model may only have shown the calls. Ask it or the user before you run one that does more than read."""
    stalled: bool
    """The reply is no answer. Send the model `message`, once in a row."""


TIMEOUT_SECONDS = 4.0


def repair_function_args(
    name: str,
    args: Any,
    schema: dict[str, Any] | None = None,
    *,
    binary: str | os.PathLike[str] | None = None,
    timeout: float | None = TIMEOUT_SECONDS,
    **context: Any,
) -> Repaired:
    """Checks one call, and gives the arguments to run it with and a list of notes for the model.

    `args` is the parsed arguments, or the raw text. It comes back as the same object unless the call was repaired; a
    repaired call comes back parsed. `context` adds fields to the request, such as `model`, `tools` and `cutOff`.
    `tools` may be in OpenAI's, Anthropic's or MCP's shape, or `{name, schema}`.
    """
    request = {**context, "tool": name, "arguments": args, "schema": schema, "standalone": True}
    outcome = cast(Outcome, ask_binary(request, binary, timeout))
    is_decided = "action" in outcome
    note = outcome.get("note") if is_decided else outcome.get("message")
    if (outcome["action"] == "rewritten") if is_decided else (outcome.get("status") == "repaired"):
        name, args = outcome.get("tool", name), outcome["arguments"]
        with suppress(ValueError):  # A free-form tool takes plain text.
            args = json.loads(args)
    result = Repaired((args, [note] if note else []))
    result.tool, result.outcome = name, outcome
    return result


def repair_reply(
    content: str | None,
    tools: Sequence[object],
    *,
    binary: str | os.PathLike[str] | None = None,
    timeout: float | None = TIMEOUT_SECONDS,
    **context: Any,
) -> ReplyOutcome:
    """Looks in a reply that has no call for calls sent as text, and gives them with their arguments parsed.

    `context` adds fields to the request: `model`, whose grammar is the one that may run, and `reasoning` and `cutOff`.
    """
    answer = ask_binary({**context, "content": content or "", "tools": tools, "standalone": True}, binary, timeout)
    calls = [
        call if call.get("freeForm") else {**call, "arguments": json.loads(call["arguments"])}
        for call in answer.get("calls", [])
    ]
    return cast(ReplyOutcome, {"status": "unchecked", "content": content or "", **answer, "calls": calls})


# The rest is the client of `tool-repair repair`, which the plugin for Hermes uses too.

# A process's first check loads code. If a very short `timeout` ended the process, it would never get past that check.
_MIN_SECONDS_BEFORE_KILL = 0.5
# Stands for "no limit", since locks refuse to wait for infinity.
_MAX_TIMEOUT_SECONDS = 86_400.0
# These say where the binary, its config and schemas, and the hosts' logs are.
_FOLDER_VARIABLES = ("PATH", "TOOL_REPAIR_HOME", "HOME", "USERPROFILE", "CLAUDE_CONFIG_DIR", "DSH_HOME")
_TOO_SLOW = "the binary did not answer in time"


def is_disabled() -> bool:
    return os.environ.get("TOOL_REPAIR_DISABLE") in ("1", "true")


def parse_object(text: str | bytes) -> dict[str, Any] | None:
    """None unless the text is a JSON object."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def ask_binary(
    request: dict[str, Any],
    binary: str | os.PathLike[str] | None = None,
    timeout: float | None = TIMEOUT_SECONDS,
    plugin_version: str | None = None,
) -> dict[str, Any]:
    """The answer to one request, or {} if there is none in time. With a `timeout` of 0 it only starts the process."""
    if is_disabled():
        return {}
    try:
        # The MCP SDK gives its tools as Pydantic models.
        as_json = methodcaller("model_dump", mode="json", by_alias=True, exclude_none=True)
        line = json.dumps(request, allow_nan=False, default=as_json)
    except (ValueError, TypeError, AttributeError, RecursionError):
        _warn_once("it holds a value that JSON cannot express")
        return {}
    named = binary or os.environ.get("TOOL_REPAIR_BIN")
    name = os.fspath(named) if named else _binary_of_wheel() or "tool-repair"
    launch = _Launch(name, _cwd(), tuple(map(os.environ.get, _FOLDER_VARIABLES)), plugin_version)
    client = _clients.get(binary) or _clients.setdefault(binary, _Client())
    result = client.ask(launch, line, _MAX_TIMEOUT_SECONDS if timeout is None else min(timeout, _MAX_TIMEOUT_SECONDS))
    if isinstance(result, dict):
        return result
    if timeout != 0:
        _warn_once(result)
    return {}


@lru_cache(maxsize=None)
def _warn_once(cause: str) -> None:
    # Not `warnings.warn`, which `-W error` would turn into an exception in the user's program.
    logging.getLogger("tool_repair").warning("tool-repair left a call unchecked: %s.", cause)


@lru_cache(maxsize=None)
def _binary_of_wheel() -> str | None:
    """An installer puts it among the scripts, which need not be on the PATH, and lists its path in RECORD."""
    from importlib import metadata

    name = "tool-repair.exe" if sys.platform == "win32" else "tool-repair"
    for wheel in metadata.distributions(name="tool_repair"):
        # `pip install --target` moves the scripts to `bin` after it has written RECORD.
        for file in (f"bin/{name}", *(str(file) for file in wheel.files or [] if file.name == name)):
            path = os.path.realpath(str(wheel.locate_file(file)))
            if os.path.isfile(path):
                return path
    return None


def _cwd() -> str | None:
    try:
        return os.getcwd()
    except OSError:  # It has been deleted.
        return None


class _Launch(NamedTuple):
    """What a process takes from its start. If any of it has changed by the next check, a new process is started."""

    binary: str
    cwd: str | None
    folders: tuple[str | None, ...]
    plugin_version: str | None


class _Process:
    """One `tool-repair repair`. It ends when its input closes, so it cannot outlive this program."""

    def __init__(self, launch: _Launch) -> None:
        self.launch = launch
        self.has_answered = False
        self._popen = subprocess.Popen(
            [launch.binary, "repair"],
            # The binary holds Bun, which would obey these before any of our code runs.
            env={**os.environ, "BUN_OPTIONS": "", "BUN_BE_BUN": ""},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            # Ctrl-C in a terminal or a notebook goes to the whole process group, and is not meant for the binary.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        self._input = cast(BufferedWriter, self._popen.stdin)
        self._output = cast(BufferedReader, self._popen.stdout)

    def is_running(self) -> bool:
        return self._popen.poll() is None

    def exchange(self, lines: list[str], limit: float) -> list[dict[str, Any]]:
        """The answers to the lines. If they do not all come within `limit` seconds, it stops and gives none."""
        # The binary checks no calls for a plugin of another version. The answer shows that the process works.
        greeting = [] if self.has_answered else [json.dumps({"pluginVersion": self.launch.plugin_version})]
        answers = []
        # Windows cannot wait for a pipe with a time limit, but killing the process ends the wait everywhere.
        watchdog = threading.Timer(limit, self._kill)
        watchdog.start()
        with suppress(OSError, ValueError):  # The process has ended, or its pipes were closed as Python exits.
            self._input.writelines(f"{line}\n".encode() for line in greeting + lines)
            self._input.flush()
            for _ in greeting + lines:
                answer = parse_object(self._output.readline())
                if answer is None:
                    break
                answers.append(answer)
                self.has_answered = True
        watchdog.cancel()
        watchdog.join()
        if len(answers) < len(greeting + lines):
            self.stop()
            return []
        return answers[len(greeting) :]

    def _kill(self) -> None:
        if not self.is_running():
            return
        with suppress(OSError):
            if sys.platform == "win32":
                self._popen.kill()
            else:
                # The whole group, since the binary may be the child of a launcher such as npm's.
                os.killpg(self._popen.pid, signal.SIGKILL)

    def stop(self) -> None:
        """The binary saves its records before it answers, so killing it loses nothing."""
        self._kill()
        self._popen.wait()
        self.detach()

    def detach(self) -> None:
        """Closes our ends of the pipes. It bypasses their buffers, whose locks may never be released after a fork."""
        self._input.raw.close()
        self._output.raw.close()
        # In a forked child, this keeps `Popen` from warning that the parent's process still runs.
        self._popen.returncode = self._popen.returncode or 0


class _Client:
    """Keeps one process running, and sends it one request at a time.

    Each exchange runs in a short-lived thread. So a caller that stops waiting, after its timeout or Ctrl-C, never
    leaves half a request or an unread answer behind for the next one.
    """

    def __init__(self) -> None:
        self.process: _Process | None = None
        self._lock = threading.Lock()
        self._hung_at_start: _Launch | None = None

    def ask(self, launch: _Launch, line: str, timeout: float) -> dict[str, Any] | str:
        """The answer, or why there is none."""
        # A binary that hangs as it starts costs one wait. No later call waits until a new process has answered.
        wait = 0 if launch == self._hung_at_start else timeout
        deadline = time.monotonic() + wait
        results: list[dict[str, Any] | str] = []
        worker = threading.Thread(target=lambda: results.append(self._exchange(launch, line, deadline)), daemon=True)
        try:
            worker.start()
        except RuntimeError as error:  # Python is shutting down, or the system has no thread left.
            return str(error)
        worker.join(wait)
        result = results[0] if results else _TOO_SLOW
        if result == _TOO_SLOW and wait >= TIMEOUT_SECONDS and self.process and not self.process.has_answered:
            self._hung_at_start = launch
        return result

    def _exchange(self, launch: _Launch, line: str, deadline: float) -> dict[str, Any] | str:
        if not self._lock.acquire(timeout=max(deadline - time.monotonic(), 0)):
            return _TOO_SLOW
        try:
            process = self._running_process(launch)
            seconds_left = deadline - time.monotonic()
            # If the caller has stopped waiting, the process is only made ready for the next one.
            lines, limit = ([line], seconds_left) if seconds_left > 0 else ([], TIMEOUT_SECONDS)
            answers = process.exchange(lines, max(limit, _MIN_SECONDS_BEFORE_KILL))
            if process.has_answered:
                self._hung_at_start = None
        except (OSError, ValueError, RuntimeError) as error:
            return f"the binary could not be started ({error}). Install it, or set TOOL_REPAIR_BIN to its path"
        finally:
            self._lock.release()
        if answers:
            return answers[0]
        if time.monotonic() >= deadline:
            return _TOO_SLOW
        return f"{launch.binary} gave no answer. If your config is at fault, `tool-repair config` says how"

    def _running_process(self, launch: _Launch) -> _Process:
        if self.process and self.process.launch == launch and self.process.is_running():
            return self.process
        with _pipes_lock:
            if self.process:
                self.process.stop()
            self.process = _Process(launch)
            return self.process


# One for each value of `binary`.
_clients: dict[object, _Client] = {}
# A fork waits for this, since a child that inherited the pipes of a half-started process could not close them.
_pipes_lock = threading.RLock()


@atexit.register
def _stop_processes() -> None:
    with _pipes_lock:
        for client in list(_clients.values()):
            if client.process:
                client.process.stop()


def _after_fork_in_child() -> None:
    """The processes belong to the parent. The child starts its own with its first check."""
    global _pipes_lock
    _pipes_lock = threading.RLock()
    for client in _clients.values():
        if client.process:
            client.process.detach()
    _clients.clear()


if sys.platform != "win32":
    os.register_at_fork(
        before=lambda: _pipes_lock.acquire(),
        after_in_parent=lambda: _pipes_lock.release(),
        after_in_child=_after_fork_in_child,
    )
