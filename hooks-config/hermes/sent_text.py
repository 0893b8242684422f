"""Keeps the argument text that the model sent, where Hermes or its SDK has changed it before any middleware runs."""

import json
import sys
from typing import Any

REPAIR_FUNCTION = "_repair_tool_call_arguments"


class Mended(str):
    """Hermes's own mending of some arguments. It closes what was cut off, so we check `sent` instead."""

    sent: str


def watch_mending() -> None:
    """Hermes has no seam before it mends a chat stream's arguments. This wrapper changes none of its results."""
    module = sys.modules.get("agent.chat_completion_helpers")
    mend = getattr(module, REPAIR_FUNCTION, None)
    if mend is None or mend.__module__ == __name__:
        return

    def mend_and_keep(sent: str, *args: Any, **kwargs: Any) -> Any:
        result = mend(sent, *args, **kwargs)
        if isinstance(result, str):
            result = Mended(result)
            result.sent = sent
        return result

    setattr(module, REPAIR_FUNCTION, mend_and_keep)


def sent_text(arguments: Any) -> str:
    if isinstance(arguments, Mended):
        return arguments.sent
    if isinstance(arguments, str):
        return arguments
    return "" if arguments is None else json.dumps(arguments, ensure_ascii=False)


def sent_input(block: Any) -> str:
    """Anthropic's SDK drops the cut-off end of a streamed `input`, but leaves the bytes on the block."""
    streamed: bytes | None = getattr(block, "__json_buf", None)
    return sent_text(block.input or None) if streamed is None else streamed.decode()
