"""`{name}` in a command. It is filled in after the words are split, so a value is never more than part of one word."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from postmoore.core.errors import InputError, did_you_mean

# `{{name}}` gives the text {name}, and ${name} is a shell's own.
_PLACEHOLDER = re.compile(r"\{(\{[A-Za-z_]\w*\})\}|(?<!\$)\{([A-Za-z_]\w*)\}")
_SHELLS = ("sh", "bash", "dash", "zsh", "ksh", "csh", "tcsh", "fish")


def fill(text: str, values: Mapping[str, str]) -> str:
    return _PLACEHOLDER.sub(lambda found: found[1] or values.get(found[2], found[0]), text)


def names_in(texts: Iterable[str], known: Mapping[str, str]) -> set[str]:
    names = {found[2] for text in texts for found in _PLACEHOLDER.finditer(text) if found[2]}
    if unknown := min(names - known.keys(), default=None):
        fix = f"{did_you_mean(unknown, known)} For the text itself, write {{{{{unknown}}}}}."
        raise InputError(f"{{{unknown}}} names no parameter", fix=fix)
    return names


def check_command(words: tuple[str, ...]) -> tuple[str, ...]:
    """Refuses a placeholder in the script of `sh -c`, where its value would become shell text."""
    for start in (index for index, word in enumerate(words) if Path(word).name in _SHELLS):
        rest = words[start + 1 :]
        flag = next((index for index, word in enumerate(rest) if re.fullmatch(r"-[a-z]*c[a-z]*", word)), len(rest))
        script = next((word for word in rest[flag + 1 :] if not word.startswith("-")), "")
        if name := next((found[2] for found in _PLACEHOLDER.finditer(script) if found[2]), None):
            fix = f"""Pass it as an argument: sh -c 'program "$1"' sh {{{name}}}"""
            raise InputError(f"the shell would run the value of {{{name}}} as code", fix=fix)
    return words
