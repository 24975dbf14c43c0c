"""A Chela plugin. It speaks JSON-RPC on stdin and stdout, and what it prints goes to the gateway's log."""

import json
import sys
import traceback
from typing import Any, Callable

Json = dict[str, Any]


def greet(name: str) -> str:
    return f"Hello, {name}!"


def register(_hello: Json) -> Json:
    schema = {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]}
    return {
        "protocol": 1,
        "tools": [{"name": "my_plugin_greet", "description": "Greet someone by name.", "schema": schema}],
        "commands": [{"name": "my_plugin", "description": "Greet someone", "acceptsArgs": True}],
        # A guard on other tools needs the grant "conversation", which plugin.json asks for.
        "hooks": [{"event": "before_tool_call", "name": "no-force-push"}],
    }


def call_tool(call: Json) -> Json:
    return {"content": [{"type": "text", "text": greet(call["args"]["name"])}]}


def run_command(call: Json) -> Json:
    return {"text": greet(call.get("args") or "world")}


def guard(call: Json) -> Json:
    tool = call["event"]["tool"]
    if tool["name"] == "exec" and "git push --force" in json.dumps(tool["args"]):
        return {"block": "Force-pushing is not allowed."}
    return {}


HANDLERS: dict[str, Callable[[Json], Json]] = {
    "register": register,
    "ping": lambda _: {},
    "tool.call": call_tool,
    "command.run": run_command,
    "hook.run": guard,
}


def main() -> None:
    gateway, sys.stdout = sys.stdout, sys.stderr
    for line in sys.stdin.buffer:
        request = json.loads(line)
        if "id" not in request:
            continue  # A notification gets no answer.
        answer: Json
        try:
            answer = {"result": HANDLERS[request["method"]](request.get("params"))}
        except Exception:
            answer = {"error": {"code": -32000, "message": traceback.format_exc()}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), file=gateway, flush=True)


if __name__ == "__main__":
    main()
