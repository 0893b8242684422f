"""Asks the binary about a model's reply and changes the reply as decided, before Hermes reads it."""

import json
import re
import sys
from types import SimpleNamespace
from typing import Any

from .delivery import keep_decision
from .dummy_call import dummy_arguments
from .engine import ask_engine
from .replies import Call, ChatReply, Reply
from .request import WRAPPER, Request
from .tool_repair import parse_object

Decision = dict[str, Any]

# After a cut-off call Hermes asks again with a higher token limit, up to the highest one.
# It starts from the assumed limit if the request set none.
ASSUMED_TOKEN_LIMIT = 4096
HIGHEST_TOKEN_LIMIT = 32768
# Hermes goes on by itself after the token limit, unless the text holds reasoning tags such as these.
INLINE_REASONING = re.compile(r"<(?:think|reasoning)[^>]{0,99}>", re.IGNORECASE)


class ReplyCheck:
    def __init__(self, request: Request, reply: Reply, response: Any) -> None:
        self._request, self._reply, self._response = request, reply, response
        self._used_ids = set(request.results)

    def run(self) -> None:
        if self._reply.calls:
            self._check_calls()
        elif self._reply.has_finished:
            self.check_text()

    def _ask(self, **fields: Any) -> Decision:
        served = {"servedModel": "model", "servedBy": "provider"}
        fields |= {key: getattr(self._response, name, None) for key, name in served.items()}
        answer = ask_engine(self._request.fields | fields)
        for decision in (answer, *answer.get("calls", [])):
            if "notice" in decision:
                # Hermes's prompt shows stderr above itself, and stdout may be another program's input.
                print(decision["notice"], file=sys.stderr)
        return answer

    def _check_calls(self) -> None:
        reply = self._reply
        # At the token limit Hermes runs nothing, and asks again.
        if reply.cut_off and all(parse_object(call.arguments) is not None for call in reply.calls):
            return
        decisions = [self._decide(call) for call in reply.calls]
        if reply.cut_off:
            if self._is_left_to_retry(decisions):
                return
            reply.end_in_calls()
        for call, decision in zip(reply.calls, decisions, strict=True):
            self._write(call.item, decision)

    def _decide(self, call: Call) -> Decision:
        cut_off = call is self._reply.calls[-1] and self._may_be_unfinished(call)
        # Hermes leaves a call and its result out of later requests if the id was used before.
        used_ids = None if call.id and call.id not in self._used_ids else list(self._used_ids)
        sent = {"callId": call.id, "tool": call.tool, "arguments": call.arguments}
        tools = self._request.tools_for(call.tool, call.arguments)
        answer = self._ask(**sent, **tools, cutOff=cut_off, usedIds=used_ids)
        decision = sent | answer if "action" in answer else sent | {"action": "passed"}
        self._used_ids.add(decision["callId"] or "")
        return decision

    def _may_be_unfinished(self, last: Call) -> bool:
        """Whether the reply may have stopped inside its last call. The binary itself notices text that is left open."""
        reply = self._reply
        if not last.arguments.strip():
            return reply.cut_off or not reply.has_finished
        if reply.limit_is_doubtful:
            return 0 < self._token_limit() <= self._tokens_used()
        return reply.cut_off

    def _token_limit(self) -> int:
        """The request's limit, or 0 if it set none."""
        return self._request.body.get("max_tokens") or self._request.body.get("max_completion_tokens") or 0

    def _tokens_used(self) -> int:
        usage = getattr(self._response, "usage", None)
        return getattr(usage, "completion_tokens", None) or getattr(usage, "output_tokens", None) or 0

    def _is_left_to_retry(self, decisions: list[Decision]) -> bool:
        """Whether to let Hermes retry a cut-off reply: a call is still unreadable, or a higher limit may help."""
        passed = [each for each in decisions if each["action"] == "passed"]
        if len(passed) == len(decisions) or any(parse_object(each["arguments"] or "{}") is None for each in passed):
            return True
        may_help = (self._token_limit() or ASSUMED_TOKEN_LIMIT) <= self._tokens_used() < HIGHEST_TOKEN_LIMIT
        return may_help and any(each["action"] == "blocked" for each in decisions)

    def check_text(self, **fields: Any) -> None:
        reply, request = self._reply, self._request
        answer = self._ask(
            **request.tools_for(),
            content=reply.content,
            reasoning=reply.reasoning,
            cutOff=reply.cut_off,
            modelRequest=request.as_json(),
            usedIds=list(self._used_ids),
            resumes=[] if reply.cut_off and INLINE_REASONING.search(reply.content) else None,
            **fields,
        )
        if answer.get("action") == "rewritten":
            reply.set_text(answer["content"], answer.get("reasoning"))
        elif answer.get("action") == "blocked":
            dummy = {"tool": self._offered_tool("read_file"), "arguments": dummy_arguments(answer["note"])}
            answer["calls"] = [answer | dummy]
        for decision in answer.get("calls", []):
            item = reply.add_call()
            reply.set_call(item, decision["tool"], decision["arguments"])
            self._write(item, decision)
            reply.end_in_calls()

    def _write(self, item: Any, decision: Decision) -> None:
        action, tool, arguments = decision["action"], decision["tool"], decision["arguments"]
        # Only a call to an offered tool, with readable arguments, gets as far as the hook that blocks it.
        if action == "blocked" and tool not in self._request.schemas:
            tool, arguments = self._offered_tool(WRAPPER), json.dumps({"name": tool, "arguments": arguments})
        elif action == "blocked" and parse_object(arguments) is None:
            arguments = json.dumps({"unreadable": arguments})
        call_id = decision.get("callId", "")
        setattr(item, self._reply.id_field, call_id)
        if action != "passed":
            self._reply.set_call(item, tool, arguments)
        keep_decision(self._request.fields["session"], call_id, decision)

    def _offered_tool(self, preferred: str) -> str:
        """A tool to name in a call that will be blocked anyway."""
        offered = self._request.schemas
        return next(tool for tool in (preferred, "read_file", *offered) if tool in offered)


def response_for_error(request: Request, error: Exception) -> Any:
    """The chat response that takes the place of an error, if the server could not parse the model's call. Else None."""
    # Hermes wraps the SDK's exception on its way through the middleware.
    cause = getattr(error, "original", error)
    body = getattr(cause, "body", None)
    if not isinstance(body, dict | str):
        return None
    message = SimpleNamespace(role="assistant", content="", tool_calls=None)
    choice = SimpleNamespace(index=0, message=message, finish_reason="stop")
    response = SimpleNamespace(id="tool-repair", model=request.fields["model"], choices=[choice], usage=None)
    ReplyCheck(request, ChatReply(response), response).check_text(serverError=body)
    return response if message.tool_calls else None
