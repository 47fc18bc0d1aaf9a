"""Reads benchmark logs as sites save them: several runs in a file, other output in between, cut short."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from postmoore.collectives.family import collective_name
from postmoore.collectives.logs import imb, nccl, osu
from postmoore.collectives.logs.prefixes import OPENING, without_prefixes
from postmoore.collectives.logs.runs import Run
from postmoore.collectives.logs.setup import TELLING, setups
from postmoore.collectives.sharp.evidence import RELEVANT, Evidence, read_evidence
from postmoore.core.errors import InputError
from postmoore.core.ledger import Ledger
from postmoore.core.tables.cells import Row, decimal_mark
from postmoore.core.tables.delimited import Delimited
from postmoore.core.text import read_text

_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")

# No benchmark prints such a number, and Python refuses the longest.
_OVERLONG = re.compile(r"(?<![\d.])\d{19,}|\d{40,}")

_FIGURE = re.compile(r"(?<!\S)\d[\d.,]*(?:[eE][-+]?\d+)?(?!\S)")
_LIKE_A_ROW = re.compile(r"\d[\d.,]*(?:\s|$)|#\s*\d+\s+[\d.]+(?:\s|$)")

_COMMAND = re.compile(r"\b(srun|mpirun|mpiexec)\b(.*?)\b(osu_\w+|\w+(?=_perf\b))")
_INTEL_RANK = re.compile(r"MPI startup\(\): (\d+)\s+\d+\s+(\S+)\s+[{\d]")


@dataclass(frozen=True)
class Log:
    runs: list[tuple[Run, Evidence]]
    evidence: Evidence  # of the lines after the last run, or of a file without runs
    ledger: Ledger


def read_log(path: Path) -> Log:
    text = _COLOUR.sub("", read_text(path)).replace("\xa0", " ")
    text = _OVERLONG.sub("?", text)
    lines = [_with_plain_numbers(line, path) for line in without_prefixes(text.split("\n"))]
    runs: list[Run] = []
    for number, line in enumerate(lines, start=1):
        current = runs[-1] if runs else None
        # `cat` puts the next log's title behind a last row that has no line end.
        if "#" in line and (opening := OPENING.search(line, 1)):
            if current:
                current.read(number, line[: opening.start()].strip(), is_unfinished=True)
            line = line[opening.start() :]
        if started := _starts_run(number, line, current):
            runs.append(started)
        if runs:
            runs[-1].read(number, line, is_unfinished=number == len(lines))

    # A run owns the lines since the last row of the one before: its command and its set-up precede its banner.
    found, preambles, start = [], [], 0
    for run, following in zip(runs, [*runs[1:], None], strict=False):
        run.close()
        end = run.rows[-1].line if run.rows else following.line - 1 if following else len(lines)
        before = _stated_before(lines[start : run.line - 1], run.tool)
        for row in run.rows:
            row.params = before | {name: value for name, value in row.params.items() if value is not None}
        run.params = before | run.params
        found.append((run, read_evidence("\n".join(lines[start:end]))))
        preambles.append(lines[start : run.line - 1])
        start = end
    for run, setup in zip(runs, setups(preambles), strict=True):
        run.setup = setup
    return Log(found, read_evidence("\n".join(lines[start:])), _ledger(path, lines, runs))


def _ledger(path: Path, lines: list[str], runs: list[Run]) -> Ledger:
    ledger = Ledger.of_lines(path, enumerate(lines, start=1))
    for number, line in enumerate(lines, start=1):
        if _LIKE_A_ROW.match(line):
            ledger.leave_out(number, "commented out" if line[0] == "#" else "no row of a table")
        elif line.startswith("#") or any(known.search(line) for known in (OPENING, RELEVANT, TELLING, _INTEL_RANK)):
            ledger.take(number)
        elif line:
            ledger.leave_out(number, "other output")
    for run in runs:
        ledger.take(*(row.line for row in run.rows), *run.other_lines)
        for number, names in run.unread_columns.items():
            ledger.leave_out(number, f"the column{'s' * (len(names) > 1)} {', '.join(names)}")
    return ledger


def _with_plain_numbers(line: str, path: Path) -> str:
    """For a row that passed through a spreadsheet. One whose marks leave it open stays as it is, and is not read."""
    if "," not in line or not line[0].isdigit():
        return line
    row = Row(0, _FIGURE.findall(line))
    try:
        table = Delimited(path, None, [row], decimal_mark([row], " ", path))
        values = {cell: table.number(row, column) for column, cell in enumerate(row.cells)}
    except InputError:
        return line

    def plain(figure: re.Match[str]) -> str:
        # The printed decimals stay, since they show whether a row was cut.
        decimals = len(figure[0].partition(table.decimal)[2])
        return f"{values[figure[0]]:.{decimals}{'e' if 'e' in figure[0].lower() else 'f'}}"

    return _FIGURE.sub(plain, line)


def _starts_run(number: int, line: str, current: Run | None) -> Run | None:
    if "#" not in line:
        return None
    if osu.TITLE.search(line) or (osu.HEADER.match(line) and not isinstance(current, osu.OsuRun)):
        return osu.OsuRun(number, "osu")
    if imb.BANNER.match(line) or (imb.TITLE.match(line) and not isinstance(current, imb.ImbRun)):
        return imb.ImbRun(number, "imb")
    stage = next((stage for stage, opener in enumerate(nccl.OPENERS) if opener.match(line)), None)
    if stage is not None and not (isinstance(current, nccl.NcclRun) and current.stage < stage):
        return nccl.NcclRun(number, "nccl-tests")
    return None


def _stated_before(lines: list[str], tool: str) -> dict[str, Any]:
    """What an echoed command, or Intel MPI's table of ranks, says about the run that follows."""
    stated: dict[str, Any] = {}
    hosts: dict[int, str] = {}
    for line in "\n".join(lines).replace("\\\n", " ").split("\n"):
        if rank := _INTEL_RANK.match(line):
            hosts = (hosts if int(rank[1]) else {}) | {int(rank[1]): rank[2]}
        elif command := _COMMAND.search(line):
            if tool == "nccl-tests" and not command[3].startswith("osu_"):
                stated = {"collective": collective_name(command[3])}  # a process may drive several GPUs
            elif tool == "osu" and command[3].startswith("osu_"):
                stated = _placement(command[2], is_srun=command[1] == "srun")
    if tool == "osu" and hosts and len(hosts) == max(hosts) + 1:
        stated |= {"ranks": len(hosts), "nodes": len(set(hosts.values()))}
    return {name: value for name, value in stated.items() if value is not None}


def _placement(arguments: str, is_srun: bool) -> dict[str, Any]:
    def option(names: str) -> int | None:
        found = re.findall(rf"(?<!\S)(?:{names})[ =]*(\d+)(?!\S)", arguments)
        return int(found[0]) if len(found) == 1 else None

    ranks = option("-n|--?np|--ntasks")
    nodes, each = (option("-N|--nodes"), option("--ntasks-per-node")) if is_srun else (None, None)
    return {"ranks": ranks or (nodes * each if nodes and each else None), "nodes": nodes}
