"""Time and memory of the compression commands, at a usual size and at ten times it."""

from collections.abc import Callable
from pathlib import Path

import netCDF4
import numpy as np
from pairs import growths, print_figures

RANDOM = np.random.default_rng(0)


def write_netcdf(path: Path, steps: int, edge: int, variables: int = 1) -> None:
    with netCDF4.Dataset(path, "w") as file:
        axes = [file.createDimension(*axis) for axis in (("time", steps), ("y", edge), ("x", edge))]
        for variable in [file.createVariable(f"v{number}", "f4", axes) for number in range(variables)]:
            for step in range(steps):
                variable[step] = 280 + RANDOM.normal(0, 10 / edge, (edge, edge)).cumsum(0).cumsum(1)


def write_tree(folder: Path, files: int) -> None:
    folder.mkdir()
    for number in range(files):
        write_netcdf(folder / f"{number}.nc", 2, 64, variables=2)


def write_csv(path: Path, rows: int) -> None:
    np.savetxt(path, RANDOM.normal(size=(rows, 10)).cumsum(0), fmt="%.5f", delimiter=",")


def grown(
    what: str, usual: int, name: str, write: Callable[[Path, int], None], *commands: str
) -> list[tuple[str, str, str]]:
    def prepare(folder: Path, size: int) -> list[list[str]]:
        write(folder / name, size)
        return [["compress", *line.split()] for line in commands]

    return growths([f"`compress {line.split()[0]}`, {what}" for line in commands], usual, prepare)


def archive(name: str) -> tuple[str, str]:
    return f"recommend {name} -o plan.yaml", f"apply {name} --plan plan.yaml -o small-{name}"


ONE = (
    "eval a.nc --abs-tol 0.01 --codec predictive --no-science",
    "pack a.nc a.pmz --abs-tol 0.01",
    "unpack a.pmz b.nc",
)
ONE += ("split a.nc a.pmp", "join a.pmp a.npy --bytes 2", *archive("a.nc"))

print_figures(
    [
        *grown("MiB of one variable", 20, "a.nc", lambda path, steps: write_netcdf(path, steps, 512), *ONE),
        *grown("variables", 100, "a.nc", lambda path, count: write_netcdf(path, 1, 48, count), *archive("a.nc")),
        *grown("files", 50, "tree", write_tree, *archive("tree")),
        *grown("CSV rows of ten cells", 30_000, "a.csv", write_csv, "pack a.csv a.pmz --bits 9"),
    ]
)
