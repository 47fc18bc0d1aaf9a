import json
import re
from dataclasses import replace

import pytest

from postmoore.collectives.launcher import Launcher
from postmoore.collectives.ranks.job import Benchmark, Job
from postmoore.collectives.tune import run as tune
from postmoore.collectives.tune.run import verdict_on
from postmoore.collectives.tune.tuners import Mpich, OpenMpi, rules_from
from support import postmoore, records_in, write


def test_open_mpi_says_what_really_ran_and_claims_no_gain_when_oversubscribed(open_mpi, tmp_path):
    host = open_mpi.model_copy(update={"launcher_args": ("--bind-to", "none", "taskset", "-c", "0")})
    target = write(tmp_path / "core.yaml", f"host: {host.model_dump_json(exclude_defaults=True)}")
    options = ["--algorithms", "rabenseifner", "--sizes", "4,64", "--launches", 1, "--budget", 0, "--target", target]
    postmoore("collectives", "tune", "--ranks", 4, *options, "-o", tmp_path / "rules", "--results", tmp_path / "out")
    rows = {(r["params"]["algorithm"], r["params"]["message_bytes"]): r for r in records_in(tmp_path / "out")}
    assert [rows["rabenseifner", size]["labels"]["algorithm_ran"] for size in (4, 64)] == [
        "basic_linear",
        "rabenseifner",
    ]
    assert "ran basic_linear instead" in rows["rabenseifner", 4]["labels"]["warning"]
    assert rows["tuned", 4]["labels"]["chosen"] == "default"
    assert rows["tuned", 64]["labels"]["gain"] == "not judged: oversubscribed"
    assert not any("tuning_speedup" in row["metrics"] for row in rows.values())
    assert (tmp_path / "rules").read_text().startswith("1 # collectives")
    assert "The best algorithm for each size" in (tmp_path / "out" / "report.html").read_text()


def test_open_mpi_follows_the_rules_file(context_on, open_mpi):
    context, tuner = context_on(open_mpi), OpenMpi()
    best = {64: "ring", 128: "nonoverlapping", 256: "basic_linear", 512: "rabenseifner", 1024: "recursive_doubling"}
    path = write(context.folder / "rules", tuner.write(rules_from(best), 2))
    job = Job("measure", Benchmark(budget_s=0), tuple(best), tuner.using(str(path), True), finds_algorithm=True)
    answers = Launcher(context, 2, None).start(job, "file").of_type("size")
    assert {answer["size"]: answer["algorithm"] for answer in answers} == best


def test_the_call_stack_agrees_with_open_mpis_message_counts(context_on, open_mpi):
    """On 4 ranks a ring sends 6 messages a call, all to one neighbour."""
    context = context_on(open_mpi)
    counting = {"pml": "ob1,monitoring", "pml_monitoring_enable": "2", "pml_monitoring_enable_output": "3"}
    counting["pml_monitoring_filename"] = str(context.folder / "sent")
    variables = OpenMpi().forcing("ring") | {f"OMPI_MCA_{name}": value for name, value in counting.items()}
    launcher = Launcher(context, 4, None)
    launcher.start(Job("trace", sizes=(65536,), variables=variables), "count").checked()
    sent = re.findall(r"^I\t1\t(\d)\t(\d+) bytes", (context.folder / "sent.1.prof").read_text(), re.M)
    assert {int(peer): int(size) // 16384 for peer, size in sent if int(size) > 16384} == {2: 32 * 6}
    job = Job("measure", Benchmark(budget_s=0), (65536,), variables, finds_algorithm=True)
    assert launcher.start(job, "look").of_type("size")[0]["algorithm"] == "ring"


def test_mpich_is_forced_strictly(perform, mpich):
    results = perform("tune", mpich, algorithms="reduce_scatter_allgather", sizes="4,64", launches=1)
    too_small, forced = results[:2]
    assert (too_small.status, forced.labels["algorithm_ran"]) == ("skipped", "reduce_scatter_allgather")
    assert "refused" in too_small.message
    assert set(forced.labels["settings"].split()) == {
        "MPIR_CVAR_DEVICE_COLLECTIVES=none",
        "MPIR_CVAR_COLLECTIVE_FALLBACK=error",
        "MPIR_CVAR_ALLREDUCE_INTRA_ALGORITHM=reduce_scatter_allgather",
    }
    assert {result.status for result in results[2:]} == {"ok"}


@pytest.mark.parametrize(("release", "count"), [((4, 0, 2), 3), ((4, 2, 3), 7), ((4, 3, 0), 8), ((5, 0, 1), 8)])
def test_each_release_of_mpich_has_its_algorithms(release, count):
    assert sum(not Mpich(None, release).lacks(name) for name in Mpich.algorithms) == count


def test_an_older_mpich_skips_what_it_lacks_and_is_shown_to_read_the_file(perform, mpich, monkeypatch):
    """The library is the embedded one, treated as 4.2 and with a file that changes something."""
    monkeypatch.setattr(tune, "_tuner", lambda *given, real=tune._tuner: replace(real(*given), release=(4, 2, 3)))
    monkeypatch.setattr(Mpich, "choose", lambda self, fastest, beats_default: fastest)
    lacking, *_, tuned = perform("tune", mpich, algorithms=["recursive_multiplying", "ring"], sizes=64, launches=1)
    assert (lacking.status, lacking.params["algorithm"]) == ("skipped", "recursive_multiplying")
    assert tuned.labels["algorithm_ran"] == "ring"


def test_mpich_runs_every_algorithm_from_the_selection_file(context_on, mpich):
    context = context_on(mpich)
    launcher = Launcher(context, 2, None)
    tuner = Mpich(launcher.start(Job("describe"), "probe").of_type("selection")[0]["tree"])
    best = {8 << step: name for step, name in enumerate(tuner.algorithms)}
    path = write(context.folder / "file.json", tuner.write(rules_from(best), 2))
    assert json.loads(path.read_text())["collective=bcast"] == tuner.built_in["collective=bcast"]
    job = Job("measure", Benchmark(budget_s=0), tuple(best), tuner.using(str(path), True))
    reply = launcher.start(job, "file")
    assert (reply.problem, sum("samples" in answer for answer in reply.answers)) == (None, len(best))
    # The file is really followed: without its guard, this algorithm cannot reduce one element.
    path.write_text(tuner.write([(0, "reduce_scatter_allgather")], 2).replace("count<pow2", "count<=0"))
    reply = launcher.start(Job("trace", sizes=(4,), variables=job.variables), "unguarded")
    assert "allreduce_intra_reduce_scatter_allgather" in reply.problem


def test_rules_cover_only_what_was_measured():
    assert rules_from({8: "ring", 16: "ring", 64: "tree"}) == [
        (0, "default"),
        (8, "ring"),
        (64, "tree"),
        (128, "default"),
    ]


@pytest.mark.parametrize(
    ("ratios", "verdict"),
    [
        ([1.2, 1.3, 1.1, 1.25, 1.2, 1.4], "faster"),
        ([1.2, 1.3, 0.99, 1.25, 1.2, 1.4], "none beyond noise"),
        ([1.01] * 6, "none beyond noise"),
        ([0.8] * 6, "slower"),
        ([2.0] * 5, "not judged: fewer than six launches"),
    ],
)
def test_a_gain_must_stand_clear_of_the_noise(ratios, verdict):
    assert verdict_on(ratios) == verdict
