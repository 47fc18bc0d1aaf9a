"""images build, push and pull."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from postmoore import __version__
from postmoore.core.errors import InputError, RunError, Unavailable, did_you_mean
from postmoore.core.files import DATA, digest_of, whole_file
from postmoore.core.output import tell
from postmoore.study.site.deploy import (
    DEFINITIONS,
    LOCK_FILE,
    Pinned,
    copy_package,
    images_folder,
    read_lock,
    write_lock,
)

_DEBIAN = "docker://debian:12-slim"
_CERTIFICATES = Path("/etc/ssl/certs")

# These are steps on the way, or need an image that the user names.
_NOT_BY_DEFAULT = ("debian", "noc-sst")


def _names_and_folder(command: Callable[..., None]) -> Any:
    command = click.argument("names", nargs=-1)(command)
    return click.option(
        "--folder",
        type=click.Path(file_okay=False, path_type=Path),
        default=images_folder,
        help=f"Holds the images and {LOCK_FILE}.  [default: $POSTMOORE_IMAGES, or else ./images]",
    )(command)


@click.group(epilog="Example: postmoore images build compress")
def images() -> None:
    """Build, publish and fetch the tools' Apptainer images. Without NAMES, each command takes all of them."""


@images.command(epilog="Example: postmoore images build compress collectives")
@_names_and_folder
@click.option(
    "--system", metavar="IMAGE", help=f"A Debian 12 to start from.  [default: debootstrap as root, else {_DEBIAN}]"
)
@click.option("--sst-image", metavar="IMAGE", help="For noc-sst: an image that has SST with its headers.")
@click.option("--fast", is_flag=True, help="Compress with zstd: much quicker, but older kernels cannot mount it.")
def build(names: Sequence[str], folder: Path, system: str | None, sst_image: str | None, fast: bool) -> None:
    """Build images from containers/, test them, and pin them in the lock file. It needs the network."""
    known = sorted(path.stem for path in DEFINITIONS.glob("*.def"))
    names = _chosen(names, known) or [name for name in known if name not in _NOT_BY_DEFAULT]
    if "noc-sst" in names and not sst_image:
        raise InputError("noc-sst needs --sst-image", fix="Name an image that has SST 16 or later.")
    _require_apptainer_1_4()
    folder.mkdir(parents=True, exist_ok=True)
    lock = read_lock(folder)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".build-") as temporary:
        builder = _Builder(Path(temporary).absolute(), fast)
        # The base holds postmoore, so it is always built anew.
        for name in ["base", *(name for name in names if name != "base")]:
            if name == "base":
                parent = builder.fetch(system) if system else builder.debian()
            else:
                parent = builder.fetch(sst_image) if sst_image and name == "noc-sst" else folder / "base.sif"
            builder.build(name, folder / f"{name}.sif", PARENT=parent.absolute())
            lock.images[name] = Pinned(digest=digest_of(folder / f"{name}.sif"))
            write_lock(folder, lock)
            print(folder / f"{name}.sif")


@images.command(epilog="Example: postmoore images push oras://registry.example.org/my-group")
@click.argument("registry")
@_names_and_folder
def push(registry: str, names: Sequence[str], folder: Path) -> None:
    """Push images to an ORAS registry, and note their addresses in the lock file. Share that file."""
    lock = read_lock(folder)
    if not lock.images:
        raise InputError("has no images", file=folder, fix="Run `postmoore images build` first.")
    for name in _chosen(names, list(lock.images)) or lock.images:
        path, pinned = folder / f"{name}.sif", lock.images[name]
        if digest_of(path) != pinned.digest:
            raise InputError(f"is not the image that {LOCK_FILE} pins", file=path, fix="Build or pull it again.")
        # The tag holds the digest's start, so that a later build never moves it.
        tag = f"{__version__}-{pinned.digest.removeprefix('sha256:')[:12]}"
        pinned.reference = f"oras://{registry.removeprefix('oras://').rstrip('/')}/postmoore-{name}:{tag}"
        _apptainer("push", path, pinned.reference)
        write_lock(folder, lock)
        print(pinned.reference)


