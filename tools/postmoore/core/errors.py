"""The errors that users see as one message, never as a traceback."""

import difflib
import errno
from collections.abc import Iterable
from os import PathLike

NO_ROOM = (errno.ENOSPC, errno.EDQUOT)  # a full disk, or a quota


class InputError(ValueError):
    """Bad input: exit status 2. Reads as `file:line: cause. Fix.`"""

    def __init__(
        self, cause: str, *, file: str | PathLike[str] | None = None, line: int | None = None, fix: str = ""
    ) -> None:
        self.cause, self.file, self.line, self.fix = cause, file, line, fix
        place = "" if file is None else f"{file}: " if line is None else f"{file}:{line}: "
        super().__init__(f"{place}{cause.rstrip('.')}. {fix}".rstrip())


class DamagedInput(InputError):
    """A data file that cannot be read. In a study it fails its own points and lets the others run."""


class RunError(RuntimeError):
    """The input was sound, but the work failed: exit status 1, or a `failed` record."""


class Unavailable(RuntimeError):
    """This machine lacks something that the experiment needs: a `skipped` record that says what."""


def did_you_mean(word: object, choices: Iterable[object]) -> str:
    """The closest choice, or else the choices, as a sentence."""
    by_folded = {str(choice).casefold(): str(choice) for choice in choices}
    if close := difflib.get_close_matches(str(word).casefold(), by_folded, n=1):
        return f"Did you mean '{by_folded[close[0]]}'?"
    names = list(by_folded.values())
    if not names:
        return ""
    return f"Choose from: {', '.join(names[:20])}{', ...' if len(names) > 20 else '.'}"


def describe_os_error(error: OSError) -> str:
    cause = f"{error.filename}: {error.strerror}" if error.filename and error.strerror else error.strerror or str(error)
    if error.errno in NO_ROOM:
        return f"{cause}. Free some space, and type the same command again."
    return cause
