"""Packs and unpacks whole files, a chunk at a time."""

import csv
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numcodecs
import numpy as np

from postmoore.compress.field import Array, Field, Index
from postmoore.compress.packed.arrays import Header, Packing, parse_header, read_chunks, write_array
from postmoore.compress.packed.frames import FrameReader, FrameWriter
from postmoore.compress.readers import SUFFIXES, detect_format, open_fields, select
from postmoore.compress.skeleton import variables_to_fill, write_skeleton
from postmoore.compress.source import ReadOptions
from postmoore.core.errors import InputError
from postmoore.core.files import whole_file
from postmoore.core.output import spreadsheet_text, tell

_PIECE_BYTES = 2**22


def pack_file(
    source: Path, path: Path, packing: Packing, options: ReadOptions, variable: str | None
) -> list[dict[str, Any]]:
    """Returns a row about each packed variable. All others are kept exactly."""
    kind, rows = detect_format(source, options), []
    with open_fields(source, options) as fields, whole_file(path) as temporary, temporary.open("wb") as file:
        chosen, writer = select(fields, variable, source), FrameWriter(file.write)
        is_bare = kind in ("raw", "npy") or (kind == "table" and list(fields) == ["data"])
        if kind == "raw" and options.order == "f":
            writer.json({"file": "fortran", "arrays": 1})
            chosen = [_transposed(chosen[0])]
        elif not is_bare:
            with tempfile.TemporaryDirectory(dir=temporary.parent, prefix=".skeleton-") as folder:
                skeleton = Path(folder) / "skeleton"
                kind = write_skeleton(kind, source, fields, {field.name for field in chosen}, skeleton)
                _write_skeleton(writer, kind, skeleton, len(chosen))
        for field in chosen:
            before = writer.size
            choice = write_array(writer, field, packing, None if is_bare else field.name)
            size, packed = field.size * field.raw_dtype.itemsize, writer.size - before
            rows.append(
                {
                    "variable": field.name,
                    "stored_dtype": field.raw_dtype.name,
                    "original_bytes": size,
                    "packed_bytes": packed,
                }
                | {"compression_factor": size / packed, "codec": choice.chain, "why": choice.reason}
            )
    return rows


def _transposed(field: Field) -> Field:
    """The same file in the order of its bytes."""
    return Field(
        field.path,
        field.name,
        field.dimensions[::-1],
        field.shape[::-1],
        field.stored_dtype,
        lambda index: field.fetch(index[::-1]).T,
    )


def _write_skeleton(writer: FrameWriter, kind: str, skeleton: Path, arrays: int) -> None:
    files = sorted(path for path in skeleton.rglob("*") if path.is_file()) if skeleton.is_dir() else [skeleton]
    writer.json(
        {
            "file": kind,
            "arrays": arrays,
            "parts": {str(path.relative_to(skeleton)): path.stat().st_size for path in files},
        }
    )
    for path in files:
        with path.open("rb") as file:
            while piece := file.read(_PIECE_BYTES):
                writer.frame([numcodecs.Zstd(level=9).encode(piece)])


def _read_skeleton(reader: FrameReader, parts: dict[str, int], skeleton: Path) -> None:
    for name, size in parts.items():
        if Path(name).is_absolute() or ".." in Path(name).parts:
            raise reader.damaged(f"its part '{name}' leads outside its folder")
        (skeleton / name).parent.mkdir(parents=True, exist_ok=True)
        with (skeleton / name).open("wb") as file:
            for start in range(0, size, _PIECE_BYTES):
                file.write(numcodecs.Zstd().decode(reader.frame(), out=bytearray(min(_PIECE_BYTES, size - start))))


