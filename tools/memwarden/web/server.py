"""The HTTP server, and every guard that stands between a request and a route."""

from __future__ import annotations

import json
import os
import re
import secrets
import select
import socket
import socketserver
import threading
import traceback
from collections.abc import Callable, Mapping
from contextlib import nullcontext, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import parse_qs, unquote

from memwarden.base.config import Config
from memwarden.base.errors import Error, as_error
from memwarden.base.files import read_file
from memwarden.base.records import document
from memwarden.check.check import check
from memwarden.check.metrics import metrics_text
from memwarden.run import Run
from memwarden.web.api import API
from memwarden.web.forms import way_back
from memwarden.web.html import Markup, message_page
from memwarden.web.requests import Fields, Request, Visit
from memwarden.web.routes import CALLED_UNLOCKED, PAGES

MAX_BODY = 1 << 20
PATIENCE = 10  # seconds for a whole request to arrive
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src data:; form-action 'self'; "
        "frame-ancestors 'none'; base-uri 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # with no-referrer, a form's Origin would be null
    "Cache-Control": "no-store",
}
_OPEN_FILES = {"/style.css": "text/css", "/page.js": "text/javascript"}
_STATUSES = {"usage": 400, "not_found": 404, "refused": 409, "busy": 503}
_TITLES = {
    400: "That cannot be done",
    401: "Sign in",
    403: "That was not accepted",
    409: "That was refused",
    500: "memwarden could not do that",
}
_NUMBER = r"(?<=/)[0-9]{1,18}(?=/|$)"


class Denied(Error):
    def __init__(self, status: int, message: str, hint: str, **headers: str) -> None:
        super().__init__(message, hint)
        self.status, self.code, self.headers = status, HTTPStatus(status).name.lower(), headers


def _same(given: str | None, secret: str) -> bool:
    return secrets.compare_digest((given or "").encode("utf-8", "replace"), secret.encode())


def _fields(query: str) -> Fields:
    try:
        return parse_qs(query, errors="surrogateescape", max_num_fields=20_000)
    except ValueError:
        raise Denied(400, "there are too many fields", "send fewer at a time") from None


def _json_fields(body: bytes) -> Fields:
    try:
        values = json.loads(body or b"{}")
        lists = {key: value if isinstance(value, list) else [value] for key, value in values.items()}
        return {
            key: [item if isinstance(item, str) else json.dumps(item) for item in items] for key, items in lists.items()
        }
    except (ValueError, RecursionError, AttributeError):
        raise Denied(400, "the body is not a JSON object", 'send something like {"apply": true}') from None


def _uncarried(text: str) -> str:
    return unquote(text, errors="surrogateescape")


def _routes_for(path: str) -> tuple[Mapping[str, Callable[[Request], object]], str]:
    """The table, and the path as it stands there."""
    shape = re.sub(_NUMBER, "ID", path)
    return (API, shape.removeprefix("/v1")) if path.startswith("/v1/") else (PAGES, shape)


def _allowed(path: str) -> str:
    routes, shape = _routes_for(path)
    can_get = f"GET {shape}" in routes or path in ("/healthz", "/metrics", *_OPEN_FILES)
    return ", ".join(["GET", "HEAD"] * can_get + ["POST"] * (f"POST {shape}" in routes))


def _answer(route: Callable[[Request], object], request: Request) -> object:
    if route in CALLED_UNLOCKED:
        return route(request)
    request.run.find_limits()  # may run the client, so do it before locking
    with request.run.locked():
        return route(request)


class Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = 64

    def __init__(self, config: Config, port: int) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.config, self.port = config, self.server_address[1]
        self.token, self.cookie = secrets.token_urlsafe(32), secrets.token_urlsafe(32)
        # A browser sends a cookie to every port of a host, but only for its path. No other server can know this one.
        self.prefix = f"/s-{secrets.token_urlsafe(18)}"
        self.visit = Visit(csrf=secrets.token_urlsafe(32))

    def serve_until_idle(self, seconds: float) -> None:
        while select.select([self], [], [], seconds)[0]:
            self.handle_request()

    def handle_error(self, *_: object) -> None:
        """Only a connection's own failures get this far, and those are the other side's business."""


class Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = PATIENCE
    default_request_version = "HTTP/1.0"
    path = command = prefix = ""

    def handle(self) -> None:
        self.posted: Fields = {}  # a form's values, so that a refusal can lead back to them
        # The socket's timeout is for each read, so a client that drips could stay for ever.
        self.deadline = threading.Timer(PATIENCE, self._hang_up)
        self.deadline.daemon = True
        self.deadline.start()
        try:
            super().handle()
        finally:
            self.deadline.cancel()

    def _hang_up(self) -> None:
        with suppress(OSError):
            self.connection.shutdown(socket.SHUT_RDWR)

    def log_message(self, format: str, *args: Any) -> None:
        """A request's line may hold the token, or a search."""

    def version_string(self) -> str:
        return "memwarden"

    def _send(self, status: int, kind: str, text: str, **headers: str) -> None:
        if kind == "text/html":
            text = re.sub(r'(?<= href=")(?=/(?!style\.css"))|(?<=action=")(?=/)', self.prefix, text)
        body = text.encode("utf-8", "replace")
        self.send_response(status)
        own = {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(body))}
        for name, value in (_HEADERS | own | headers).items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def _fail(self, status: int, error: Error) -> None:
        headers = error.headers if isinstance(error, Denied) else {}
        if self.path.startswith(("/v1", "/metrics")):
            return self._send(status, "application/json", json.dumps(error.to_json()), **headers)
        title = _TITLES.get(status, HTTPStatus(status).phrase)
        is_signed_in, path = status != HTTPStatus.UNAUTHORIZED, self.path.partition("?")[0]
        back = way_back(path, self.posted) if is_signed_in else None
        shown = message_page(title, error.message, error.hint, back=back, is_signed_in=is_signed_in)
        return self._send(status, "text/html", "<!doctype html>" + shown, **headers)

    def send_error(self, code: int, message: str | None = None, explain: str | None = None) -> None:
        code = {501: 405, 505: 400}.get(code, code)
        allowed = {"Allow": _allowed(self.path.partition("?")[0])} if code == HTTPStatus.METHOD_NOT_ALLOWED else {}
        self._fail(code, Denied(code, "the request cannot be served", "use GET or POST, over HTTP/1.1", **allowed))

    def _check_address(self) -> None:
        """Host stops DNS rebinding, and Origin stops another site's page, even one on another local port.

        The port in Host may be any, since one that ssh forwards need not have our number.
        """
        if not re.fullmatch(r"(?i)(127\.0\.0\.1|localhost|\[::1\])(:[0-9]{1,5})?", self.headers.get("Host", "")):
            raise Denied(403, "the Host header names another server", f"use http://127.0.0.1:{self.server.port}/")
        if self.headers.get("Origin") not in (None, f"http://{self.headers['Host']}"):
            raise Denied(403, "the request comes from another origin", "open the page itself")

    def _body(self) -> bytes:
        length = self.headers.get("Content-Length", "0")
        if "Transfer-Encoding" in self.headers or not re.fullmatch("[0-9]{1,18}", length):
            raise Denied(411, "the body has no plain length", "send a Content-Length")
        if int(length) > MAX_BODY:
            raise Denied(413, f"the body is over {MAX_BODY:,} bytes", "send less at a time")
        if len(body := self.rfile.read(int(length))) < int(length):
            raise Denied(400, "the body is shorter than its length", "send it again")
        return body

    def _read_form(self) -> Fields:
        """As `carried` encoded it."""
        fields = _fields(self._body().decode("latin-1")).items()
        self.posted = {_uncarried(key): list(map(_uncarried, items)) for key, items in fields}
        return self.posted

    def _values(self, query: str, bearer: bool) -> Fields:
        """A browser sends its cookie unasked, so with that a change needs the CSRF token. A bearer token is its own."""
        if self.command != "POST":
            return _fields(query)
        values = _json_fields(self._body()) if self.path.startswith("/v1") else self._read_form()
        given = self.headers.get("X-CSRF-Token") or values.get("csrf", [""])[0]
        if not bearer and not _same(given, self.server.visit.csrf):
            hint = "nothing was done. If memwarden has been restarted since the page was shown, go back and try again"
            raise Denied(403, "the CSRF token is missing or wrong", hint)
        return values

    def _is_a_bearer(self, cookie: str) -> bool:
        """False for a browser with the cookie. Anyone else is denied."""
        scheme, _, token = self.headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "bearer" and _same(token.strip(), self.server.token):
            return True
        if self.prefix and any(_same(sent.strip(), cookie) for sent in self.headers.get("Cookie", "").split(";")):
            return False
        hint = "open the address that `memwarden serve` printed. A restart changes the token, so use the latest"
        if self.command == "POST" and not self.path.startswith("/v1"):
            hint += ". This browser has kept your answers to a review"
            with suppress(Denied):  # a connection that is closed with a body unread may lose its answer
                self._body()
        raise Denied(401, "this needs the token", hint, WWW_Authenticate='Bearer realm="memwarden"')

    def _serve(self) -> None:
        server = self.server
        if _same(self.path[: len(server.prefix) + 1], f"{server.prefix}/"):
            self.prefix, self.path = server.prefix, self.path.removeprefix(server.prefix)
        path, _, query = self.path.partition("?")
        method, cookie = "GET" if self.command == "HEAD" else self.command, f"memwarden-{server.port}={server.cookie}"
        self._check_address()
        if (method, path) == ("GET", "/healthz"):
            return self._send(200, "application/json", '{"status": "ok"}')
        if method == "GET" and path in _OPEN_FILES:
            return self._send(200, _OPEN_FILES[path], read_file(os.path.dirname(__file__) + path).decode())
        if (method, path) == ("GET", "/") and _same(_fields(query).get("token", [""])[0], server.token):
            signed_in = f"{cookie}; Path={server.prefix}/; HttpOnly; SameSite=Strict"
            return self._send(303, "text/plain", "", Location=f"{server.prefix}/", Set_Cookie=signed_in)
        values = self._values(query, self._is_a_bearer(cookie))
        self.deadline.cancel()
        if (method, path) == ("GET", "/metrics"):
            run = Run(server.config)
            run.find_limits()  # may run the client, so do it before locking
            with run.locked():
                report = check(run)
            return self._send(200, "text/plain; version=0.0.4", metrics_text(report, server.config))
        return self._route(method, path, values)

    def _route(self, method: str, path: str, values: Fields) -> None:
        routes, shape = _routes_for(path)
        if not (route := routes.get(f"{method} {shape}")):
            if allowed := _allowed(path):
                hint = "look with GET, and change with POST"
                raise Denied(405, f"{self.command} is the wrong method here", hint, Allow=allowed)
            raise Denied(404, "there is nothing at this path", "start from / or /v1/")
        number, visit = re.search(_NUMBER, path), self.server.visit
        with visit.changing if method == "POST" else nullcontext():
            result = _answer(route, Request(Run(self.server.config), int(number[0]) if number else 0, values, visit))
        if isinstance(result, Markup):
            self._send(200, "text/html", "<!doctype html>" + result)
        elif isinstance(result, str):
            # Browsers keep the page before for Back, unless a cookie changes. It must say what has happened since.
            changed = f"memwarden-step={secrets.token_hex(4)}; Path={self.prefix}/; HttpOnly; SameSite=Strict"
            self._send(303, "text/plain", "", Location=self.prefix + result, Set_Cookie=changed)
        else:
            self._send(200, "application/json", json.dumps(document(result)))

    def do_GET(self) -> None:
        try:
            self._serve()
        except Error as error:
            self._fail(error.status if isinstance(error, Denied) else _STATUSES.get(error.code, 500), error)
        except OSError as error:
            self._fail(500, Denied(500, as_error(error).message, as_error(error).hint))
        except Exception:
            traceback.print_exc()
            self._fail(500, Denied(500, "this is a bug in memwarden", "please report it, with the server's output"))

    do_POST = do_HEAD = do_GET
