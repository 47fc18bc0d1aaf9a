"""app.record: its parameters and metrics."""

import shlex
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from postmoore.app.record.section import section
from postmoore.app.trace.params import TOTALS
from postmoore.core.experiment import CommandLine, Comparing, Experiment, Needs, Planning, Reporting
from postmoore.core.files import locate_output
from postmoore.core.models import AnyCase, InputFile, OneOrMore, OutputPath
from postmoore.core.placement import Placement

_WORDS = BeforeValidator(lambda value: shlex.split(value) if isinstance(value, str) else value)


class RecordParams(Placement):
    run: Annotated[tuple[str, ...], _WORDS, Field(min_length=1)]
    """The program and its arguments, without a launcher."""
    output: OutputPath | None = None
    """The trace to write. While the program runs, the folder of this name with `.ranks` holds its events."""
    folder: Annotated[str, BeforeValidator(locate_output)] = Field(default=".", validate_default=True)
    """Where the program runs."""
    inputs: Annotated[tuple[InputFile, ...], OneOrMore] = ()
    """Files that it reads. A study records it again when one changes."""
    image: InputFile | None = None
    """An Apptainer image in which it runs. Without it, the target's `host.image`, or none."""
    compiler: str | None = None
    """The C compiler of the program's MPI. Without it, the `mpicc` beside the launcher, or on the PATH."""
    clock: Annotated[Literal["wall", "cpu"], AnyCase] | None = None
    """What times the computation. Without it, `cpu` where the ranks outnumber this machine's cores, else `wall`."""


EXPERIMENT = Experiment(
    title="The MPI calls of an unmodified program, as a trace to replay",
    params=RecordParams,
    run="postmoore.app.record.run:run",
    origin="measured",
    metrics=TOTALS,
    planning=Planning(check="postmoore.app.record.run:check", product="trace", unrecorded=("folder", "output")),
    needs=Needs(timed=True, launches=True, resources=RecordParams.resources, image_param="image"),
    comparing=Comparing(headline=("recorded_s",), is_diagnostic=True),
    reporting=Reporting(
        section=section,
        method=(
            "A preloaded library notes each MPI call between MPI_Init and MPI_Finalize, with its peer, size and "
            "duration, and the time since the last one, which counts as computation. Messages and bytes are those of "
            "the program's own point-to-point calls. Times are means over the ranks, except that of the whole run."
        ),
    ),
    cli=CommandLine(
        argument="run",
        columns=("ranks", "calls", "messages", "sent_bytes", "collectives", "recorded_s", "mpi_percent"),
        example="postmoore app record --ranks 4 -o melt.trace -- lmp -in in.melt",
    ),
)
