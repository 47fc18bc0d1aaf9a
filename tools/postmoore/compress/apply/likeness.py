"""What a copy keeps of its source besides the contents: who may read it, and a tree's links and other files."""

import filecmp
import os
import shutil
import stat
from collections.abc import Collection, Mapping
from functools import partial
from pathlib import Path

from postmoore.compress.archive.listing import Tree, files_of, shown
from postmoore.compress.staging import write_whole

_READ = 0o444


def copy_mode(source: Path, copy: Path) -> None:
    """Either may be a Zarr store. A folder stays open to its owner, or no later run could replace what it holds."""
    mode = stat.S_IMODE(source.stat().st_mode)
    if source.is_dir():
        file_mode, folder_mode = stat.S_IMODE(min(files_of(source)).stat().st_mode) & (mode | 0o600), mode
    else:
        file_mode, folder_mode = mode, mode | (mode & _READ) >> 2  # who may read, may enter
    for path in [copy, *copy.rglob("*")] if copy.is_dir() else [copy]:
        path.chmod(folder_mode | stat.S_IRWXU if path.is_dir() else file_mode)


def make_folder(source: Path, output: Path, name: Path) -> None:
    """Makes the folder of that name in the output, and those above it, each with its mode in the source."""
    for step in [*reversed(name.parents), name]:
        if not (output / step).exists():
            (output / step).mkdir(parents=True, exist_ok=True)  # another shard may be as quick
            (output / step).chmod(stat.S_IMODE((source / step).stat().st_mode) | stat.S_IRWXU)


def copy_others(tree: Tree, source: Path, output: Path, ours: Collection[str], overwrite: bool) -> list[str]:
    """Gives the names of those whose place is taken, by one of `ours` or by a file that differs."""
    taken = []
    for name in tree.others:
        original, copy = source / name, output / name
        is_done = copy.is_file() and filecmp.cmp(original, copy)
        if name in ours or (os.path.lexists(copy) and not (is_done or overwrite)):
            taken.append(name)
            continue
        if not is_done:
            make_folder(source, output, Path(name).parent)
            write_whole(copy, partial(shutil.copy2, original))
        tree.ledger.take(shown(name))
    return taken


def make_links(tree: Tree, source: Path, output: Path, places: Mapping[str, str], overwrite: bool) -> list[str]:
    """Gives the names of those whose place is taken. A link whose file is not there yet is left to a later shard."""
    taken = []
    for name, first in (tree.hard_links | tree.links).items():
        link, target = output / places.get(name, name), output / places.get(first, first)
        if not target.exists() or (link.exists() and link.samefile(target)):
            continue
        make_folder(source, output, Path(name).parent)
        if link.is_symlink() or (overwrite and link.is_file()):
            link.unlink(missing_ok=True)
        try:
            if name in tree.hard_links and target.is_file():
                link.hardlink_to(target)
            else:
                link.symlink_to(os.path.relpath(target, link.parent))
        except FileExistsError:
            taken += [] if link.samefile(target) else [name]
    return taken
