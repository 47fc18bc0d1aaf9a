"""anneal.capacity in the report."""

from collections.abc import Iterator

from postmoore.core.blocks import Block, Finding, Section, Table, Value, varying

COLUMNS = ("isa", "topology", "value_bits", "addressable_qubits", "clique_variables", "arithmetic")


def section(results: Section) -> Iterator[Block]:
    records = results.records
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
