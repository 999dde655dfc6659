"""Screenshot every view of the page on made-up stores: `python3 tests/screenshots.py FOLDER`. docs/page.png is one."""

import shutil
import sys
import tempfile
from pathlib import Path
from urllib.parse import urlencode

from rig.home import REPOSITORY, Home, later, note, pointers, write
from rig.web import browsing, serving

DAY = 86400
TONE = """Never publish a draft before the user has read it aloud.

**Why:** two posts went out with placeholder links. See [[note-3]].

Preview with:

```sh
hugo server --buildDrafts --port 1414
```"""


def furnish(home):
    home.set_limits()
    blog, api, _ = (home.fill(12, home.store_of(home.add_project(name))) for name in ("blog", "api", "dotfiles"))
    shutil.copytree(REPOSITORY / "docs/sample", home.store)
    sample = (home.store / "MEMORY.md").read_text().splitlines(keepends=True)
    write(blog / "tone.md", note("tone", TONE, "feedback"))
    write(blog / "images.md", note("images", "Never publish an image without alt text.", "feedback"))
    for day in range(40, 0, -2):
        write(home.store / "MEMORY.md", "".join(sample[: len(sample) - 3 * day + 6]))
        write(api / "MEMORY.md", pointers(12) + "".join(f"- Endpoint {n} is versioned\n" for n in range(158 - 2 * day)))
        write(
            blog / "MEMORY.md",
            pointers(12)
            + "- [Tone](tone.md) — plain words\n- [Images](images.md)\n"
            + "".join(f"- Post {n} is out\n" for n in range(110 - day * 2 - 35 * (day < 22))),
        )
        if day == 20:
            home.lock(day * DAY, blog)
        home.run("check", status=None, launcher=later(-day * DAY))
    home.run("ack")
    home.lock(3 * 3600, blog)
    for name in ("tone.md", "note-4.md"):
        (blog / name).unlink()
    write(blog / "images.md", note("images", "Publish an image without alt text.", "feedback"), age=3 * 3600)
    write(blog / "note-3.md", note("note-3", "The body of note-3, with note-4 merged in."), age=3 * 3600)
    write(
        blog / "MEMORY.md",
        pointers(3) + pointers(8, 5) + "- [Images](images.md)\n" + "".join(f"- Post {n} is out\n" for n in range(71)),
        age=3 * 3600,
    )
    write(home.store / "orphan.md", note("orphan"))
    write(api / "errors.md", note("errors", "Never return a stack trace to a client.", "feedback"))
    home.run("fit", "--propose", "--reason", "the index is cut")
    return home.check(status=1)["unreviewed"][0]["id"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="mw") as root:
        event = furnish(home := Home(root))
        store = urlencode({"store": home.store})
        views = {
            "overview": "/",
            "store": f"/store?{store}&q=midnight",
            "note": f"/note?{store}&note=deploy",
            "events": "/events",
            "week": "/week",
        }
        views |= {
            "event": f"/events/{event}",
            "preview": f"/events/{event}/preview?scope=chosen&rest=back",
            "search": "/search?q=versioned+posts",
            "index": f"/note?{store}&note=MEMORY.md",
            "proposals": "/proposals",
            "proposal": "/proposals/1",
            "gone": f"/note?{urlencode({'store': home.store_of(home.path / 'src/blog')})}&note=tone.md",
            "why": f"/why?{store}&statement=The+body+of+orphan.",
            "sync": "/sync",
            "error": "/events/999",
        }
        with serving(home) as server, browsing(home) as browser:
            browser.open(server.url)
            for name, path in views.items():
                for width, scheme in ((1180, "light"), (390, "dark")):
                    browser.emulate(width, 500, scheme)
                    browser.open(f"http://127.0.0.1:{server.port}{path}")
                    browser.emulate(
                        width, min(1500, browser.script("return document.documentElement.scrollHeight")), scheme
                    )
                    write(Path(sys.argv[1], f"{name}-{scheme}.png"), browser.screenshot())
            browser.emulate(1180, 910, "light")
            browser.open(f"http://127.0.0.1:{server.port}{views['event']}")
            write(Path(sys.argv[1], "page.png"), browser.screenshot())
