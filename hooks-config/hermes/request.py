"""Finds the tools and the results in Hermes's request to the model, and asks Hermes for what the request leaves out."""

import json
import os
import re
import threading
from collections.abc import Iterator
from typing import Any

# With Tool Search on, the model calls deferred tools through this one.
WRAPPER = "tool_call"


def text_of(content: Any) -> str:
    if isinstance(content, dict):
        return text_of(next(filter(None, map(content.get, ("text", "content", "output"))), ""))
    return "\n".join(map(text_of, content)) if isinstance(content, list) else str(content or "")


def parts_of(entry: dict[str, Any]) -> list[dict[str, Any]]:
    """An entry and its blocks. Anthropic's calls and results are blocks of a message; other APIs' are whole entries."""
    content = entry.get("content")
    return [entry, *(part for part in content if isinstance(part, dict))] if isinstance(content, list) else [entry]


def answered_id(part: dict[str, Any]) -> str | None:
    """If this is a tool's result, the id of its call."""
    return part.get("tool_call_id") or part.get("tool_use_id") or (part.get("call_id") if "output" in part else None)


def _schemas(tools: list[dict[str, Any]]) -> Iterator[tuple[str, Any]]:
    for tool in (each.get("function") or each.get("toolSpec") or each for each in tools):
        schema = tool.get("parameters") or tool.get("input_schema") or tool.get("inputSchema", {}).get("json")
        if "name" in tool:
            yield tool["name"], schema


def _deferred_schemas(names: set[str] | None) -> dict[str, Any]:
    """The tools behind Tool Search, as `tool_describe` shows them."""
    from tools.registry import registry
    from tools.schema_sanitizer import sanitize_tool_schemas
    from tools.tool_search import scoped_deferrable_names

    # Later versions also defer the core tools in `defer_tools`, and only this function reads that setting.
    deferred = scoped_deferrable_names([{"function": {"name": n}} for n in names or registry.get_all_tool_names()])
    return dict(_schemas(sanitize_tool_schemas(registry.get_definitions(set(deferred), quiet=True))))


def _cwd(task: str | None) -> str | None:
    """The working folder of Hermes's tools, or None if they work on another machine's files."""
    from tools import terminal_tool

    if os.environ.get("TERMINAL_ENV", "local") != "local":
        return None
    last = terminal_tool.get_session_cwd(task) if hasattr(terminal_tool, "get_session_cwd") else None
    configured = os.path.expanduser(os.environ.get("TERMINAL_CWD", ""))
    return last or (configured if os.path.isabs(configured) else os.getcwd())


class Request:
    def __init__(self, body: dict[str, Any], context: dict[str, Any]) -> None:
        self.body = body
        entries = body.get("messages") or body.get("input") or []
        # These are what the model saw. Hermes derives them from its registry's, and they can differ.
        self.schemas = dict(_schemas(body.get("tools") or body.get("toolConfig", {}).get("tools") or []))
        self.results = {key: part for entry in entries for part in parts_of(entry) if (key := answered_id(part))}
        self.fields = {
            "session": context.get("session_id"),
            # A child agent has a session of its own, but the review of memory and skills shares its parent's.
            "agent": "review" if threading.current_thread().name == "bg-review" else None,
            "promptId": context.get("turn_id"),
            "replyId": f"{context.get('turn_id')} {len(entries)} {next(reversed(self.results), '')}",
            "cwd": _cwd(context.get("task_id")),
            "provider": context.get("provider"),
            "model": context.get("model"),
        }

    def as_json(self) -> Any:
        """For the binary, which reads the conversation in it and what it forbids in a reply."""
        # The SDK's options and Bedrock's images are not JSON, and do not matter here.
        return json.loads(json.dumps(self.body | (self.body.get("extra_body") or {}), default=lambda _: None))

    def tools_for(self, tool: str = "", arguments: str = "") -> dict[str, Any]:
        """The schemas to send with a call. All of them can be megabytes, so all are sent only for an unknown name."""
        names = {tool, *re.findall(r'"name"\s*:\s*"([^"]*)"', arguments if tool == WRAPPER else "")}
        listed, unlisted = self.schemas, {}
        if tool in listed and tool != WRAPPER:
            listed = {tool: listed[tool]}
        elif WRAPPER in listed:
            unlisted = _deferred_schemas(names)
            if names == {WRAPPER} or names - listed.keys() - unlisted.keys():
                unlisted = _deferred_schemas(None)
        return {
            "tools": [{"name": name, "schema": schema} for name, schema in listed.items()],
            "unlistedTools": [{"name": name, "schema": unlisted[name]} for name in unlisted if name not in listed],
        }
