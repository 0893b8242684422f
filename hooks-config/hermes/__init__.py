"""The tool-repair plugin for Hermes Agent: repairs arguments before approvals see them."""

from __future__ import annotations

import json
import threading
from typing import Any, Callable

from .tool_repair import repair_function_args

try:
    from .wiring import TOOL_REPAIR_WIRING
except ImportError:  # Copied by hand, not by `tool-repair install`.
    TOOL_REPAIR_WIRING: dict[str, str] = {}

CAPACITY = 1000

_lock = threading.Lock()
_routes: dict[Any, dict[str, Any]] = {}
_pending: dict[Any, tuple[str, str]] = {}


def _keep(store: dict[Any, Any], key: Any, value: Any) -> None:
    with _lock:
        store[key] = value
        # A call that is refused before it runs is never taken out.
        if len(store) > CAPACITY:
            del store[next(iter(store))]


def _schema_of(tool_name: str) -> dict[str, Any] | None:
    try:
        from tools.registry import registry

        return registry.get_schema(tool_name)["parameters"]
    except Exception:  # The registry is Hermes's own, and may not know the tool.
        return None


def _call_key(tool_name: str, context: dict[str, Any]) -> tuple[Any, ...]:
    return (context.get("session_id"), context.get("tool_call_id"), tool_name)


def on_llm_request(**context: Any) -> None:
    """Tool middleware is not always told the model."""
    _keep(_routes, context.get("session_id"), {key: context.get(key) for key in ("provider", "model")})


def on_tool_request(tool_name: str, args: dict[str, Any], **context: Any) -> dict[str, Any] | None:
    route = _routes.get(context.get("session_id"), {})
    mode = TOOL_REPAIR_WIRING.get("mode")
    result = repair_function_args(
        tool_name,
        args,
        _schema_of(tool_name),
        binary=TOOL_REPAIR_WIRING.get("binary"),
        host="hermes",
        session=context.get("session_id"),
        callId=context.get("tool_call_id"),
        provider=context.get("provider") or route.get("provider"),
        model=context.get("model") or route.get("model"),
        config={"mode": mode} if mode else None,
    )
    repaired, notes = result
    key = _call_key(tool_name, context)
    if notes:
        _keep(_pending, key, (result.outcome.get("action"), notes[0]))
    elif _pending.get(key, ("", ""))[0] == "blocked":
        _pending.pop(key, None)
    return None if repaired is args else {"args": repaired, "source": "tool-repair"}


def _with_note(result: Any, note: str) -> Any:
    if not isinstance(result, str):
        return result
    try:
        # Hermes reads most results as JSON, so one that is must stay so. Its text is kept as it is.
        if isinstance(fields := json.loads(result), dict):
            return f'{result.rstrip()[:-1]}{", " if fields else ""}"tool_repair": {json.dumps(note)}}}'
    except ValueError:
        pass
    return f"{result}\n\n{note}"


def on_tool_execution(tool_name: str, args: dict[str, Any], next_call: Callable[[Any], Any], **context: Any) -> Any:
    action, note = _pending.pop(_call_key(tool_name, context), ("passed", ""))
    if action == "blocked":
        return json.dumps({"error": note})
    result = next_call(args)
    return _with_note(result, note) if note else result


def register(ctx: Any) -> None:
    ctx.register_middleware("llm_request", on_llm_request)
    ctx.register_middleware("tool_request", on_tool_request)
    ctx.register_middleware("tool_execution", on_tool_execution)
