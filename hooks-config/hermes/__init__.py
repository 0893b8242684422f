"""The tool-repair plugin for Hermes Agent: checks each reply of the model before Hermes reads it."""

from collections.abc import Callable
from typing import Any

from . import delivery
from .decisions import Asker
from .engine import shared_engine
from .formats import read_reply
from .reply_check import ReplyCheck
from .request import would_raise_token_limit
from .sent_text import watch_mending
from .tool_repair import is_disabled

try:
    from .wiring import TOOL_REPAIR_WIRING
except ImportError:  # Copied by hand, not by `tool-repair install`.
    TOOL_REPAIR_WIRING = {}

_engine = shared_engine(TOOL_REPAIR_WIRING.get("binary"))


def on_llm_execution(request: dict[str, Any], next_call: Callable[[Any], Any], **context: Any) -> Any:
    """If this raises once the model has answered, Hermes logs it and goes on with the response."""
    watch_mending()
    response = next_call(request)
    reply = read_reply(response)
    if reply is None:
        return response
    session = context.get("session_id")
    fields = {
        "host": "hermes",
        "session": session,
        "provider": context.get("provider"),
        "model": context.get("model"),
        "defaultMode": "assist",
        "config": {"mode": TOOL_REPAIR_WIRING["mode"]} if "mode" in TOOL_REPAIR_WIRING else {},
    }
    check = ReplyCheck(Asker(_engine, fields), request, reply)
    delivery.expect(session, check.run(would_raise_token_limit(request, response)))
    return response


def register(ctx: Any) -> None:
    if is_disabled():
        return
    _engine.start()
    ctx.register_middleware("llm_execution", on_llm_execution)
    ctx.register_hook("pre_tool_call", delivery.on_pre_tool_call)
    ctx.register_middleware("tool_execution", delivery.on_tool_execution)
