"""MCP over standard input and output: JSON-RPC, one message on each line."""

import json
import sys
import traceback
from collections.abc import Iterator

from memwarden import __version__
from memwarden.base.config import Config
from memwarden.base.errors import Error, cause
from memwarden.base.records import Json
from memwarden.surfaces.mcptools import TOOLS, call_tool, schema, validate

MAX_MESSAGE = 1 << 20
_VERSIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
_UNPARSED, _INVALID, _NO_METHOD, _BAD_PARAMS, _INTERNAL = -32700, -32600, -32601, -32602, -32603


def _error(code: int, message: str) -> Json:
    return {"error": {"code": code, "message": message}}


def _call(params: Json, config: Config, directory: str, everywhere: bool) -> Json:
    tool, arguments = TOOLS.get(str(params.get("name"))), params.get("arguments") or {}
    if not tool or not isinstance(arguments, dict):
        return _error(_BAD_PARAMS, f"name one of {', '.join(TOOLS)}, with its arguments as an object")
    try:
        validate(tool, arguments)
        text, failed = json.dumps(call_tool(tool, arguments, config, directory, everywhere), ensure_ascii=False), False
    except Error as error:  # the model can act on this, so it is a result and not a protocol error
        text, failed = f"{error.message}. Hint: {error.hint}", True
    except OSError as error:
        text, failed = cause(error), True
    return {
        "result": {"content": [{"type": "text", "text": text.encode("utf-8", "replace").decode()}], "isError": failed}
    }


def _answer(method: str, params: Json, config: Config, directory: str, everywhere: bool) -> Json:
    if method == "initialize":
        version = params.get("protocolVersion") if params.get("protocolVersion") in _VERSIONS else _VERSIONS[0]
        about = {"name": "memwarden", "version": __version__}
        return {"result": {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": about}}
    if method == "tools/list":
        listed = [
            {
                "name": name,
                "description": tool.description,
                "inputSchema": schema(tool, everywhere),
                "annotations": {"readOnlyHint": name != "propose", "destructiveHint": False},
            }
            for name, tool in TOOLS.items()
        ]
        return {"result": {"tools": listed}}
    if method == "tools/call":
        return _call(params, config, directory, everywhere)
    # New clients open with `server/discover`, and fall back to `initialize` when that fails.
    return {"result": {}} if method == "ping" else _error(_NO_METHOD, "no such method")


def respond(line: bytes | None, config: Config, directory: str, everywhere: bool) -> Json | None:
    """The reply to one line, which is None if it was too long. A notification or a response gets no reply."""
    if line is None:
        return {"id": None} | _error(_INVALID, f"a message may have at most {MAX_MESSAGE:,} bytes")
    try:
        message = json.loads(line, parse_constant=int)
    except (ValueError, RecursionError):
        return {"id": None} | _error(_UNPARSED, "not JSON")
    message = message if isinstance(message, dict) else {}
    number = message.get("id") if type(message.get("id")) in (str, int) else None
    if "method" not in message and {"result", "error"} & message.keys():
        return None
    if (
        message.get("jsonrpc") != "2.0"
        or not isinstance(message.get("method"), str)
        or ("id" in message and number is None)
    ):
        return {"id": number} | _error(_INVALID, "not a JSON-RPC 2.0 request")
    if "id" not in message:
        return None
    if not isinstance(params := message.get("params") or {}, dict):
        return {"id": number} | _error(_BAD_PARAMS, "params must be an object")
    try:
        return {"id": number} | _answer(message["method"], params, config, directory, everywhere)
    except Exception:
        traceback.print_exc()
        return {"id": number} | _error(_INTERNAL, "a bug in memwarden")


def _lines() -> Iterator[bytes | None]:
    while line := sys.stdin.buffer.readline(MAX_MESSAGE + 1):
        too_long = len(line) > MAX_MESSAGE
        while too_long and line and not line.endswith(b"\n"):
            line = sys.stdin.buffer.readline(MAX_MESSAGE)
        if too_long or line.strip():
            yield None if too_long else line


def serve(config: Config, directory: str, everywhere: bool) -> None:
    for line in _lines():
        if reply := respond(line, config, directory, everywhere):
            sys.stdout.write(json.dumps({"jsonrpc": "2.0"} | reply) + "\n")
            sys.stdout.flush()
