"""Carries a decision from the model's reply to the tool's run, and there blocks the call or adds the note."""

import json
import threading
from collections.abc import Callable
from typing import Any

from .decisions import Decision
from .tool_repair import parse_object

CAPACITY = 1000

_lock = threading.Lock()
_pending: dict[tuple[Any, Any], Decision] = {}


def expect(session: str | None, decisions: dict[str, Decision]) -> None:
    with _lock:
        for call_id, decision in decisions.items():
            _pending.pop((session, call_id), None)
            if decision.note or decision.failure_note:
                _pending[session, call_id] = Decision(decision.action, "", "", decision.note, decision.failure_note)
        # A call that is refused before it runs is never taken out.
        while len(_pending) > CAPACITY:
            del _pending[next(iter(_pending))]


def on_pre_tool_call(session_id: str = "", tool_call_id: str = "", **_: Any) -> dict[str, Any] | None:
    decision = _pending.get((session_id, tool_call_id))
    return {"action": "block", "message": decision.note} if decision and decision.action == "blocked" else None


def on_tool_execution(
    args: Any, next_call: Callable[[Any], Any], session_id: str = "", tool_call_id: str = "", **_: Any
) -> Any:
    with _lock:
        decision = _pending.pop((session_id, tool_call_id), None)
    if decision is None:
        return next_call(args)
    # Hermes obeys only the first hook that answers, which may have been another plugin's.
    if decision.action == "blocked":
        return json.dumps({"error": decision.note}, ensure_ascii=False)
    return _with_note(next_call(args), decision)


def _with_note(result: Any, decision: Decision) -> Any:
    fields = parse_object(result) if isinstance(result, str) else None
    has_failed = fields and (fields.get("error") or fields.get("exit_code") or fields.get("success") is False)
    note = (decision.failure_note if has_failed else None) or decision.note
    if not note:
        return result
    if fields is not None:
        # Hermes reads most results as JSON, so one that is must stay so. Its text is kept as it is.
        return f'{result.rstrip()[:-1]}{", " if fields else ""}"tool_repair": {json.dumps(note, ensure_ascii=False)}}}'
    if isinstance(result, dict) and isinstance(result.get("content"), list):
        return {**result, "content": [*result["content"], {"type": "text", "text": note}]}
    return f"{result}\n\n{note}" if isinstance(result, str) else result
