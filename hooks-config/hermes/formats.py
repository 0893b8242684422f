"""Reads and changes a model's reply in place, in each form that Hermes holds one."""

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from .sent_text import sent_input, sent_text


@dataclass(frozen=True)
class Call:
    id: str | None
    tool: str
    arguments: str
    item: Any
    """The object in the response that holds it."""


class Reply(ABC):
    calls: list[Call]
    content: str
    reasoning: str
    cut_off = False
    is_settled: bool
    """False for a reply that was refused or broke off, which is Hermes's to deal with."""
    has_finished = True
    """False where it ended for no reason or an unusual one."""

    def set_id(self, item: Any, call_id: str) -> None:
        item.id = call_id

    @abstractmethod
    def set_call(self, item: Any, tool: str, arguments: str) -> None: ...

    @abstractmethod
    def add_item(self) -> Any:
        """Makes room for one more call."""

    @abstractmethod
    def set_text(self, content: str, reasoning: str | None) -> None: ...

    @abstractmethod
    def end_in_calls(self) -> None: ...


class ChatReply(Reply):
    def __init__(self, response: Any) -> None:
        self._choice = response.choices[0]
        self._message = message = self._choice.message
        self._reasoning_fields = [name for name in ("reasoning_content", "reasoning") if getattr(message, name, None)]
        self.calls = [
            Call(item.id, item.function.name or "", sent_text(item.function.arguments), item)
            for item in message.tool_calls or []
        ]
        self.content = message.content if isinstance(message.content, str) else ""
        self.reasoning = next((getattr(message, name) for name in self._reasoning_fields), "")
        # Hermes also says "length" of a streamed reply whose arguments it could not parse.
        self.cut_off = self._choice.finish_reason == "length"
        broke_off = getattr(response, "id", None) == "partial-stream-stub"
        reason = self._choice.finish_reason
        self.is_settled = not (broke_off or reason == "content_filter" or getattr(message, "refusal", None))
        # Hermes says "stop" of calls that a stream ended with no reason. Such a stream gives no usage either.
        may_be_made_up = reason == "stop" and self.calls and getattr(response, "usage", None) is None
        self.has_finished = reason in ("stop", "tool_calls", "function_call", "length") and not may_be_made_up

    def set_call(self, item: Any, tool: str, arguments: str) -> None:
        item.function.name, item.function.arguments = tool, arguments

    def add_item(self) -> Any:
        item = SimpleNamespace(type="function", function=SimpleNamespace())
        self._message.tool_calls = [*(self._message.tool_calls or []), item]
        return item

    def set_text(self, content: str, reasoning: str | None) -> None:
        self._message.content = content
        for name in self._reasoning_fields if reasoning is not None else []:
            setattr(self._message, name, reasoning)

    def end_in_calls(self) -> None:
        self._choice.finish_reason = "tool_calls"


class MessagesReply(Reply):
    def __init__(self, response: Any) -> None:
        self._response = response
        blocks = response.content
        self.calls = [Call(item.id, item.name, sent_input(item), item) for item in blocks if item.type == "tool_use"]
        self.content = "".join(block.text for block in blocks if block.type == "text")
        self.reasoning = "".join(block.thinking for block in blocks if block.type == "thinking")
        self.cut_off = response.stop_reason == "max_tokens"
        self.is_settled = response.stop_reason != "refusal"
        self.has_finished = response.stop_reason in ("end_turn", "tool_use", "stop_sequence", "max_tokens")

    def set_call(self, item: Any, tool: str, arguments: str) -> None:
        item.name, item.input = tool, json.loads(arguments)

    def add_item(self) -> Any:
        self._response.content.append(item := SimpleNamespace(type="tool_use"))
        return item

    def set_text(self, content: str, reasoning: str | None) -> None:
        # Thinking is signed, so it must stay as it is.
        others = [block for block in self._response.content if block.type != "text"]
        self._response.content = others + ([SimpleNamespace(type="text", text=content)] if content.strip() else [])

    def end_in_calls(self) -> None:
        self._response.stop_reason = "tool_use"


class ResponsesReply(Reply):
    def __init__(self, response: Any) -> None:
        self._response = response
        self.calls = [
            Call(getattr(item, "call_id", None), item.name, sent_text(item.arguments), item)
            for item in self._items("function_call")
        ]
        self.content = "".join(getattr(part, "text", "") for part in self._parts("message", "content"))
        thoughts = self._parts("reasoning", "content") or self._parts("reasoning", "summary")
        self.reasoning = "".join(part.text for part in thoughts)
        self.is_settled = response.status == "completed" and not self._items("custom_tool_call")

    def _items(self, kind: str) -> list[Any]:
        return [item for item in self._response.output if item.type == kind]

    def _parts(self, kind: str, field: str) -> list[Any]:
        return [part for item in self._items(kind) for part in getattr(item, field, None) or []]

    def set_id(self, item: Any, call_id: str) -> None:
        item.call_id = call_id

    def set_call(self, item: Any, tool: str, arguments: str) -> None:
        item.name, item.arguments = tool, arguments

    def add_item(self) -> Any:
        self._response.output.append(item := SimpleNamespace(type="function_call"))
        return item

    def set_text(self, content: str, reasoning: str | None) -> None:
        # What is left of the text is its start.
        left = content
        for part in self._parts("message", "content"):
            length = len(getattr(part, "text", ""))
            part.text, left = left[:length], left[length:]
        if isinstance(self._response, SimpleNamespace):
            self._response.output_text = content

    def end_in_calls(self) -> None:
        """This form has no reason for its end."""


def read_reply(response: Any) -> Reply | None:
    for field, form in (("choices", ChatReply), ("output", ResponsesReply)):
        if getattr(response, field, None):
            return form(response)
    return MessagesReply(response) if isinstance(getattr(response, "content", None), list) else None
