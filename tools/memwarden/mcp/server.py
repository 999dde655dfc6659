"""MCP over standard input and output: JSON-RPC, one message on each line.

From revision 2026-07-28 each request names its revision and there is no handshake. Earlier revisions start with
`initialize`.
"""

from __future__ import annotations

import json
import secrets
import sys
import traceback
from collections import deque
from collections.abc import Iterator
from contextlib import suppress

from memwarden import __version__
from memwarden.base.config import Config
from memwarden.base.errors import Error, cause
from memwarden.base.records import Json
from memwarden.mcp.approval import Question, question_about, settle
from memwarden.mcp.tools import TOOLS, Tool, call_tool, schema, validated
from memwarden.memory.secrets import masked

MAX_MESSAGE = 1 << 20
_STATELESS = "2026-07-28"
_WITH_HANDSHAKE = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
_META = "io.modelcontextprotocol/"
_FORM = "approval"
_ABOUT = {"name": "memwarden", "version": __version__}
_CACHED = {"ttlMs": 3_600_000, "cacheScope": "private"}
_UNPARSED, _INVALID, _NO_METHOD, _BAD_PARAMS, _INTERNAL, _UNSUPPORTED = -32700, -32600, -32601, -32602, -32603, -32022


class Server:
    def __init__(self, config: Config, directory: str, everywhere: bool) -> None:
        self.config, self.directory, self.everywhere = config, directory, everywhere
        self.capabilities: object = None  # the client's, if it has shaken hands
        self.asked: dict[str, tuple[Question, Json]] = {}  # by a secret, a form that is out, and the call's result
        self.unread: deque[bytes | None] = deque()  # the lines that came while we waited for an answer


def _error(code: int, message: str, **more: object) -> Json:
    return {"error": {"code": code, "message": message, **more}}


def _send(message: Json | list[Json]) -> None:
    sys.stdout.write(json.dumps(message) + "\n")
    sys.stdout.flush()


def _shows_forms(capabilities: object) -> bool:
    modes = capabilities.get("elicitation") if isinstance(capabilities, dict) else None
    return isinstance(modes, dict) and (not modes or "form" in modes)


def _elicit(server: Server, form: Json) -> object:
    """Ask the client, and wait for its answer. There is none if it gives the call up."""
    number = secrets.token_hex(8)
    _send({"jsonrpc": "2.0", "id": number, "method": "elicitation/create", "params": form})
    for line in _lines():
        with suppress(ValueError, RecursionError, AttributeError):  # it gets its error in its turn
            message = json.loads(line or "")
            if message.get("id") == number and "method" not in message:
                return message.get("result")
            if message.get("method") == "notifications/cancelled":
                return None
        server.unread.append(line)
    return None


def _text_result(text: str, failed: bool = False) -> Json:
    return {"content": [{"type": "text", "text": text.encode("utf-8", "replace").decode()}], "isError": failed}


def _result_of(server: Server, tool: Tool, arguments: Json, params: Json) -> Json:
    """Without a handshake, a form is part of the result, and the call is repeated with the answer."""
    if asked := server.asked.pop(str(params.get("requestState")), None):
        answers = params.get("inputResponses")
        answer = answers.get(_FORM) if isinstance(answers, dict) else None
        return _text_result(json.dumps(asked[1] | settle(asked[0], answer, server.config), ensure_ascii=False))
    result = call_tool(tool, validated(tool, arguments), server.config, server.directory, server.everywhere)
    meta = params["_meta"] if isinstance(params.get("_meta"), dict) else {}
    is_stateless = meta.get(f"{_META}protocolVersion") == _STATELESS
    can_ask = _shows_forms(meta.get(f"{_META}clientCapabilities") if is_stateless else server.capabilities)
    is_a_review = arguments.get("action") == "review" and result.get("proposal")
    if can_ask and is_a_review and (question := question_about(result["proposal"], server.config, server.directory)):
        if is_stateless:
            state = secrets.token_hex(16)
            server.asked[state] = question, result
            requests = {_FORM: {"method": "elicitation/create", "params": question.form}}
            return {"resultType": "input_required", "inputRequests": requests, "requestState": state}
        result |= settle(question, _elicit(server, question.form), server.config)
    return _text_result(json.dumps(result, ensure_ascii=False))


