"""nccl-tests. Its columns change between releases, and it writes each row in pieces."""

import re
from dataclasses import dataclass, field

from postmoore.collectives.family import REDUCTIONS, add_remark, collective_name, datatype_name
from postmoore.collectives.logs.runs import NUMBER, Row, Run, microseconds

# The lines that open a run, in their order. Older releases print only the later ones.
OPENERS = (
    re.compile(r"# [nr]ccl-tests version (\S+)"),
    re.compile(r"# Collective test starting: (\w+?)_perf"),
    re.compile(r"# nThread \d+ nGpus"),
    re.compile(r"#\s+size\s+count\s+type\s"),
)

_ROW = re.compile(r"\d{1,15}\s+\d+\s+[a-z]\w+\b")
_VALUE = re.compile(rf"-?{NUMBER.pattern}|N/A|inf|nan")
# Where another process's line starts in the middle of a row.
_INTRUDER = re.compile(r"\[.*|[A-Za-z][\w.-]*:\d+:\d+ \[.*|NCCL version.*")
_OP_THEN_HOST = re.compile(r"(?<=\w)(\s+(?:sum|prod|max|min|avg|none|N/A))(?=[A-Za-z][\w.-]*:\d+:\d+ \[)")


@dataclass
class NcclRun(Run):
    stage: int = -1  # the last opener seen
    hosts: dict[int, str] = field(default_factory=dict)
    columns: list[str] = field(default_factory=list)
    pending: list[str] = field(default_factory=list)
    pending_line: int = 0

    def read(self, number: int, line: str, is_unfinished: bool) -> None:
        for stage, opener in enumerate(OPENERS):
            if found := opener.match(line):
                self.stage = stage
                self.labels |= {"tool_version": found[1]} if stage == 0 else {}
                self.params |= {"collective": collective_name(found[1])} if stage == 1 else {}
                self.columns = line.split()[1:] if stage == 3 else []
                return
        if rank := re.match(r"#\s+Rank\s+(\d+) .*?\bon\s+(\S+)", line):
            self.hosts[int(rank[1])] = rank[2]
            # With a rank's line missing, the count is not known.
            is_whole = len(self.hosts) == max(self.hosts) + 1
            self.params["ranks"] = len(self.hosts) if is_whole else None
            self.params["nodes"] = len(set(self.hosts.values())) if is_whole else None
        elif re.match(r"# Out of bounds values.*FAILED", line) and "#wrong" not in self.columns:
            # Old releases print an error for each row, but judge only the run as a whole.
            self.rows = [row.marked("failed", "the benchmark's validation failed in this run") for row in self.rows]
        elif self.columns:
            self._read_piece(number, line)

    def _read_piece(self, number: int, line: str) -> None:
        starts = _ROW.match(line)
        if not starts and not self.pending:
            return
        fields = _INTRUDER.sub("", _OP_THEN_HOST.sub(r"\1 ", line)).split()
        if starts:
            self.close()
            self.pending, self.pending_line = fields, number
        elif all(map(_VALUE.fullmatch, fields)):
            self.pending += fields
        if len(self.pending) >= len(self.columns):
            self.close()

    def close(self) -> None:
        if self.pending:
            self.rows.append(self._row(self.pending))
        self.pending = []

    def _row(self, fields: list[str]) -> Row:
        # The second half repeats the names, for the run in place.
        values: dict[str, str] = {}
        for name, text in zip(self.columns, fields, strict=False):
            values[f"{name} in place" if name in values else name] = text
        collective = self.params.get("collective")
        params = self.params | {"message_bytes": int(fields[0]), "buffer": "device", "statistic": "pipelined mean"}
        params["datatype"] = datatype_name(values.get("type"))
        params["op"] = values.get("redop") if collective in (*REDUCTIONS, None) else None
        row = Row(self.pending_line, params)
        if "cputime" in values:
            return row.marked("skipped", "the log has the time to queue a call, and not the time that it took")
        checks = [text for name, text in values.items() if name.startswith(("#wrong", "error"))]
        if len(checks) < 2 or not NUMBER.fullmatch(values.get("time", "")):
            return row.marked("skipped", "the row is cut short or garbled")
        if "#wrong" in values and any(text not in ("0", "N/A") for text in checks):
            return row.marked("failed", "the benchmark's own validation failed")
        row.metrics["latency_s"] = microseconds(values["time"])
        if NUMBER.fullmatch(values.get("time in place", "")):
            row.metrics["in_place_latency_s"] = microseconds(values["time in place"])
        # Two decimals of GB/s say nothing about small sizes.
        if NUMBER.fullmatch(values.get("busbw", "")) and float(values["busbw"]) >= 0.5:
            row.metrics["bus_bandwidth_bytes_per_s"] = float(values["busbw"]) * 1e9
        row.labels |= {"values_checked": True} if values.get("#wrong") == "0" else {}
        if collective in ("allgather", "alltoall"):
            add_remark(row.labels, "its size is the whole buffer, where OSU's is one rank's share", "note")
        return row
