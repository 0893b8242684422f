"""Asks the one `tool-repair repair` process, which serves all of Hermes's sessions and threads."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .tool_repair import TIMEOUT_SECONDS, ask_binary

try:
    from .wiring import TOOL_REPAIR_WIRING as WIRING
except ImportError:  # Copied by hand, not by `tool-repair install`.
    WIRING = {}


def ask_engine(request: dict[str, Any], timeout: float = TIMEOUT_SECONDS) -> dict[str, Any]:
    """A missing, crashed or slow binary answers with {}, which lets a call through."""
    config = {"mode": WIRING["mode"]} if "mode" in WIRING else {}
    line = {"host": "hermes", "defaultMode": "assist", "config": config, **request}
    return ask_binary(line, WIRING.get("binary"), timeout, WIRING.get("version"))


def start_engine() -> None:
    """Starts the process in the background, so that the first call need not wait for it."""
    ask_engine({}, timeout=0)


@contextmanager
def reporting_errors(fields: dict[str, Any], step: str) -> Iterator[None]:
    """Records an error and lets Hermes go on. Only its name is sent, as its message may hold the model's text."""
    try:
        yield
    except Exception as error:
        ask_engine(fields | {"failedStep": step, "errorName": type(error).__name__})
