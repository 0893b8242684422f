"""Plays calls through the installed plugin in the order that Hermes's middleware contract gives."""

import importlib.util
import json
import sys
import types

folder, script = sys.argv[1], json.load(sys.stdin)

registry = types.ModuleType("tools.registry")
registry.registry = types.SimpleNamespace(get_schema=lambda name: script["tools"].get(name))
sys.modules.update({"tools": types.ModuleType("tools"), "tools.registry": registry})

spec = importlib.util.spec_from_file_location("plugin", f"{folder}/__init__.py", submodule_search_locations=[folder])
plugin = sys.modules["plugin"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(plugin)
middleware = {}
plugin.register(types.SimpleNamespace(register_middleware=middleware.__setitem__))

common = {"session_id": "s", "middleware_schema_version": "hermes.middleware.v1"}
assert middleware["llm_request"](request={}, original_request={}, model=script["model"], **common) is None
played = []
for number, (name, args) in enumerate(script["calls"]):
    context = {"tool_name": name, "original_args": args, "tool_call_id": f"c{number}", **common}
    replaced = middleware["tool_request"](args=args, **context)
    ran = []
    result = middleware["tool_execution"](
        args=replaced["args"] if replaced else args,
        next_call=lambda effective: ran.append(effective) or '{"ok": true}',
        **context,
    )
    played.append({"replaced": replaced is not None, "ran": ran, "result": json.loads(result)})
json.dump(played, sys.stdout)
