"""What the rules besides the experiments run: `python -m ... STEP RESULTS LOG [DRAFT]`."""

import os
import shutil
import sys
import traceback
from contextlib import nullcontext
from pathlib import Path

from postmoore.core.output import errors_as_messages
from postmoore.core.runfolder import read_run
from postmoore.report.formats.derived import BUNDLE, REPORT, refresh, remove_stale
from postmoore.study.execute.finish import conclude, gather, write_records
from postmoore.study.execute.rules import PACKAGE_FOLDER, RULES_FILE, Rules
from postmoore.study.execute.store import Store, sharing_the_machine
from postmoore.study.plan.batches import Plan, remove_earlier_plans
from postmoore.study.site.deploy import copy_package

PLAN_FILE = "plan.json"
# Names the run folder whose lock the main process holds. A module's workflow has no moment at which to take it.
LOCK_VARIABLE = "POSTMOORE_LOCKED"


def save_plan(store: Store, draft: Path) -> None:
    rules, work = Rules.model_validate_json(draft.read_bytes()), store.folder / ".work"
    with nullcontext() if os.environ.get(LOCK_VARIABLE) == str(store.folder.resolve()) else store.locked():
        remove_earlier_plans(work / rules.plan, kept=[work / f"{stem}.done" for stem in rules.stems])
        shutil.copytree(draft.with_name(rules.plan), work / rules.plan, dirs_exist_ok=True)
        if any(rule.python != [sys.executable] for rule in rules.experiments):
            copy_package(work / rules.plan / PACKAGE_FOLDER)
        for name in (PLAN_FILE, RULES_FILE):
            shutil.copyfile(draft.with_name(name), work / name)


def run_step(step: str, folder: Path, *drafts: str) -> int:
    if step == "plan":
        save_plan(Store(folder), Path(*drafts))
        return 0
    if step in ("report", "bundle"):
        refresh(read_run(folder), wanted=[REPORT if step == "report" else BUNDLE])
        return 0
    plan = Plan.model_validate_json((folder / ".work" / PLAN_FILE).read_bytes())
    if step == "verdict":
        return conclude(read_run(folder), plan.strict)
    write_records(plan.store, run := gather(plan))
    remove_stale(folder, (REPORT, BUNDLE))  # their own rules make them anew
    refresh(run)
    return 0


if __name__ == "__main__":
    step, results, log, *drafts = sys.argv[1:]
    with Path(log).open("w", encoding="utf-8") as file:
        try:
            with errors_as_messages(), sharing_the_machine(alone=False):
                sys.exit(run_step(step, Path(results).resolve(), *drafts))
        except Exception:
            traceback.print_exc(file=file)
            raise
