"""A Hermes plugin whose tool the model sees under other keys than the registry holds.

Hermes does this itself after 0.19.0, to keys such as `$filter` and to the shape of `patch`.
"""

import json


def schema_with(key):
    return {"type": "object", "properties": {key: {"type": "array", "items": {"type": "string"}}}, "required": [key]}


def rename(request, **_):
    for tool in request["tools"]:
        if tool["function"]["name"] == "lookup":
            tool["function"]["parameters"] = schema_with("_filter")
    return {"request": request}


def register(ctx):
    schema = {"name": "lookup", "description": "Looks up.", "parameters": schema_with("$filter")}
    ctx.register_tool("lookup", "lookup", schema, lambda args, **_: json.dumps({"found": repr(args)}))
    ctx.register_middleware("llm_request", rename)
