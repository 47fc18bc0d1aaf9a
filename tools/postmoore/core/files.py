"""Finding inputs, fingerprinting them, and writing outputs whole or not at all."""

import atexit
import errno
import glob
import hashlib
import json
import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path

from postmoore.core.errors import InputError, did_you_mean

# The Snakefile, workflows, configs and container definitions, in a checkout and in a wheel alike.
DATA = Path(__file__).parent.parent / "_data"

# Above this, reading an input just to see whether it changed costs too much; size and time stand in.
MAX_DIGEST_BYTES = 2**30

PACKAGE_PREFIX = "package:"
# Joins the name of an input to that of a file that it reads in turn.
INCLUDES = " includes ./"


def snakefile() -> str:
    """The path of postmoore's Snakefile, for a `module` in a workflow of your own."""
    return str(DATA / "Snakefile")


def exists(path: Path) -> bool:
    """Path's own raises where a name is too long to be a file's."""
    try:
        return path.exists()
    except OSError as error:
        if error.errno != errno.ENAMETOOLONG:
            raise
        return False


def _split_base(name: object) -> tuple[Path, str, str]:
    """The folder that `name` is relative to, the prefix that stands for it, and the rest."""
    text = str(name)
    if text.startswith(PACKAGE_PREFIX):
        package, _, rest = text.removeprefix(PACKAGE_PREFIX).partition("/")
        spec = find_spec(package) if package.isidentifier() else None
        if spec is None or not spec.submodule_search_locations:
            raise InputError(f"the Python package '{package}' is not installed")
        return Path(next(iter(spec.submodule_search_locations))), f"{PACKAGE_PREFIX}{package}/", rest
    written_in = getattr(name, "file", None)
    base = written_in.absolute().parent if written_in else Path.cwd()
    text = os.path.expanduser(text)  # noqa: PTH111 (Path's raises for an unknown user)
    if "\\" in text and not exists(base / text):
        text = text.replace("\\", "/")  # typed on Windows
    return base, "", text


def _recordable(path: Path) -> Path:
    """Records are JSON, which holds only text."""
    if (name := os.fsencode(path).decode(errors="backslashreplace")) != str(path):
        raise InputError(f"the name '{name}' is not UTF-8", fix="Rename it, or give a link to it.")
    return path


def locate_input(name: object) -> Path:
    """The absolute path of an existing file or folder, relative to the YAML file that names it, if any."""
    if not isinstance(name, str | Path) or not str(name):
        raise InputError("expected the name of a file")
    base, _, rest = _split_base(name)
    path = _recordable(base / rest)
    if not exists(path):
        if os.path.islink(path):  # noqa: PTH114 (Path's raises for a name that is too long)
            raise InputError(f"'{name}' is a link to {path.readlink()}, which does not exist")
        neighbours = (
            sorted(entry.name for entry in path.parent.iterdir())
            if exists(path.parent) and path.parent.is_dir()
            else []
        )
        raise InputError(f"'{name}' does not exist", fix=did_you_mean(path.name, neighbours))
    return _kept_copy(path) if path.is_fifo() or path.is_socket() else path


@cache
def _kept_copy(pipe: Path) -> Path:
    """A pipe can be read once, and an input is read for its digest, its check and its run."""
    copy = Path(tempfile.mkdtemp(prefix="postmoore-")) / pipe.name
    atexit.register(shutil.rmtree, copy.parent, ignore_errors=True)
    with pipe.open("rb") as source, copy.open("wb") as destination:
        shutil.copyfileobj(source, destination)
    return copy


def locate_output(name: object) -> str:
    """The absolute path of a file or folder to write, relative to the YAML file that names it, if any."""
    if not isinstance(name, str | Path) or not str(name) or str(name).startswith(PACKAGE_PREFIX):
        raise InputError("expected the name of a file or folder to write")
    base, _, rest = _split_base(name)
    return str(_recordable(base / rest))


def expand_inputs(pattern: object) -> dict[str, Path]:
    """The files that a name or glob stands for, by the names under which records list them."""
    base, prefix, rest = _split_base(pattern)
    if exists(base / rest) or not re.search(r"[*?\[]", rest):
        return {prefix + os.path.normpath(rest): locate_input(pattern)}
    matches = sorted(glob.glob(rest, root_dir=base, recursive=True))  # noqa: PTH207 (may be absolute)
    if not matches:
        raise InputError(f"no file matches '{pattern}'", fix=f"The pattern is relative to {base}.")
    return {prefix + os.path.normpath(match): base / match for match in matches}


def digest_of(path: Path) -> str:
    """`sha256:...` of a file or folder, or `size-time:...` for a very large one."""
    files = sorted(entry for entry in path.rglob("*") if entry.is_file()) if path.is_dir() else [path]
    stats = {str(file.relative_to(path)): file.stat() for file in files}
    # Lock files and records pin an image by its content, however large it is.
    if path.suffix != ".sif" and sum(stat.st_size for stat in stats.values()) > MAX_DIGEST_BYTES:
        return "size-time:" + hash_of({name: (stat.st_size, stat.st_mtime_ns) for name, stat in stats.items()})
    digests = {name: _cached_sha256(path / name, stat.st_size, stat.st_ctime_ns) for name, stat in stats.items()}
    return "sha256:" + (hash_of(digests) if path.is_dir() else digests["."])


@lru_cache(maxsize=4096)
def _cached_sha256(path: Path, size: int, changed_ns: int) -> str:
    """`size` and `changed_ns` only keep the cache fresh."""
    return sha256_of(path)


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hash_of(value: object) -> str:
    """The SHA-256 of JSON data, in which a Path stands for its content."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=digest_of).encode()).hexdigest()


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Gives a temporary path, which replaces `path` only if the block ends well."""
    if not path.absolute().parent.is_dir():
        raise InputError("cannot be written, as its folder does not exist", file=path)
    if path.is_dir():
        raise InputError("is a folder", file=path, fix="Give the name of a file.")
    temporary = path.with_name(f".{uuid.uuid4().hex[:8]}.part{path.suffix}")
    try:
        yield temporary
        with temporary.open("rb") as file:
            os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        if error.filename in (None, str(temporary)):
            error.filename = str(path)
        raise
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> bool:
    """Writes the file whole, unless it already holds this text. Tells whether it wrote."""
    data = text.encode(errors="backslashreplace")
    if path.is_file() and path.read_bytes() == data:
        return False
    with whole_file(path) as temporary:
        temporary.write_bytes(data)
    return True
