"""app.generate: its parameters."""

from typing import Annotated, Literal

from pydantic import Field

from postmoore.app.generate.section import section
from postmoore.app.limits import MAX_RANKS
from postmoore.app.trace.params import TOTALS
from postmoore.core.experiment import CommandLine, Comparing, Experiment, Export, Planning, Reporting
from postmoore.core.models import AnyCase, Bytes, Count, Number, Params, Positive, Seconds


class GenerateParams(Params):
    pattern: Annotated[Literal["halo", "cg", "fft", "training"], AnyCase]
    """A 3D halo exchange, a conjugate-gradient solver, a 3D FFT on pencils, or data-parallel training."""
    ranks: Annotated[Count, Field(ge=2, le=MAX_RANKS)]
    """The trace is for this number of ranks, and no other."""
    steps: Positive = 10
    """Time steps, iterations, transforms or batches."""
    size: Annotated[Bytes, Field(ge=1, le=2**40)] | None = None
    """A face of the halo (64 KiB, and 8 KiB in cg), a rank's part of the FFT (4 MiB), or the gradients (100 MiB)."""
    compute: Annotated[Seconds, Field(ge=0, le=1e6)] | None = None
    """Of a rank in one step. Without it: halo 1 ms, cg 100 µs, fft 5 ms, training 100 ms."""
    bucket: Annotated[Bytes, Field(ge=1)] = 25 * 2**20
    """Training: the gradients are reduced in pieces of this size, during the backward pass."""
    imbalance: Annotated[Number, Field(ge=0, le=1)] = 0.0
    """Each stretch of computation is drawn evenly from within this share of its mean, such as 5%."""
    seed: Annotated[Count, Field(ge=0)] = 0
    """Of those draws."""


EXPERIMENT = Experiment(
    title="The trace of a common pattern, at any scale",
    params=GenerateParams,
    run="postmoore.app.generate.run:run",
    origin="modelled",
    metrics={name: TOTALS[name] for name in ("ranks", "calls", "messages", "sent_bytes", "collectives", "compute_s")},
    planning=Planning(check="postmoore.app.generate.run:check", product="trace"),
    comparing=Comparing(headline=("calls",), is_diagnostic=True),
    reporting=Reporting(
        section=section,
        method=(
            "A pattern, not a program. The ranks form a periodic grid that is as near to a cube, or for the FFT a "
            "square, as their number allows. A halo step trades six faces at once. A conjugate-gradient step adds two "
            "allreduces of 8 bytes. An FFT step is an all-to-all within rows and one within columns. A training step "
            "spends two thirds of its computation on the backward pass, and starts an allreduce after each bucket."
        ),
    ),
    cli=CommandLine(
        argument="pattern",
        exports=(Export(("-o", "--output"), "trace", "The trace to write."),),
        columns=("pattern", "ranks", "calls", "messages", "sent_bytes", "collectives", "compute_s"),
        example="postmoore app generate cg --ranks 1024 -o cg.trace",
    ),
)
