"""The situation that the README and the guide to alerts show."""

from rig import facts
from rig.home import note, write


def after_a_consolidation(home):
    """It has merged two notes into one, and left out a fact."""
    home.set_limits()
    facts.fill(home.store)
    home.run("check")
    home.lock()
    (home.store / "paging.md").unlink()
    _, *kept = facts.FACTS["deploys"]
    write(home.store / "deploys.md", note("deploys", facts.listed([*kept, *facts.FACTS["paging"]]).rstrip()))
    write(home.store / "MEMORY.md", facts.entries(name for name in facts.FACTS if name != "paging"))
