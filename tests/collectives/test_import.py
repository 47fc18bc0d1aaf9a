import pytest
from hypothesis import given
from hypothesis import strategies as st

from fuzzing import fuzz
from postmoore.collectives.import_.experiment import ImportParams
from postmoore.collectives.import_.run import results_of
from postmoore.core.errors import DamagedInput
from support import postmoore, rows_of, shared, sources, write

OSU = """# OSU MPI Allreduce Latency Test v7.5
# Datatype: MPI_INT.
# Size       Avg Latency(us)  P50 Tail Lat(us)  P99 Tail Lat(us)   Validation
4                      12.46             12.00             19.25         Pass
255 more processes have sent help message help-mpi-btl-openib.txt
8                      13.05             13.00             21.50         Pass
"""
PLAIN_OSU = "# OSU MPI Allreduce Latency Test v5.8\n# Size       Avg Latency(us)\n4   112.46\n8   113.05\n16  114.75\n"
IMB = """#    Intel(R) MPI Benchmarks 2021.3, MPI-1 part
# Benchmarking Allreduce
# #processes = 4
       #bytes #repetitions  t_min[usec]  t_max[usec]  t_avg[usec]
            4         1000        11.10        13.30        12.20
            8         1000        21.10        23.30        22.25
"""
NCCL = """# nThread 1 nGpus 2 minBytes 8 maxBytes 16 step: 2(factor) warmup iters: 5 iters: 20 validation: 1
#  Rank  0 Group  0 Pid 1 on  a device  0 [0x1b] GPU
#  Rank  1 Group  0 Pid 1 on  a device  1 [0x1c] GPU
#  size  count   type   redop  root    time  algbw  busbw #wrong    time  algbw  busbw #wrong
      8      2  float     sum    -1   22.54   0.00   0.00      0   24.94   0.00   0.00      0
     16      4  float     sum    -1 1.2e+07   0.00   0.00      0   25.50   0.00   0.00      0
"""
TREE = "[a:0:1 - context.c:759] INFO tree_info: type:LLT tree idx:0 quota: ( osts:64 user_data_per_ost:256 )\n"


def read(path, **options):
    return list(results_of(ImportParams(file=path, **options)))


def latencies(results):
    return {r.params["message_bytes"]: r.metrics["latency_s"] for r in results if r.status == "ok"}


def real(name, **options):
    return read(shared(f"collective-logs/{name}"), **options)


@pytest.mark.parametrize("source", sources("collective-logs"))
def test_real_logs_give_their_rows_and_spot_values(source):
    is_unnamed = source["file"] in ("nccl-old-columns.log", "nccl-sharp-requested-failed.out")
    rows = [row for row in real(source["file"]) if "message_bytes" in row.params]
    if is_unnamed:
        assert not any("collective" in row.params for row in rows)
        rows = [row for row in real(source["file"], collective="allreduce") if "message_bytes" in row.params]
    allreduces = [row for row in rows if row.params["collective"] == "allreduce"]
    assert len(allreduces) == int(source["allreduce_rows"])
    ranks = sorted({row.params.get("ranks", "not stated") for row in allreduces or rows})
    assert ",".join(map(str, ranks)) == source["spot_ranks"]
    if source["spot_avg_us"]:
        spot = next(row for row in allreduces or rows if row.params["message_bytes"] == int(source["spot_bytes"] or 0))
        assert spot.metrics["latency_s"] == float(source["spot_avg_us"] + "e-6")
    else:
        assert not any("latency_s" in row.metrics for row in rows)


def test_evidence_in_real_logs():
    granted = real("nccl-sharp-granted.txt")[0].labels
    assert (granted["offload_evidence"], granted["ran_on"], granted["granted_osts"]) == ("granted", "unconfirmed", 167)
    assert {row.labels["offload_evidence"] for row in real("nccl-sharp-off-then-on.out")} == {"unknown"}
    *ring, aborted = real("nccl-sharp-requested-failed.out")
    assert {row.labels["offload_evidence"] for row in ring} == {"unknown"}
    assert (aborted.labels["offload_evidence"], aborted.metrics) == ("fell back", {})
    assert "No Aggregation Manager" in aborted.message


