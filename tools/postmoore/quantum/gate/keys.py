"""The keys of the `qpu` facet that describe a gate machine and its controller."""

from postmoore.core.models import Model


class GateKeys(Model):
    backend: str | None = None
    """An IBM calibration snapshot, such as `sherbrooke`."""
