"""What can be refused before any job starts, without loading Ocean."""

from postmoore.core.errors import InputError
from postmoore.core.targets import Target
from postmoore.quantum.anneal.chip.keys import AnnealKeys
from postmoore.quantum.anneal.params import ProgramParams
from postmoore.quantum.anneal.stream import isa


def format_of(params: ProgramParams) -> isa.Format:
    return isa.load(params.isa or "anneal-64").with_value_bits(params.value_bits)


def annealer_of(target: Target) -> AnnealKeys | None:
    """None for a target without a `qpu`, on which the problem stays as it is."""
    keys = target.facets.get("qpu")
    if not isinstance(keys, AnnealKeys):
        return None
    if not (keys.topology or keys.solver_file):
        raise InputError(
            f"target '{target.name}' is no annealer", fix="Give its `qpu` a `topology` or a `solver_file`."
        )
    return keys
