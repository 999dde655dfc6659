"""Which events have one cause, from a table of cases."""

import pytest

from memwarden.history.records import Event
from memwarden.memory.stores import Store
from memwarden.report.causes import by_cause

FIRST = Event(*[None] * 17)._replace(id=1, kind="loss", time=0, store=Store("/a", "agent", "/shop"), commit="abc")
OTHER = Store("/b", "agent", "/shop")
CASES = {  # how the second event differs, what both have besides, and whether they have one cause
    "another subagent at the same moment": ({"store": OTHER, "time": 5}, {}, True),
    "or some minutes later": ({"store": OTHER, "time": 600}, {}, False),
    "or at another commit": ({"store": OTHER, "commit": "def"}, {}, False),
    "or within a consolidation's hour": ({"store": OTHER, "time": 600}, {"kind": "consolidation"}, True),
    "another project": ({"store": Store("/b", "project", "/blog")}, {"commit": None}, False),
    "the same store again": ({"time": 5}, {}, False),
    "the same session": ({"time": 900, "commit": "def"}, {"session": "s"}, True),
    "the same session on the next day": ({"time": 90000}, {"session": "s"}, False),
    "another session": ({"store": OTHER, "session": "t"}, {"session": "s"}, False),
}


@pytest.mark.parametrize("case", CASES)
def test_what_has_one_cause(case):
    differences, shared, is_one = CASES[case]
    first = FIRST._replace(**shared)
    assert len(by_cause([first, first._replace(id=2, **differences)])) == (1 if is_one else 2)