def test_rows_that_are_no_latency():
    empty, *_, last, timed_out = real("imb-2019-alltoall-timeout.out")
    assert (empty.status, empty.metrics, timed_out.status, timed_out.metrics) == ("skipped", {}, "skipped", {})
    assert (last.metrics["fastest_rank_s"], last.metrics["slowest_rank_s"]) == (14675.01e-6, 26076.17e-6)


def test_an_option_fills_only_what_the_log_leaves_out():
    rows = real("osu-v5.8-allreduce-4runs-warnings.out", ranks=24576)
    assert {(row.params["collective"], row.params["ranks"]) for row in rows} == {
        ("p2p_latency", 2),
        ("p2p_bandwidth", 2),
        ("allreduce", 24576),
    }
    runs = {(row.params["run"], row.labels["job"]) for row in rows if row.params["collective"] == "allreduce"}
    assert runs == {(57, 57), (57, 58), (57, 59), (57, 60)}


@pytest.mark.parametrize(
    ("before", "runs"),
    [
        (["", "", ""], [1, 1, 1]),
        (["Run 1: SHARP on", "Run 2: SHARP on", "job 77 started"], [1, 1, 1]),
        (["== SHARP off ==", "", "== SHARP on ==", "", "== SHARP off =="], [1, 1, 3, 3, 1]),
        (["SHARP 0\nno libsharp", "no libsharp", "SHARP 1\nno libsharp", "no libsharp"], [1, 1, 3, 3]),
        ([TREE, "", TREE.replace("[a:0:1 ", "[b:0:977 ")], [1, 2, 1]),
        (["mpirun -x HCOLL_ENABLE_SHARP=3 ./osu_allreduce", "mpirun ./osu_allreduce"], [1, 2]),
        (["a:1:1 [0] NCCL INFO NCCL_ALGO set by environment to CollNet", ""], [1, 2]),
        (["export UCC_TLS=a", "export UCX_TLS=rc", "export UCC_TLS=b", "export UCX_TLS=rc", ""], [1, 2, 3, 3, 3]),
        (["srun -n 4 osu_allreduce", "srun -n 8 osu_allreduce", "srun -n 4 osu_allreduce"], [1, 2, 1]),
    ],
)
def test_runs_are_pooled_only_where_they_were_set_up_alike(tmp_path, before, runs):
    log = write(tmp_path / "log", "".join(f"{lines}\n{PLAIN_OSU}" for lines in before))
    assert [row.params["run"] for row in read(log)[::3]] == runs
    assert [row.params["run"] for row in read(log, separate_runs=True)[::3]] == list(range(1, len(runs) + 1))


def test_a_real_log_with_sharp_off_and_then_on_stays_two_rows():
    assert {row.params["run"] for row in real("nccl-sharp-off-then-on.out")} == {1, 2}


def test_12_and_13_columns_in_one_import(tmp_path):
    old = NCCL.replace("  root", "").replace("    -1", "").replace("#wrong", "error")
    files = [write(tmp_path / "old.log", old), write(tmp_path / "both.log", NCCL + old)]
    rows = rows_of("collectives", "import", *files, "--collective", "all-reduce")
    assert [row["metrics"]["latency_s"] for row in rows] == [22.54e-6, 12.0] * 3
    assert {(row["origin"], row["target"], row["params"]["collective"]) for row in rows} == {
        ("imported", "unstated", "allreduce")
    }


def test_a_failed_validation_is_marked_and_has_no_numbers(tmp_path):
    *kept, failed = read(write(tmp_path / "log", OSU + "16  14.00  14.00  22.00  Fail\n"))
    assert latencies(kept) == {4: 12.46e-6, 8: 13.05e-6}
    assert (kept[1].metrics["p99_s"], kept[1].params["datatype"]) == (21.5e-6, "int32")
    assert (failed.status, failed.params["message_bytes"], failed.metrics) == ("failed", 16, {})
    assert [row.status for row in read(write(tmp_path / "log", NCCL[:-2] + "3\n"))] == ["ok", "failed"]


def test_a_log_that_ends_after_the_set_up(tmp_path):
    for text in (TREE, NCCL.partition("      8")[0] + TREE):
        (row,) = rows_of("collectives", "import", write(tmp_path / "log", text), status=1)
        assert (row["status"], row["labels"]["offload_evidence"]) == ("failed", "granted")
        assert "no results" in row["message"]
        assert "use is not shown" in row["message"]


