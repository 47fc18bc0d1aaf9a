"""init."""

import json
from pathlib import Path

import click

from postmoore.core.errors import InputError
from postmoore.core.files import DATA, write_text
from postmoore.core.output import tell
from postmoore.core.targets import is_yaml
from postmoore.study.spec.schema import study_schema

SCHEMA_FILE = "study.schema.json"


@click.command(epilog="Example: postmoore init && postmoore run")
@click.argument("path", type=click.Path(path_type=Path), default="study.yaml")
def init(path: Path) -> None:
    """Write a commented study that runs as it is, and a JSON Schema for editors. PATH is a file or a folder."""
    path = path if is_yaml(path) else path / "study.yaml"
    if path.exists():
        raise InputError("already exists", file=path, fix="Give another name, or delete it first.")
    path.parent.mkdir(parents=True, exist_ok=True)
    write_text(path.with_name(SCHEMA_FILE), json.dumps(study_schema(), indent=1) + "\n")
    write_text(path, (DATA / "configs" / "starter.yaml").read_text("utf-8"))
    tell(f"Wrote {path} and {SCHEMA_FILE}. Next: postmoore run {path}")
