"""Time and memory of a study, the collectives' readers and model, and a vendor's table, at ten times their size."""

import json
from pathlib import Path

from pairs import growth, print_figures


def study(folder: Path, points: int) -> list[str]:
    """Cheap points, from the plan to the report and the bundle."""
    entry = {"kind": "collectives.model", "targets": "sharp-128", "sizes": 8, "nodes": [*range(2, points + 2)]}
    (folder / "study.yaml").write_text(json.dumps({"experiments": {"e": entry}}))
    return ["run", "study.yaml"]


def log(folder: Path, runs: int) -> list[str]:
    head = "# OSU MPI Allreduce Latency Test v7.4\n# Datatype: MPI_INT.\n# Size       Avg Latency(us)\n"
    rows = ["".join(f"{4 << step} {2 + step + run / runs:.2f}\n" for step in range(19)) for run in range(runs)]
    (folder / "osu.out").write_text("".join(head + own for own in rows))
    return ["collectives", "import", "osu.out", "--ranks", "128"]


def model(folder: Path, nodes: int) -> list[str]:
    return ["collectives", "model", "--target", "sharp-128", "--nodes", str(nodes), "--sizes", "4B..1MiB"]


def site(folder: Path, nodes: int) -> list[str]:
    leaves = [f"SwitchName=leaf{leaf} Nodes=r{leaf}n[1-40]\n" for leaf in range(nodes // 40)]
    (folder / "topology.conf").write_text("".join(leaves) + f"SwitchName=top Switches=leaf[0-{len(leaves) - 1}]\n")
    return ["collectives", "topology", "--file", "topology.conf"]


def table(folder: Path, rows: int) -> list[str]:
    lines = [f"{row + 1},{4.1 * (row + 1):.1f},{0.9 * (row + 1):.1f}\n" for row in range(rows)]
    (folder / "offer.csv").write_text("Nodes,HPL (TFLOP/s),Power (kW)\n" + "".join(lines))
    return ["import", "offer.csv"]


print_figures(
    [
        growth("A study's points", 200, study),
        growth("Runs in an OSU log", 100, log),
        growth("Nodes of a modelled fat tree", 10_000, model),
        growth("Nodes in a `topology.conf`", 10_000, site),
        growth("Rows of a vendor's table", 1000, table),
    ]
)
