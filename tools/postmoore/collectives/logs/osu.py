"""The OSU Micro-Benchmarks."""

import re
from dataclasses import dataclass, field

from postmoore.collectives.family import POINT_TO_POINT, REDUCTIONS, collective_name, datatype_name
from postmoore.collectives.logs.runs import NUMBER, WHOLE, Row, Run, decimals, is_cut, microseconds, why_impossible

TITLE = re.compile(r"# OSU (.*?)\s*Test(?: v?(\d\S*))?\s*$")
HEADER = re.compile(r"#\s*(?:Size\s.*\((?:us|MB/s)\)|Size\s+MB/s|(?:Avg Latency|Overall) ?\(us\))")

_ACCELERATOR = re.compile(r"-(?:CUDA|ROCM|OPENACC|SYCL|MANAGED)(?: MANAGED)?", re.I)
_BUFFERS = re.compile(r"# (?:Send Buffer|Rank 0 Memory) on \w+ \((\w+)\) and .* on \w+ \((\w+)\)")
_SETTING = re.compile(r"# (?:Window creation|Synchronization): *(.+)|# \[ (pairs: .*) \]")
_COLUMN = re.compile(r"Transmit Size|Size|Iterations|Validation|Messages/s|(?<!\()MB/s|[A-Za-z][\w. ]*?\(.*?\)")
_COLUMNS = {
    "latency(us)": "latency_s",
    "avglatency(us)": "latency_s",
    "purecomm.(us)": "latency_s",
    "minlatency(us)": "fastest_rank_s",
    "maxlatency(us)": "slowest_rank_s",
    "p99taillat(us)": "p99_s",
    "bandwidth(mb/s)": "bus_bandwidth_bytes_per_s",
    "mb/s": "bus_bandwidth_bytes_per_s",
    "overlap(%)": "overlap_fraction",
    "iterations": "calls",
}
_NAMES = {
    "all_to_all_personalized_exchange": "alltoall",
    "all_to_allv_personalized_exchange": "alltoallv",
    "bi_directional_bandwidth": "p2p_bidirectional_bandwidth",
}


@dataclass
class OsuRun(Run):
    columns: list[str] = field(default_factory=list)
    last_decimals: int = 0
    settings: list[str] = field(default_factory=list)

    def read(self, number: int, line: str, is_unfinished: bool) -> None:
        if title := TITLE.search(line):
            self._read_title(title[1], title[2])
        elif datatype := re.match(r"# Datatype: (\w+)", line):
            self.params["datatype"] = datatype_name(datatype[1])
        elif buffers := _BUFFERS.match(line):
            kinds = [{"H": "host", "D": "device"}.get(letter, "managed") for letter in buffers.groups()]
            self.params["buffer"] = " to ".join(dict.fromkeys(kinds))
        elif setting := _SETTING.match(line):
            self._add_setting(setting[1] or setting[2].replace(" ] [", ","))
        elif HEADER.match(line):
            self._read_header(number, line)
        elif self.columns and (fields := line.split()):
            self._read_row(number, fields, is_unfinished)

    def _add_setting(self, setting: str) -> None:
        self.settings.append(setting)
        self.params["mode"] = ", ".join(dict.fromkeys(self.settings))

    def _read_title(self, title: str, version: str | None) -> None:
        accelerator, title = _ACCELERATOR.search(title), _ACCELERATOR.sub("", title)
        if one_sided := re.search(r"MPI_(\w+ .*)", title):
            name = collective_name(one_sided[1]).replace("bi_directional", "bidirectional")
        else:
            name = collective_name(re.sub(r"(?<=.) Latency$", "", re.sub(r"^MPI\S* ", "", title)).replace("/ ", ""))
            name = _NAMES.get(name, name)
        self.params["collective"] = name
        is_pair = bool(one_sided) or name in (*POINT_TO_POINT, "p2p_bidirectional_bandwidth")
        if not accelerator and not title.startswith("MPI-"):
            self.params["buffer"] = "host"
        elif accelerator and not is_pair:  # each side of a pair has its own, which a later line gives
            self.params["buffer"] = "managed" if "MANAGED" in accelerator[0].upper() else "device"
        if name in REDUCTIONS:
            self.params["op"] = "sum"
        if is_pair:
            self.params["ranks"] = 2  # these programs refuse any other number
        if version:
            self.labels["tool_version"] = version

    def _read_header(self, number: int, line: str) -> None:
        names = _COLUMN.findall(line)
        self.columns = [name.replace(" ", "").lower() for name in names]
        self.last_decimals = 2 if line.endswith(")") else 0
        known = (*_COLUMNS, "size", "validation")
        if unread := [name for name, column in zip(names, self.columns, strict=True) if column not in known]:
            self.unread_columns[number] = unread
        if "transmitsize" in self.columns:
            self._add_setting("derived datatype")

    def _is_row(self, fields: list[str], is_unfinished: bool) -> bool:
        if self.columns[0] != "size":
            is_time = ("." in fields[0] and NUMBER.fullmatch(fields[0])) or why_impossible(fields[:1])
            return bool(is_time) and len(fields) == len(self.columns) and not _is_word(fields[1:2])
        # Other programs' lines start with numbers too, such as "255 more processes have sent help message".
        return bool(WHOLE.fullmatch(fields[0])) and (not _is_word(fields[1:2]) if fields[1:] else is_unfinished)

    def _read_row(self, number: int, fields: list[str], is_unfinished: bool) -> None:
        if not self._is_row(fields, is_unfinished):
            return
        size = int(fields[0]) if self.columns[0] == "size" else 0
        row = Row(number, self.params | {"message_bytes": size, "statistic": "mean"})
        values = dict(zip(self.columns, fields, strict=False))
        fields, beyond = fields[: len(self.columns)], fields[len(self.columns) :]
        is_garbled = not all(NUMBER.fullmatch(text) or text in ("Pass", "Fail") for text in fields)
        # With a number too many, none is known to stand under its heading.
        is_garbled = is_garbled or any(map(NUMBER.fullmatch, beyond[:1]))
        if impossible := why_impossible(fields):
            row = row.marked("failed", impossible)
        elif is_garbled or is_cut(fields, len(self.columns), is_unfinished, self.last_decimals):
            row = row.marked("skipped", "the row is cut short or garbled")
        elif "Fail" in (*fields, *beyond):
            row = row.marked("failed", "the benchmark's own validation failed")
        else:
            self.last_decimals = decimals(fields[-1])
            for column, text in values.items():
                if (name := _COLUMNS.get(column)) and NUMBER.fullmatch(text):
                    row.metrics[name] = _in_base_unit(column, text)
            row.labels |= {"values_checked": True} if "validation" in values else {}
        self.rows.append(row)


def _is_word(fields: list[str]) -> bool:
    return not why_impossible(fields) and any(re.match(r"\W*[A-Za-z]{2}", text) for text in fields)


def _in_base_unit(column: str, text: str) -> float:
    if column.endswith("(us)"):
        return microseconds(text)
    return float(text) * 1e6 if "mb/s" in column else float(text) / 100 if "%" in column else int(float(text))
