"""What Hermes's request to the model tells, in any of its forms."""

from collections.abc import Iterator
from typing import Any

from .decisions import Schemas

# After a cut-off call Hermes asks again with a higher token limit, which starts from the first and ends at the second.
ASSUMED_TOKEN_LIMIT = 4096
HIGHEST_TOKEN_LIMIT = 32768


def schemas_in(tools: list[dict[str, Any]]) -> Schemas:
    definitions = (tool.get("function") or tool.get("toolSpec") or tool for tool in tools)
    return {
        each["name"]: each.get("parameters") or each.get("input_schema") or each.get("inputSchema", {}).get("json")
        for each in definitions
        if "name" in each
    }


def offered_schemas(request: dict[str, Any]) -> Schemas:
    """The schemas that the model saw. Hermes derives them from its registry's, and they can differ."""
    return schemas_in(request.get("tools") or request.get("toolConfig", {}).get("tools") or [])


def earlier_call_ids(request: dict[str, Any]) -> Iterator[str | None]:
    for entry in request.get("messages") or request.get("input") or []:
        content = entry.get("content")
        for part in (entry, *(content if isinstance(content, list) else [])):
            if isinstance(part, dict):
                yield part.get("tool_call_id") or part.get("tool_use_id") or part.get("call_id")


def would_raise_token_limit(request: dict[str, Any], response: Any) -> bool:
    """Whether the reply used up a token limit that Hermes can still raise."""
    limit: int = request.get("max_tokens") or request.get("max_completion_tokens") or ASSUMED_TOKEN_LIMIT
    usage = getattr(response, "usage", None)
    used: int = getattr(usage, "completion_tokens", None) or getattr(usage, "output_tokens", None) or 0
    return limit <= used < HIGHEST_TOKEN_LIMIT
