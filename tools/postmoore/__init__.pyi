from .compress.archive.encoding import encoding
from .compress.library.hdf5 import hdf5
from .compress.packed.api import pack, unpack
from .compress.planes.file import read_planes, write_planes
from .core.blocks import Answer, Chart, Finding, Section, Table, Value
from .core.context import Context
from .core.errors import InputError, Unavailable
from .core.experiment import CommandLine, Comparing, Experiment, Export, Needs, Planning, Reporting
from .core.files import snakefile
from .core.launch import Resources
from .core.models import Bytes, BytesPerSecond, Count, Hertz, InputFile, InputRecords, Number, Params, Seconds, Watts
from .core.records import Metric, Result
from .quantum.anneal.api import AnnealSolution, anneal_decode, anneal_emit, anneal_solve
from .quantum.gate.compile.raising import gate_decode
from .quantum.gate.emit.run import gate_emit
from .report.formats.tables import load

__version__: str
__all__ = [
    "AnnealSolution",
    "Answer",
    "Bytes",
    "BytesPerSecond",
    "Chart",
    "CommandLine",
    "Comparing",
    "Context",
    "Count",
    "Experiment",
    "Export",
    "Finding",
    "Hertz",
    "InputError",
    "InputFile",
    "InputRecords",
    "Metric",
    "Needs",
    "Number",
    "Params",
    "Planning",
    "Reporting",
    "Resources",
    "Result",
    "Seconds",
    "Section",
    "Table",
    "Unavailable",
    "Value",
    "Watts",
    "anneal_decode",
    "anneal_emit",
    "anneal_solve",
    "encoding",
    "gate_decode",
    "gate_emit",
    "hdf5",
    "load",
    "pack",
    "read_planes",
    "snakefile",
    "unpack",
    "write_planes",
]
