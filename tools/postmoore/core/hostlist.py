"""Slurm's host lists, such as `n[1-3,7],login`, and lists of CPUs."""

import itertools
import math
import re
from collections.abc import Iterable

from postmoore.core.errors import InputError

MAX_HOSTS = 1_000_000

_ENTRY = re.compile(r"(?:[^\s,\[\]]|\[[^\[\]]*\])+")
_FIX = "Write it like n[1-3,7],login."


def compress_hosts(names: Iterable[str]) -> str:
    """Sorted, and without repeats. Leading zeros are kept: `n08` and `n8` are different hosts."""
    numbers: dict[str, list[str]] = {}
    entries = []
    for name in set(names):
        if match := re.fullmatch(r"(.*?)([0-9]{1,18})", name):
            numbers.setdefault(match[1], []).append(match[2])
        else:
            entries.append(name)
    for prefix, digits in numbers.items():
        entries.append(prefix + digits[0] if len(digits) == 1 else f"{prefix}[{_ranges(digits)}]")
    return ",".join(sorted(entries))


def _ranges(digits: list[str]) -> str:
    spans: list[list[str]] = []
    for number in sorted(digits, key=lambda text: (len(text), text)):
        if spans and number == str(int(spans[-1][1]) + 1).zfill(len(spans[-1][0])):
            spans[-1][1] = number
        else:
            spans.append([number, number])
    return ",".join(first if first == last else f"{first}-{last}" for first, last in spans)


def expand_hosts(text: str) -> list[str]:
    """The names in the order written. An entry may have several brackets, as in `rack[1-2]n[01-04]`."""
    if _ENTRY.sub("", text).replace(",", "").strip():
        raise InputError(f"the host list '{text}' has an unmatched bracket", fix=_FIX)
    names: list[str] = []
    for entry in _ENTRY.findall(text):
        parts = re.split(r"\[(.*?)\]", entry)
        choices = [_numbers(part, text) if index % 2 else [part] for index, part in enumerate(parts)]
        _limit(len(names) + math.prod(map(len, choices)), text)
        names += ["".join(choice) for choice in itertools.product(*choices)]
    return names


def _numbers(ranges: str, text: str) -> list[str]:
    numbers: list[str] = []
    for span in ranges.split(","):
        match = re.fullmatch(r"\s*([0-9]{1,18})(?:-([0-9]{1,18}))?\s*", span)
        if not match or int(match[2] or match[1]) < int(match[1]):
            raise InputError(f"'{span}' in the host list '{text}' is not a number or a rising range", fix=_FIX)
        values = range(int(match[1]), int(match[2] or match[1]) + 1)
        _limit(len(numbers) + len(values), text)
        numbers += [str(value).zfill(len(match[1])) for value in values]
    return numbers


def expand_cpus(text: str) -> list[int]:
    """The kernel's lists of CPUs, such as `0-3,8`."""
    return [int(number) for number in _numbers(text, text)] if text.strip() else []


def compress_cpus(cpus: Iterable[int]) -> str:
    return _ranges([str(cpu) for cpu in set(cpus)])


def _limit(count: int, text: str) -> None:
    if count > MAX_HOSTS:
        raise InputError(f"the host list '{text}' names more than {MAX_HOSTS:,} hosts")
