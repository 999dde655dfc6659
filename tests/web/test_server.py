import json
import re
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import quote, urlencode

import pytest

from rig.home import contents, note, pointers, write
from rig.web import browsing, serving

HOSTILE = '<img src=x onerror="document.title=1">'
BODY = f"</code></div>{HOSTILE} {'long' * 200}"
ODD_NAME = f"{HOSTILE}%41\n\udce9.md"


@pytest.fixture
def server(guarded):
    """Event 2 is an unreviewed consolidation that removed three notes; proposal 1 archives a fourth."""
    write(guarded.store / ODD_NAME, note(HOSTILE, HOSTILE), age=3600)
    guarded.run("check")
    guarded.lock()
    for name in ("note-1.md", "note-2.md", ODD_NAME):
        (guarded.store / name).unlink()
    write(guarded.store / "note-3.md", note("three", BODY, description=HOSTILE))
    guarded.run("archive", "note-8", "--propose", "--reason", HOSTILE)
    with serving(guarded) as served:
        served.api("GET", "/")
        yield served


def pages(home):
    store = urlencode({"store": home.store})
    return [
        "/",
        f"/store?{store}&q={quote(HOSTILE)}",
        f"/note?{store}&note=note-3",
        f"/search?q={quote(HOSTILE)}",
        "/events",
        "/events/2",
        "/proposals",
        "/proposals/1",
    ]


def pages_without_json(home):
    gone = {"store": home.store, "note": ODD_NAME}
    queries = [("note", gone), ("note/restore", gone | {"version": 2})]
    queries += [(path, {"store": home.store, "statement": BODY}) for path in ("why", "forget")]
    return [f"/{path}?{urlencode(query, errors='surrogateescape')}" for path, query in queries]


@pytest.mark.needs("chromium", "chromedriver")
def test_in_a_browser_a_consolidation_is_reviewed_and_a_proposal_applied(guarded, server):
    with browsing(guarded) as browser:
        browser.open(server.url)
        for width in (1200, 360):
            browser.emulate(width, 800)
            for path in (*pages(guarded), *pages_without_json(guarded), "/sync"):
                browser.open(f"http://127.0.0.1:{server.port}{path}")
                assert browser.script(
                    "return [document.images.length, document.documentElement.scrollWidth <= innerWidth]"
                ) == [0, True]
        # An address without the sign-in's path is refused, and the page's script then sends it on.
        assert all("401" in each["message"] for each in browser.send("/se/log", type="browser"))
        for step in ("Stores", "Consolidation"):
            browser.press(step)
        for name in ("note-2.md", "%41"):
            browser.click(name)
        for step in ("Preview my choices", "Apply to"):
            browser.press(step)
        assert [(guarded.store / name).exists() for name in ("note-1.md", "note-2.md", ODD_NAME)] == [False, True, True]
        for step in ("Proposals", "Archive", "Apply to 2 files"):
            browser.press(step)
        assert "note-8.md" in (guarded.store / "MEMORY-archive.md").read_text()
        for step in ("Stores", "Consolidation", "Acknowledge"):
            browser.press(step)
        assert browser.send("/se/log", type="browser") == []
    assert guarded.check()["unreviewed"] == []


def test_text_stays_text_on_every_page_and_looking_uses_up_no_alert(guarded, server):
    write(guarded.store / "MEMORY.md", pointers(200) + HOSTILE)
    for path in pages_without_json(guarded):
        response = server.request("GET", path)
        assert response.status == 200 and "&lt;img" in response.text and "<img" not in response.text
    for path in pages(guarded):
        response = server.request("GET", path)
        assert response.status == 200 and "<img" not in response.text
        assert response.headers["Content-Security-Policy"].startswith("default-src 'none'")
        assert server.api("GET", path)["schema"] == 1
    assert re.search(r"Note 200.*loads nothing below this line.*&lt;img", server.request("GET", pages(guarded)[1]).text)
    assert "Stale: MEMORY.md changed" in server.request("GET", "/proposals/1").text
    assert len(guarded.check("--timer", status=1)["events"]) > 1


def test_the_api_previews_applies_and_has_one_error_shape(guarded, server):
    assert not server.api("POST", "/events/2/restore", {"files": ["note-1.md"]})["applied"]
    assert server.api("POST", "/events/2/restore", {"files": ["note-1.md"], "apply": True})["applied"]
    write(guarded.store / "note-3.md", "edited since")
    for method, path, body, status in (
        ("POST", "/events/2/restore", {"apply": True}, 409),
        ("POST", "/events/2/restore", {"files": [], "apply": True}, 400),
        ("POST", "/events/2/restore", "[", 400),
        ("GET", "/events/99", None, 404),
        ("GET", "/events/2/ack", None, 405),
        ("DELETE", "/events/2", None, 405),
        ("GET", "/nothing", None, 404),
    ):
        assert list(server.api(method, path, body, status)) == ["code", "message", "hint"]
    assert (
        server.api("POST", "/proposals/1/reject")["rejected"] == 1
        and server.api("GET", "/proposals")["proposals"] == []
    )
    assert server.api("POST", "/proposals", {"store": str(guarded.project), "action": "repair"})["proposal"]
    assert "memwarden_unreviewed_events" in server.request("GET", "/metrics").text


