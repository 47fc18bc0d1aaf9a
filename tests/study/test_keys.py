"""A point's key holds what its result depends on, and nothing else."""

import shutil

from pydantic import create_model

from postmoore.core.facets import Storage, Tier
from postmoore.study.plan.keys import facet_in_key
from support import ROOT, postmoore, records_in, write


def test_a_new_field_counts_only_once_it_is_set():
    def plugged_in(**fields):
        """A facet of another package, and in its next release."""
        inner = create_model("Inner", __base__=Tier, **fields)
        return create_model("Facet", size=(int, 1), tier=(inner, ...), **fields)

    before, after = plugged_in(), plugged_in(speed=(int, 5))
    stated = {"size": 2, "tier": {"path": "/a"}}
    assert facet_in_key(before(**stated), False) == facet_in_key(after(**stated), False)
    assert facet_in_key(before(**stated), False) != facet_in_key(after(**stated, speed=6), False)
    assert facet_in_key(Storage(capacity=1), False) != facet_in_key(Storage(), False)


def test_a_run_on_a_released_folder_keeps_its_results_even_at_another_price(tmp_path):
    out = shutil.copytree(ROOT / "tests/golden/run-1-study", tmp_path / "out")
    before = records_in(out)
    write(tmp_path / "study.yaml", (out / "study.yaml").read_text().replace("1000", "4.6M EUR, nodes: 3"))
    postmoore("run", "-o", "out", cwd=tmp_path)
    assert records_in(out)[:3] == before[:3]
    # A kind whose revision has risen runs again, and its earlier result stays.
    assert all(record in records_in(out) + records_in(out, "earlier.jsonl") for record in before)
