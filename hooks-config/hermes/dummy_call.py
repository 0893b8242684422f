"""Hermes has no hook for going on after a reply, so we add a dummy call to the reply and block it with our note.

The model never sees that call: in each request, it is replaced by the note as a user message.
"""

import json
from typing import Any

from .request import answered_id, parts_of, text_of
from .tool_repair import parse_object

# Strict providers refuse a reply with no text. Hermes uses the same placeholder.
EMPTY = "(empty)"


def dummy_arguments(note: str) -> str:
    return json.dumps({"tool_repair": note})


def _note_in(entry: dict[str, Any]) -> str | None:
    """The note in the dummy call that ends this message, if it ends in one."""
    call = (entry.get("tool_calls") or parts_of(entry))[-1]
    arguments = call.get("function", call).get("arguments") or call.get("input") or ""
    if isinstance(arguments, str):
        arguments = parse_object(arguments) if arguments.startswith('{"tool_repair"') else None
    return arguments.get("tool_repair") if isinstance(arguments, dict) and len(arguments) == 1 else None


def _without_call(entry: dict[str, Any], before: list[dict[str, Any]]) -> dict[str, Any]:
    if entry.get("type") == "function_call":
        entry = before.pop() if before and before[-1].get("role") == "assistant" else {"role": "assistant"}
    content = entry.get("content")
    if isinstance(content, list):
        kept = [part for part in content if part.get("type") != "tool_use"]
        content = kept if text_of(kept).strip() else [*kept, {"type": "text", "text": EMPTY}]
    return {key: value for key, value in entry.items() if key != "tool_calls"} | {"content": content or EMPTY}


def with_notes_as_messages(body: dict[str, Any]) -> dict[str, Any]:
    """The request with each dummy call taken out of its reply, and the note as a message in place of its result."""
    key = "messages" if "messages" in body else "input"
    entries: list[dict[str, Any]] = []
    for entry in body[key]:
        result = next(filter(answered_id, parts_of(entry)), None)
        note = _note_in(entries[-1]) if result and entries else None
        # The result's first line is our block, unless the user interrupted. The rest is the user's, such as a `/steer`.
        block, _, rest = text_of(entry).partition("\n") if note else ("", "", "")
        # Only our block repeats the note as its error. So a model that imitates the call cannot forge a user message.
        if note and (parse_object(block) or {}).get("error") == note:
            entries.append(_without_call(entries.pop(), entries))
            entry = {"role": "user", "content": f"{note}\n{rest}".rstrip()}
        entries.append(entry)
    return body | {key: entries}
