"""Measure search and the relevance gate on labelled stores: `python3 tests/benchmark_recall.py FOLDER...`.

Each FOLDER holds stores NAME/, each beside a NAME.json that lists [question, [the files that answer it]].
"""

import json
import os
import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tools"))

from memwarden.base.config import load_config
from memwarden.recall.catalogue import store_part, with_catalogue
from memwarden.recall.prompts import MOST, relevant
from memwarden.recall.search import Query, search
from memwarden.run import Run
from rig.home import Home


def measure(folder, config):
    asked = {
        str(file.with_suffix("").resolve()): json.loads(file.read_text()) for file in sorted(folder.glob("*.json"))
    }
    found, passed, strays, quoted = [], [], [], []
    for store, questions in asked.items():
        for question, files in questions:
            run = Run(config)
            with run.locked():
                results = search(run, Query(question, 5), run.find_and_snapshot(store)).results
            found.append(any(result.file in files for result in results))

        def gate(database, store=store, questions=questions):
            part = store_part(database, store)
            for question, files in questions:
                passed.append(any(hit.key[1].decode() in files for hit, _ in relevant(database, part, question)[:MOST]))
            others = (question for other in asked if other != store for question, _ in asked[other])
            for matches in (relevant(database, part, question)[:MOST] for question in others):
                strays.append(bool(matches))
                quoted.append(any(match.is_sure for match in matches))

        with_catalogue(config.state_dir, gate)
    hit, gated, stray, text = (statistics.mean(values or [0]) for values in (found, passed, strays, quoted))
    print(
        f"{folder.name}: {len(found)} questions, hit@5 {hit:.3f}; "
        f"through the gate {gated:.3f}, which fires on {stray:.1%} of other stores' questions, {text:.1%} with text"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as root:
        os.environ.clear()
        os.environ.update(Home(root).env)
        for folder in sys.argv[1:] or sys.exit(__doc__):
            measure(Path(folder), load_config())
