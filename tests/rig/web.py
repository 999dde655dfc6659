"""A running `memwarden serve`, and a real browser to look at it with."""

import base64
import html
import http.client
import json
import os
import re
import signal
import subprocess
from contextlib import contextmanager
from urllib.parse import unquote, urlencode, urlsplit

from rig.home import MEMWARDEN

TAB, ENTER, LEFT, RIGHT = "\ue004", "\ue007", "\ue012", "\ue014"  # as WebDriver spells them


def _request(port, method, path, body=None, headers=None):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body, headers or {})
    response = connection.getresponse()
    response.text = response.read().decode()
    connection.close()
    return response


class Served:
    def __init__(self, url):
        self.url, self.port, self.token = url, urlsplit(url).port, url.partition("token=")[2]

    def request(self, method, path, body=None, headers=None):
        """With the bearer token, unless other `headers` are given."""
        return _request(
            self.port, method, path, body, {"Authorization": f"Bearer {self.token}"} if headers is None else headers
        )

    def text(self, path, **query):
        """A page's words, without its markup."""
        response = self.request("GET", f"{path}?{urlencode(query)}")
        assert response.status == 200, response.text
        return " ".join(html.unescape(re.sub("<[^>]*>", " ", response.text)).split())

    def fields_in(self, page):
        hidden = re.findall('<input type="hidden" name="(.*?)" value="(.*?)">', page)
        fields = {}
        for name, value in hidden:
            fields.setdefault(unquote(name), []).append(unquote(value))
        return fields

    def apply(self, action, **fields):
        """Post a form, and apply its preview, as a browser would. Returns the page that says what was done."""

        def post(values):
            onwards = self.request("POST", action, urlencode(values, doseq=True)).headers["Location"]
            return self.request("GET", onwards).text

        return post(self.fields_in(post(fields)))

    def api(self, method, path, body=None, status=200):
        response = self.request(method, "/v1" + path, body)
        assert response.status == status, response.text
        return json.loads(response.text)


@contextmanager
def serving(home, port=0):
    with subprocess.Popen(
        [*MEMWARDEN, "serve", *([] if port is None else ["--port", str(port)])],
        env=home.env,
        cwd=home.project,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            yield Served(process.stdout.readline().strip())
        finally:
            process.terminate()
        assert not (errors := process.stderr.read()), errors


class Browser:
    """Just enough of the WebDriver protocol."""

    def __init__(self, port):
        self.port, self.session = port, ""
        flags = [
            "headless",
            "disable-gpu",
            "disable-quic",
            "no-first-run",
            "disable-background-networking",
            "disable-sync",
        ]
        flags += ["disable-component-update", "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        options = {"binary": "/usr/bin/chromium", "args": flags + ["no-sandbox"] * (os.geteuid() == 0)}
        wanted = {
            "goog:chromeOptions": options,
            "timeouts": {"implicit": 20000},
            "goog:loggingPrefs": {"browser": "ALL"},
        }
        self.session = "/" + self.send("", capabilities={"alwaysMatch": wanted})["sessionId"]

    def send(self, path, method="POST", **body):
        response = _request(self.port, method, f"/session{self.session}{path}", body if method == "POST" else None)
        assert response.status == 200, response.text
        return json.loads(response.text)["value"]

    def open(self, url):
        """An address without the sign-in's path is sent on to it, which is waited for."""
        self.send("/url", url=url)
        if url.startswith("http://127.0.0.1:"):
            self.find("//nav")

    def find(self, xpath):
        """Waits until there is such an element."""
        return "/element/" + next(iter(self.send("/element", using="xpath", value=xpath).values()))

    def click_on(self, xpath):
        """In the middle of the window, where no bar of buttons lies over it."""
        element = self.send("/element", using="xpath", value=xpath)
        self.send("/execute/sync", script="arguments[0].scrollIntoView({block: 'center'})", args=[element])
        self.send(self.find(xpath) + "/click")

    def click(self, label):
        self.click_on(f"//label[contains(., '{label}')]")

    def press(self, text):
        """Click on what leads to another page, and wait for that."""
        self.script("document.body.dataset.left = 1")
        self.click_on(f"//*[self::a or self::button][contains(., '{text}')]")
        self.find("//body[not(@data-left)]")

    def choose(self, about, answer):
        """In the review's question whose name holds `about`."""
        self.click_on(f"//*[@role = 'radiogroup'][contains(@aria-label, '{about}')]/label[contains(., '{answer}')]")

    def type(self, keys):
        presses = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        self.send("/actions", actions=[{"type": "key", "id": "keyboard", "actions": presses}])

    @property
    def text(self):
        return self.script("return document.body.innerText")

    def script(self, source):
        return self.send("/execute/sync", script=source, args=[])

    def emulate(self, width, height, scheme="light"):
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.send("/goog/cdp/execute", cmd="Emulation.setDeviceMetricsOverride", params=metrics)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.send("/goog/cdp/execute", cmd="Emulation.setEmulatedMedia", params={"features": features})

    def screenshot(self):
        return base64.b64decode(self.send("/screenshot", "GET"))


@contextmanager
def browsing(home):
    env = home.env | {"PATH": "/usr/bin:/bin"}  # Debian's chromium is a shell script
    with subprocess.Popen(
        ["/usr/bin/chromedriver", "--port=0"], env=env, stdout=subprocess.PIPE, text=True, start_new_session=True
    ) as driver:
        try:
            port = next(found[1] for line in driver.stdout if (found := re.search(r"successfully on port (\d+)", line)))
            yield (browser := Browser(int(port)))
            browser.send("", "DELETE")
        finally:
            os.killpg(driver.pid, signal.SIGKILL)
