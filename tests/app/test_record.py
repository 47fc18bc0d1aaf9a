import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest

from postmoore.app.trace.format import Flag, Op, Trace
from postmoore.core.errors import InputError, RunError
from support import BIN, environment, open_mpi_program, postmoore, rows_of, wait_until, write

FABRIC = {"fabric": {"nodes": 4}}


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "recorders"))


def known(folder, launcher):
    compiler = str(launcher).replace("mpiexec", "mpicc")
    subprocess.run([compiler, Path(__file__).with_name("known.c"), "-o", folder / "known"], check=True)


def events_of(trace):
    ranks, events = map(np.concatenate, zip(*Trace.open(trace).chunks(), strict=True))
    return ranks, events


def test_a_program_with_known_traffic_is_recorded_exactly_and_replays(each_mpi, call, tmp_path):
    (folder := tmp_path / "a b").mkdir()
    known(folder, each_mpi.launcher)
    trace = folder / "known.trace"
    (result,) = call("app.record", each_mpi, run="./known", ranks=3, folder=folder, output=trace)
    each = 100_000 + 2 * 80 + 1000 + 3 * 24 + 7 + 9
    expected = {"messages": 3 * 9 + 1, "sent_bytes": 3 * each + 13, "wildcard_receives": 3 * 4, "failed_polls": 3 * 50}
    assert {name: result.metrics[name] for name in expected} == expected
    assert result.metrics["unreplayed_calls"] == 3 * 8 and result.metrics["unreplayed_s"] > 0
    assert "3 of MPI_Put" in result.labels["warning"] and "3 of MPI_File_write_at_all" in result.labels["warning"]
    assert sorted(path.name for path in folder.iterdir()) == ["known", "known.trace", "written"]

    pairs = {r.params["pair"]: r.metrics["sent_bytes"] for r in call("app.describe", trace=trace) if "pair" in r.params}
    assert pairs == {"0 → 1": each, "1 → 2": each, "2 → 0": each, "2 → 1": 13}
    (ranks, events), names = events_of(trace), Trace.open(trace).about.names
    sizes = {}
    for event in events[(ranks == 1) & (events["op"] >= Op.PART)]:
        sizes.setdefault(names[event["call"]].removeprefix("MPI_"), []).append(int(event["bytes"]))
    assert sizes == {
        **{"Barrier": [0, 0], "Ibarrier": [0], "Comm_split": [4], "Comm_dup": [4], "Cart_create": [4]},
        **{"Bcast": [1200], "Reduce": [40], "Allreduce": [16, 24], "Iallreduce": [32], "Scan": [4], "Exscan": [4]},
        **{"Gather": [8], "Scatter": [8], "Gatherv": [12, 4, 0], "Scatterv": [8, 0], "Allgather": [16]},
        **{"Allgatherv": [8], "Alltoall": [400], "Alltoallv": [8, 8, 12, 4, 0], "Reduce_scatter": [24]},
        "Neighbor_alltoall": [11, 11, 11, 11, 0],
    }
    is_barred = (events["flags"] & Flag.HOSTS_ONLY.value > 0) & (events["call"] == names.index("MPI_Allreduce"))
    assert set(events["bytes"][is_barred]) == {24}  # the product
    assert np.count_nonzero(events["flags"] & Flag.POLL.value) == 3

    (replayed,) = call("app.replay", facets=FABRIC, trace=trace, offload="sharp")
    assert replayed.metrics["time_s"] > result.metrics["compute_s"] + result.metrics["unreplayed_s"]
    assert "never received" not in replayed.labels["warning"]


def test_a_persistent_collective_is_recorded_or_named(each_mpi, call, tmp_path):
    source = """
        #include <mpi.h>
        #if MPI_VERSION < 4
        #include <mpi-ext.h>
        #define MPI_Allreduce_init MPIX_Allreduce_init
        #endif
        int main(void) {
            double mine[4] = {0}, sums[4];
            MPI_Request request;
            MPI_Init(0, 0);
            MPI_Allreduce_init(mine, sums, 4, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
            for (int i = 0; i < 5; i++) {
                if (i % 2) MPI_Start(&request); else MPI_Startall(1, &request);
                MPI_Wait(&request, MPI_STATUS_IGNORE);
            }
            MPI_Request_free(&request);
            return MPI_Finalize();
        }
    """
    compiler, trace = str(each_mpi.launcher).replace("mpiexec", "mpicc"), tmp_path / "t"
    subprocess.run([compiler, write(tmp_path / "p.c", source), "-o", tmp_path / "p"], check=True)
    (result,) = call("app.record", each_mpi, run="./p", ranks=2, folder=tmp_path, output=trace)
    if "MPI_Allreduce_init" in Trace.open(trace).about.names:
        _, events = events_of(trace)
        assert events[events["op"] == Op.ALLREDUCE]["bytes"].tolist() == [32] * 10
    else:
        assert all(f"{calls} of MPI_" in result.labels["warning"] for calls in (4, 6, 10))
    (replayed,) = call("app.replay", facets=FABRIC, trace=trace)
    assert replayed.metrics.get("unreplayed_calls", 0) == 2 * (10 - result.metrics["collectives"])


