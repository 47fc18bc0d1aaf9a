import os
import re
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from postmoore.collectives.family import bus_bandwidth, parse_sizes
from postmoore.collectives.ranks import elements
from postmoore.collectives.ranks.job import Benchmark
from postmoore.collectives.run.experiment import RunParams
from postmoore.core.errors import InputError, RunError, Unavailable
from postmoore.core.facets import Host
from postmoore.core.launch import Resources
from postmoore.core.models import validate
from postmoore.core.mpi import LauncherInfo, choose_library, find_launcher
from support import BIN, is_gone, postmoore, records_in, wait_until, write


def test_allreduce(perform, each_mpi):
    small, large = perform("run", each_mpi, sizes=["8B", "64KiB"])
    assert small.params | {"message_bytes": 65536} == large.params
    assert {name: value for name, value in small.params.items() if value is not None} == {
        "collective": "allreduce",
        "ranks": 2,
        "nodes": 1,
        "message_bytes": 8,
        "datatype": "float32",
        "op": "sum",
        "buffer": "host",
        "statistic": "median",
    }
    assert small.labels["mpi"].startswith("Open MPI" if "openmpi" in each_mpi.launcher else "MPICH")
    assert (small.labels["transport"], small.labels["single_node"]) == ("shared memory", True)
    assert small.labels["thread_level"] == "single"
    assert large.labels["bit_identical"] is True
    numbers = large.metrics
    assert 0 < numbers["min_s"] <= numbers["latency_s"] <= numbers["p99_s"]
    assert numbers["bus_bandwidth_bytes_per_s"] == pytest.approx(65536 / numbers["latency_s"])


# Starting MPI costs more than all of these, so they share one start.
EVERY_WORKLOAD = """
import itertools, sys
from mpi4py import MPI
from postmoore.collectives.ranks.job import Benchmark
from postmoore.collectives.ranks import layouts, workloads

comm, done = MPI.COMM_WORLD, 0
pair = comm.Split(comm.rank // 2)

def check(name, workload):
    global done
    workload.clear()
    assert workload.result is None or not workload.result.size or workload.wrong_value(), ("cannot fail", name)
    assert (workload.run(1) > 0).all()
    assert workload.wrong_value() is None, (name, workload.wrong_value())
    done += 1

types = {"float32": "sum minloc", "float64": "max maxloc", "int32": "and minloc", "int64": "or maxloc",
         "uint32": "xor", "uint64": "min", "int8": "sum"}
for datatype, ops in types.items():
    for op in ops.split():
        check(op, workloads.build(Benchmark(op=op, datatype=datatype), comm, 1600))
for name in "iallreduce barrier broadcast reduce allgather alltoall reduce_scatter".split():
    for size in (4, 1000):
        check(name, workloads.build(Benchmark(name), comm, size))
if pair.size == 2:
    for name in ("p2p_latency", "p2p_bandwidth"):
        check(name, workloads.build(Benchmark(name), pair, 1000))
    for name, size in itertools.product(("vector", "subarray", "indexed", "struct"), (32, 4800)):
        for packing, workload in layouts.build_each(name, pair, size):
            check((name, packing), workload)
if comm.rank == 0:
    print(done, "checked")
"""


def test_every_collective_operation_and_layout_gives_the_right_values(context_on, each_mpi):
    context = context_on(each_mpi)
    is_open_mpi = "openmpi" in each_mpi.launcher
    variables = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    variables |= {"OMPI_MCA_rmaps_base_oversubscribe": "1"} | ({"MPI4PY_LIBMPI": "libmpi.so.40"} if is_open_mpi else {})
    script, log = write(context.folder / "all.py", EVERY_WORKLOAD), context.folder / "log"
    command = [sys.executable, "-m", "mpi4py", str(script)]
    outcome = context.launch(command, output=log, resources=Resources(ranks=3), environment=variables)
    assert (outcome.problem, log.read_text().split("\n")[-2]) == (None, "51 checked"), log.read_text()


def test_statistics_on_a_known_clock(perform, faulty):
    """Rank 0 takes 3 µs and rank 1 takes 6 µs."""
    (result,) = perform("run", faulty("clock"), sizes="4KiB", budget=60, precision="1%")
    expected = {"latency_s": 4.5e-6, "min_s": 4.5e-6, "p99_s": 4.5e-6, "slowest_rank_s": 6e-6}
    assert {name: result.metrics[name] for name in expected} == pytest.approx(expected)
    assert (result.labels["slowest_rank"], result.labels["converged"]) == (1, True)


