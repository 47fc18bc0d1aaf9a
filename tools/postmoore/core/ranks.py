"""Runs a module of ours on every rank: `Ranks` is the host's side, and `Task` the rank's.

The job and the answers travel as files. Launchers do not all pass variables on, and what ranks print is lost or
interleaved.
"""

import json
import re
import sys
import uuid
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from postmoore.core.errors import Unavailable
from postmoore.core.launch import PYTHON, Resources
from postmoore.core.mpi import LauncherInfo, find_launcher, launching_host, load_mpi

if TYPE_CHECKING:  # so that no rank reads the code of targets
    from postmoore.core.context import Context

Answer = dict[str, Any]


@dataclass(frozen=True)
class Reply:
    answers: list[Answer]
    output: str
    problem: str | None  # why the job did not end well

    def of_type(self, name: str) -> list[Answer]:
        return [answer for answer in self.answers if answer["type"] == name]


class Ranks:
    """Without `needs.ranks`, one process starts with no launcher."""

    def __init__(self, context: "Context", needs: Resources) -> None:
        self._context, self._needs, self._launcher, self._name = context, needs, LauncherInfo(), "the process"
        if needs.ranks:
            program = find_launcher(context.host)
            self._context = replace(context, host=launching_host(context.host, program, needs.ranks, needs.nodes))
            self._launcher, self._name = LauncherInfo.of(program, context.host), program.name

    def start(
        self, module: str, job: dict[str, Any], log: Path, last: str | None = None, time_limit_s: float | None = None
    ) -> Reply:
        """Runs the module to its end, and appends what it prints to `log`, beside which the job's files lie meanwhile.

        A job without an answer of the type `last` has ended early. Raises Unavailable where a rank finds no MPI.
        """
        file, earlier = log.absolute().with_suffix(".json"), log.stat().st_size if log.exists() else 0
        file.write_text(json.dumps({"job": job, "launcher": asdict(self._launcher), "launcher_name": self._name}))
        program = [PYTHON, "-P", "-m", module, str(file)]
        outcome = self._context.launch(program, output=log, resources=self._needs, time_limit_s=time_limit_s)
        reply = Reply(_take_answers(file), log.read_bytes()[earlier:].decode(errors="replace"), None)
        if lacking := reply.of_type("unavailable"):
            raise Unavailable(lacking[0]["message"])
        if errors := reply.of_type("error"):
            return replace(reply, problem=errors[0]["message"])
        if outcome.problem or (last and not reply.of_type(last)):
            return replace(reply, problem=self._explain(outcome.problem or "ended early", reply.output))
        return reply

    def _explain(self, ending: str, output: str) -> str:
        # MPICH aborts inside MPI_Init, before a rank can say so itself.
        if "unsupported PMI version" in output:
            return (
                f"the launcher {self._name} and the ranks' library, MPICH, do not match: it speaks PMIx. "
                "Use MPICH's launcher or --mpi=pmi2, or set MPI4PY_LIBMPI to the launcher's own library"
            )
        words = " ".join(line.strip() for line in output.splitlines() if re.search(r"\w", line))[:400]
        return f"{self._name} {ending}" + (f": {words}" if words else "")


def _take_answers(job_file: Path) -> list[Answer]:
    """Reads and removes the files of one job. The rank that ended first comes first, as its error is the cause."""
    files = sorted(job_file.parent.glob(f"{job_file.stem}.*.answers"), key=lambda file: file.stat().st_mtime_ns)
    # A line without its end is that of a rank which was killed as it wrote.
    answers = [json.loads(line) for file in files for line in file.read_text().split("\n")[:-1]]
    for file in (job_file, *files):
        file.unlink()
    return answers


class Task:
    """The job that this process was started for."""

    def __init__(self) -> None:
        self.file = Path(sys.argv[1])
        sent = json.loads(self.file.read_text())
        self.job: dict[str, Any] = sent["job"]
        self._launcher, self._launcher_name = LauncherInfo(**sent["launcher"]), sent["launcher_name"]
        # One for each rank: on a network file system, several nodes cannot append to one file.
        self._answers = self.file.with_suffix(f".{uuid.uuid4().hex}.answers")

    def answer(self, type: str, **fields: Any) -> None:
        """The type `error`, with a `message`, becomes the reply's problem."""
        with self._answers.open("a") as file:
            file.write(json.dumps({"type": type, **fields}) + "\n")

    def start_mpi(self) -> Any:
        """mpi4py's MPI module. Where there is none, it tells the host and exits."""
        try:
            return load_mpi(self._launcher)
        except Unavailable as error:
            self.answer("unavailable", message=str(error))
            sys.exit(1)

    def check_world(self, started: int, seen: int, library: str) -> None:
        """Under the launcher of another MPI, each rank takes itself for the whole job. It then says so and exits."""
        if seen != started:
            cause = f"the launcher ({self._launcher_name}) and the library ({library}) do not match"
            fix = "Name the library's own launcher in the target, or give srun the right --mpi"
            self.answer("error", message=f"{started} ranks were started, but MPI sees {seen}: {cause}. {fix}")
            sys.exit(1)