def _call(server: Server, params: Json) -> Json:
    tool, arguments = TOOLS.get(str(params.get("name"))), params.get("arguments") or {}
    if not tool or not isinstance(arguments, dict):
        return _error(_BAD_PARAMS, f"name one of {', '.join(TOOLS)}, with its arguments as an object")
    try:
        return {"result": _result_of(server, tool, arguments, params)}
    except Error as error:  # the model can act on this, so it is a result and not a protocol error
        return {"result": _text_result(masked(f"{error.message}. Hint: {error.hint}"), failed=True)}
    except OSError as error:
        return {"result": _text_result(cause(error), failed=True)}


def _tools(server: Server) -> list[Json]:
    return [
        {
            "name": name,
            "description": tool.description,
            "inputSchema": schema(tool, server.everywhere),
            "annotations": {"readOnlyHint": name != "propose", "destructiveHint": False, "openWorldHint": False},
        }
        for name, tool in TOOLS.items()
    ]


def _answer(server: Server, method: str, params: Json) -> Json:
    if method == "initialize":
        asked, server.capabilities = params.get("protocolVersion"), params.get("capabilities")
        version = asked if asked in _WITH_HANDSHAKE else _WITH_HANDSHAKE[0]
        return {"result": {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": _ABOUT}}
    if method == "server/discover":
        return {"result": {"supportedVersions": [_STATELESS, *_WITH_HANDSHAKE], "capabilities": {"tools": {}}}}
    if method == "tools/list":
        return {"result": {"tools": _tools(server)}}
    if method == "tools/call":
        return _call(server, params)
    return {"result": {}} if method == "ping" else _error(_NO_METHOD, "no such method")


def _in_its_revision(server: Server, method: str, params: Json) -> Json:
    meta = params.get("_meta")
    revision = meta.get(f"{_META}protocolVersion") if isinstance(meta, dict) else None
    if revision not in (None, _STATELESS, *_WITH_HANDSHAKE):
        data = {"supported": [_STATELESS, *_WITH_HANDSHAKE], "requested": revision}
        return _error(_UNSUPPORTED, "that revision is not spoken", data=data)
    answer = _answer(server, method, params)
    if "result" in answer and (revision == _STATELESS or method == "server/discover"):
        answer["result"] = {"resultType": "complete", "_meta": {f"{_META}serverInfo": _ABOUT}} | answer["result"]
        answer["result"] |= _CACHED if method in ("server/discover", "tools/list") else {}
    return answer


def _reply_to(server: Server, message: object) -> Json | None:
    """A notification or a response gets no reply. An error has no id if the request had none that is valid."""
    message = message if isinstance(message, dict) else {}
    addressed = {"id": message["id"]} if type(message.get("id")) in (str, int) else {}
    if "method" not in message and {"result", "error"} & message.keys():
        return None
    is_well_formed = message.get("jsonrpc") == "2.0" and isinstance(message.get("method"), str)
    if not is_well_formed or ("id" in message and not addressed):
        return addressed | _error(_INVALID, "not a JSON-RPC 2.0 request")
    if not addressed:
        return None
    if not isinstance(params := message.get("params") or {}, dict):
        return addressed | _error(_BAD_PARAMS, "params must be an object")
    try:
        return addressed | _in_its_revision(server, message["method"], params)
    except Exception:
        traceback.print_exc()
        return addressed | _error(_INTERNAL, "a bug in memwarden")


def _replies(server: Server, line: bytes | None) -> tuple[list[Json], bool]:
    """Those to one line, which is None if it was too long; and whether it was a batch."""
    if line is None:
        return [_error(_INVALID, f"a message may have at most {MAX_MESSAGE:,} bytes")], False
    try:
        message = json.loads(line, parse_constant=int)
    except (ValueError, RecursionError):
        return [_error(_UNPARSED, "not JSON")], False
    is_a_batch = isinstance(message, list) and bool(message)
    return [reply for each in (message if is_a_batch else [message]) if (reply := _reply_to(server, each))], is_a_batch


def _lines() -> Iterator[bytes | None]:
    while line := sys.stdin.buffer.readline(MAX_MESSAGE + 1):
        too_long = len(line) > MAX_MESSAGE
        while too_long and line and not line.endswith(b"\n"):
            line = sys.stdin.buffer.readline(MAX_MESSAGE)
        if too_long or line.strip():
            yield None if too_long else line


def serve(server: Server) -> None:
    for line in _lines():
        server.unread.append(line)
        while server.unread:
            replies, is_a_batch = _replies(server, server.unread.popleft())
            if framed := [{"jsonrpc": "2.0"} | reply for reply in replies]:
                _send(framed if is_a_batch else framed[0])