def test_the_method_of_osu(perform, faulty):
    small, large = perform("run", faulty("clock"), sizes=["8KiB", "16KiB"], method="osu", datatype="int32")
    assert (small.metrics["calls"], large.metrics["calls"], small.params["statistic"]) == (1000, 100, "mean")
    assert small.metrics["latency_s"] == pytest.approx(4.5e-6)


def test_point_to_point_is_half_a_round_trip(perform, faulty):
    (result,) = perform("run", faulty("clock"), collective="pingpong", sizes=8)
    assert result.metrics["latency_s"] == pytest.approx(2e-6)


def test_communicators_and_skew_on_oversubscribed_cores(perform, open_mpi):
    host = open_mpi.model_copy(update={"launcher_args": ("--bind-to", "none", "taskset", "-c", "0")})
    skipped, result = perform("run", host, ranks=4, communicators=2, skew="3ms", sizes="4..8", datatype="int64")
    assert (skipped.status, skipped.params["message_bytes"]) == ("skipped", 4)
    assert result.labels["oversubscribed"] is True
    assert "oversubscribed" in result.labels["warning"]
    assert result.metrics["bus_bandwidth_bytes_per_s"] == pytest.approx(8 / result.metrics["latency_s"])
    assert result.metrics["late_rank_s"] > 0


def test_other_work_on_the_cores_is_noticed(perform, mpich):
    """The ranks bind themselves to the first cores, where this load runs too."""
    spin = "import os, sys\nos.sched_setaffinity(0, {int(sys.argv[1])})\nwhile True: pass"
    load = [subprocess.Popen([sys.executable, "-c", spin, str(cpu)]) for cpu in sorted(os.sched_getaffinity(0))[:2]]
    try:
        (result,) = perform("run", mpich, collective="barrier", budget=1, precision=1e-9)
    finally:
        for process in load:
            process.kill()
            process.wait()
    assert (result.labels["busy_cores"], result.labels["oversubscribed"]) == (True, False)
    assert "other work" in result.labels["warning"]


def test_overlap_and_layouts(perform, open_mpi):
    (result,) = perform("run", open_mpi, collective="iallreduce", sizes="1KiB")
    assert 0 <= result.metrics["overlap_fraction"] <= 1
    datatype, manual, contiguous = perform("run", open_mpi, layout="subarray", sizes="1KiB")
    assert [each.params["packing"] for each in (datatype, manual, contiguous)] == ["datatype", "manual", "contiguous"]
    assert manual.metrics["time_over_contiguous"] == manual.metrics["latency_s"] / contiguous.metrics["latency_s"]


def test_tcp_is_named(perform, open_mpi):
    tcp = {"OMPI_MCA_btl": "tcp,self", "OMPI_MCA_btl_tcp_if_include": "lo"}
    host = open_mpi.model_copy(update={"environment": open_mpi.environment | tcp})
    assert perform("run", host, collective="barrier")[0].labels["transport"] == "TCP"


def test_a_wrong_sum_fails_and_a_drifting_one_is_named(perform, faulty):
    right, wrong = perform("run", faulty("wrong,drift"), sizes="8..16")
    assert (right.status, right.labels["bit_identical"]) == ("ok", False)
    assert (wrong.status, wrong.metrics) == ("failed", {})
    assert "rank 1: element 2 is" in wrong.message


def test_a_hang_ends_and_leaves_no_rank(perform, faulty, tmp_path):
    done, hung = perform("run", faulty("hang"), time_limit_s=20, sizes="8..16")
    assert (done.status, hung.status) == ("ok", "failed")
    assert "time limit" in hung.message
    ranks = re.findall(r"hanging (\d+)", (tmp_path / "0" / "001-timed.log").read_text())
    assert len(ranks) == 2
    wait_until(lambda: all(is_gone(int(pid)) for pid in ranks))


def test_a_launcher_of_another_mpi_is_named(perform, mpich, open_mpi):
    host = mpich.model_copy(update={"environment": {"MPI4PY_LIBMPI": "libmpi.so.40"}})
    with pytest.raises(RunError, match=r"2 ranks were started, but MPI sees 1.*mpiexec.*Open MPI.*do not match"):
        perform("run", host, sizes=8)


def test_nodes_that_were_not_got_are_an_error(perform, mpich):
    with pytest.raises(RunError, match="2 nodes were asked for, but the ranks ran on 1"):
        perform("run", mpich, nodes=2, sizes=8)


