"""Which image or conda environment a kind runs in, and the copy of postmoore that goes into it."""

import os
import shutil
from importlib import metadata
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from postmoore.core import registry
from postmoore.core.errors import InputError
from postmoore.core.facets import Host
from postmoore.core.files import DATA, write_text
from postmoore.core.records import check_version
from postmoore.core.text import read_json

DEFINITIONS = DATA / "containers"
IMAGES_VARIABLE = "POSTMOORE_IMAGES"
LOCK_FILE = "images.lock"
LOCK_SCHEMA = 1


class Pinned(BaseModel):
    digest: str = Field(pattern=r"^sha256:[0-9a-f]{64}$")  # of the image file
    reference: str | None = None  # where it has been pushed


class Lock(BaseModel):
    model_config = ConfigDict(serialize_by_alias=True)

    version: int = Field(default=LOCK_SCHEMA, alias="schema")
    images: dict[str, Pinned] = {}


def images_folder() -> Path:
    return Path(os.environ.get(IMAGES_VARIABLE) or "images").absolute()


def read_lock(folder: Path) -> Lock:
    path = folder / LOCK_FILE
    if not path.exists():
        return Lock()
    try:
        fields = read_json(path, fix="Fetch it again, or delete it.")
        check_version(fields.get("schema") if isinstance(fields, dict) else None, LOCK_SCHEMA, path)
        lock = Lock.model_validate(fields)
    except ValidationError as error:
        raise InputError("is not a lock file of images", file=path, fix="Fetch it again, or delete it.") from error
    if odd := [name for name in lock.images if Path(name).name != name]:
        raise InputError(f"'{odd[0]}' is not the name of an image", file=path)
    return lock


def write_lock(folder: Path, lock: Lock) -> None:
    write_text(folder / LOCK_FILE, lock.model_dump_json(indent=2) + "\n")


def image_name(kind: str) -> str:
    """The tool's name. Tools of ours that need nothing of their own use the base."""
    tool = registry.experiment(kind).needs.image or kind.partition(".")[0]
    is_ours = registry.entries(registry.EXPERIMENTS)[kind].module.startswith("postmoore.")
    return "base" if is_ours and not (DEFINITIONS / f"{tool}.def").exists() else tool


def with_image(host: Host, kind: str, by_default: bool) -> Host:
    """`--sdm apptainer` sets the default, and a target can override it."""
    if host.container is False:
        return host.model_copy(update={"image": None})
    if host.image or not (host.container or by_default) or registry.experiment(kind).needs.image_param:
        return host
    name = image_name(kind)
    path = images_folder() / f"{name}.sif"
    if not path.is_file():
        fix = (
            f"Run `postmoore images pull` or `postmoore images build {name}`, or set {IMAGES_VARIABLE} to their folder."
        )
        raise InputError(f"{kind} is to run in a container, but there is no {path}", fix=fix)
    return host.model_copy(update={"image": path})


def conda_file(kind: str | None) -> Path:
    path = DATA / "envs" / f"{kind and registry.experiment(kind).needs.extra}.yaml"
    return (path if path.exists() else path.with_name("base.yaml")).resolve()


def copy_package(folder: Path) -> None:
    """Installs this very postmoore into a folder for the module path, so that worker and runner cannot differ."""
    leave_out = shutil.ignore_patterns("__pycache__")
    shutil.copytree(DATA.parent, folder / "postmoore", ignore=leave_out)
    distribution = metadata.distribution("postmoore")
    info = folder / f"postmoore-{distribution.version}.dist-info"
    info.mkdir()
    for name in ("METADATA", "entry_points.txt"):
        (info / name).write_text(distribution.read_text(name) or "", encoding="utf-8")
