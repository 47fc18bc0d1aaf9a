"""anneal.capacity in the report."""

from collections.abc import Iterator

from postmoore.core.answers import bar_chart, phrase, ranked
from postmoore.core.blocks import Answer, Block, Finding, Section, Table, Value, varying
from postmoore.core.records import Record

COLUMNS = ("isa", "topology", "value_bits", "addressable_qubits", "clique_variables", "arithmetic")


def section(results: Section) -> Iterator[Block]:
    records = results.records
    worked_out = [record for record in records if record.origin != "published"]
    cliques = ranked(worked_out, "clique_variables", ["isa", "topology"], highest=True)
    for best in cliques[:1]:
        rivals = [record for record in cliques[1:] if record.params["isa"] != best.params["isa"]]
        rival = next((record for record in rivals if record.params["topology"] == best.params["topology"]), None)
        yield Answer(
            f"On {best.params['topology'].capitalize()}, {best.params['isa']} can address ",
            *(Value(best, "clique_variables"), " fully connected variables"),
            *(phrase(", against ", Value(rival, "clique_variables"), f" for {rival.params['isa']}") if rival else []),
            ".",
        )
        yield bar_chart("The largest fully connected problem", cliques, "clique_variables", _name, "format")
    for paper in (record for record in records if record.origin == "published"):
        ours = next(r for r in records if r.origin != "published" and r.params["isa"] == paper.params["isa"])
        yield Finding(
            "The paper gives its 27-bit addresses room for ",
            Value(paper, "clique_variables"),
            " fully connected variables. They reach ",
            Value(ours, "addressable_qubits"),
            " qubits, which in cells of 8 make a square grid of side ",
            Value(ours, "chip_size"),
            ". A Chimera grid holds a clique of 4 times its side: ",
            Value(ours, "clique_variables"),
            ". The paper's figure is the side, not the clique.",
        )
        break
    names = [name for name in varying(records) if name == "target"]
    yield Table.of("What each format can address", records, [*names, *COLUMNS])


def _name(record: Record) -> str:
    return f"{record.params['isa']} on {record.params['topology'].capitalize()}"
