"""Blocks tool calls whose arguments hold a private key or an access token.

It speaks docs/plugin-protocol.md with nothing but the standard library.
"""

import base64
import json
import re
import sys
from collections import Counter
from typing import Any, Callable

Json = dict[str, Any]

PATTERNS = {
    "private key": re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY-----"),
    "AWS access key": re.compile(r"AKIA[0-9A-Z]{16}"),
    "GitHub token": re.compile(r"gh[pousr]_[0-9A-Za-z]{36}"),
}
blocked: Counter[str] = Counter()


def secrets_in(text: str) -> list[str]:
    return [kind for kind, pattern in PATTERNS.items() if pattern.search(text)]


def register(_hello: Json) -> Json:
    schema = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
    return {
        "protocol": 1,
        "tools": [{"name": "find_secrets", "description": "Say which kinds of secret a text holds.", "schema": schema}],
        "hooks": [{"event": "before_tool_call", "name": "leak-guard", "priority": 100}],
        "routes": [{"method": "GET", "pattern": "/blocked"}],
    }


def call_tool(call: Json) -> Json:
    found = secrets_in(call["args"]["text"])
    return {"content": [{"type": "text", "text": ", ".join(found) or "none"}]}


def guard(call: Json) -> Json:
    tool = call["event"]["tool"]
    found = secrets_in(json.dumps(tool["args"]))
    if not found or tool["name"] == "find_secrets":
        return {}
    blocked[tool["name"]] += 1
    return {"block": f"its arguments hold a secret ({found[0]})"}


def serve_http(_request: Json) -> Json:
    body = base64.b64encode(json.dumps(blocked).encode()).decode()
    return {"status": 200, "headers": {"Content-Type": ["application/json"]}, "body": body}


HANDLERS: dict[str, Callable[[Json], Json]] = {
    "register": register,
    "ping": lambda _: {},
    "tool.call": call_tool,
    "hook.run": guard,
    "http.serve": serve_http,
}

for line in sys.stdin.buffer:
    request = json.loads(line)
    if "id" not in request:
        continue  # A notification gets no answer.
    try:
        answer = {"result": HANDLERS[request["method"]](request.get("params"))}
    except Exception as error:
        answer = {"error": {"code": -32000, "message": repr(error)}}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
