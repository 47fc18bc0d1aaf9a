"""OpenQASM before Qiskit sees it: tidied, with its includes in place, and known to be of a size that can be loaded."""

import contextlib
import math
import re
from collections import Counter
from pathlib import Path

from postmoore.core.errors import InputError
from postmoore.core.files import exists
from postmoore.core.text import read_text
from postmoore.quantum.gate.machine.keys import MAX_CLBITS, MAX_INSTRUCTIONS, MAX_QUBITS

MAX_INCLUDES = 1000
MAX_INCLUDE_DEPTH = 20
MAX_INCLUDED_CHARACTERS = 2**28
MAX_GATE_DEPTH = 100

# What word processors and web pages make of spaces, quotes and minus signs.
_TYPED = str.maketrans({"\xa0": " ", "\u201c": '"', "\u201d": '"', "−": "-", "\f": " ", "\u200b": ""})
_INCLUDE = re.compile(r"""\binclude\s*["']([^"\n]+?)["']\s*;""")
_DECLARATION = re.compile(r"\b(?:(qreg|creg)\s+(\w+)\s*\[([^\]\[;]*)\]|(qubit|bit)\s*\[([^\]\[;]*)\]\s*(\w+))")
_DEFINITION = re.compile(r"\bgate\s+(\w+)[^{};]*\{([^{}]*)\}")


def is_qpy(path: Path) -> bool:
    with contextlib.suppress(OSError), path.open("rb") as file:
        return file.read(6) == b"QISKIT"
    return False


def program_text(path: Path) -> str:
    """Without its comments, and with every line where it was."""
    comment = r"//[^\n]*|/\*.*?(\*/|\Z)"

    def blank(found: re.Match[str]) -> str:
        return found[0] if found[1] == "" else "\n" * found[0].count("\n")  # Qiskit refuses one that never ends

    return re.sub(comment, blank, read_text(path), flags=re.DOTALL).translate(_TYPED)


def with_includes(text: str, path: Path) -> tuple[str, list[Path]]:
    """The user's own includes, each on the line that names it, so that their gates count as the file's own."""
    files: list[Path] = []
    characters = 0

    def included(found: re.Match[str], depth: int) -> str:
        nonlocal characters
        file = path.parent / found[1].replace("\\", "/")
        if found[1] in ("qelib1.inc", "stdgates.inc") or not (exists(file) and file.is_file()):
            return found[0]
        if depth > MAX_INCLUDE_DEPTH:
            raise InputError(f"its includes go in a circle, or pass the limit of {MAX_INCLUDE_DEPTH} levels", file=path)
        files.append(file)
        characters += len(inner := program_text(file))
        if len(files) > MAX_INCLUDES or characters > MAX_INCLUDED_CHARACTERS:
            raise InputError(f"passes the limit of {MAX_INCLUDES:,} includes, or of 256 MiB in them", file=path)
        whole = _INCLUDE.sub(lambda nested: included(nested, depth + 1), inner)
        return whole.replace("\n", " ") + "\n" * found[0].count("\n")

    return _INCLUDE.sub(lambda found: included(found, 1), text), files


def included_files(path: Path) -> list[Path]:
    """None for a file that cannot be read: its point will say why."""
    with contextlib.suppress(InputError):
        return [] if is_qpy(path) else with_includes(program_text(path), path)[1]
    return []


def check_size(text: str, path: Path) -> None:
    """A few lines can ask for any number of bits or gates, and Qiskit would start to make them all."""
    sizes: dict[str, int] = {}
    totals = {"qubits": 0, "classical bits": 0}
    for found in _DECLARATION.finditer(text):
        what, most = ("qubits", MAX_QUBITS) if found[0][0] == "q" else ("classical bits", MAX_CLBITS)
        sizes[found[2] or found[6]] = size = _at_most(found[3] or found[5] or "")
        totals[what] += size
        if totals[what] > most:
            line = text.count("\n", 0, found.start()) + 1
            raise InputError(f"passes the limit of {most:,} {what}", file=path, line=line)
    lengths: dict[str, int] = {}
    depths: dict[str, int] = {}
    for name, body in _DEFINITION.findall(text):
        calls = [_called(statement) for statement in body.split(";")[:-1]]
        lengths[name] = max(1, sum(lengths.get(call, 1) for call in calls))
        depths[name] = 1 + max((depths.get(call, 0) for call in calls), default=0)
        if depths[name] > MAX_GATE_DEPTH:
            raise InputError(f"the gate '{name}' passes the limit of {MAX_GATE_DEPTH} nested definitions", file=path)
        if lengths[name] > MAX_INSTRUCTIONS:
            raise InputError(f"the gate '{name}' passes the limit of {MAX_INSTRUCTIONS:,} instructions", file=path)
    total = 0
    for statement, times in Counter(re.split(r"[;{}]", _DEFINITION.sub("", text))).items():
        # A register without an index stands for each of its bits.
        bare = [sizes.get(name, 1) for name in re.findall(r"\b[^\W\d]\w*\b(?!\s*\[)", statement)]
        total += times * lengths.get(_called(statement), 1) * max(bare, default=0)
    if total > MAX_INSTRUCTIONS:
        raise InputError(f"passes the limit of {MAX_INSTRUCTIONS:,} instructions", file=path)


def _at_most(size: str) -> int:
    """OpenQASM 3 allows arithmetic here."""
    total = 0
    for term in size.split("+") if "(" not in size else [size]:
        numbers = re.findall(r"0[xob][0-9a-f_]+|[0-9][0-9_]*", term.lower())
        try:
            total += math.prod(max(int(n, 10 if n.isdecimal() else 0), 1 + ("(" in size)) for n in numbers)
        except ValueError:  # thousands of digits
            return MAX_CLBITS + 1
    return total


def _called(statement: str) -> str:
    """The operation's name, behind any condition and modifiers."""
    found = re.match(r"\s*(?:if\s*\([^)]*\)\s*)?(\w+)", statement.rpartition("@")[2])
    return found[1] if found else ""
