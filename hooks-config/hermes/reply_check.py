"""Has the engine decide about a model's reply, and changes the reply to match, before Hermes reads it."""

import json
import secrets
from dataclasses import replace
from typing import Any

from .decisions import Asker, Decision, decision_in
from .formats import Call, Reply
from .request import earlier_call_ids, offered_schemas
from .tool_repair import parse_object
from .tool_search import WRAPPER, decide_wrapped, reachable_schemas, wrap_if_deferred, wrapped_calls

# A blocked call has to name a tool on offer. Where it names none, the first of these on offer stands in.
STAND_INS = (WRAPPER, "read_file")


def _is_left_to_retry(decisions: list[Decision], may_get_more_tokens: bool) -> bool:
    """Whether a cut-off reply stays so: a call in it is still unreadable, or a higher limit may let it end."""
    passed = [each for each in decisions if each.action == "passed"]
    if len(passed) == len(decisions) or any(parse_object(each.arguments or "{}") is None for each in passed):
        return True
    return may_get_more_tokens and any(each.action == "blocked" for each in decisions)


class ReplyCheck:
    def __init__(self, asker: Asker, request: dict[str, Any], reply: Reply) -> None:
        self._asker = asker
        self._reply = reply
        self._offered = offered_schemas(request)
        self._taken_ids = set(earlier_call_ids(request))

    def run(self, may_get_more_tokens: bool) -> dict[str, Decision]:
        """The decisions that the reply now carries, by call id."""
        if not self._offered or not self._reply.is_settled:
            return {}
        return self._check_calls(may_get_more_tokens) if self._reply.calls else self._check_text()

    def _check_calls(self, may_get_more_tokens: bool) -> dict[str, Decision]:
        reply = self._reply
        # At the token limit Hermes runs nothing, and asks again.
        if reply.cut_off and all(parse_object(call.arguments) is not None for call in reply.calls):
            return {}
        ids = [self._own_id(call.id) for call in reply.calls]
        decisions = [self._decide(call_id, call) for call_id, call in zip(ids, reply.calls, strict=True)]
        if reply.cut_off:
            if _is_left_to_retry(decisions, may_get_more_tokens):
                return {}
            reply.end_in_calls()
        for call_id, call, decision in zip(ids, reply.calls, decisions, strict=True):
            self._write(call.item, call_id, decision)
        return dict(zip(ids, decisions, strict=True))

    def _decide(self, call_id: str, call: Call) -> Decision:
        offered = self._offered
        if call.tool == WRAPPER and WRAPPER in offered and wrapped_calls(parse_object(call.arguments)):
            return decide_wrapped(self._asker, call_id, Decision("passed", WRAPPER, call.arguments), offered)
        schemas = reachable_schemas(call.tool, offered)
        cut_off = self._reply.cut_off and call is self._reply.calls[-1]
        decision = self._asker.about_call(call_id, call.tool, call.arguments, schemas, cut_off)
        if decision.action == "passed" and call.tool not in schemas:
            # Hermes may guess the name and run the call, and "no such tool" would then be false.
            return replace(decision, note=None, failure_note=None)
        return wrap_if_deferred(decide_wrapped(self._asker, call_id, decision, offered), offered)

    def _check_text(self) -> dict[str, Decision]:
        reply, offered = self._reply, self._offered
        answer = self._asker.about_text(reply.content, reply.reasoning, offered, reply.cut_off)
        decisions: dict[str, Decision] = {}
        if answer.get("action") == "rewritten":
            for call in answer["calls"]:
                call_id = self._own_id(None)
                decision = decision_in(call, call["tool"], call["arguments"])
                decisions[call_id] = decide_wrapped(self._asker, call_id, decision, offered)
            reply.set_text(answer["content"], answer.get("reasoning"))
        elif answer.get("action") == "blocked":
            decisions[self._own_id(None)] = Decision("blocked", self._stand_in(), "{}", answer["note"])
        for call_id, decision in decisions.items():
            item = reply.add_item()
            reply.set_call(item, decision.tool, decision.arguments)
            self._write(item, call_id, decision)
            reply.end_in_calls()
        return decisions

    def _own_id(self, sent: str | None) -> str:
        """Hermes leaves a call and its result out of later requests if the id was used before."""
        call_id = sent if sent and sent not in self._taken_ids else f"call{secrets.token_hex(10)}"
        self._taken_ids.add(call_id)
        return call_id

    def _write(self, item: Any, call_id: str, decision: Decision) -> None:
        self._reply.set_id(item, call_id)
        if decision.action == "rewritten":
            self._reply.set_call(item, decision.tool, decision.arguments)
        elif decision.action == "blocked":
            self._reply.set_call(item, *self._blockable(decision.tool, decision.arguments))

    def _blockable(self, tool: str, arguments: str) -> tuple[str, str]:
        """Only a call to an offered tool, with readable arguments, gets as far as the hook that blocks it."""
        if tool not in self._offered:
            return self._stand_in(), json.dumps({"name": tool, "arguments": arguments})
        return tool, json.dumps({"unreadable": arguments}) if parse_object(arguments) is None else arguments

    def _stand_in(self) -> str:
        return next(tool for tool in (*STAND_INS, *self._offered) if tool in self._offered)
