"""The OSU Micro-Benchmarks."""

import re
from dataclasses import dataclass, field

from postmoore.collectives.family import POINT_TO_POINT, REDUCTIONS, collective_name, datatype_name
from postmoore.collectives.logs.runs import NUMBER, WHOLE, Row, Run, decimals, is_cut, microseconds

TITLE = re.compile(r"# OSU (?:MPI\S* )?(.*?)\s*Test(?: v?(\d\S*))?\s*$")
HEADER = re.compile(r"#\s*(?:Size\s.*\((?:us|MB/s)\)|Size\s+MB/s|(?:Avg Latency|Overall) ?\(us\))")

_COLUMN = re.compile(r"Size|Iterations|Validation|Messages/s|(?<!\()MB/s|[A-Za-z][\w. ]*?\(.*?\)")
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

    def read(self, number: int, line: str, is_unfinished: bool) -> None:
        if title := TITLE.search(line):
            self._read_title(title[1], title[2], line)
        elif datatype := re.match(r"# Datatype: (\w+)", line):
            self.params["datatype"] = datatype_name(datatype[1])
        elif buffers := re.match(r"# Send Buffer on \w+ \((\w+)\) and Receive Buffer on \w+ \((\w+)\)", line):
            kinds = [{"H": "host", "D": "device"}.get(letter, "managed") for letter in buffers.groups()]
            self.params["buffer"] = " to ".join(dict.fromkeys(kinds))
        elif HEADER.match(line):
            self.columns = [name.replace(" ", "").lower() for name in _COLUMN.findall(line)]
            self.last_decimals = 2 if line.endswith(")") else 0
        elif self.columns and (fields := line.split()) and NUMBER.fullmatch(fields[0]):
            self._read_row(number, fields, is_unfinished)

    def _read_title(self, title: str, version: str | None, line: str) -> None:
        name = collective_name(re.sub(r"(?<=.) Latency$", "", title).replace("/ ", ""))
        name = _NAMES.get(name, name)
        # A title that names an accelerator does not say which side's buffers were on it.
        self.params |= {"collective": name} | ({} if "# OSU MPI-" in line else {"buffer": "host"})
        if name in REDUCTIONS:
            self.params["op"] = "sum"
        if name in (*POINT_TO_POINT, "p2p_bidirectional_bandwidth"):
            self.params["ranks"] = 2  # these programs refuse any other number
        if version:
            self.labels["tool_version"] = version

    def _read_row(self, number: int, fields: list[str], is_unfinished: bool) -> None:
        has_size = self.columns[0] == "size"
        if has_size and not WHOLE.fullmatch(fields[0]):
            return
        is_numeric = [bool(NUMBER.fullmatch(text)) or text in ("Pass", "Fail") for text in fields]
        # Other programs' lines start with numbers too, such as "255 more processes have sent help message".
        if not all(is_numeric[:2]) or (len(fields) == 1 and has_size and not is_unfinished):
            return
        if not has_size and ("." not in fields[0] or len(fields) != len(self.columns)):
            return
        row = Row(number, self.params | {"message_bytes": int(fields[0]) if has_size else 0, "statistic": "mean"})
        values = dict(zip(self.columns, fields, strict=False))
        fields = fields[: len(self.columns)]
        if is_cut(fields, len(self.columns), is_unfinished, self.last_decimals) or not all(is_numeric[: len(fields)]):
            row = row.marked("skipped", "the row is cut short or garbled")
        elif values.get("validation") == "Fail":
            row = row.marked("failed", "the benchmark's own validation failed")
        else:
            self.last_decimals = decimals(fields[-1])
            for column, text in values.items():
                if (name := _COLUMNS.get(column)) and NUMBER.fullmatch(text):
                    row.metrics[name] = _in_base_unit(column, text)
            row.labels |= {"values_checked": True} if "validation" in values else {}
        self.rows.append(row)


def _in_base_unit(column: str, text: str) -> float:
    if column.endswith("(us)"):
        return microseconds(text)
    return float(text) * 1e6 if "mb/s" in column else float(text) / 100 if "%" in column else int(float(text))
