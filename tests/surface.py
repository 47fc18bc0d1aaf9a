"""All that a user's program or study can name, one line each. `python tests/surface.py` prints it."""

import dataclasses
import inspect
from typing import get_args

import click
from pydantic import BaseModel

import postmoore
from postmoore.cli import main
from postmoore.core import registry
from postmoore.core.models import choices_of, keys_of, type_parts
from postmoore.core.targets import About
from postmoore.study.spec.require import RequirementKeys
from postmoore.study.spec.studyfile import EntryKeys, StudyKeys


def commands(command, name):
    yield f"command {name}"
    for option in (each for each in command.params if isinstance(each, click.Option)):
        yield from (f"flag {name} {flag}" for flag in (*option.opts, *option.secondary_opts))
    context = click.Context(command)
    for inner in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from commands(command.get_command(context, inner), f"{name} {inner}")


def keys(model, name):
    for key, meant in keys_of(model).items():
        yield f"key {name} {key}"
        field = model.model_fields[meant]
        yield from (f"choice {name} {key} {choice}" for choice in choices_of(field))
        for part in (*type_parts(field), *get_args(field.annotation)):
            if isinstance(part, type) and issubclass(part, BaseModel):
                yield from keys(part, f"{name} {key}")


def python_names():
    for name in postmoore.__all__:
        yield f"python {name}"
        found = getattr(postmoore, name)
        if isinstance(found, type) and issubclass(found, BaseModel):
            yield from (f"argument {name} {field}" for field in found.model_fields)
        elif inspect.isfunction(found) or dataclasses.is_dataclass(found) or inspect.isfunction(found.__init__):
            for place, each in enumerate(inspect.signature(found).parameters.values() if callable(found) else ()):
                yield f"argument {name} {each.name}"
                if each.kind == each.POSITIONAL_OR_KEYWORD:
                    yield f"position {name} {each.name} {place}"


def surface():
    lines = [*commands(main, "postmoore"), *python_names()]
    for name, model in {"study": StudyKeys, "entry": EntryKeys, "require": RequirementKeys, "target": About}.items():
        lines += keys(model, name)
    for name in registry.entries(registry.FACETS):
        lines += keys(registry.load(registry.FACETS, name), f"facet {name}")
    for kind in (kind for kind in registry.entries(registry.EXPERIMENTS) if not kind.startswith("toy.")):
        lines += keys(registry.experiment(kind).params, kind)
        lines += (f"metric {kind} {metric}" for metric in registry.experiment(kind).metrics)
    return list(dict.fromkeys(lines))


if __name__ == "__main__":
    print("\n".join(surface()))
