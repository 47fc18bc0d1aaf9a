"""What has been written of a tree. Each file gets a receipt, so that jobs need no lock, and the manifest lists them."""

import json
from pathlib import Path
from typing import Any

from postmoore.compress.archive.listing import disk_bytes, files_of
from postmoore.core.files import hash_of, sha256_of, write_text
from postmoore.core.records import check_version

SCHEMA = 1
MANIFEST = "manifest.jsonl"
RECEIPTS = ".postmoore"


def stamp(path: Path) -> list[int]:
    """Size and time of change: enough to see that a file is still the one that was verified."""
    return [disk_bytes(path), max(file.stat().st_mtime_ns for file in files_of(path))]


def checksum(path: Path) -> str:
    if not path.is_dir():
        return sha256_of(path)
    return hash_of({str(file.relative_to(path)): sha256_of(file) for file in path.rglob("*") if file.is_file()})


def _receipt_file(tree: Path, name: str) -> Path:
    return tree / RECEIPTS / f"{hash_of(name)[:24]}.json"


def read_receipt(tree: Path, name: str) -> dict[str, Any] | None:
    """A damaged one counts as none."""
    path = _receipt_file(tree, name)
    try:
        receipt = dict(json.loads(path.read_bytes()))
    except (FileNotFoundError, ValueError, TypeError, RecursionError):
        return None
    if receipt.pop("digest", None) != hash_of(receipt):
        return None
    check_version(receipt.get("schema"), SCHEMA, path)
    return receipt


def write_receipt(tree: Path, receipt: dict[str, Any]) -> None:
    (tree / RECEIPTS).mkdir(parents=True, exist_ok=True)
    receipt = {"schema": SCHEMA} | receipt
    text = json.dumps(receipt | {"digest": hash_of(receipt)}, allow_nan=False)
    write_text(_receipt_file(tree, receipt["source"]), text + "\n")


def write_manifest(tree: Path, names: list[str]) -> None:
    """A line for each file of the input. It is written until it stands, as another job may end at the same time."""

    def line(name: str) -> str:
        return json.dumps(read_receipt(tree, name) or {"schema": SCHEMA, "source": name, "status": "pending"}) + "\n"

    while write_text(tree / MANIFEST, "".join(map(line, names))):
        pass