def test_evidence_stays_with_its_own_run(tmp_path):
    rows = read(write(tmp_path / "log", PLAIN_OSU + TREE + PLAIN_OSU + PLAIN_OSU))
    assert [row.labels["offload_evidence"] for row in rows[::3]] == ["unknown", "granted", "unknown"]


@pytest.mark.parametrize("intruder", ["gpu1:7:9 [0] NCCL INFO Launch mode Parallel", "[1.5] [a:1:0] UCX  WARN 12 left"])
@pytest.mark.parametrize("after", ["sum    -1", "22.54   0.00   0.00      0"])
def test_output_that_lands_inside_a_row(tmp_path, intruder, after):
    path = write(tmp_path / "log", NCCL.replace(after, f"{after}{intruder}\n{intruder}\n", 1))
    assert latencies(read(path)) == {8: 22.54e-6, 16: 12.0}


@pytest.mark.parametrize("text", [OSU, IMB, NCCL])
@pytest.mark.parametrize("tag", ["0: ", "[1,0]<stdout>:", "[0] ", "\x1b[32m    "])
def test_tagged_lines_read_like_clean_ones(tmp_path, text, tag):
    tagged = write(tmp_path / "tagged" / "log", "")
    tagged.write_text("".join(f"{tag}{line}\r\n" for line in text.splitlines()).rstrip(), "utf-16")
    assert read(tagged) == read(write(tmp_path / "log", text))


@pytest.mark.parametrize("row", ["2048 1234,5", "2.048\t1.234,50", "2,048 1,234.50"])
def test_a_table_that_passed_through_a_spreadsheet(tmp_path, row):
    assert latencies(read(write(tmp_path / "log", f"{PLAIN_OSU}{row}\n")))[2048] == 1234.5e-6


@pytest.mark.parametrize("text", [OSU, IMB, NCCL])
def test_decimal_commas_read_like_points(tmp_path, text):
    commas = "".join(line if "#" in line else line.replace(".", ",") for line in text.splitlines(keepends=True))
    assert read(write(tmp_path / "log", commas)) == read(write(tmp_path / "log", text))


@given(st.sampled_from([PLAIN_OSU, OSU, IMB, NCCL]), st.integers(1, 60))
def test_a_log_that_is_cut_anywhere_gives_no_wrong_number(tmp_path, text, lost):
    whole = latencies(read(write(tmp_path / "whole", text)))
    assert latencies(read(write(tmp_path / "cut", text[:-lost]))).items() <= whole.items()


def test_a_log_of_other_ranks_than_were_given_warns_and_takes_no_nodes(tmp_path):
    row, _ = read(write(tmp_path / "log", IMB), ranks=2, nodes=2)
    assert (row.params["ranks"], row.params.get("nodes")) == (4, None)
    assert "says ranks 4" in row.labels["warning"]
    row, _ = read(tmp_path / "log", ranks=4, nodes=2)
    assert row.params["nodes"] == 2 and "warning" not in row.labels


def test_a_job_never_has_more_nodes_than_ranks(tmp_path):
    row, *_ = read(write(tmp_path / "log", f"srun -N 4 -n 2 osu_allreduce\n{PLAIN_OSU}"))
    assert (row.params["ranks"], row.params.get("nodes")) == (2, None)


@pytest.mark.parametrize("sample", [OSU, IMB, NCCL], ids=["osu", "imb", "nccl"])
def test_damage_is_answered(tmp_path, sample):
    before = "srun -N 2 -n 4 osu_allreduce\n[0] MPI startup(): 0 71 n1 {0}\n" + TREE
    before += "UCC INFO Allreduce:\nHost: {0..4K}:TL_SHARP:30\nNCCL INFO AllReduce: 8 Bytes -> Algo RING\n"
    fuzz(read, tmp_path / "log", before + sample, rounds=300)


def test_a_file_that_is_no_log(tmp_path):
    with pytest.raises(DamagedInput, match="holds no output"):
        read(write(tmp_path / "empty", ""))
    assert "holds no output" in postmoore("collectives", "import", write(tmp_path / "x", "4 1.5\n"), status=2).stderr
