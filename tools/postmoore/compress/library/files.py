"""Puts the C library and its companions on disk. The Python module carries them as bytes."""

import hashlib
import os
import uuid
from functools import cache
from pathlib import Path

from postmoore._native import packed as native

LIBRARY = "lib/libpostmoore.so"
# HDF5 opens every library in a folder of plugins, so the filter has one to itself.
PLUGIN = "lib/postmoore-plugin/libpostmoore.so"
PLACES = {
    "include": "include",
    "lib": "lib",
    "plugin": "lib/postmoore-plugin",
    "pkg-config": "lib/pkgconfig",
    "cmake": "lib/cmake/postmoore",
    "fortran": "include/postmoore.f90",
}


def install(prefix: Path) -> Path:
    """Each file appears whole, so that many jobs can do this at once."""
    files = dict(native.c_files())
    for name, content in (files | {PLUGIN: files[LIBRARY]}).items():
        if not (path := prefix / name).is_file() or path.read_bytes() != content:
            path.parent.mkdir(parents=True, exist_ok=True)
            (temporary := path.with_name(f".{uuid.uuid4().hex}")).write_bytes(content)
            temporary.replace(path)
    return prefix


@cache
def installed() -> Path:
    """Each build has a folder of its own, so a program that was linked with an earlier one keeps running."""
    digest = hashlib.sha256(b"".join(content for _, content in native.c_files())).hexdigest()[:12]
    return install(Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "postmoore" / digest)
