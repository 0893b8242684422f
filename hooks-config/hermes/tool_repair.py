"""Calls the tool-repair binary from Python. Standard library only; copy this file into any project."""

from __future__ import annotations

import json
import os
import subprocess
from typing import Any

TIMEOUT_SECONDS = 4.0


def ask_engine(request: dict[str, Any], binary: str | None = None, timeout: float = TIMEOUT_SECONDS) -> dict[str, Any]:
    """The outcome of one `tool-repair repair` line, or {} if the engine is off, missing, broken or slow."""
    if os.environ.get("TOOL_REPAIR_DISABLE") in ("1", "true"):
        return {}
    try:
        done = subprocess.run(
            [binary or os.environ.get("TOOL_REPAIR_BIN") or "tool-repair", "repair"],
            input=json.dumps(request, allow_nan=False).encode() + b"\n",
            capture_output=True,
            timeout=timeout,
            check=False,
        )
        outcome = json.loads(done.stdout)
    except (OSError, ValueError, TypeError, RecursionError, subprocess.SubprocessError):
        return {}
    return outcome if isinstance(outcome, dict) else {}


class Repaired(tuple):
    """Unpacks as `(args, notes)`. `outcome` is the engine's whole answer, with `status` and `repairs`."""

    outcome: dict[str, Any]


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

    `args` is the parsed arguments, or the raw text. It comes back as the same object unless it was repaired; a
    repaired call comes back parsed. `context` adds fields to the request, such as `model`.
    """
    outcome = ask_engine({**context, "tool": name, "arguments": args, "schema": schema}, binary, timeout)
    # With a `host`, the engine has also decided what to do and what to say.
    decided = "action" in outcome
    note = outcome.get("note" if decided else "message")
    if (outcome["action"] == "rewritten") if decided else (outcome.get("status") == "repaired"):
        args = json.loads(outcome["arguments"])
    result = Repaired((args, [note] if note else []))
    result.outcome = outcome
    return result
