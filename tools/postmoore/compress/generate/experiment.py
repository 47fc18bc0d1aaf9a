"""compress.generate: its metrics."""

from postmoore.compress.generate.section import section
from postmoore.compress.synthetic.params import SCIL, GenerateParams
from postmoore.core.experiment import CommandLine, Experiment, Export, Needs, Planning, Reporting
from postmoore.core.records import Metric

EXPERIMENT = Experiment(
    title="A synthetic field, as a .npy file",
    params=GenerateParams,
    run="postmoore.compress.generate.run:run",
    origin="modelled",
    metrics={
        "original_bytes": Metric(label="Size"),
        "value_min": Metric(label="Minimum"),
        "value_max": Metric(label="Maximum"),
    },
    planning=Planning(product="pattern"),
    needs=Needs(packages=("numpy",)),
    reporting=Reporting(
        section=section,
        method="The patterns follow the paper's description, not its code, so their values differ from its files.",
        citations=(SCIL,),
    ),
    cli=CommandLine(
        exports=(Export(("-o", "--output"), "pattern", "The .npy file to write."),),
        columns=("pattern", "shape", "original_bytes", "value_min", "value_max"),
        example="postmoore compress generate --pattern simplex --frequency 2 --octaves 6 -o terrain.npy",
    ),
)
