"""Calls the tool-repair binary from Python. Standard library only; copy this file into any project."""

from __future__ import annotations

import json
import os
import subprocess
from operator import methodcaller
from typing import Any, List, Tuple

TIMEOUT_SECONDS = 4.0


def is_disabled() -> bool:
    return os.environ.get("TOOL_REPAIR_DISABLE") in ("1", "true")


def engine_process(binary: str | None = None) -> dict[str, Any]:
    """The arguments for `subprocess` that start `tool-repair repair`."""
    return {
        "args": [binary or os.environ.get("TOOL_REPAIR_BIN") or "tool-repair", "repair"],
        # The binary holds Bun, which would obey these before any of our code runs.
        "env": {**os.environ, "BUN_OPTIONS": "", "BUN_BE_BUN": ""},
        "stdout": subprocess.PIPE,
        "stderr": subprocess.DEVNULL,
        "creationflags": getattr(subprocess, "CREATE_NO_WINDOW", 0),
    }


def request_line(request: dict[str, Any]) -> bytes:
    # The MCP SDK gives its tools as Pydantic models.
    as_json = methodcaller("model_dump", mode="json", by_alias=True, exclude_none=True)
    return json.dumps(request, allow_nan=False, default=as_json).encode() + b"\n"


def parse_object(text: str | bytes) -> dict[str, Any] | None:
    """None unless the text is a JSON object."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def ask_engine(request: dict[str, Any], binary: str | None = None, timeout: float = TIMEOUT_SECONDS) -> dict[str, Any]:
    """The outcome of one `tool-repair repair` line, or {} if the engine is off, missing, broken or slow."""
    if is_disabled():
        return {}
    try:
        done = subprocess.run(**engine_process(binary), input=request_line(request), timeout=timeout, check=False)
    except (OSError, ValueError, TypeError, AttributeError, RecursionError, subprocess.SubprocessError):
        return {}
    return parse_object(done.stdout) or {}


class Repaired(Tuple[Any, List[str]]):
    """Unpacks as `(args, notes)`."""

    tool: str
    """The name to run."""
    outcome: dict[str, Any]
    """The engine's whole answer, with `status` and `repairs`."""


def repair_function_args(
    name: str,
    args: Any,
    schema: dict[str, Any] | None = None,
    *,
    binary: str | None = None,
    timeout: float = TIMEOUT_SECONDS,
    **context: Any,
) -> Repaired:
    """Checks one call, and gives the arguments to run it with and a list of notes for the model.

    `args` is the parsed arguments, or the raw text. It comes back as the same object unless the call was repaired; a
    repaired call comes back parsed. `context` adds fields to the request, such as `model`, `tools` and `cutOff`.
    `tools` may be in OpenAI's, Anthropic's or MCP's shape, or `{name, schema}`.
    """
    outcome = ask_engine({**context, "tool": name, "arguments": args, "schema": schema}, binary, timeout)
    # With a `host`, the engine has also decided what to do and what to say.
    decided = "action" in outcome
    note = outcome.get("note" if decided else "message")
    if (outcome["action"] == "rewritten") if decided else (outcome.get("status") == "repaired"):
        name, args = outcome.get("tool", name), json.loads(outcome["arguments"])
    result = Repaired((args, [note] if note else []))
    result.tool, result.outcome = name, outcome
    return result


def repair_reply(
    content: str | None,
    tools: list[Any],
    *,
    binary: str | None = None,
    timeout: float = TIMEOUT_SECONDS,
    **context: Any,
) -> dict[str, Any]:
    """Checks a reply that has no call for calls sent as text, and gives `{status, calls, content, message?}`.

    Each of `calls` is `{tool, arguments}`, with the arguments parsed. `context` adds fields to the request: `model`,
    whose grammar is the one that may run, and `reasoning` and `cutOff`.

    With `confirm`, the calls follow prose or end the reasoning, and the model may only have shown them: ask it or the
    user before you run one that does more than read. With `stalled`, the reply is no answer: send the model `message`,
    once in a row.
    """
    outcome = ask_engine({**context, "content": content or "", "tools": tools}, binary, timeout)
    calls = [{**call, "arguments": json.loads(call["arguments"])} for call in outcome.get("calls", [])]
    return {"status": "unchecked", "content": content or "", **outcome, "calls": calls}
