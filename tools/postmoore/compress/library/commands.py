"""paths and filter."""

from pathlib import Path
from typing import Any

import click

from postmoore._native import packed as native
from postmoore.compress.commands import read_options, with_options
from postmoore.compress.library.files import PLACES, install, installed
from postmoore.compress.library.hdf5 import filter_numbers
from postmoore.compress.packed.api import PackOptions
from postmoore.core.errors import InputError
from postmoore.core.output import format_option, print_rows


@click.command(epilog="Example: HDF5_PLUGIN_PATH=$(postmoore compress paths --plugin) ncdump t.nc")
@click.option("--plugin", is_flag=True, help="Only the folder for HDF5_PLUGIN_PATH.")
@click.option("--include", is_flag=True, help="Only the folder of the C header.")
@click.option("--lib", is_flag=True, help="Only the folder of libpostmoore.so.")
@click.option("--pkg-config", is_flag=True, help="Only the folder for PKG_CONFIG_PATH.")
@click.option("--cmake", is_flag=True, help="Only the folder for postmoore_DIR.")
@click.option("--fortran", is_flag=True, help="Only the Fortran module's source.")
@click.option(
    "--prefix", type=click.Path(path_type=Path), help="Where to put them. [default: ~/.local/share/postmoore]"
)
@format_option
def paths(prefix: Path | None, output_format: str, **flags: bool) -> None:
    """Print where the C library, its header, the Fortran module and the HDF5 filter are."""
    if len(chosen := [name.replace("_", "-") for name, is_set in flags.items() if is_set]) > 1:
        raise InputError(f"--{chosen[0]} and --{chosen[1]} each print one path", fix="Give one of them, or none.")
    root = install(prefix.absolute()) if prefix else installed()
    if chosen:
        click.echo(root / PLACES[chosen[0]])
    else:
        print_rows([{"what": name, "path": str(root / place)} for name, place in PLACES.items()], output_format)


@with_options(PackOptions)
@click.command("filter", epilog='Example: nccopy -F "t,$(postmoore compress filter --abs-tol 0.01)" in.nc out.nc')
@click.option("--h5repack", is_flag=True, help="In the form that `h5repack -f` takes.")
def filter_(h5repack: bool, **given: Any) -> None:
    """Print the HDF5 filter's numbers for a quality, as nccopy takes them."""
    numbers = filter_numbers(read_options(PackOptions, given))
    head = f"UD={native.FILTER},0,{len(numbers)}" if h5repack else native.FILTER
    click.echo(",".join(map(str, [head, *numbers])))