def test_only_healthz_and_the_style_are_open(guarded, server):
    assert json.loads(server.request("GET", "/healthz", headers={}).text) == {"status": "ok"}
    assert server.request("GET", "/style.css", headers={}).status == 200
    assert "A restart changes the token" in server.request("GET", "/", headers={}).text
    for path in (
        *pages(guarded),
        *pages_without_json(guarded),
        "/sync",
        "/v1/",
        "/metrics",
        "/?token=wrong",
        f"/v1/?token={server.token}",
    ):
        for headers in ({}, {"Authorization": "Bearer é"}, {"Cookie": f"memwarden-{server.port}={server.token}"}):
            assert server.request("GET", path, headers=headers).status == 401


def test_another_host_another_origin_and_a_missing_csrf_token_are_refused(guarded, server):
    entry = server.request("GET", f"/?token={server.token}", headers={})
    assert entry.status == 303 and "HttpOnly; SameSite=Strict" in entry.headers["Set-Cookie"]
    cookie, prefix = {"Cookie": entry.headers["Set-Cookie"].partition(";")[0]}, entry.headers["Location"]
    csrf = (
        "csrf="
        + re.search(r'name="csrf" value="([^"]+)', server.request("GET", f"{prefix}proposals/1", headers=cookie).text)[
            1
        ]
    )
    before = contents(guarded.store)
    for body, headers in (
        ("", {}),
        ("csrf=wrong", {}),
        (csrf, {"Host": f"attacker.invalid:{server.port}"}),
        (csrf, {"Origin": "http://127.0.0.1:1"}),
        (csrf, {"Origin": "null"}),
    ):
        assert server.request("POST", f"{prefix}proposals/1/apply", body, cookie | headers).status == 403
    assert server.request("POST", f"{prefix}v1/proposals/1/apply", "{}", cookie).status == 403
    assert contents(guarded.store) == before
    assert server.request("POST", f"{prefix}proposals/1/apply", csrf, cookie).status == 303


@pytest.mark.needs("chromium", "chromedriver")
def test_another_server_on_the_same_host_gets_nothing_of_the_sign_in(guarded, server):
    received = []

    class Other(BaseHTTPRequestHandler):
        def do_GET(self):
            received.append(str(self.headers))
            self.send_response(200), self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Other) as other, browsing(guarded) as browser:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        browser.open(server.url)
        browser.script(f"location = 'http://127.0.0.1:{other.server_port}/'")
        browser.find("//body[not(main)]")
        other.shutdown()
    assert received and not [headers for headers in received if "Cookie" in headers or "/s-" in headers]


def test_it_speaks_http_as_the_standard_asks_and_works_through_a_forwarded_port(server):
    assert server.request("GET", "/v1/", headers={}).headers["WWW-Authenticate"].startswith("Bearer")
    assert server.request("GET", "/v1/events/2/ack").headers["Allow"] == "POST"
    assert server.request("DELETE", "/v1/proposals").headers["Allow"] == "GET, HEAD, POST"
    head = server.request("HEAD", "/", headers={"Authorization": f"bearer {server.token}", "Host": "localhost:9000"})
    assert (head.status, head.text, int(head.headers["Content-Length"]) > 0) == (200, "", True)


@pytest.mark.parametrize("host", ["localhost.example.invalid", "127.0.0.1.example.invalid:80", "localhost:80@x"])
def test_a_host_that_only_starts_like_ours_is_refused(server, host):
    headers = {"Authorization": f"Bearer {server.token}", "Host": host}
    assert server.request("GET", "/v1/", headers=headers).status == 403


def test_no_path_outside_a_store_can_be_read(guarded, server):
    outside = write(guarded.root / "docs/MEMORY.md", "PRIVATE")
    (guarded.store / "link.md").symlink_to(outside)
    (guarded.store / "MEMORY.md").unlink()
    (guarded.store / "MEMORY.md").symlink_to(outside)
    queries = [
        {"store": guarded.store, "note": name}
        for name in (outside, "../../../../../docs/MEMORY.md", "link.md", "MEMORY.md", "\0")
    ]
    for query in (*queries, {"store": outside.parent, "note": "MEMORY.md"}):
        assert server.request("GET", f"/note?{urlencode(query)}").status in (400, 404, 409)
        assert "PRIVATE" not in server.request("GET", f"/v1/store?{urlencode(query)}&q=private").text
    assert server.request("GET", "/../../../etc/passwd").status == 404


def test_it_listens_on_loopback_only_and_caps_bodies(server):
    with open("/proc/net/tcp") as table:
        assert {line.split()[1] for line in table if f":{server.port:04X} 00000000:0000 0A" in line} == {
            f"0100007F:{server.port:04X}"
        }
    headers = {"Authorization": f"Bearer {server.token}", "Content-Length": str(2**21)}
    assert server.request("POST", "/v1/events/2/ack", headers=headers).status == 413


def test_a_client_that_drips_is_hung_up_on_and_holds_nobody_up(server):
    with socket.create_connection(("127.0.0.1", server.port)) as slow, pytest.raises(ConnectionError):
        slow.sendall(b"GET / HTTP/1.1\r\nX: ")
        for _ in range(120):
            slow.sendall(b"x")
            server.api("GET", "/events")
            time.sleep(0.5)


def test_a_form_that_is_posted_without_its_previews_fingerprint_changes_nothing(guarded, server):
    before = contents(guarded.store)
    for path, fields in (("/proposals/1/apply", {}), ("/events/2/restore", {"files": "note-1.md", "apply": "true"})):
        response = server.request("POST", path, urlencode(fields))
        assert response.status == 303 and response.headers["Location"].endswith("changed=1")
    assert contents(guarded.store) == before
