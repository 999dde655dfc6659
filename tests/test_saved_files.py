"""Files as people save them give the clean file's result, or a message that names the cause."""

import json

import pytest

from rig.home import note, pointers, rules, write

FORMS = {
    "BOM": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "both, with no last line end": lambda text: "\ufeff" + text.rstrip().replace("\n", "\r\n"),
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "UTF-16": lambda text: text.encode("utf-16"),
}
CONFIG = "[limits]\nlines = 10\nunits = 900\n[stores]\nignore = ~/a\n  ~/src/shop\n"
CONFIG_FORMS = {name: form for name, form in FORMS.items() if name != "UTF-16"} | {
    "capitals": lambda text: text.replace("limits", "LIMITS").replace("lines", "Lines"),
    "indented": lambda text: text.replace("\n", "\n\t ").replace("[stores]", "[ stores ]"),
    "comments": lambda text: "; mine\n" + text.replace("\n", " # why\n"),
    "quotes and colons": lambda text: text.replace("= 10", ': "10"').replace("~/src/shop", "'~/src/shop/'"),
}


@pytest.mark.parametrize("form", CONFIG_FORMS)
def test_the_config(home, form):
    home.fill(20)
    home.configure(CONFIG_FORMS[form](CONFIG))
    report = home.check()
    assert (report["limits"]["lines"], report["limits"]["units"], report["stores"], report["findings"]) == (
        10,
        900,
        [],
        [],
    )


@pytest.mark.parametrize(
    ("text", "status", "words"),
    [
        ("[check]\nwran = 70\n", 0, "did you mean check.warn"),
        ("[alerts]\ncommand = x\n", 0, "did you mean alert.command"),
        ("warn = 70\n", 0, "did you mean check.warn"),
        ("[check]\nwarn = 0.8\n", 2, "line 2: check.warn is '0.8'"),
        ("[check]\nwarn = 95\n", 2, "above check.alert"),
        ("[check]\n".encode("utf-16"), 2, "save it as UTF-8"),
        (b"# caf\xe9\n[check]\nwran = 70\n", 0, "did you mean check.warn"),
        ("[check\n", 2, "line 1: neither"),
        ("[stores]\nextra = notes\n", 2, "starts with /"),
    ],
)
def test_a_mistake_in_the_config_is_named(home, text, status, words):
    home.configure(text)
    done = home.run("check", status=status)
    assert words in done.out + done.err


@pytest.mark.parametrize("form", FORMS)
def test_an_index_and_its_notes(guarded, form):
    write(guarded.store / "MEMORY.md", FORMS[form](pointers(8)))
    write(guarded.store / "note-1.md", FORMS[form](note("One", "A zebra.", "Feedback").replace("type:", "Type :")))
    assert rules(guarded.json("lint")) == (["index-utf16"] if form == "UTF-16" else [])
    (found,) = guarded.json("search", "zebra", "--type", "feedback")["results"]
    assert (found["file"], found["description"]) == ("note-1.md", "about One")


@pytest.mark.parametrize("form", [*FORMS, "a comment"])
def test_the_clients_settings(guarded, form):
    write(
        guarded.settings,
        FORMS.get(form, lambda text: "// mine\n" + text)(json.dumps({"autoMemoryEnabled": False}, indent=2)),
    )
    assert rules(guarded.check()) == ["memory-off" if form in FORMS else "settings-unreadable"]
