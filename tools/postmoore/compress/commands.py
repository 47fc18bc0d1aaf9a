"""pack, unpack, noise and calibrate."""

import json
import statistics
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import click
from pydantic import BaseModel

from postmoore.compress.arrays.quality import NO_QUALITY, Quality
from postmoore.compress.arrays.source import ReadOptions
from postmoore.compress.packed.api import PackOptions
from postmoore.core.errors import InputError
from postmoore.core.files import write_text
from postmoore.core.models import validate
from postmoore.core.options import options_from, values_from
from postmoore.core.output import format_option, print_rows, tell
from postmoore.core.provenance import cpu_name
from postmoore.core.statistics import time_repeatedly
from postmoore.core.targets import TargetLibrary
from postmoore.core.units import format_quantity

M = TypeVar("M", bound=BaseModel)

source_argument = click.argument("source", metavar="IN", type=click.Path(exists=True, path_type=Path))
output_argument = click.argument("output", metavar="OUT", type=click.Path(path_type=Path))
_variable = click.option("--var", "variable", help="Only this variable may change. Without it, every data variable.")


def with_options(*models: type[BaseModel]) -> Callable[[click.Command], click.Command]:
    def add(command: click.Command) -> click.Command:
        command.params += [option for model in models for option in options_from(model)]
        return command

    return add


def read_options(model: type[M], given: dict[str, Any]) -> M:
    return validate(model, values_from(model, given))


def refuse_overwriting(source: Path, output: Path) -> None:
    if output.resolve().is_relative_to(source.resolve()):
        raise InputError("is the input, or lies inside it", file=output, fix="Give another name.")


@with_options(PackOptions, ReadOptions)
@click.command(epilog="Example: postmoore compress pack rain.nc rain.pmz --abs-tol 0.05 --keep-zeros --keep-range")
@source_argument
@output_argument
@_variable
@click.option("--target", help="The target whose storage or network --min-speed refers to.")
@format_option
def pack(
    source: Path, output: Path, variable: str | None, target: str | None, output_format: str, **given: Any
) -> None:
    """Compress a file so that every value keeps the stated quality."""
    from postmoore.compress.packed.files import pack_file

    refuse_overwriting(source, output)
    packing = read_options(PackOptions, given).packing(TargetLibrary(Path.cwd()).load(target) if target else None)
    print_rows(pack_file(source, output, packing, read_options(ReadOptions, given), variable), output_format)
    tell(f"Wrote {output}: {format_quantity(output.stat().st_size, 'B')}")


@click.command(epilog="Example: postmoore compress unpack rain.pmz rain-again.nc")
@source_argument
@output_argument
@click.option("--threads", type=click.IntRange(1, 1024), default=1, show_default=True)
def unpack(source: Path, output: Path, threads: int) -> None:
    """Restore a packed file in its own format, or its packed variables as .npy, CSV or raw binary."""
    from postmoore.compress.packed.files import unpack_file

    refuse_overwriting(source, output)
    unpack_file(source, output, threads)


@with_options(Quality, ReadOptions)
@click.command(epilog="Example: postmoore compress noise ocean.nc noisy.nc --digits 3 --seed 1")
@source_argument
@output_argument
@_variable
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
def noise(source: Path, output: Path, variable: str | None, seed: int, **given: Any) -> None:
    """Copy a file with random errors as large as a quality allows."""
    import numpy as np

    from postmoore.compress.arrays.noise import noisy_chunks
    from postmoore.compress.packed.files import rewrite_file

    refuse_overwriting(source, output)
    quality, random = read_options(Quality, given), np.random.default_rng(seed)
    if not quality.is_stated:
        raise InputError(NO_QUALITY)
    rewrite_file(
        source, output, read_options(ReadOptions, given), variable, lambda field: noisy_chunks(field, quality, random)
    )
    tell(f"Wrote {output} with the seed {seed}")


@click.command(epilog="Example: postmoore compress calibrate")
@click.option(
    "-o", "--output", type=click.Path(path_type=Path), help="[default: ~/.config/postmoore/codec-speeds.json]"
)
@format_option
def calibrate(output: Path | None, output_format: str) -> None:
    """Measure each chain's speed on this machine, for `--codec auto` with `--min-speed`."""
    from postmoore.compress.packed import select
    from postmoore.compress.packed.api import pack as pack_array
    from postmoore.compress.synthetic.params import GenerateParams
    from postmoore.compress.synthetic.patterns import generate

    values, speeds = generate(GenerateParams(shape=(128, 128, 128), frequency=2, octaves=6), seed=0), {}
    for chain in select.CHAINS:
        seconds = time_repeatedly(partial(pack_array, values, abs_tol=0.1, codec=chain), budget_s=0.5)
        speeds[chain] = float(f"{values.nbytes / statistics.median(seconds):.2g}")
    output = output or select.calibrated_speeds_file()
    output.parent.mkdir(parents=True, exist_ok=True)
    write_text(
        output,
        json.dumps({"schema": select.SPEEDS_SCHEMA, "cpu": cpu_name(), "compress_bytes_per_s": speeds}, indent=1)
        + "\n",
    )
    print_rows([{"codec": chain, "compress_bytes_per_s": speed} for chain, speed in speeds.items()], output_format)
    tell(f"Wrote {output}")
