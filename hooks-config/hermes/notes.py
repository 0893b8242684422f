"""No seam lets a plugin go on after a reply, so a note on one rides in a blocked call. The model never sees that."""

import json
from typing import Any

from .request import answered_id, parts_of, text_of
from .tool_repair import parse_object

# Strict providers refuse a reply with no text. Hermes puts the same in its place.
EMPTY = "(empty)"


def carrier_arguments(note: str) -> str:
    return json.dumps({"tool_repair": note})


def _carried_note(entry: dict[str, Any]) -> str | None:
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
    """The request with each such call taken out of its reply, and the note as a message in place of its result."""
    key = "messages" if "messages" in body else "input"
    entries: list[dict[str, Any]] = []
    for entry in body[key]:
        result = next(filter(answered_id, parts_of(entry)), None)
        note = _carried_note(entries[-1]) if result and entries else None
        # What follows our block is the user's, such as a `/steer`. After an interrupt there is no block.
        block, _, rest = text_of(entry).partition("\n") if note else ("", "", "")
        # Only our own block repeats the note, so the model cannot put words of its own in the user's mouth.
        if note and (parse_object(block) or {}).get("error") == note:
            entries.append(_without_call(entries.pop(), entries))
            entry = {"role": "user", "content": f"{note}\n{rest}".rstrip()}
        entries.append(entry)
    return body | {key: entries}
