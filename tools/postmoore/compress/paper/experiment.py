"""compress.paper: the SCIL paper's Table 2 for random data, beside the same settings measured here."""

from postmoore.compress.paper.section import section
from postmoore.compress.synthetic.params import SCIL
from postmoore.core.experiment import CommandLine, Comparing, Experiment, Planning, Reporting
from postmoore.core.models import InputRecords, Params
from postmoore.core.records import Metric


class PaperParams(Params):
    records: InputRecords
    """Records of compress.eval on random patterns."""


EXPERIMENT = Experiment(
    title="The SCIL paper's figures for random data, beside ours",
    params=PaperParams,
    run="postmoore.compress.paper.run:run",
    origin="published",
    metrics={
        "size_fraction": Metric(label="Size fraction", better="lower"),
        "compress_bytes_per_s": Metric(label="Compression speed", better="higher", deterministic=False),
        "decompress_bytes_per_s": Metric(label="Decompression speed", better="higher", deterministic=False),
    },
    planning=Planning(revision=2),
    comparing=Comparing(coordinates=("setting", "codec", "source")),
    reporting=Reporting(
        section=section,
        method="Our rows are means over the records with the paper's settings, weighted as it weights them: by size.",
        citations=(SCIL,),
    ),
    cli=CommandLine(example="postmoore compress paper --records results/random"),
)
