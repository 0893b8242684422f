"""With Tool Search on, MCP and plugin tools are not offered: the model reaches them through the tool `tool_call`."""

import json
from dataclasses import replace
from typing import Any

from .decisions import Asker, Decision, Schemas
from .request import schemas_in
from .sent_text import sent_text
from .tool_repair import parse_object

WRAPPER = "tool_call"


def reachable_schemas(tool: str, offered: Schemas) -> Schemas:
    """Adds the deferred tools that a call of this name may mean, as `tool_describe` shows them."""
    if WRAPPER not in offered or tool in offered:
        return offered
    from tools.registry import registry
    from tools.schema_sanitizer import sanitize_tool_schemas
    from tools.tool_search import is_deferrable_tool_name

    names = [tool] if is_deferrable_tool_name(tool) else filter(is_deferrable_tool_name, registry.get_all_tool_names())
    return schemas_in(sanitize_tool_schemas(registry.get_definitions(set(names), quiet=True))) | offered


def wrapped_calls(fields: dict[str, Any] | None) -> list[dict[str, Any]]:
    """A wrapper holds one `{name, arguments}`, or in later versions a list of them. Empty if it is itself faulty."""
    entries = fields.get("calls", [fields]) if fields else []
    is_whole = isinstance(entries, list) and all(
        isinstance(entry, dict) and isinstance(entry.get("name"), str) for entry in entries
    )
    return entries if is_whole else []


def wrap_if_deferred(decision: Decision, offered: Schemas) -> Decision:
    """Hermes refuses a deferred tool that is called by its own name."""
    arguments = parse_object(decision.arguments or "{}")
    if not decision.may_repair or decision.action == "blocked" or arguments is None:
        return decision
    if decision.tool in offered or decision.tool not in reachable_schemas(decision.tool, offered):
        return decision
    wrapped = json.dumps({"name": decision.tool, "arguments": arguments}, ensure_ascii=False)
    return replace(decision, action="rewritten", tool=WRAPPER, arguments=wrapped)


def _joined(notes: list[str | None]) -> str | None:
    return "\n".join(filter(None, notes)) or None


def decide_wrapped(asker: Asker, call_id: str, wrapper: Decision, offered: Schemas) -> Decision:
    """Checks the calls inside a wrapper that may run, and gives one decision for them all."""
    fields = parse_object(wrapper.arguments) if wrapper.tool == WRAPPER and wrapper.action != "blocked" else None
    decisions = [wrapper]
    entries = wrapped_calls(fields)
    for entry in entries:
        tool, arguments = entry["name"], sent_text(entry.get("arguments"))
        decision = asker.about_call(call_id, tool, arguments, reachable_schemas(tool, offered))
        if decision.action == "blocked":
            return replace(decision, tool=WRAPPER, arguments=wrapper.arguments)
        if decision.action == "rewritten":
            entry.update(name=decision.tool, arguments=json.loads(decision.arguments))
        decisions.append(decision)

    last = decisions[-1]
    note = _joined([each.note for each in decisions])
    failure_note = _joined([each.failure_note or each.note for each in decisions])
    whole = replace(wrapper, note=note, failure_note=failure_note)
    # Hermes also refuses an offered tool inside the wrapper.
    if len(entries) == 1 and last.may_repair and last.tool in offered and parse_object(last.arguments) is not None:
        return replace(whole, action="rewritten", tool=last.tool, arguments=last.arguments)
    if any(each.action == "rewritten" for each in decisions[1:]):
        return replace(whole, action="rewritten", arguments=json.dumps(fields, ensure_ascii=False))
    return whole
