"""The tool-repair plugin for Hermes Agent: checks each reply of the model before Hermes reads it."""

from collections.abc import Callable
from typing import Any

from .delivery import on_pre_tool_call, on_tool_execution, report_unrun
from .engine import engine
from .formats import read_reply
from .notes import with_notes_as_messages
from .reply_check import ReplyCheck
from .request import Request
from .sent_text import watch_mending
from .tool_repair import is_disabled


def on_llm_execution(request: dict[str, Any], next_call: Callable[[Any], Any], **context: Any) -> Any:
    watch_mending()
    origin = {"session": context.get("session_id"), "model": context.get("model")}
    seen = None
    with engine.reporting_errors(origin, "request"):
        seen = Request(request, context)
        report_unrun(origin["session"], seen.results)
        request = with_notes_as_messages(request)
    response = next_call(request)
    with engine.reporting_errors(origin, "reply"):
        if seen and seen.schemas and (reply := read_reply(response)) and not reply.has_failed:
            ReplyCheck(seen, reply, response).run()
    return response


def register(ctx: Any) -> None:
    if is_disabled():
        return
    engine.start()
    ctx.register_middleware("llm_execution", on_llm_execution)
    ctx.register_hook("pre_tool_call", on_pre_tool_call)
    ctx.register_middleware("tool_execution", on_tool_execution)
