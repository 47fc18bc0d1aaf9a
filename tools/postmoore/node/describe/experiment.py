"""node.describe, which has no parameters."""

from postmoore.core.experiment import CommandLine, Experiment, Needs, Reporting
from postmoore.core.launch import Resources
from postmoore.core.models import Params
from postmoore.node.describe.metrics import LABELS, METRICS
from postmoore.node.describe.section import section


class DescribeParams(Params):
    pass


EXPERIMENT = Experiment(
    title="What the node is: processor, memory, limits, devices and software",
    params=DescribeParams,
    run="postmoore.node.describe.run:run",
    origin="measured",
    metrics=METRICS,
    needs=Needs(
        timed=True,  # for the whole node
        resources=lambda params: Resources(whole_node=True),
    ),
    reporting=Reporting(
        section=section,
        method=(
            "Read from /sys and /proc inside a job, with the target's modules loaded. MPI launchers and compilers are "
            "those on the job's PATH, and in an image they are the image's. What the kernel does not tell is left out."
        ),
    ),
    cli=CommandLine(columns=("cpu", *METRICS, *list(LABELS)[1:]), example="postmoore node describe"),
)
