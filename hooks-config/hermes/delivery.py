"""Keeps each decision until Hermes runs the call. Then it blocks the call, or reports its result and adds the note."""

import json
import threading
from collections.abc import Callable
from typing import Any

from .engine import ask_engine, reporting_errors
from .request import text_of
from .tool_repair import parse_object

# Hermes may drop a call before it runs, and nothing else would remove its decision.
MAX_PENDING_DECISIONS = 1000

_lock = threading.Lock()
_pending: dict[tuple[Any, str], dict[str, Any]] = {}


def keep_decision(session: str | None, call_id: str, decision: dict[str, Any]) -> None:
    with _lock:
        _pending[session, call_id] = {key: value for key, value in decision.items() if key != "arguments"}
        if len(_pending) > MAX_PENDING_DECISIONS:
            del _pending[next(iter(_pending))]


def _report(session: str | None, call_id: str, text: str, failed: bool) -> str | None:
    with _lock:
        decision = _pending.pop((session, call_id), {})
    if "ticket" not in decision:
        return None
    # If a call with an unknown name ran, Hermes guessed the name. Then the model must not be told "no such tool".
    is_guessed = any(problem["kind"] == "tool" for problem in decision.get("problems", []))
    line = {"session": session, "ticket": decision["ticket"], "result": text, "failed": failed, "tolerated": is_guessed}
    return ask_engine(line).get("note")


def report_refused_calls(session: str | None, results: dict[str, Any]) -> None:
    """A call that Hermes or another plugin refused reaches no middleware. Its result shows in the next request."""
    with _lock:
        refused = [call_id for owner, call_id in _pending if owner == session and call_id in results]
    for call_id in refused:
        _report(session, call_id, text_of(results[call_id]), failed=True)


def on_pre_tool_call(session_id: str = "", tool_call_id: str = "", **_: Any) -> dict[str, Any] | None:
    decision = _pending.get((session_id, tool_call_id), {})
    return {"action": "block", "message": decision["note"]} if decision.get("action") == "blocked" else None


def on_tool_execution(
    args: Any, next_call: Callable[[Any], Any], session_id: str = "", tool_call_id: str = "", **_: Any
) -> Any:
    decision = _pending.get((session_id, tool_call_id), {})
    # Hermes obeys only the first hook that answers, which may have been another plugin's.
    if decision.get("action") == "blocked":
        return json.dumps({"error": decision["note"]}, ensure_ascii=False)
    result = next_call(args)
    with reporting_errors({"session": session_id}, "result"):
        fields = parse_object(result) if isinstance(result, str) else None
        failed = bool(fields and (fields.get("error") or fields.get("exit_code") or fields.get("success") is False))
        note = _report(session_id, tool_call_id, result if isinstance(result, str) else json.dumps(result), failed)
        if not note:
            return result
        if fields is not None:
            # Hermes reads most results as JSON, so the note becomes a last field. The text before it is kept.
            field = f'"tool_repair": {json.dumps(note, ensure_ascii=False)}'
            return f"{result.rstrip()[:-1]}{', ' if fields else ''}{field}}}"
        if isinstance(result, dict) and isinstance(result.get("content"), list):
            return {**result, "content": [*result["content"], {"type": "text", "text": note}]}
        return f"{result}\n\n{note}" if isinstance(result, str) else result
    return result
