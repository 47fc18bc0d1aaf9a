"""The zip itself. It comes from other people, so unpacking trusts nothing in it."""

import shutil
import stat
import zipfile
import zlib
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from postmoore.core.errors import InputError
from postmoore.core.files import whole_file
from postmoore.core.records import check_version
from postmoore.core.units import format_quantity

SCHEMA = 1
MANIFEST = "bundle.json"
CHECKSUMS = "SHA256SUMS"
CRATE = "ro-crate-metadata.json"
STUDY = "study.yaml"

MAX_UNPACKED_BYTES = 2 * 2**30
MAX_FILES = 1_000_000


class Input(BaseModel):
    digest: str
    file: str | None = None  # in the bundle; None where it was too large, or was left out


class Manifest(BaseModel):
    model_config = ConfigDict(serialize_by_alias=True)

    version: int = Field(default=SCHEMA, alias="schema")
    postmoore: str
    renderer: str  # a digest of the code that made the report
    anonymized: bool
    inputs: dict[str, Input]
    images: list[str]
    versions: dict[str, list[str]]
    left_out: dict[str, str]  # artifacts, with their digests


class DamagedBundle(InputError):
    """An entry does not unpack to what the zip says of it."""


def read_manifest(folder: Path, bundle: Path) -> Manifest:
    try:
        manifest = Manifest.model_validate_json((folder / MANIFEST).read_bytes())
    except (OSError, ValidationError) as error:
        raise DamagedBundle(f"its {MANIFEST} is missing or damaged", file=bundle) from error
    check_version(manifest.version, SCHEMA, bundle)
    return manifest


def files_in(folder: Path) -> dict[str, Path]:
    return dict(sorted((path.relative_to(folder).as_posix(), path) for path in folder.rglob("*") if path.is_file()))


def pack(folder: Path, path: Path) -> None:
    """With no date, owner or order of its own, so that the same files give the same bytes."""
    with whole_file(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        for name, file in files_in(folder).items():
            entry = zipfile.ZipInfo(name)
            entry.compress_type, entry.external_attr = zipfile.ZIP_DEFLATED, (stat.S_IFREG | 0o644) << 16
            entry.file_size = file.stat().st_size
            with file.open("rb") as source, archive.open(entry, "w") as destination:
                shutil.copyfileobj(source, destination)


def unpack(path: Path, folder: Path, max_bytes: int = MAX_UNPACKED_BYTES) -> Path:
    """Writes only plain files, and only below `folder`."""
    try:
        archive = zipfile.ZipFile(path)
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise InputError("is neither a run folder nor a whole zip file", file=path) from error
    with archive:
        entries = [entry for entry in archive.infolist() if not entry.is_dir()]
        _refuse_unsafe(entries, path, max_bytes)
        folder.mkdir(parents=True)
        for entry in entries:
            try:
                (folder / entry.filename).parent.mkdir(parents=True, exist_ok=True)
                # zipfile reads no more than the declared size, so the sum that was checked holds.
                with archive.open(entry) as source, (folder / entry.filename).open("xb") as destination:
                    shutil.copyfileobj(source, destination)
            except (FileExistsError, NotADirectoryError) as error:
                raise InputError(f"holds '{entry.filename}' twice", file=path) from error
            except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
                raise DamagedBundle(f"its file {entry.filename} is damaged", file=path) from error
    return folder


def _refuse_unsafe(entries: list[zipfile.ZipInfo], path: Path, max_bytes: int) -> None:
    if (size := sum(entry.file_size for entry in entries)) > max_bytes:
        cause = f"unpacks to {format_quantity(size, 'B')}, above the limit of {format_quantity(max_bytes, 'B')}"
        raise InputError(cause, file=path, fix="If you trust it, unzip it, or give `verify` a larger --max-size.")
    if len(entries) > MAX_FILES:
        raise InputError(f"holds more than {MAX_FILES:,} files", file=path)
    for entry in entries:
        steps = entry.filename.split("/")
        if {"", ".", ".."} & set(steps) or "\\" in entry.filename or stat.S_ISLNK(entry.external_attr >> 16):
            raise InputError(f"holds '{entry.filename}', which is a link or leads outside its folder", file=path)
        if not 0 <= entry.header_offset < path.stat().st_size or max(len(step.encode()) for step in steps) > 255:
            raise DamagedBundle(f"its file {entry.filename} is damaged", file=path)
        # Other methods can expand without bound before zipfile cuts their output.
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError(f"holds '{entry.filename}' in a compression that bundles do not use", file=path)
