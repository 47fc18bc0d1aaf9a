"""How each MPI is made to use an allreduce algorithm: by force, and by a file of rules."""

import json
from dataclasses import dataclass
from typing import Any

from postmoore.collectives.ranks.job import MPICH_FALLBACK

DEFAULT = "default"

# From which size on each algorithm is used, in rising order and starting at 0.
Rules = list[tuple[int, str]]


def rules_from(best: dict[int, str]) -> Rules:
    """A measured size stands for those up to the next one, and the largest only up to twice itself.

    No rule reaches below its size, where an algorithm may lack the elements that it needs.
    """
    rules = [(0, DEFAULT)]
    for size, algorithm in [*sorted(best.items()), (2 * max(best), DEFAULT)]:
        if algorithm != rules[-1][1]:
            rules.append((size, algorithm))
    return rules


class OpenMpi:
    file_name = "allreduce.rules"
    # In the order of Open MPI's numbers, from 1.
    algorithms = ("basic_linear", "nonoverlapping", "recursive_doubling", "ring", "segmented_ring", "rabenseifner")

    # These components outrank the one that reads the rules.
    _DYNAMIC = {"OMPI_MCA_coll": "^han,hcoll,ucc", "OMPI_MCA_coll_tuned_use_dynamic_rules": "1"}

    def forcing(self, algorithm: str) -> dict[str, str]:
        return self._settings(self._number(algorithm), "")

    def using(self, path: str, changes_anything: bool) -> dict[str, str]:
        return self._settings(0, path)

    def choose(self, fastest: dict[int, str], beats_default: set[int]) -> dict[int, str]:
        return {size: name if size in beats_default else DEFAULT for size, name in fastest.items()}

    def _settings(self, number: int, path: str) -> dict[str, str]:
        """Always both, because releases differ in which of the two wins."""
        forced = {"OMPI_MCA_coll_tuned_allreduce_algorithm": str(number)}
        return self._DYNAMIC | forced | {"OMPI_MCA_coll_tuned_dynamic_rules_filename": path}

    def _number(self, algorithm: str) -> int:
        return (DEFAULT, *self.algorithms).index(algorithm)

    def write(self, rules: Rules, ranks: int) -> str:
        """Other numbers of ranks keep the default: nothing was measured there."""
        lines = ["1 # collectives", "2 # allreduce", "3 # communicator sizes"]
        for first, by_size in ((1, [(0, DEFAULT)]), (ranks, rules), (ranks + 1, [(0, DEFAULT)])):
            lines += [
                f"{first} # from this many ranks",
                f"{len(by_size)} # rules: from bytes, algorithm, fan-out, segment",
            ]
            lines += [f"{size} {self._number(algorithm)} 0 0 # {algorithm}" for size, algorithm in by_size]
        return "\n".join(lines) + "\n"


@dataclass(frozen=True)
class Mpich:
    built_in: dict[str, Any] | None
    release: tuple[int, ...] = (5, 0)

    file_name = "allreduce.json"
    algorithms = (
        "recursive_doubling",
        "reduce_scatter_allgather",
        "ring",
        "tree",
        "recexch",
        "k_reduce_scatter_allgather",
        "recursive_multiplying",
        "smp",
    )

    _SINCE = dict.fromkeys(("ring", "tree", "recexch", "k_reduce_scatter_allgather"), (4, 1))
    _SINCE |= {"recursive_multiplying": (4, 3)}
    # The device layer would override the choice, and an algorithm that does not apply would give way in silence.
    _STRICT = {"MPIR_CVAR_DEVICE_COLLECTIVES": "none", MPICH_FALLBACK: "error"}
    # A selection file has no defaults. These are the ones of the forced runs.
    _OPTIONS = {
        "tree": ("tree_type=1", "k=2", "chunk_size=0", "buffer_per_child=0"),
        "recexch": ("k=2", "single_phase_recv=0"),
        "k_reduce_scatter_allgather": ("k=2", "single_phase_recv=0"),
        "recursive_multiplying": ("k=2",),
    }

    def lacks(self, algorithm: str) -> bool:
        """A release aborts at its start when it is told an algorithm that came later."""
        return self.release < self._SINCE.get(algorithm, ())

    def forcing(self, algorithm: str) -> dict[str, str]:
        return self._STRICT | {"MPIR_CVAR_ALLREDUCE_INTRA_ALGORITHM": algorithm}

    def choose(self, fastest: dict[int, str], beats_default: set[int]) -> dict[int, str]:
        """The default is the device layer's, which a file cannot keep for some sizes: it is all or none."""
        return fastest if beats_default else dict.fromkeys(fastest, DEFAULT)

    def using(self, path: str, changes_anything: bool) -> dict[str, str]:
        """Only allreduce leaves the device layer, so that the file slows no other collective."""
        return {
            "MPIR_CVAR_DEVICE_COLLECTIVES": "percoll",
            "MPIR_CVAR_ALLREDUCE_DEVICE_COLLECTIVE": "0" if changes_anything else "1",
            "MPIR_CVAR_ALLREDUCE_INTRA_ALGORITHM": "auto",
            "MPIR_CVAR_COLL_SELECTION_TUNING_JSON_FILE": path,
        }

    def write(self, rules: Rules, ranks: int) -> str:
        """The release's own tree, with one more branch for built-in operations on this many ranks."""
        tree = dict(self.built_in or {})
        usual = tree["collective=allreduce"]["comm_type=intra"]
        conditions = [*(f"avg_msg_size<{size}" for size, _ in rules[1:]), "avg_msg_size=any"]
        by_size = {key: self._choice(name, usual) for key, (_, name) in zip(conditions, rules, strict=True)}
        by_ranks = {
            f"comm_size<{ranks}": usual,
            f"comm_size<{ranks + 1}": {"is_op_built_in=no": usual, "is_op_built_in=yes": by_size},
            "comm_size=any": usual,
        }
        tree["collective=allreduce"] = tree["collective=allreduce"] | {"comm_type=intra": by_ranks}
        return json.dumps(tree, indent=2) + "\n"

    def _choice(self, algorithm: str, usual: dict[str, Any]) -> dict[str, Any]:
        if algorithm == DEFAULT:
            return usual
        leaf: dict[str, Any] = {
            f"algorithm=MPIR_Allreduce_intra_{algorithm}": {o: {} for o in self._OPTIONS.get(algorithm, ())}
        }
        # An application's wider datatype can have too few elements, and its communicator no hierarchy.
        if algorithm.endswith("reduce_scatter_allgather"):
            return {"count<pow2": usual, "count=any": leaf}
        return {"comm_hierarchy=parent": leaf, "comm_hierarchy=any": usual} if algorithm == "smp" else leaf
