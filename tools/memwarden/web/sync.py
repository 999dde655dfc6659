"""The state of sync: the other machines, the last exchange, and what is held back."""

from __future__ import annotations

from memwarden.base.paths import tilde
from memwarden.base.sync_state import SyncState
from memwarden.base.words import count, some
from memwarden.web.html import Markup, card, empty, h, heading, message, notice, page, when

_OFF = (
    "sync is off, so this machine shares its memory with no other",
    "to turn it on, run `memwarden sync PLACE --apply` on each machine, with a git URL or a shared folder",
)


def _last_exchange(state: SyncState) -> list[object]:
    return ["last exchange ", when(state.succeeded)] if state.succeeded else ["no exchange yet"]


def sync_notice(state: SyncState) -> Markup | None:
    """For the overview."""
    if not state.place:
        return None
    told = [f"Sync with {some(state.other_names) or 'no other machine yet'}: ", _last_exchange(state)]
    told += [
        ", and failing since" * bool(state.failing_since),
        f"; {count(len(state.held), 'thing')} held back" * bool(state.held),
    ]
    return notice(
        "warn" if state.held or state.failing_since else "unknown", [told, "."], h("a", "Machines", href="/sync")
    )


def sync_page(state: SyncState) -> Markup:
    if not state.place:
        off = h("section.card", h("div.inset", (h("p", message(text)) for text in _OFF)))
        return page("Machines", heading("Machines"), off, section="/sync")
    others = sorted((state.others or {}).values(), key=lambda each: -each["time"])
    rows = (
        h("li.spread", h("strong", each["name"]), h("span.muted", "last news ", when(each["time"]))) for each in others
    )
    held = h("ul.rows", (h("li", message(each.text)) for each in state.held))
    failing = state.failing_since and [
        "Sync began to fail ",
        when(state.failing_since),
        ". ",
        message(state.failure or ""),
    ]
    return page(
        "Machines",
        heading("Machines", "Through ", h("span.name", tilde(state.place)), " · ", _last_exchange(state)),
        failing and notice("alert", failing),
        card("The others", h("ul.rows", rows) if others else empty("No other machine has published there yet.")),
        card("Held back", held if state.held else empty("The last exchange held nothing back.")),
        section="/sync",
    )
