"""Tells from the lines before each run whether two runs were set up alike."""

import re

# An offload or algorithm by name, an MCA parameter, a launch or module, or a variable of an MPI or its transports.
TELLING = re.compile(
    r"(?i:sharp|collnet|nvls|hcoll|offload|\bucc\b|\balgo)|-mca\s|\b(?:srun|mpirun|mpiexec|module)\s"
    r"|\b(?:NCCL|UCC|UCX|OMPI|MPIR|MPICH|MV2|MVP|I_MPI|FI|PSM\d?)_\w+\s*(?:=|set by|$)"
)
_VARIABLE = re.compile(r"(?:\++ )?(?:export|unset)\s+(\w+)")
# A command, or a library's message, is about one run. Other text is a banner, which holds until the next.
_OF_ONE_RUN = re.compile(r"\b(?:srun|mpirun|mpiexec|INFO|WARN\w*|ERROR|DEBUG)\b|[A-Z]_[A-Z0-9_]+|^\[")
# What differs between equal runs: their number, the time, and a logger's prefix of host and process.
_COUNTER = re.compile(r"\b(?:run|iter|iteration|repeat|rep|trial)[\s_#:=-]*\d+|\d\d:\d\d:\d\d\S*", re.I)
_PREFIX = re.compile(r"^(?:\[[^\]]*:\d+[^\]]*\]\s*|\[\d+\.\d+\]\s*|\S+:\d+:\d+\s+(?:\[\d+\]\s*)?)+")


def setups(preambles: list[list[str]]) -> list[frozenset[str]]:
    """Equal for runs that may be pooled. In doubt they differ, since rows that stand apart mislead nobody."""
    found = []
    banners: set[str] = set()
    variables: dict[str, str] = {}
    for lines in preambles:
        of_this_run, announced = set(), set()
        for line in filter(TELLING.search, lines):
            text = _COUNTER.sub("", _PREFIX.sub("", line))
            if variable := _VARIABLE.match(line):
                variables[variable[1]] = text
            elif _OF_ONE_RUN.search(line):
                of_this_run.add(text)
            else:
                announced.add(text)
        # A line that comes before every run, such as a warning, must not end a banner.
        banners = banners if announced <= banners else announced
        found.append(frozenset(of_this_run | banners | set(variables.values())))
    return found
