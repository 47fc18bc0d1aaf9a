"""A job: a batch of missing points with the same host and resources, saved for the runner."""

import json
import re
from pathlib import Path

from pydantic import BaseModel

from postmoore import __version__
from postmoore.core.facets import Host
from postmoore.study.plan.points import Point
from postmoore.study.site.slurm import wall_minutes


class Task(BaseModel):
    number: int  # within its job
    point: Point
    title: str
    attempts_before: int  # more than these, and someone has done it since the plan was made


class Job(BaseModel):
    name: str
    run_folder: Path
    folder: Path  # of its plan
    tasks: list[Task]
    after: list[str]  # the jobs that make its sources
    timed: bool
    is_submitted: bool = False
    checks_host: bool = False  # its executor may have sent it anywhere
    in_allocation: bool  # its worker is a step of the Slurm job that this run is in
    version: str = __version__

    @property
    def first(self) -> Point:
        return self.tasks[0].point

    @property
    def stem(self) -> str:
        """Of its files, relative to the folder of all plans."""
        return f"{self.folder.name}/{self.name}"

    @property
    def host(self) -> Host:
        return Host.model_validate(self.first.host)

    @property
    def wall_minutes(self) -> int:
        return wall_minutes(self.host, len(self.tasks), self.first.time_limit_s)

    def file(self, suffix: str) -> Path:
        """`.json` is the job, `.done` its marker, `.progress` has a line for each task done, `.log` the rest."""
        return self.folder / f"{self.name}{suffix}"

    def staging(self, task: Task) -> Path:
        return self.folder / f"{self.name}.{task.number}"

    def note_done(self, task: Task, status: str) -> None:
        with self.file(".progress").open("a") as file:
            file.write(json.dumps([task.number, status]) + "\n")

    def done(self) -> dict[int, str]:
        """The status of each finished task."""
        path = self.file(".progress")
        # A full disk can leave half an entry.
        entries = re.findall(r'\[(\d+), "(\w+)"\]', path.read_text()) if path.exists() else []
        return {int(number): status for number, status in entries}