@images.command(epilog="Example: postmoore images pull --folder /project/images")
@_names_and_folder
def pull(names: Sequence[str], folder: Path) -> None:
    """Fetch the images that the folder's lock file pins, and refuse any whose digest differs."""
    lock = read_lock(folder)
    if not lock.images:
        raise InputError(f"has no {LOCK_FILE}", file=folder, fix="Copy there the one that `images push` wrote.")
    for name in _chosen(names, list(lock.images)) or lock.images:
        path, pinned = folder / f"{name}.sif", lock.images[name]
        if not path.exists() or digest_of(path) != pinned.digest:
            if not (pinned.reference or "").startswith("oras://"):
                raise InputError(
                    f"has no address for '{name}'", file=folder / LOCK_FILE, fix="Push it, or build it here."
                )
            with whole_file(path) as temporary:
                _apptainer("pull", "--disable-cache", temporary, str(pinned.reference))
                if (found := digest_of(temporary)) != pinned.digest:
                    raise RunError(f"{pinned.reference} has the digest {found}, but {LOCK_FILE} pins {pinned.digest}")
        print(path)


def _chosen(names: Sequence[str], known: list[str]) -> list[str]:
    for name in names:
        if name not in known:
            raise InputError(f"there is no image '{name}'", fix=did_you_mean(name, known))
    return list(names)


def _require_apptainer_1_4() -> None:
    """It brought --mksquashfs-args."""
    found = re.search(r"(\d+)\.(\d+)\S*", _output_of("apptainer", "--version"))
    if found and (int(found[1]), int(found[2])) < (1, 4):
        raise Unavailable(
            f"building images needs Apptainer 1.4 or later, and this is {found[0]}: install it from conda-forge"
        )


def _apptainer(*arguments: str | Path, prefix: Sequence[str] = (), folder: Path | None = None) -> None:
    if not shutil.which("apptainer"):
        raise Unavailable("apptainer is not on the PATH: load its module, or install it from conda-forge")
    done = subprocess.run([*prefix, "apptainer", *map(str, arguments)], stdout=sys.stderr, cwd=folder, check=False)
    if done.returncode:
        raise RunError(f"apptainer {arguments[0]} failed; its messages are above")


class _Builder:
    """The definitions copy from `package` in the folder where the build runs."""

    def __init__(self, folder: Path, fast: bool) -> None:
        self.folder = folder
        # One owner for all files, or a build without root could not unpack the image as its parent.
        self.packing = ["--mksquashfs-args", "-all-root" + (" -comp zstd -Xcompression-level 1" if fast else "")]
        copy_package(folder / "package")

    def fetch(self, image: str) -> Path:
        if Path(image).is_file():
            return Path(image)
        path = self.folder / re.sub(r"\W", "-", image)
        _apptainer("build", *self.packing, path, image)
        return path

    def debian(self) -> Path:
        mirror = _debian_mirror()
        if not (mirror and os.geteuid() == 0 and shutil.which("debootstrap")):
            return self.fetch(_DEBIAN)
        path = self.folder / "debian.sif"
        _apptainer("build", *self.packing, "--build-arg", f"MIRROR={mirror}", path, DEFINITIONS / "debian.def")
        return path

    def build(self, name: str, path: Path, **arguments: object) -> None:
        tell(f"Building {path}")
        arguments |= {"VERSION": __version__, "COMMIT": _commit()}
        options = [word for key, value in arguments.items() for word in ("--build-arg", f"{key}={value}")]
        options.append("--force")  # or the parent's labels would stay
        # A site that inspects TLS has certificates of its own, which pip needs.
        options += ["--bind", f"{_CERTIFICATES}:/mnt:ro"] if _CERTIFICATES.is_dir() else []
        # Root in a user namespace asks the host for no capability, so this also works in a container.
        prefix = ["unshare", "--map-root-user"] if os.geteuid() == 0 else []
        with whole_file(path) as temporary:
            definition = DEFINITIONS / f"{name}.def"
            _apptainer(
                "build", *self.packing, *options, temporary.absolute(), definition, prefix=prefix, folder=self.folder
            )


def _output_of(*command: str | Path) -> str:
    with suppress(OSError, subprocess.CalledProcessError):
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    return ""


def _debian_mirror() -> str | None:
    listed = _output_of("apt-get", "indextargets", "--format", "$(REPO_URI)", "Origin: Debian", "Label: Debian")
    return next(iter(listed.split()), None)


def _commit() -> str:
    """Known only in a checkout. An installed package may lie inside someone else's repository."""
    root = (DATA / "Snakefile").resolve().parent
    is_checkout = (root / ".git").exists()
    return (
        is_checkout and _output_of("git", "-C", root, "describe", "--always", "--dirty", "--abbrev=40")
    ) or "unknown"
