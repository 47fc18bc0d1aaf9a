"""Removes what a launcher, a logger or a mail program puts before each line of a log."""

import re

# The tables' own opening lines. Whatever stands before one of them is no part of the benchmark's output.
OPENING = re.compile(
    r"#\s*(?:OSU |Size\s|Avg Latency|Overall ?\(us|Intel ?\(R\) MPI Benchmark|Benchmarking |[nr]ccl-tests version"
    r"|Collective test starting|nThread \d|size\s+count\s)"
)
# The rank tags of srun --label, Open MPI's --tag-output and Hydra's -prepend-rank.
_TAG = re.compile(r"^\s*(?:\d+:(?=\s|$)|\[\d+(?:,\d+)?\](?:<std(?:out|err)>:)?(?=[\s#\d]|$))")
_NEARBY = 8
_LONGEST = 300


def without_prefixes(lines: list[str]) -> list[str]:
    """Each opening line shows the form of the prefix from there on, and the first also that of the lines above."""
    forms = {
        index: form
        for index, line in enumerate(lines)
        if "#" in line and (found := OPENING.search(line)) and (form := _form(line[: found.start()], lines, index))
    }
    form, bare = next(iter(forms.values()), None), []
    for index, line in enumerate(lines):
        form = forms.get(index, form)
        bare.append(_TAG.sub("", line[found.end() :] if form and (found := form.match(line)) else line).strip())
    return bare


def _form(prefix: str, lines: list[str], index: int) -> re.Pattern[str] | None:
    """Its numbers and words may change from line to line. None for the end of a log to which another was joined."""
    if len(prefix) > _LONGEST:
        return None
    parts = [
        r"\d++" if part.isdecimal() else r"[^\W_]++" if part.isalnum() else re.escape(part)
        for part in re.findall(r"[^\W_]+|\S", prefix)
    ]
    form = "".join(rf"\s*+{part}" for part in parts) + (r"(?![.,]\d)" if prefix.rstrip()[-1:].isdecimal() else "")
    nearby = lines[max(index - _NEARBY, 0) : index] + lines[index + 1 : index + _NEARBY]
    is_repeated = any(re.match(rf"{form}\s*#", line) for line in nearby)
    # One opening line alone is trusted only where its prefix cannot be a row.
    is_no_row = not re.match(r"\s*\d+(?:\.\d*)?(?:\s|$)", prefix) and any(re.match(form, line) for line in nearby)
    return re.compile(form) if not parts or is_repeated or is_no_row else None