def unpack_file(source: Path, path: Path, threads: int) -> None:
    """A file comes back in its own format. As .npy, CSV or raw binary, only its packed variables do."""
    with source.open("rb") as file, _whole_file_or_folder(path) as temporary:
        reader = FrameReader(file, source)
        about = reader.json()
        kind, count, suffix = about.get("file", "array"), about.get("arrays", 1), path.suffix.lower()
        named = next(
            (name for name, suffixes in SUFFIXES.items() if suffix in suffixes), "zarr" if suffix == ".zarr" else None
        )
        headers = (parse_header(reader.json() if "file" in about else about, reader) for _ in range(count))
        if "parts" in about:
            _read_skeleton(
                reader, about["parts"], temporary if named in (None, kind) else temporary.with_name("unused")
            )
            if named not in (None, kind):
                tell(f"Only the packed variables go into {path.name}. The file's own format would hold all the rest.")
                headers = (_unless_scaled(header, path) for header in headers)
        if named == "table":
            _write_table(reader, headers, temporary, "\t" if suffix == ".tsv" else ",", kind == "fortran")
        elif "parts" in about and named in (None, kind):
            with variables_to_fill(kind, temporary) as variable_of:
                for header in headers:
                    _fill(variable_of(header.name), read_chunks(reader, header, threads))
        elif count == 1 and named in (None, "npy"):
            header = next(headers)
            write_plain(temporary, header, read_chunks(reader, header, threads), named == "npy", kind == "fortran")
        else:
            own = {"netcdf": ".nc", "hdf5": ".h5", "zarr": ".zarr"}.get(kind, ".npy")
            raise InputError(f"cannot be written from {source.name}", file=path, fix=f"Give a name that ends in {own}.")
        reader.end()


def _unless_scaled(header: Header, path: Path) -> Header:
    if header.scaled:
        cause = f"cannot hold the scale and offset of '{header.name}'"
        raise InputError(cause, file=path, fix="Unpack it in its own format.")
    return header


def _fill(variable: Any, chunks: Iterator[tuple[Index, Array]]) -> None:
    for index, values in chunks:
        # NetCDF-3 stores unsigned values under a signed type.
        variable[index or ...] = values.view(np.dtype(variable.dtype).newbyteorder("="))


def write_plain(
    path: Path, header: Header, chunks: Iterator[tuple[Index, Array]], as_npy: bool, is_transposed: bool
) -> None:
    """Chunks follow each other in C order, so they can be written as they come."""
    with path.open("wb") as file:
        if as_npy:
            shape = tuple(header.shape[::-1] if is_transposed else header.shape)
            np.lib.format.write_array_header_2_0(
                file, {"descr": header.dtype, "fortran_order": is_transposed, "shape": shape}
            )
        for _, values in chunks:
            file.write(values.astype(header.dtype, copy=False).data)


def _write_table(
    reader: FrameReader, headers: Iterator[Header], path: Path, separator: str, is_transposed: bool
) -> None:
    columns = {}
    for header in headers:
        columns[header.name] = values = np.empty(header.shape, header.dtype)
        for _ in read_chunks(reader, header, 1, values):
            pass
    is_matrix = len(columns) == 1 and values.ndim == 2
    if not is_matrix and any(column.shape != (values.size,) for column in columns.values()):
        raise InputError("a table takes one matrix, or columns of one length", fix="Unpack it in its own format.")
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, delimiter=separator, lineterminator="\n")
        if not is_matrix and None not in columns:
            writer.writerow(map(spreadsheet_text, columns))
        rows = (
            (values.T if is_transposed else values).tolist()
            if is_matrix
            else zip(*(c.tolist() for c in columns.values()), strict=True)
        )
        writer.writerows(rows)


@contextmanager
def _whole_file_or_folder(path: Path) -> Iterator[Path]:
    if path.is_dir():
        raise InputError("exists, and is a folder", file=path, fix="Delete it first, or give another name.")
    if not path.absolute().parent.is_dir():
        raise InputError("cannot be written, as its folder does not exist", file=path)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".unpack-") as folder:
        yield Path(folder) / "output"
        (Path(folder) / "output").replace(path)


def rewrite_file(
    source: Path,
    path: Path,
    options: ReadOptions,
    variable: str | None,
    change: Callable[[Field], Iterator[tuple[Index, Array]]],
) -> None:
    """Copies a file, with the chunks that `change` gives for each chosen variable, in C order."""
    kind = detect_format(source, options)
    with open_fields(source, options) as fields, _whole_file_or_folder(path) as temporary:
        chosen = select(fields, variable, source)
        if kind in ("raw", "npy"):
            is_transposed = options.order == "f"
            field = _transposed(chosen[0]) if is_transposed else chosen[0]
            header = Header(dtype=field.stored_dtype.str, shape=list(field.shape), quality={})
            write_plain(temporary, header, change(field), path.suffix.lower() == ".npy", is_transposed)
            return
        if kind in ("grib", "table") and path.suffix.lower() not in SUFFIXES["netcdf"]:
            raise InputError("must end in .nc, as GRIB and CSV are written back as NetCDF", file=path)
        with variables_to_fill(
            write_skeleton(kind, source, fields, {f.name for f in chosen}, temporary), temporary
        ) as variable_of:
            for field in chosen:
                _fill(variable_of(field.name), change(field))
