"""The `qpu` facet."""

from postmoore.quantum.anneal.keys import AnnealKeys
from postmoore.quantum.gate.keys import GateKeys


class Qpu(GateKeys, AnnealKeys):
    """A quantum processor and its control system. Each tool reads its own keys."""
