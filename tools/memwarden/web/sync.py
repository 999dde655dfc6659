"""The state of sync: the other machines, the last exchange, and what is held back."""

from __future__ import annotations

from memwarden.base.paths import tilde
from memwarden.base.sync_state import Hindrance, SyncState, load_sync_state
from memwarden.base.words import count, some
from memwarden.check.sync import as_of_now
from memwarden.run import Run
from memwarden.web.html import Markup, card, empty, h, heading, message, notice, page, when

_OFF = (
    "sync is off, so this machine shares its memory with no other",
    "to turn it on, run `memwarden sync PLACE --apply` on each machine, with a git URL or a shared folder",
)


def _last_exchange(state: SyncState) -> list[object]:
    return ["last exchange ", when(state.succeeded)] if state.succeeded else ["no exchange yet"]


def _state_of(run: Run) -> SyncState:
    return as_of_now(run.history, load_sync_state(run.config.state_dir))


def sync_notice(run: Run) -> Markup | None:
    """For the overview."""
    if not (state := _state_of(run)).place:
        return None
    told = [f"Sync with {some(state.other_names) or 'no other machine yet'}: ", _last_exchange(state)]
    if state.failing_since:
        told += ["; it began to fail ", when(state.failing_since)]
    if state.held:
        told.append(f"; {count(len(state.held), 'thing')} held back")
    tone = "warn" if state.held or state.failing_since else "unknown"
    return notice(tone, [told, "."], h("a", "Machines", href="/sync"))


def _held(hindrance: Hindrance) -> Markup:
    way_on = hindrance.event and [" ", h("a", f"Review event {hindrance.event}", href=f"/events/{hindrance.event}")]
    return h("li", message(hindrance.text), way_on)


def sync_page(run: Run) -> Markup:
    state = _state_of(run)
    if not state.place:
        off = h("section.card", h("div.inset", (h("p", message(text)) for text in _OFF)))
        return page("Machines", heading("Machines"), off, section="/sync")
    others = sorted((state.others or {}).values(), key=lambda each: -each["time"])
    rows = (
        h("li.spread", h("strong", each["name"]), h("span.muted", "last news ", when(each["time"]))) for each in others
    )
    held = h("ul.rows", map(_held, state.held))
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
        card("Held back", held if state.held else empty("Nothing is held back.")),
        section="/sync",
    )
