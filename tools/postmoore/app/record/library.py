"""Builds the recorder with the compiler of the program's MPI, once for each MPI."""

import os
import shutil
from pathlib import Path

from postmoore.app.record.wrappers import wrappers
from postmoore.core.context import Context
from postmoore.core.errors import RunError, Unavailable
from postmoore.core.files import hash_of, whole_file

LIBRARY = "libpostmoore-recorder.so"
_SOURCE = Path(__file__).with_name("recorder.c")
_FLAGS = ("-O1", "-shared", "-fPIC", "-pthread")


def build_recorder(context: Context, compiler: str, folder: Path) -> list[str]:
    """Puts the library into `folder`, and returns the names of the calls that it numbers."""
    header, source, library = folder / "header.c", folder / "recorder.c", folder / LIBRARY
    header.write_text("#include <mpi.h>\n")
    try:
        _compile(context, folder, compiler, "-E", header, "-o", header.with_suffix(".i"))
    except RunError as error:
        cause = f"recording needs the C compiler of the program's MPI, and {error}"
        raise Unavailable(f"{cause}. Load its module, or name it with `compiler`") from error
    # Its line marks name the MPI's own folder, which so becomes part of the key.
    declared = header.with_suffix(".i").read_text(errors="replace").replace(str(folder), "")
    wrapped, names = wrappers(declared)
    source.write_text(_SOURCE.read_text() + wrapped)
    key = hash_of(
        [declared, source.read_text(), compiler, context.host.image, context.host.modules, os.uname().machine]
    )
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "postmoore" / "recorder" / f"{key}.so"
    if cache.exists():
        shutil.copy(cache, library)
        return names
    _compile(context, folder, compiler, *_FLAGS, source, "-o", library, "-ldl")
    try:
        cache.parent.mkdir(parents=True, exist_ok=True)
        with whole_file(cache) as temporary:
            shutil.copy(library, temporary)
    except OSError as error:  # a home folder may be read-only on a compute node
        print(f"The recorder is not kept for the next run: {error}")
    return names


def _compile(context: Context, folder: Path, *words: str | Path) -> None:
    log = folder / "compiler.txt"
    log.unlink(missing_ok=True)
    if problem := context.launch(list(map(str, words)), output=log).problem:
        lines = log.read_text(errors="replace").splitlines()
        raise RunError(
            f"{words[0]} {problem}: {next((line for line in lines if 'error' in line), ' '.join(lines[:2]))}"
        )
