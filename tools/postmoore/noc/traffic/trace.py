"""Reads an address trace: a core, an operation and an address on each line."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from postmoore.core.errors import InputError
from postmoore.core.ledger import Ledger
from postmoore.core.tables.cells import COMMENT
from postmoore.core.text import numbered_lines

_WRITES = dict.fromkeys(("r", "read", "l", "load"), False) | dict.fromkeys(("w", "write", "s", "store"), True)
_HEADINGS = (
    ("core", "cpu", "thread"),
    ("op", "operation", "type", "rw", "access"),
    ("address", "addr"),
)
_TIME = re.compile(r"cycle|time|tick|clock|delay")
_CELL = re.compile(r"""[^\s,;|"']+""")
# pandas writes whole numbers like 4096.0. Above 2^53 such a number may have been rounded.
_WHOLE = re.compile(r"([0-9]{1,15})\.0+")
_ADDRESS = re.compile(r"0x[0-9a-f]{1,16}|[0-9]{1,20}")
_FORM = "Write each access like `0 R 0x1f40`: the core, R or W, and the address."
MAX_ADDRESS = 2**60
_MOST_TITLES = 50


def read_trace(
    path: Path, cores: int, ledger: Ledger | None = None
) -> tuple[NDArray[np.int64], NDArray[np.bool_], NDArray[np.uint64]]:
    """Each access's core, whether it writes, and its address. A header may reorder the columns, and add others.

    Accesses are read or refused, so only what stands around them enters the ledger.
    """
    ledger = ledger or Ledger(path, ())
    owners: list[int] = []
    writes, addresses, order, width = [], [], [0, 1, 2], 3
    for line, cells in _without_titles(path, ledger):
        if not cells or (not owners and cells == ["sep="]):
            continue
        if not owners and (named := _header(cells)):
            order, width = named, len(cells)
            if unread := [cell for column, cell in enumerate(cells) if column not in order]:
                timed = ", so accesses are not timed" if any(map(_TIME.search, unread)) else ""
                ledger.leave_out(line, f"the column{'s' * (len(unread) > 1)} {', '.join(unread)}{timed}")
            continue
        if len(cells) != width:
            raise InputError(f"has {len(cells)} values, where an access has {width}", file=path, line=line, fix=_FORM)
        core, operation, address = (cells[column] for column in order)
        if "." in core or "." in address:
            core, address = (found[1] if (found := _WHOLE.fullmatch(cell)) else cell for cell in (core, address))
        if problem := _problem(core, operation, address, cores):
            raise InputError(problem, file=path, line=line, fix=_FORM)
        owners.append(int(core))
        writes.append(_WRITES[operation])
        addresses.append(_number(address))
    if not owners:
        raise InputError("holds no access", file=path, fix=_FORM)
    return np.array(owners, np.int64), np.array(writes, np.bool_), np.array(addresses, np.uint64)


def _without_titles(path: Path, ledger: Ledger) -> Iterator[tuple[int, list[str]]]:
    """Each line's cells. Only above a header can a line that is no access be told from a damaged one."""
    rows = _rows(path, ledger)
    top = list(islice(rows, _MOST_TITLES))
    start = next((number for number, (_, cells) in enumerate(top) if _header(cells)), 0)
    if any(_is_access(cells) for _, cells in top[:start]):
        return chain(top, rows)
    for line, cells in top[:start]:
        if cells and cells != ["sep="]:
            ledger.leave_out(line, "above the header")
    return chain(top[start:], rows)


def _rows(path: Path, ledger: Ledger) -> Iterator[tuple[int, list[str]]]:
    for line, text in numbered_lines(path):
        if "#" in text and COMMENT.match(text.lstrip()) and _is_access(_CELL.findall(text.lstrip("# \t").lower())):
            ledger.leave_out(line, "commented out")
        yield line, _CELL.findall(COMMENT.sub("", text).lower())


def _is_access(cells: list[str]) -> bool:
    return any(cell in _WRITES for cell in cells) and sum(bool(_ADDRESS.fullmatch(cell)) for cell in cells) > 1


def _header(cells: list[str]) -> list[int] | None:
    found = [column for names in _HEADINGS for column, cell in enumerate(cells) if cell in names]
    return found if len(found) == 3 and all(set(names) & set(cells) for names in _HEADINGS) else None


def _number(address: str) -> int:
    return int(address, 16 if address.startswith("0x") else 10)


def _problem(core: str, operation: str, address: str, cores: int) -> str | None:
    if not re.fullmatch(r"[0-9]{1,9}", core) or int(core) >= cores:
        return f"'{core}' is not one of the target's cores, 0 to {cores - 1}"
    if operation not in _WRITES:
        return f"'{operation}' is neither a read nor a write"
    if not _ADDRESS.fullmatch(address):
        return f"'{address}' is not an address: a decimal number, or a hexadecimal one that starts with 0x"
    return f"the address {address} is not below 2^60" if _number(address) >= MAX_ADDRESS else None
