"""The `qpu` facet."""

from postmoore.quantum.gate.keys import GateKeys


class Qpu(GateKeys):
    """A quantum processor and its control system. Each tool reads its own keys."""
