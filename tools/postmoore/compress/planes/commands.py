"""split and join."""

from pathlib import Path
from typing import Annotated, Any

import click
from pydantic import Field

from postmoore.compress.arrays.quality import FillValue
from postmoore.compress.arrays.source import ReadOptions
from postmoore.compress.commands import output_argument, read_options, refuse_overwriting, source_argument, with_options
from postmoore.core.errors import InputError, did_you_mean
from postmoore.core.files import whole_file
from postmoore.core.models import Count, OneOrMore, Params
from postmoore.core.output import format_option, print_rows, tell


class SplitOptions(Params):
    split: Annotated[tuple[Annotated[Count, Field(ge=1)], ...], OneOrMore] | None = None
    """The bytes in each part, most significant first, like 2,1,1,4. Without it, 2 and then one at a time."""
    fill: Annotated[tuple[FillValue, ...], OneOrMore] | None = None
    """Values that mark missing points, besides those that the file declares."""


@with_options(SplitOptions, ReadOptions)
@click.command(epilog="Example: postmoore compress split ocean.nc t.pmp --var t --split 2,1,1")
@source_argument
@output_argument
@click.option("--var", "variable", help="The variable, where the file has several.")
@format_option
def split(source: Path, output: Path, variable: str | None, output_format: str, **given: Any) -> None:
    """Store a variable as byte planes, so that `join` can read only the precision that it needs."""
    from postmoore.compress.planes import levels
    from postmoore.compress.planes.file import write_field
    from postmoore.compress.readers import open_fields, select

    refuse_overwriting(source, output)
    options = read_options(SplitOptions, given)
    with open_fields(source, read_options(ReadOptions, given), options.fill or ()) as fields:
        field, *others = chosen = select(fields, variable, source)
        if others:
            fix = f"Name one with --var. {did_you_mean('', (each.name for each in chosen))}"
            raise InputError("holds several variables", file=source, fix=fix)
        if fields.ledger.left_out:
            tell(f"Left out of {fields.ledger.summary()}")
        directory = write_field(output, field, options.split)
    rows = [
        {"bytes": kept, "read_bytes": kept * field.size, "max_rel_error": levels.error_bound(field.dtype, kept)}
        for kept in levels.levels_of(directory.split)
    ]
    print_rows(rows, output_format)
    tell(f"Wrote {output}")


@click.command(epilog="Example: postmoore compress join t.pmp t.npy --bytes 2")
@source_argument
@output_argument
@click.option("--bytes", "kept", type=int, metavar="K", help="The bytes to read of each value. Without it, all.")
def join(source: Path, output: Path, kept: int | None) -> None:
    """Read the first bytes of each value from a byte-plane file, and write them as a .npy file."""
    import numpy as np

    from postmoore.compress.planes.file import read_planes
    from postmoore.compress.planes.levels import error_bound

    refuse_overwriting(source, output)
    if output.suffix.lower() != ".npy":
        raise InputError("must end in .npy", file=output)
    values = read_planes(source, bytes=kept)
    with whole_file(output) as temporary, temporary.open("wb") as file:
        np.save(file, values)
    bound = error_bound(values.dtype, kept or values.itemsize)
    tell(f"Wrote {output}, " + (f"with a relative error of at most {bound:.4g}" if bound else "without error"))
