"""Reads and changes a model's reply in place, for each API that Hermes speaks.

The binary cannot do this for us: a reply is an object of the provider's SDK or of Hermes, which Hermes goes on using,
and the text that the model really sent survives only in private attributes.

A reply `has_failed` if it was refused or broke off, which is left to Hermes. It `has_finished` if it ended for one of
the usual reasons. It is `cut_off` if Hermes takes it to have hit the token limit, and `limit_is_doubtful` if Hermes may
have made that up.
"""

import json
import sys
from types import SimpleNamespace
from typing import Any, NamedTuple

from .tool_repair import parse_object

REPAIR_FUNCTION = "_repair_tool_call_arguments"


class RepairedByHermes(str):
    """Arguments after Hermes's own repair. That closes text which was cut off, so we check `sent` instead."""

    sent: str


def keep_sent_arguments() -> None:
    """Wraps Hermes's repair of a chat stream's arguments, since no hook runs before it. Its results stay the same."""
    module = sys.modules.get("agent.chat_completion_helpers")
    repair = getattr(module, REPAIR_FUNCTION, None)
    if repair is None or repair.__module__ == __name__:
        return

    def repair_and_keep(sent: str, *args: Any, **kwargs: Any) -> Any:
        result = repair(sent, *args, **kwargs)
        if isinstance(result, str):
            result = RepairedByHermes(result)
            result.sent = sent
        return result

    setattr(module, REPAIR_FUNCTION, repair_and_keep)


def sent_text(arguments: Any) -> str:
    if isinstance(arguments, RepairedByHermes):
        return arguments.sent
    if isinstance(arguments, str):
        return arguments
    return "" if arguments is None else json.dumps(arguments, ensure_ascii=False)


def sent_input(block: Any) -> str:
    """Anthropic's SDK drops the cut-off end of a streamed `input`, but leaves the bytes on the block."""
    streamed: bytes | None = getattr(block, "__json_buf", None)
    return sent_text(block.input or None) if streamed is None else streamed.decode()


class Call(NamedTuple):
    id: str | None
    tool: str
    arguments: str
    item: Any
    """The object in the response that holds it."""


class ChatReply:
    id_field = "id"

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
        broke_off = getattr(response, "id", None) == "partial-stream-stub"
        reason = self._choice.finish_reason
        self.cut_off = reason == "length"
        # Hermes also reports "length" for a streamed reply with arguments that it could neither parse nor repair.
        is_streamed = str(getattr(response, "id", "")).startswith("stream-")
        texts = [call.item.function.arguments for call in self.calls]
        self.limit_is_doubtful = is_streamed and any(text and parse_object(text) is None for text in texts)
        self.has_failed = broke_off or reason == "content_filter" or bool(getattr(message, "refusal", None))
        # Hermes also reports "stop" when a stream with calls ended with no reason. Such a stream gives no usage.
        may_be_made_up = reason == "stop" and self.calls and getattr(response, "usage", None) is None
        self.has_finished = reason in ("stop", "tool_calls", "function_call", "length") and not may_be_made_up

    def set_call(self, item: Any, tool: str, arguments: str) -> None:
        item.function.name, item.function.arguments = tool, arguments

    def add_call(self) -> Any:
        item = SimpleNamespace(type="function", function=SimpleNamespace())
        self._message.tool_calls = [*(self._message.tool_calls or []), item]
        return item

    def set_text(self, content: str, reasoning: str | None) -> None:
        self._message.content = content
        for name in self._reasoning_fields if reasoning is not None else []:
            setattr(self._message, name, reasoning)

    def end_in_calls(self) -> None:
        self._choice.finish_reason = "tool_calls"


class MessagesReply:
    id_field, limit_is_doubtful = "id", False

    def __init__(self, response: Any) -> None:
        self._response = response
        blocks = response.content
        self.calls = [Call(item.id, item.name, sent_input(item), item) for item in blocks if item.type == "tool_use"]
        self.content = "".join(block.text for block in blocks if block.type == "text")
        self.reasoning = "".join(block.thinking for block in blocks if block.type == "thinking")
        self.cut_off = response.stop_reason == "max_tokens"
        self.has_failed = response.stop_reason == "refusal"
        self.has_finished = response.stop_reason in ("end_turn", "tool_use", "stop_sequence", "max_tokens")

    def set_call(self, item: Any, tool: str, arguments: str) -> None:
        item.name, item.input = tool, json.loads(arguments)

    def add_call(self) -> Any:
        self._response.content.append(item := SimpleNamespace(type="tool_use"))
        return item

    def set_text(self, content: str, reasoning: str | None) -> None:
        # Thinking is signed, so it must stay as it is.
        others = [block for block in self._response.content if block.type != "text"]
        self._response.content = others + ([SimpleNamespace(type="text", text=content)] if content.strip() else [])

    def end_in_calls(self) -> None:
        self._response.stop_reason = "tool_use"


class ResponsesReply:
    id_field, cut_off, limit_is_doubtful, has_finished = "call_id", False, False, True

    def __init__(self, response: Any) -> None:
        self._response = response
        self.calls = [
            Call(getattr(item, "call_id", None), item.name, sent_text(item.arguments), item)
            for item in self._items("function_call")
        ]
        self.content = "".join(getattr(part, "text", "") for part in self._parts("message", "content"))
        thoughts = self._parts("reasoning", "content") or self._parts("reasoning", "summary")
        self.reasoning = "".join(part.text for part in thoughts)
        self.has_failed = response.status != "completed"

    def _items(self, kind: str) -> list[Any]:
        return [item for item in self._response.output if item.type == kind]

    def _parts(self, kind: str, field: str) -> list[Any]:
        return [part for item in self._items(kind) for part in getattr(item, field, None) or []]

    def set_call(self, item: Any, tool: str, arguments: str) -> None:
        item.name, item.arguments = tool, arguments

    def add_call(self) -> Any:
        self._response.output.append(item := SimpleNamespace(type="function_call"))
        return item

    def set_text(self, content: str, reasoning: str | None) -> None:
        # `content` is the start of the old text, so each part keeps its share of it.
        left = content
        for part in self._parts("message", "content"):
            length = len(getattr(part, "text", ""))
            part.text, left = left[:length], left[length:]
        if isinstance(self._response, SimpleNamespace):
            self._response.output_text = content

    def end_in_calls(self) -> None:
        """This API has no finish reason to set."""


Reply = ChatReply | MessagesReply | ResponsesReply


def read_reply(response: Any) -> Reply | None:
    if getattr(response, "choices", None):
        return ChatReply(response)
    if output := getattr(response, "output", None):
        return None if any(item.type == "custom_tool_call" for item in output) else ResponsesReply(response)
    return MessagesReply(response) if isinstance(getattr(response, "content", None), list) else None
