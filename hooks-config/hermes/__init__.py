"""The tool-repair plugin for Hermes Agent: checks each reply of the model before Hermes reads it.

So approvals, hooks and the history see the repaired call. A call sent as text is still on screen while it streams. Over
Anthropic's Messages, the SDK refuses malformed JSON, so only cut-off JSON gets this far.
"""

from collections.abc import Callable
from typing import Any

from .delivery import on_pre_tool_call, on_tool_execution, report_refused_calls
from .dummy_call import with_notes_as_messages
from .engine import reporting_errors, start_engine
from .replies import keep_sent_arguments, read_reply
from .reply_check import ReplyCheck, response_for_error
from .request import Request
from .tool_repair import is_disabled


def on_llm_execution(request: dict[str, Any], next_call: Callable[[Any], Any], **context: Any) -> Any:
    keep_sent_arguments()
    origin = {"session": context.get("session_id"), "model": context.get("model")}
    parsed = None
    with reporting_errors(origin, "request"):
        parsed = Request(request, context)
        report_refused_calls(origin["session"], parsed.results)
        request = with_notes_as_messages(request)
    try:
        response = next_call(request)
    except Exception as error:
        with reporting_errors(origin, "reply"):
            is_chat = context.get("api_mode") == "chat_completions"
            if parsed and parsed.schemas and is_chat and (response := response_for_error(parsed, error)):
                return response
        raise
    with reporting_errors(origin, "reply"):
        if parsed and parsed.schemas and (reply := read_reply(response)) and not reply.has_failed:
            ReplyCheck(parsed, reply, response).run()
    return response


def register(ctx: Any) -> None:
    if is_disabled():
        return
    start_engine()
    ctx.register_middleware("llm_execution", on_llm_execution)
    ctx.register_hook("pre_tool_call", on_pre_tool_call)
    ctx.register_middleware("tool_execution", on_tool_execution)
