"""Asks one resident engine from many threads, and prints whether each got the answer to its own request."""

import json
from concurrent.futures import ThreadPoolExecutor

from hermes.engine import ResidentEngine

SCHEMA = {"type": "object", "properties": {"tags": {"type": "array", "items": {"type": "string"}}}}
engine = ResidentEngine({})


def is_answered(number):
    # Some lines are longer than a pipe holds.
    tag = f"é{number}" * (30_000 if number % 20 == 0 else 1)
    answer = engine.ask({"tool": "t", "arguments": {"tags": tag}, "schema": SCHEMA})
    return json.loads(answer.get("arguments", "{}")) == {"tags": [tag]}


with ThreadPoolExecutor(8) as pool:
    print(json.dumps(list(pool.map(is_answered, range(100)))))
