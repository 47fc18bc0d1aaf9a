"""What logs say about how they measured, and that each of their lines is accounted for."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from postmoore.collectives.family import MATCH
from postmoore.collectives.import_.experiment import ImportParams
from postmoore.collectives.import_.run import results_of
from postmoore.collectives.logs import read_log
from support import write

OSU = "# OSU MPI Allreduce Latency Test v7.5\n# Size       Avg Latency(us)\n"
IMB = "#    Intel(R) MPI Benchmarks 2021.9, MPI-1 part\n# Benchmarking Allreduce\n# #processes = 4\n"
IMB += "#bytes #repetitions t_min[usec] t_max[usec] t_avg[usec]\n"
START = "# Collective test starting: all_reduce_perf\n# nThread 1 nGpus 1 iters: 20 agg iters: 1 graph: 0\n"
COLUMNS = "# size count type redop root time algbw busbw #wrong time algbw busbw #wrong\n"


def nccl(groups="0000", start=START, columns=COLUMNS):
    ranks = [f"#  Rank  {rank} Group  {group} Pid 7 on n{rank // 2} device 0\n" for rank, group in enumerate(groups)]
    return start + "".join(ranks) + columns


TABLES = [
    (OSU, "{} {}\n"),
    (IMB, "{} 1000 1.00 9.00 {}\n"),
    (nccl(), "{} 2 float sum -1 {} 1.00 1.00 0 3.00 1.00 1.00 0\n"),
]
NCCL_ROW = TABLES[2][1].format(64, "5.00")


@pytest.fixture
def read(tmp_path):
    return lambda text, **options: list(results_of(ImportParams(file=write(tmp_path / "log", text), **options)))


@pytest.mark.parametrize(("head", "row"), TABLES, ids=["osu", "imb", "nccl"])
@pytest.mark.parametrize(
    "prefix",
    [
        "> ",
        "> > ",
        "# ",
        "2027-05-06T07:08:{:02}.250+02:00 ",
        "[{:5}.125] ",
        "May  6 07:08:{:02} n1 job[77]: ",
        "18000000{:02}.5 ",
        "{:6}\t",
        "node{}: ",
        "07:08:{:02} 0: ",
        "out.log:{}:",
    ],
)
def test_any_prefix_reads_like_none(read, head, row, prefix):
    text = head + row.format(4, "2.25") + "\n" + row.format(8, "3.50")
    prefixed = "".join(prefix.format(number + 7) + line for number, line in enumerate(text.splitlines(keepends=True)))
    assert [result.metrics["latency_s"] for result in read(text)] == [2.25e-6, 3.5e-6]
    assert read(prefixed) == read(text)


def test_joined_logs_keep_every_row(read):
    quoted = "".join(f"> {line}\n" for line in (OSU + "4 3.00").split("\n"))
    results = read(quoted + OSU + "4 1.00\n8 1.25" + OSU + "4 2.00\n")
    assert [result.metrics["latency_s"] for result in results] == [3e-6, 1e-6, 1.25e-6, 2e-6]


@pytest.mark.parametrize(("head", "row"), TABLES, ids=["osu", "imb", "nccl"])
@pytest.mark.parametrize("time", ["nan", "-nan", "inf", "-1.00"])
def test_an_impossible_time_fails_its_row(read, head, row, time):
    good, bad = read(head + row.format(4, "2.00") + row.format(8, time))
    assert (good.status, bad.status, bad.params["message_bytes"], bad.metrics) == ("ok", "failed", 8, {})
    assert time in bad.message


@pytest.mark.parametrize("row", ["1 024 7.00", "16 N/A", "16 *****", "16 2,500"])
def test_a_row_that_cannot_be_read_is_kept_without_numbers(read, row):
    assert [(result.status, result.metrics) for result in read(f"{OSU}4 2.00\n{row}\n")[1:]] == [("skipped", {})]


@given(
    st.sampled_from(TABLES),
    st.lists(st.sampled_from(["2.50", "nan", "-3", "#", "9 ranks have ended", "done", "7.5 s", "?"]), max_size=10),
)
def test_each_line_of_a_table_is_a_row_or_is_named(tmp_path, table, kinds):
    head, row = table
    bodies = {"#": "# " + row.format(8, "1.00")} | {
        kind: f"{kind}\n" for kind in ("9 ranks have ended", "done", "7.5 s")
    }
    text = head + "".join(bodies.get(kind) or row.format(8, kind) for kind in kinds)
    log = read_log(write(tmp_path / "log", text))
    rows = [row.line for run, _ in log.runs for row in run.rows]
    assert sorted([*rows, *log.ledger.left_out]) == list(range(head.count("\n") + 1, text.count("\n") + 1))


def test_what_was_left_out_is_on_each_result(read):
    (result,) = read(OSU.replace("(us)", "(us)  P50 Tail Lat(us)") + "4 2.00 1.90\nbye\n")
    assert result.labels["left_out"] == "log: line 4 (other output); line 2 (the column P50 Tail Lat(us))"


def osu(title, *lines):
    return "\n".join([f"# OSU {title} Test v7.5", *lines, "# Size  Latency (us)", "64 5.00\n"])


def imb(command):
    return IMB.replace("# Bench", f"# {command}\n# Bench") + "64 1000 1.00 9.00 5.00\n"


FLUSH = "# Synchronization: MPI_Win_flush"
WAYS = [
    (osu("MPI Latency"), {"collective": "p2p_latency", "buffer": "host"}),
    (osu("MPI_Put Latency", FLUSH), {"collective": "put_latency", "mode": "MPI_Win_flush", "ranks": 2}),
    (osu("MPI_Put Latency", "# Synchronization: MPI_Win_fence"), {"mode": "MPI_Win_fence"}),
    (osu("MPI_Get latency", FLUSH), {"collective": "get_latency"}),
    (osu("MPI_Accumulate latency", FLUSH), {"collective": "accumulate_latency"}),
    (osu("MPI_Put Bi-directional Bandwidth"), {"collective": "put_bidirectional_bandwidth"}),
    (
        osu("MPI_Put-CUDA Latency", FLUSH, "# Rank 0 Memory on DEVICE (D) and Rank 1 Memory on HOST (H)"),
        {"collective": "put_latency", "buffer": "device to host"},
    ),
    (osu("MPI Allreduce Latency"), {"collective": "allreduce", "buffer": "host"}),
    (osu("MPI-ROCM Allreduce Latency"), {"collective": "allreduce", "buffer": "device"}),
    (osu("NCCL-CUDA Allreduce Latency"), {"collective": "nccl_allreduce", "buffer": "device"}),
    (imb("IMB-MPI1-GPU Allreduce"), {"buffer": "device"}),
    (imb("IMB-MPI1-GPU Allreduce -mem_alloc_type\n#  cpu"), {"buffer": "host"}),
    (imb("IMB-MPI1-GPU -mem_alloc_type shared Allreduce"), {"buffer": "managed"}),
    (nccl() + NCCL_ROW, {"statistic": "pipelined mean", "communicators": None, "mode": None}),
    (nccl("0101") + NCCL_ROW, {"communicators": 2, "mode": None, "single_node": None}),
    (nccl("0011") + NCCL_ROW, {"communicators": 2, "single_node": True}),
    (nccl(start=START + "# Blocking Enabled: wait for completion\n") + NCCL_ROW, {"statistic": "blocking mean"}),
    (nccl(start=START.replace("graph: 0", "graph: 4")) + NCCL_ROW, {"mode": "in a graph"}),
    (nccl(start=START.replace("iters: 1", "iters: 8")) + NCCL_ROW, {"mode": "8 calls in a group"}),
    (
        nccl(columns="#  in-place\n# size count type redop root time algbw busbw #wrong\n")
        + "64 16 float sum -1 5.00 1.00 1.00 0\n",
        {"mode": "in place", "in_place_latency_s": 5e-6},
    ),
]


def test_what_was_measured_differently_never_shares_a_row(read):
    results = read("".join(text for text, _ in WAYS))
    for result, (_, expected) in zip(results, WAYS, strict=True):
        found = result.params | result.labels | result.metrics
        assert {name: found.get(name) for name in expected} == expected
        assert found["latency_s"] == 5e-6
    assert len({tuple(map(result.params.get, MATCH)) for result in results}) == len(WAYS)


@pytest.mark.parametrize(("algorithms", "logged"), [(("RING", "COLLNET_DIRECT"), (16, 64)), ((1, 2), (64, 256))])
def test_nccl_logs_a_ranks_share_of_an_allgather_once_it_names_algorithms(read, algorithms, logged):
    calls = "".join(
        f"NCCL INFO AllGather: {n} Bytes -> Algo {a} proto 2\n" for n, a in zip(logged, algorithms, strict=True)
    )
    text = calls + nccl(start=START.replace("all_reduce", "all_gather")) + NCCL_ROW + TABLES[2][1].format(256, "9.00")
    assert [result.labels["offload_evidence"] for result in read(text)] == ["fell back", "used"]
