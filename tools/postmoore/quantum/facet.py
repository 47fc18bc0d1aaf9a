"""The `qpu` facet."""

from typing import Any

from pydantic import SerializerFunctionWrapHandler, model_serializer

from postmoore.quantum.anneal.chip.keys import AnnealKeys
from postmoore.quantum.gate.machine.keys import GateKeys


class Qpu(GateKeys, AnnealKeys):
    """A quantum processor and its control system. Each tool reads its own keys."""

    @property
    def is_only_annealer(self) -> bool:
        return bool(self.topology or self.solver_file) and self.model_fields_set.isdisjoint(GateKeys.model_fields)

    @model_serializer(mode="wrap")
    def _without_foreign_defaults(self, dump: SerializerFunctionWrapHandler) -> Any:
        """A gate controller's assumed figures say nothing of an annealer, and must not stand in its description."""
        foreign = GateKeys.model_fields if self.is_only_annealer else {}
        return {name: value for name, value in dump(self).items() if name not in foreign}
