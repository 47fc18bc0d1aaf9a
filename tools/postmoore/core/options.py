"""Command-line options from a parameter model, so that a flag and its study key cannot drift apart."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import click
from click.shell_completion import CompletionItem
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from postmoore.core.errors import InputError
from postmoore.core.models import NAME, OUTPUT, choices_of, is_file, is_list, is_name, keys_of, type_parts, unit_in
from postmoore.core.output import show

_METAVARS = {"s": "TIME", "B": "SIZE", "B/s": "RATE", "Hz": "FREQUENCY"}


def flag_of(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def default_text(field: FieldInfo, swept: Sequence[str] = ()) -> str:
    if swept:
        return f"each of {', '.join(swept)}"
    if field.is_required():
        return "required"
    default = field.get_default(call_default_factory=True)
    return "" if default is False or default is None else show(default, unit_in(field), digits=10)


def options_from(
    model: type[BaseModel], argument: str | None = None, default_sweeps: Mapping[str, Sequence[str]] | None = None
) -> list[click.Parameter]:
    """Each may be given several times. Values stay text: `values_from` collects them for the model."""
    parameters: list[click.Parameter] = []
    for name, field in model.model_fields.items():
        flags = [flag_of(key) for key, meant in keys_of(model).items() if meant == name]
        flags += ["-o"] if OUTPUT in type_parts(field) else []
        if name == argument:
            parameters.append(
                click.Argument(
                    [name], nargs=-1, required=field.is_required(), shell_complete=completing(choices_of(field))
                )
            )
        elif bool in type_parts(field):
            declaration = f"{flags[0]}/--no-{flags[0][2:]}"
            parameters.append(click.Option([name, declaration], default=None, help=_help(field)))
        else:
            parameters.append(
                click.Option(
                    [name, *flags],
                    multiple=True,
                    metavar=_metavar(field),
                    help=_help(field, (default_sweeps or {}).get(name, ())),
                    shell_complete=completing(choices_of(field)),
                )
            )
    return parameters


def completing(choices: Iterable[str]) -> Callable[[click.Context, click.Parameter, str], list[CompletionItem]]:
    """Offers the choices that fit what has been typed, or else files."""

    def complete(context: click.Context, parameter: click.Parameter, typed: str) -> list[CompletionItem]:
        fitting = [CompletionItem(choice) for choice in choices if choice.startswith(typed)]
        return fitting or [CompletionItem(typed, type="file")]

    return complete


def _metavar(field: FieldInfo) -> str:
    parts = type_parts(field)
    if dict in parts:
        return "KEY=VALUE"
    if OUTPUT in parts:
        return "PATH"
    if is_file(field):
        return "NAME|FILE" if str in parts else "FILE"
    return _METAVARS.get(unit_in(field)) or ("NUMBER" if float in parts else "N" if int in parts else "TEXT")


def _help(field: FieldInfo, swept: Sequence[str] = ()) -> str:
    choices, default = choices_of(field), default_text(field, swept)
    text = " ".join((field.description or "").split()) + (f" One of: {', '.join(choices)}." if choices else "")
    return text + (f"  [{default if default == 'required' else f'default: {default}'}]" if default else "")


def values_from(model: type[BaseModel], given: dict[str, Any]) -> dict[str, Any]:
    """The options that were given, as a study would write them: several values make a list."""
    values: dict[str, Any] = {}
    for name, field in model.model_fields.items():
        value, parts = given.get(name), type_parts(field)
        if isinstance(value, bool):
            values[name] = value
        elif value and dict in parts:
            values[name] = _assignments(value, flag_of(name))
        elif value:
            # Commas separate numbers and choices. In names and free text they are just commas.
            is_free_text = (str in parts and NAME not in parts) or is_file(field)
            is_free_text = is_free_text and not all(is_name(text, field) for text in value)
            items = list(value) if is_free_text else [item.strip() for text in value for item in text.split(",")]
            values[name] = items if len(items) > 1 or (is_list(field) and is_free_text) else items[0]
    return values


def _assignments(texts: tuple[str, ...], flag: str) -> dict[str, Any]:
    """A key that is given several times has a list."""
    found: dict[str, list[str]] = {}
    for key, value in (split_assignment(text, flag) for text in texts):
        found.setdefault(key, []).append(value)
    return {key: items[0] if len(items) == 1 else items for key, items in found.items()}


def split_assignment(text: str, flag: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"{flag} takes KEY=VALUE, not '{text}'")
    return key.strip(), value