def test_the_embedded_mpi_never_shadows_one_that_is_named(tmp_path, monkeypatch):
    launcher = write(tmp_path / "bin" / "mpiexec", "")
    launcher.chmod(0o755)
    library = str(write(tmp_path / "lib" / "libmpi.so.12", ""))
    monkeypatch.setenv("PATH", f"{BIN}:{launcher.parent}")
    assert find_launcher(Host(modules=["mvapich"])) == find_launcher(Host(launcher="mpiexec")) == launcher
    assert find_launcher(Host()) == BIN / "mpiexec"
    with pytest.raises(Unavailable, match="'aprun' is not on the PATH"):
        find_launcher(Host(launcher="aprun"))
    for launcher_info, variables in (
        (LauncherInfo(str(tmp_path)), {"MPI_LOCALNRANKS": "2"}),
        (LauncherInfo(), {"LD_LIBRARY_PATH": f"{BIN.parent / 'lib'}:{tmp_path / 'lib'}"}),
        (LauncherInfo(), {"PATH": f"{BIN}:{launcher.parent}"}),
    ):
        assert choose_library(launcher_info, variables).split(":")[0] == library


def test_a_library_under_debians_name_for_mpich_does_not_stop_the_load(tmp_path):
    """It answers like an MPI, but mpi4py needs the name libmpi.so.12."""
    source = write(tmp_path / "mpich.c", "int MPI_Get_version(int *major, int *minor) { return 0; }")
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", tmp_path / "libmpich.so.12"], check=True)
    program = "from postmoore.core.mpi import *; print(load_mpi(LauncherInfo()).get_vendor()[0])"
    variables = {"LD_LIBRARY_PATH": str(tmp_path), "PATH": "/usr/bin:/bin"}
    assert subprocess.run([sys.executable, "-c", program], env=variables, capture_output=True).stdout == b"MPICH\n"


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"op": "xor", "datatype": "double"}, "integer datatype"),
        ({"ranks": 6, "communicators": 4}, "do not split"),
        ({"ranks": 3, "collective": "p2p_bandwidth"}, "even number"),
        ({"ranks": 6, "nodes": 2, "ranks_per_node": 2}, "do not make 6"),
        ({"osts": 8}, "no effect without offload"),
        ({"offload": "host", "require_offload": True}, "contradicts"),
        ({"sizes": "4KiB..4B"}, "rising range"),
        ({"sizes": "1,024"}, "comma"),
        ({"collective": "alreduce"}, "Did you mean 'allreduce'"),
    ],
)
def test_bad_parameters(params, cause):
    with pytest.raises(InputError, match=cause):
        validate(RunParams, params)


def test_sizes_and_placement():
    assert parse_sizes(["4B .. 24B", "1KiB", 8]) == (4, 8, 16, 24, 1024)
    assert validate(RunParams, {"nodes": 16}).resources() == Resources(nodes=16, ranks=16)
    assert validate(RunParams, {"ranks": 56, "ranks_per_node": 28}).resources() == Resources(nodes=2, ranks=56)


@pytest.mark.parametrize(
    ("collective", "size", "factor"), [("allreduce", 80, 1.8), ("reduce_scatter", 80, 0.9), ("allgather", 8, 0.9)]
)
def test_bus_bandwidth_has_the_factors_of_nccl_tests(collective, size, factor):
    assert bus_bandwidth(collective, 10, size, 2.0) == pytest.approx(40 * factor)


@given(st.integers(2, 3000), st.sampled_from(["int8", "float32", "uint64"]))
def test_the_checked_sums_are_exact_and_never_zero(ranks, datatype):
    rows = elements.contributions(Benchmark(datatype=datatype), ranks)
    assert elements.reduced(rows, "sum").tolist() == rows.astype(int).sum(axis=0).tolist()
    assert elements.reduced(rows, "sum").all()


def test_a_study_with_a_measurement_and_a_vendors_log(tmp_path, browse):
    write(tmp_path / "osu.out", "# OSU MPI Allreduce Latency Test v7.5\n# Size  Avg Latency(us)\n8  1.50\n16  1.75\n")
    study = """
        name: fabric
        targets:
          vendor: {description: As offered}
        experiments:
          ours: {kind: collectives.run, targets: [local], sizes: 8B..16B, budget: 0}
          theirs: {kind: collectives.import, targets: [vendor], file: osu.out, ranks: 2}
        require:
          - {experiment: theirs, where: {message_bytes: 8}, latency_s: {max: 5us}}
    """
    postmoore("run", write(tmp_path / "study.yaml", study), "-o", tmp_path / "out")
    found = {(r["target"], r["origin"], r["params"]["message_bytes"]) for r in records_in(tmp_path / "out")}
    assert found == {(*side, size) for side in (("local", "measured"), ("vendor", "imported")) for size in (8, 16)}
    text = browse(tmp_path / "out" / "report.html").inner_text("body")
    assert text.count("Latency of allreduce") == 2
    assert "could not be drawn" not in text
