"""Has the engine decide about a model's reply, and changes the reply to match, before Hermes reads it."""

import json
import re
import sys
from typing import Any

from .delivery import expect
from .engine import engine
from .formats import Call, Reply
from .notes import carrier_arguments
from .request import WRAPPER, Request
from .tool_repair import parse_object

Decision = dict[str, Any]

# After a cut-off call Hermes asks again with a higher token limit, which starts from the first and ends at the second.
ASSUMED_TOKEN_LIMIT = 4096
HIGHEST_TOKEN_LIMIT = 32768
# Hermes goes on after the token limit, unless that was used up on reasoning in the text.
INLINE_REASONING = re.compile(r"<(?:think|reasoning)[^>]{0,99}>", re.IGNORECASE)


class ReplyCheck:
    def __init__(self, request: Request, reply: Reply, response: Any) -> None:
        self._request, self._reply, self._response = request, reply, response
        self._used_ids = set(request.results)

    def run(self) -> None:
        if self._reply.calls:
            self._check_calls()
        elif self._reply.has_finished:
            self._check_text()

    def _ask(self, **fields: Any) -> Decision:
        served = {"servedModel": "model", "servedBy": "provider"}
        fields |= {key: getattr(self._response, name, None) for key, name in served.items()}
        answer = engine.ask(self._request.fields | fields)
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
        reply = self._reply
        cut_off = call is reply.calls[-1] and (reply.cut_off or not (reply.has_finished or call.arguments.strip()))
        # Hermes leaves a call and its result out of later requests if the id was used before.
        used_ids = None if call.id and call.id not in self._used_ids else list(self._used_ids)
        sent = {"callId": call.id, "tool": call.tool, "arguments": call.arguments}
        tools = self._request.tools_for(call.tool, call.arguments)
        answer = self._ask(**sent, **tools, cutOff=cut_off, usedIds=used_ids)
        decision = sent | answer if "action" in answer else sent | {"action": "passed"}
        self._used_ids.add(decision["callId"] or "")
        return decision

    def _is_left_to_retry(self, decisions: list[Decision]) -> bool:
        """Whether a cut-off reply stays so: a call in it is still unreadable, or a higher limit may let it end."""
        passed = [each for each in decisions if each["action"] == "passed"]
        if len(passed) == len(decisions) or any(parse_object(each["arguments"] or "{}") is None for each in passed):
            return True
        body, usage = self._request.body, getattr(self._response, "usage", None)
        limit: int = body.get("max_tokens") or body.get("max_completion_tokens") or ASSUMED_TOKEN_LIMIT
        used: int = getattr(usage, "completion_tokens", None) or getattr(usage, "output_tokens", None) or 0
        return limit <= used < HIGHEST_TOKEN_LIMIT and any(each["action"] == "blocked" for each in decisions)

    def _check_text(self) -> None:
        reply, request = self._reply, self._request
        answer = self._ask(
            **request.tools_for(),
            content=reply.content,
            reasoning=reply.reasoning,
            cutOff=reply.cut_off,
            history=request.history(),
            instructions=request.instructions(),
            usedIds=list(self._used_ids),
            resumes=[] if reply.cut_off and INLINE_REASONING.search(reply.content) else None,
        )
        if answer.get("action") == "rewritten":
            reply.set_text(answer["content"], answer.get("reasoning"))
        elif answer.get("action") == "blocked":
            carrier = {"tool": self._stand_in("read_file"), "arguments": carrier_arguments(answer["note"])}
            answer["calls"] = [answer | carrier]
        for decision in answer.get("calls", []):
            item = reply.add_item()
            reply.set_call(item, decision["tool"], decision["arguments"])
            self._write(item, decision)
            reply.end_in_calls()

    def _write(self, item: Any, decision: Decision) -> None:
        action, tool, arguments = decision["action"], decision["tool"], decision["arguments"]
        # Only a call to an offered tool, with readable arguments, gets as far as the hook that blocks it.
        if action == "blocked" and tool not in self._request.schemas:
            tool, arguments = self._stand_in(WRAPPER), json.dumps({"name": tool, "arguments": arguments})
        elif action == "blocked" and parse_object(arguments) is None:
            arguments = json.dumps({"unreadable": arguments})
        call_id = decision.get("callId", "")
        setattr(item, self._reply.id_field, call_id)
        if action != "passed":
            self._reply.set_call(item, tool, arguments)
        expect(self._request.fields["session"], call_id, decision)

    def _stand_in(self, best: str) -> str:
        offered = self._request.schemas
        return next(tool for tool in (best, "read_file", *offered) if tool in offered)
