"""The Intel MPI Benchmarks. One run has a table for each benchmark and number of processes."""

import re
from dataclasses import dataclass, field
from typing import Any

from postmoore.collectives.family import REDUCTIONS, collective_name, datatype_name
from postmoore.collectives.logs.runs import NUMBER, WHOLE, Row, Run, decimals, is_cut, microseconds, why_impossible

BANNER = re.compile(r"#\s+Intel ?\(R\) MPI Benchmarks?(?: Suite)? V?([^,]*),")
TITLE = re.compile(r"# Benchmarking (Multi-)?(\S+)")

_COLUMNS = {"t[usec]": "latency_s", "t_avg[usec]": "latency_s", "t_pure[usec]": "latency_s"}
_COLUMNS |= {"t_min[usec]": "fastest_rank_s", "t_max[usec]": "slowest_rank_s"}
_ALSO_READ = ("#bytes", "#repetitions", "Group", "Mbytes/sec", "overlap[%]", "defects")
_BUFFERS = {"cpu": "host", "shared": "managed"}
_GAVE_UP = re.compile(r"time-out|out-of-mem|int-overflow")


@dataclass
class ImbRun(Run):
    stated: dict[str, str] = field(default_factory=dict)  # the banner's types and operation
    heading: list[str] = field(default_factory=list)  # the words above the first table, with the command
    table: dict[str, Any] = field(default_factory=dict)
    columns: list[str] = field(default_factory=list)
    last_decimals: int = 0

    def read(self, number: int, line: str, is_unfinished: bool) -> None:
        fields = line.split()
        if not self.table:
            self.heading += line.lstrip("#").split()
        if banner := BANNER.match(line):
            self.labels["tool_version"] = banner[1].strip()
        elif setting := re.match(r"# (MPI_Datatype(?: for reductions)?|MPI_Op)\s*:\s*MPI_(\w+)", line):
            self.stated[setting[1]] = setting[2].lower()
        elif title := TITLE.match(line):
            self._start_table(collective_name(title[2]))
        elif processes := re.match(r"#\s*#processes = (\d+)", line):
            self.table["ranks"] = int(processes[1])
        elif groups := re.match(r"# \( *(\d+) groups of +(\d+) processes", line):
            self.table["ranks"] = int(groups[1]) * int(groups[2])
            self.table["communicators"] = int(groups[1]) if int(groups[1]) > 1 else None
        elif mode := re.match(r"#\s+MODE: (\S+)", line):
            self.table["mode"] = mode[1].lower()
        elif "#repetitions" in fields:
            self.columns, self.last_decimals = fields, 2 if line.endswith(("]", "bytes/sec")) else 0
            if unread := [name for name in fields if name not in (*_COLUMNS, *_ALSO_READ)]:
                self.unread_columns[number] = unread
            else:
                self.other_lines.append(number)
        elif self.columns and fields and WHOLE.fullmatch(fields[0]):
            self._read_row(number, fields, is_unfinished)

    def _start_table(self, name: str) -> None:
        self.columns = []
        self.table = {"collective": name, "statistic": "mean", "buffer": self._buffer()}
        if name in (*REDUCTIONS, "reduce_scatter_block", "accumulate"):
            datatype = datatype_name(self.stated.get("MPI_Datatype for reductions"))
            self.table |= {"datatype": datatype, "op": self.stated.get("MPI_Op")}
        elif name != "barrier":
            self.table["datatype"] = datatype_name(self.stated.get("MPI_Datatype"))

    def _buffer(self) -> str:
        """The GPU program takes any kind of memory, and the device's is only its default."""
        heading = " ".join(self.heading)
        if asked := re.findall(r"-mem_alloc_type (\S+)", heading):
            return " to ".join(dict.fromkeys(_BUFFERS.get(kind, kind) for kind in asked[-1].lower().split(":")))
        return "device" if re.search(r"IMB-\w+-GPU|part \(GPU\)", heading) else "host"

    def _read_row(self, number: int, fields: list[str], is_unfinished: bool) -> None:
        values = dict(zip(self.columns, fields, strict=False))
        size = values.get("#bytes", "0")
        if not WHOLE.fullmatch(size):
            return
        row = Row(number, self.table | {"message_bytes": int(size), "group": values.get("Group")})
        if gave_up := _GAVE_UP.search(" ".join(fields[1:3])):
            self.rows.append(row.marked("skipped", f"the benchmark gave up at this size: {gave_up[0]}"))
            return
        if not (WHOLE.fullmatch(fields[1]) if len(fields) > 1 else is_unfinished):
            return
        is_garbled = not all(map(NUMBER.fullmatch, values.values()))
        if impossible := why_impossible(list(values.values())):
            row = row.marked("failed", impossible)
        elif is_garbled or is_cut(fields, len(self.columns), is_unfinished, self.last_decimals):
            row = row.marked("skipped", "the row is cut short or garbled")
        elif float(values.get("defects", 0)):
            row = row.marked("failed", "the benchmark's own validation failed")
        else:
            self.last_decimals = decimals(fields[-1])
            row.metrics = {name: microseconds(values[column]) for column, name in _COLUMNS.items() if column in values}
            row.metrics["calls"] = int(float(values["#repetitions"]))
            if "Mbytes/sec" in values and int(size):
                row.metrics["bandwidth_bytes_per_s"] = float(values["Mbytes/sec"]) * self._megabyte()
            if "overlap[%]" in values:
                row.metrics["overlap_fraction"] = float(values["overlap[%]"]) / 100
        self.rows.append(row)

    def _megabyte(self) -> int:
        """Releases that are numbered by year count in powers of ten, and the earlier ones in powers of two."""
        return 2**20 if re.match(r"\d\.", str(self.labels.get("tool_version"))) else 10**6
