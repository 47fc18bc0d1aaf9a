"""Packs and unpacks whole files, a chunk at a time."""

import errno
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import numcodecs
import numpy as np
import pydantic

from postmoore.compress.arrays.actual_range import restate_ranges
from postmoore.compress.arrays.field import Array, Field, Index
from postmoore.compress.arrays.skeleton import variables_to_fill, write_skeleton
from postmoore.compress.arrays.source import ReadOptions
from postmoore.compress.packed.arrays import Header, Packing, parse_header, read_chunks, write_array
from postmoore.compress.packed.frames import FrameReader, FrameWriter
from postmoore.compress.packed.tables import Sheet, bare_sheet, sheet_of, write_table
from postmoore.compress.readers import SUFFIXES, Fields, detect_format, open_fields, select
from postmoore.compress.staging import write_whole
from postmoore.core.errors import NO_ROOM, InputError
from postmoore.core.output import tell

T = TypeVar("T")

_PIECE_BYTES = 2**22
_OF_THE_DISK = (*NO_ROOM, errno.EFBIG, errno.EIO)


def pack_file(
    source: Path, path: Path, packing: Packing, options: ReadOptions, variable: str | None
) -> list[dict[str, Any]]:
    """Returns a row about each packed variable. All others are kept exactly."""
    return _write_file(path, lambda temporary: _pack(source, temporary, packing, options, variable))


def _pack(
    source: Path, path: Path, packing: Packing, options: ReadOptions, variable: str | None
) -> list[dict[str, Any]]:
    kind, rows = detect_format(source, options), []
    with open_fields(source, options) as fields, path.open("wb") as file:
        chosen, writer = select(fields, variable, source), FrameWriter(file.write)
        names = {field.name for field in chosen}
        tell_losses(fields, chosen, kind)
        sheet = sheet_of(source, options, names) if kind == "table" else None
        is_bare = kind in ("raw", "npy") or (sheet is not None and not sheet.head and sheet.columns[0] == "data")
        if kind == "raw" and options.order == "f":
            writer.json({"file": "fortran", "arrays": 1})
            chosen = [_transposed(chosen[0])]
        elif not is_bare:
            skeleton = path.with_name("skeleton")
            if sheet:
                skeleton.write_text(sheet.model_dump_json(), encoding="utf-8")
            else:
                kind = write_skeleton(kind, source, fields, names, skeleton)
            _write_skeleton(writer, kind, skeleton, len(chosen))
            if skeleton.is_file():
                skeleton.unlink()  # in NetCDF-3 it is as large as the source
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


def tell_losses(fields: Fields, chosen: Sequence[Field], kind: str) -> None:
    """A skeleton of these formats keeps even what their readers leave out."""
    if fields.ledger.left_out and kind not in ("netcdf", "hdf5", "zarr"):
        tell(f"Left out of {fields.ledger.summary()}")
    for field in chosen:
        for doubt in field.doubts:
            tell(f"Warning about '{field.name}': {doubt}")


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
                try:
                    piece = numcodecs.Zstd().decode(reader.frame(), out=bytearray(min(_PIECE_BYTES, size - start)))
                except RuntimeError as error:
                    raise reader.damaged("its skeleton does not decode") from error
                file.write(piece)


class _About(pydantic.BaseModel):
    """The first frame of a packed file. A bare array has none."""

    file: Literal["array", "fortran", "netcdf", "hdf5", "zarr", "table"] = "array"
    arrays: int = pydantic.Field(default=1, ge=1)
    parts: dict[str, Annotated[int, pydantic.Field(ge=0)]] | None = None


def unpack_file(source: Path, path: Path, threads: int) -> None:
    """A file comes back in its own format. As .npy, CSV or raw binary, only its packed variables do."""

    def write(temporary: Path) -> None:
        try:
            _unpack(reader, temporary, path, threads)
        except (InputError, MemoryError):
            raise
        except Exception as error:  # each library has its own kinds
            if isinstance(error, RuntimeError) or getattr(error, "errno", None) in _OF_THE_DISK:
                raise
            raise reader.damaged("its arrays do not fit its skeleton") from error
        reader.end()

    with source.open("rb") as file:
        reader = FrameReader(file, source)
        _write_file(path, write)


