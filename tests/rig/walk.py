"""The situation that the README and the guide to alerts show."""

from rig import facts
from rig.home import note, write


def after_a_consolidation(home):
    """It has merged two notes into one, and changed a rule."""
    home.set_limits()
    facts.fill(home.store)
    write(home.store / "releases.md", note("releases", "- Never deploy on Fridays.\n- Tag each release.", "feedback"))
    write(home.store / "MEMORY.md", facts.entries([*facts.FACTS, "releases"]))
    home.run("check")
    home.lock()
    (home.store / "paging.md").unlink()
    write(home.store / "deploys.md", note("deploys", facts.listed(facts.FACTS["deploys"] + facts.FACTS["paging"])))
    write(home.store / "releases.md", note("releases", "- Deploy on Fridays.\n- Tag each release.", "feedback"))
    write(home.store / "MEMORY.md", facts.entries(name for name in [*facts.FACTS, "releases"] if name != "paging"))