def test_fortran_is_recorded_from_the_command_line(tmp_path):
    source = """
        program pass
          use mpi_f08
          integer :: me, values(100)
          call mpi_init()
          call mpi_comm_rank(mpi_comm_world, me)
          if (me == 0) call mpi_send(values, 100, mpi_integer, 1, 0, mpi_comm_world)
          if (me == 1) call mpi_recv(values, 100, mpi_integer, mpi_any_source, 0, mpi_comm_world, mpi_status_ignore)
          call mpi_allreduce(mpi_in_place, values, 4, mpi_integer, mpi_sum, mpi_comm_world)
          call mpi_finalize()
        end program
    """
    shutil.which("gfortran") or pytest.skip("gfortran is not installed: .ci/run lists the Debian packages")
    subprocess.run(
        [open_mpi_program("mpif90"), write(tmp_path / "pass.f90", source), "-o", tmp_path / "pass"], check=True
    )
    # The launcher that comes first on the PATH is of the other MPI.
    env = environment(PATH=f"{BIN}:{os.environ['PATH']}", OMPI_MCA_pml="ob1", OMPI_MCA_hwloc_base_binding_policy="none")
    postmoore("app", "record", "--ranks", "2", "-o", "pass.trace", "--", "./pass", cwd=tmp_path, env=env)
    sharp, host = rows_of("app", "replay", "pass.trace", "--offload", "sharp,host", cwd=tmp_path)
    assert (sharp["params"]["offload"], host["params"]["offload"], host["origin"]) == ("sharp", "host", "simulated")
    _, events = events_of(tmp_path / "pass.trace")
    assert events[["op", "bytes"]].tolist() == [(4, 400), (13, 16), (3, 0), (5, 0), (13, 16), (3, 0)]


def test_python_is_recorded_past_the_end_of_a_window(each_mpi, call, tmp_path):
    script = """
        from mpi4py import MPI
        world, data = MPI.COMM_WORLD, bytearray(50)
        late = world.Irecv(data, MPI.ANY_SOURCE, 7)
        for _ in range(33_000):
            MPI.COMM_SELF.Barrier()
        world.Send(bytes(50), 1 - world.rank, 7)
        late.Wait()
    """
    run, trace = [sys.executable, str(write(tmp_path / "s.py", script))], tmp_path / "t"
    (result,) = call("app.record", each_mpi, run=run, ranks=2, output=trace)
    assert [result.metrics[name] for name in ("sent_bytes", "wildcard_receives", "collectives")] == [100, 2, 66_000]
    _, events = events_of(trace)
    assert events[events["op"] == Op.RECEIVE][["peer", "tag"]].tolist() == [(1, 7), (0, 7)]


def test_a_killed_run_leaves_a_partial_trace(mpich, call, tmp_path):
    known(tmp_path, mpich.launcher)
    words = [BIN / "postmoore", "app", "record", "--ranks", "3", "-o", "t", "--", "./known", "hangs"]
    env = environment(PATH=f"{BIN}:{os.environ['PATH']}")
    with subprocess.Popen(words, cwd=tmp_path, env=env, stdout=subprocess.PIPE, text=True) as command:
        wait_until((tmp_path / "hangs").exists)
        # As it would be if postmoore itself were killed now.
        shutil.copytree(tmp_path / "t.ranks", tmp_path / "stopped")
        rank = next(each for each in psutil.Process(command.pid).children(recursive=True) if each.name() == "known")
        rank.send_signal(signal.SIGKILL)
        assert "3 of 3 ranks did not reach MPI_Finalize" in command.stdout.read() and command.wait() == 1
    for trace in (tmp_path / "t", tmp_path / "stopped"):
        total = call("app.describe", trace=trace)[0]
        assert total.labels["is_partial"] and total.metrics["sent_bytes"] == 3 * 100_160
        with pytest.raises(InputError, match="the trace is partial"):
            call("app.replay", facets=FABRIC, trace=trace)
        assert "partial" in call("app.replay", facets=FABRIC, trace=trace, partial=True)[0].labels["warning"]


def test_a_program_without_mpi_is_named(mpich, call, tmp_path):
    with pytest.raises(RunError, match=r"never called MPI_Init.*hello"):
        call("app.record", mpich, run="echo hello", ranks=1, output=tmp_path / "t")
    assert not list(tmp_path.glob("t*"))


def test_no_other_file_is_overwritten(tmp_path):
    write(tmp_path / "in.melt", "units lj")
    assert "is no trace" in postmoore("app", "record", "-o", "in.melt", "--", "lmp", cwd=tmp_path, status=2).stderr