def _unpack(reader: FrameReader, temporary: Path, path: Path, threads: int) -> None:
    first, suffix = reader.json(), path.suffix.lower()
    about = _About.model_validate(first)
    named = next((name for name, endings in (SUFFIXES | {"zarr": (".zarr",)}).items() if suffix in endings), None)
    headers = (parse_header(reader.json() if "file" in first else first, reader) for _ in range(about.arrays))
    is_whole = about.parts is not None and named in (None, about.file)
    if about.parts is not None:
        _read_skeleton(reader, about.parts, temporary if is_whole else temporary.with_name("unused"))
        if not is_whole:
            tell(f"Only the packed variables go into {path.name}. The file's own format would hold all the rest.")
            headers = (_unless_scaled(header, path) for header in headers)
    if named == "table" or (is_whole and about.file == "table"):
        variables = {h.name or "": _gathered(h.shape, h.dtype, read_chunks(reader, h, threads)) for h in headers}
        variables = {name: values.T if about.file == "fortran" else values for name, values in variables.items()}
        sheet = Sheet.model_validate_json(temporary.read_bytes()) if is_whole else bare_sheet(variables)
        write_table(temporary, sheet, variables, suffix)
    elif is_whole:
        changed: dict[str | None, Sequence[float]] = {}  # each with the fill values that the user gave
        with variables_to_fill(about.file, temporary) as variable_of:
            for header in headers:
                _fill(variable_of(header.name), read_chunks(reader, header, threads))
                changed |= {} if header.quality.get("lossless") else {header.name: header.quality.get("fill", ())}
        with open_fields(temporary, ReadOptions()) as fields:
            lossy = [f.with_fills(changed[f.name]) for f in fields.values() if f.name in changed]
        restate_ranges(about.file, temporary, lossy)
    elif about.arrays == 1 and named in (None, "npy"):
        header = next(headers)
        write_plain(temporary, header, read_chunks(reader, header, threads), named == "npy", about.file == "fortran")
    else:
        ending = {"netcdf": ".nc", "hdf5": ".h5", "zarr": ".zarr", "table": ".csv"}.get(about.file, ".npy")
        raise InputError("cannot hold what was packed", file=path, fix=f"Give a name that ends in {ending}.")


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


def _gathered(shape: Sequence[int], dtype: Any, chunks: Iterator[tuple[Index, Array]]) -> Array:
    values = np.empty(shape, dtype)
    for index, chunk in chunks:
        values[index] = chunk
    return values


def _write_file(path: Path, write: Callable[[Path], T]) -> T:
    if path.is_dir():
        raise InputError("exists, and is a folder", file=path, fix="Delete it first, or give another name.")
    return write_whole(path, write)


def rewrite_file(
    source: Path,
    path: Path,
    options: ReadOptions,
    variable: str | None,
    change: Callable[[Field], Iterator[tuple[Index, Array]]],
) -> None:
    """Copies a file, with the chunks that `change` gives for each chosen variable, in C order."""
    kind = detect_format(source, options)

    def open_and_write(temporary: Path) -> None:
        with open_fields(source, options) as fields:
            write(fields, temporary)

    def write(fields: Fields, temporary: Path) -> None:
        chosen = select(fields, variable, source)
        tell_losses(fields, chosen, kind)
        if kind in ("raw", "npy"):
            is_transposed = options.order == "f"
            field = _transposed(chosen[0]) if is_transposed else chosen[0]
            header = Header(dtype=field.stored_dtype.str, shape=list(field.shape), quality={})
            write_plain(temporary, header, change(field), path.suffix.lower() == ".npy", is_transposed)
            return
        if kind == "table":
            if path.suffix.lower() not in SUFFIXES["table"]:
                raise InputError("must end in .csv or .tsv, as the input is a table", file=path)
            variables = {field.name: _gathered(field.shape, field.raw_dtype, change(field)) for field in chosen}
            write_table(temporary, sheet_of(source, options, variables), variables, path.suffix)
            return
        if kind == "grib" and path.suffix.lower() not in SUFFIXES["netcdf"]:
            raise InputError("must end in .nc, as GRIB is written back as NetCDF", file=path)
        written_kind = write_skeleton(kind, source, fields, {f.name for f in chosen}, temporary)
        with variables_to_fill(written_kind, temporary) as variable_of:
            for field in chosen:
                _fill(variable_of(field.name), change(field))
        restate_ranges(written_kind, temporary, chosen)

    _write_file(path, open_and_write)
