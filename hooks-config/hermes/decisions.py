"""What the plugin asks the engine about one reply, and what it is told."""

import sys
from dataclasses import dataclass
from typing import Any

from .engine import ResidentEngine

Schemas = dict[str, Any]
"""Tools' schemas by name."""


@dataclass(frozen=True)
class Decision:
    """What is to be done about one call, with the call to go on with."""

    action: str
    tool: str
    arguments: str
    note: str | None = None
    failure_note: str | None = None
    may_repair: bool = False
    """Whether the user's mode lets calls be changed."""


def decision_in(answer: dict[str, Any], tool: str, arguments: str) -> Decision:
    """Anything but a whole answer lets the call through as it was sent."""
    said = (answer.get("note"), answer.get("failureNote"), answer.get("mode") in ("assist", "rewrite"))
    if answer.get("action") == "rewritten" and "arguments" in answer:
        return Decision("rewritten", answer.get("tool", tool), answer["arguments"], *said)
    is_blocked = answer.get("action") == "blocked" and "note" in answer
    return Decision("blocked" if is_blocked else "passed", tool, arguments, *said)


def show_notice(answer: dict[str, Any]) -> None:
    """Hermes's prompt shows stderr above itself, and stdout may be another program's input."""
    if notice := answer.get("notice"):
        print(notice, file=sys.stderr)


@dataclass(frozen=True)
class Asker:
    engine: ResidentEngine
    context: dict[str, Any]
    """The fields that every request about this reply has."""

    def about_call(self, call_id: str, tool: str, arguments: str, schemas: Schemas, cut_off: bool = False) -> Decision:
        # The other schemas can be megabytes, and matter only when the name is not on offer.
        needed = {tool: schemas[tool]} if tool in schemas else schemas
        answer = self._ask(needed, callId=call_id, tool=tool, arguments=arguments, cutOff=cut_off)
        return decision_in(answer, tool, arguments)

    def about_text(self, content: str, reasoning: str, schemas: Schemas, cut_off: bool) -> dict[str, Any]:
        answer = self._ask(schemas, content=content, reasoning=reasoning, cutOff=cut_off)
        for call in answer.get("calls", []):
            show_notice(call)
        return answer

    def _ask(self, schemas: Schemas, **fields: Any) -> dict[str, Any]:
        tools = [{"name": name, "schema": schema} for name, schema in schemas.items()]
        answer = self.engine.ask({**self.context, **fields, "tools": tools})
        show_notice(answer)
        return answer
