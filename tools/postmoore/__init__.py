"""Evidence for hardware decisions. The names in `__all__` are the public Python interface."""

from importlib import import_module

__version__ = "0.1.0"

# Loaded on first use, so that the command line starts quickly.
_HOMES = {
    "AnnealSolution": "quantum.anneal.api",
    "Chart": "core.blocks",
    "Context": "core.context",
    "Experiment": "core.experiment",
    "Finding": "core.blocks",
    "InputError": "core.errors",
    "InputFile": "core.models",
    "InputRecords": "core.models",
    "Metric": "core.records",
    "Params": "core.models",
    "Result": "core.records",
    "Section": "core.blocks",
    "Table": "core.blocks",
    "Unavailable": "core.errors",
    "Value": "core.blocks",
    "anneal_decode": "quantum.anneal.api",
    "anneal_emit": "quantum.anneal.api",
    "anneal_solve": "quantum.anneal.api",
    "gate_decode": "quantum.gate.compile.raising",
    "gate_emit": "quantum.gate.emit.run",
    "load": "report.formats.tables",
    "pack": "compress.packed.api",
    "read_planes": "compress.planes.file",
    "unpack": "compress.packed.api",
    "write_planes": "compress.planes.file",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'postmoore' has no attribute {name!r}")
    return getattr(import_module(f"postmoore.{_HOMES[name]}"), name)
