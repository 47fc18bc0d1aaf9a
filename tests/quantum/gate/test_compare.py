import math

import pytest
import stim
from pytest import approx

from postmoore.core.errors import InputError
from postmoore.quantum.gate.circuits.surface import SurfaceCode
from support import postmoore, records_in, write

QASM2 = 'OPENQASM 2.0;\ninclude "qelib1.inc";\n'


def by_execution(results):
    return {result.params["execution"]: result.metrics | result.labels for result in results}


def test_the_surface_code_has_its_distance():
    code, lines = SurfaceCode(5, 3), []
    checks = code.checks()
    for name, target, control, _ in code.program().code().rows():
        if name == "cx":
            lines += [f"CX {control} {target}", f"DEPOLARIZE2(0.01) {control} {target}"]
        else:
            lines.append(f"{ {'h': 'H', 'measure': 'M', 'measure_reset': 'MR'}[name] } {target}")

    def rec(*bits):
        return " ".join(f"rec[{bit - code.clbits}]" for bit in bits)

    lines += [f"DETECTOR {rec(bit, bit + 24)}" for bit in range(48)]
    for n, (row, column) in enumerate(checks):
        data = [72 + 5 * r + c for r in (row - 1, row) for c in (column - 1, column) if 0 <= r < 5 and 0 <= c < 5]
        lines += [f"DETECTOR {rec(n)}", f"DETECTOR {rec(48 + n, *data)}"] if (row + column) % 2 else []
    lines.append(f"OBSERVABLE_INCLUDE(0) {rec(*range(72, 77))}")
    assert len(stim.Circuit("\n".join(lines)).shortest_graphlike_error()) == 5


def test_distance_25_needs_233_gbit_and_a_slower_link_sets_the_pace(run):
    rows = by_execution(run("compare", "surface-code", {"link_bandwidth": "100Gbit/s"}, distance=25, rounds=200))
    streamed, stored = rows["streamed"], rows["stored"]
    assert streamed["instructions"] == 200 * 3648 + 625
    assert 8 * streamed["mean_issue_bytes_per_s"] == approx(233e9, rel=0.01)
    assert streamed["run_time_s"] == approx(streamed["program_bytes"] / 12.5e9, rel=0.01)
    assert (streamed["verdict"], stored["verdict"]) == ("link too slow", "keeps up")
    assert stored["memory_bytes"] == 8 * (3648 + 3 + 625)
    assert stored["round_time_s"] == approx(1e-6)
    assert streamed["readout_bytes"] == 8 * (200 * 624 + 625)


def test_macros_pay_for_memory_and_expansion(run):
    def row(**qpu):
        return by_execution(run("compare", "surface-code", qpu, distance=11, rounds=100, isa="cisc"))["streamed"]

    assert row()["program_bytes"] == 8 * (2 * 100 + 121)
    assert row()["macro_bytes"] == 8 * (680 + 2)
    assert row(controller_memory="5kB")["verdict"] == "memory too small"
    slow = row(macro_rate="100MHz")
    assert (slow["verdict"], slow["run_time_s"]) == ("macros too slow", approx((68000 - 4096) / 1e8, rel=0.005))


def test_controllers_share_the_load_and_pay_for_synchronisation(run):
    rows = by_execution(run("compare", "surface-code", distance=25, isa="controllers"))
    assert rows["streamed"]["load"] > 2 > 1 > rows["per-controller"]["load"]
    assert rows["per-controller"]["verdict"] == "keeps up"
    chain = by_execution(run("compare", "ghz", circuit_size=600, isa="controllers"))["per-controller"]
    assert (chain["controller_crossings"], chain["sync_time_s"]) == (2, approx(2 * 10e-9))


def test_routing_costs_gates_but_not_for_the_surface_code_on_its_grid(run):
    grid = {"grid": "fit", "errors": {"two_qubit": 0.01}}
    code = run("compare", "surface-code", grid, distance=3)[0].metrics
    assert (code["routing_overhead"], "estimated_success" in code) == (1, False)
    qft = run("compare", "qft", grid, circuit_size=6)[0].metrics
    assert qft["routing_overhead"] > 1
    assert qft["estimated_success"] == approx(0.99 ** qft["two_qubit_gates"])


def test_a_slow_link_costs_the_fidelity_that_the_closed_form_gives(run, tmp_path):
    path = write(tmp_path / "c.qasm", QASM2 + "qreg q[1]; creg c[1]; h q; measure q -> c;")
    qpu = {"t1": "50us", "t2": "20us", "queue_depth": 1, "link_bandwidth": "1MB/s"}
    row = by_execution(run("compare", path, qpu))["streamed"]
    assert row["run_time_s"] == approx(8e-6 + 500e-9)
    assert row["t2_fraction"] == approx(8.5 / 20)
    assert row["fidelity"] == approx((1 + math.exp(-8 / 20)) / 2)
    assert row["fidelity_lost"] == approx((math.exp(-0.025 / 20) - math.exp(-8 / 20)) / 2)


def test_qutip_takes_the_control_and_target_as_qiskit_does(run, tmp_path):
    path = write(tmp_path / "c.qasm", QASM2 + "qreg q[2]; x q[0]; cx q[0], q[1];")
    qpu = {"t1": ["1000s", "1us"], "t2": ["1000s", "2us"], "durations": {"cx": "1us"}}
    assert run("compare", path, qpu)[0].metrics["fidelity"] == approx(math.exp(-1))


def test_a_branch_waits_for_feedback_and_for_its_words(run, tmp_path):
    path = write(tmp_path / "c.qasm", QASM2 + "qreg q[2]; creg c[1]; measure q[0] -> c[0]; if (c==1) x q[1];")
    rows = by_execution(run("compare", path, {"queue_depth": 1, "link_bandwidth": "8MB/s"}))
    assert rows["stored"]["branch_latency_s"] == approx(200e-9, abs=1e-9)
    assert rows["streamed"]["branch_latency_s"] == approx(3e-6 - 500e-9)
    assert "misses the deadline" in rows["streamed"]["verdict"]


def test_peaks_and_the_queue_that_hides_them(run, tmp_path):
    path = write(tmp_path / "c.qasm", QASM2 + "qreg q[100]; creg c[100]; h q; measure q -> c;")
    row = run("compare", path, {"link_bandwidth": "8GB/s"})[0].metrics
    assert (row["peak_issue_bytes_per_s"], row["queue_needed_words"]) == (approx(800 / 25e-9), 175)


def test_a_run_that_only_the_full_queue_carries_does_not_keep_up(run, tmp_path):
    path = write(tmp_path / "c.qasm", QASM2 + "qreg q[100]; creg c[100]; h q; measure q -> c;")
    streamed, stored = run("compare", path, {"link_bandwidth": "1Mbit/s"}, executions=["streamed", "stored"])
    assert (streamed.labels["verdict"], streamed.metrics["keeps_up"]) == ("fits the queue only, readout too slow", 0)
    assert (streamed.metrics["stall_time_s"], stored.labels["verdict"]) == (0, "readout too slow")


def test_coarse_angles_show_as_error(run, tmp_path):
    path = write(tmp_path / "c.qasm", QASM2 + "qreg q[1]; rz(0.0003) q;")
    row = run("compare", path, isa="32")[0].metrics
    assert (row["max_angle_error_rad"], row["angle_infidelity"]) == approx((3e-4, math.sin(1.5e-4) ** 2))


def test_one_layer_of_qaoa_cuts_three_quarters_of_a_ring(run, tmp_path):
    graph = write(tmp_path / "g.txt", "8 8\n" + "".join(f"{n + 1} {(n + 1) % 8 + 1} 1\n" for n in range(8)))
    row = run("compare", "qaoa", graph=graph)[0].metrics
    assert (row["expected_cut"], row["max_cut"]) == approx((6, 8))
    with pytest.raises(InputError, match=r"g\.txt:2: has an index outside 1 to 2"):
        run("compare", "qaoa", graph=write(graph, "2 1\n0 1 1\n"))


def test_a_format_that_cannot_hold_the_circuit_is_skipped_with_the_limit(run):
    [result] = run("compare", "surface-code", distance=27, isa="32")
    assert result.status == "skipped"
    assert "holds 0 to 16,383" in result.message


def test_a_study_reports_where_formats_stop_and_lists_the_half_adder(tmp_path):
    study = """
        experiments:
          formats:
            kind: gate.compare
            isa: [gate-64, gate-mask]
            cases: [{circuit: half-adder}, {circuit: surface-code, distance: [5, 21]}]
    """
    postmoore("run", write(tmp_path / "s.yaml", study), "-o", tmp_path / "out")
    page = (tmp_path / "out" / "report.html").read_text()
    for text in ("stops keeping up", "link too slow", "Load as the distance grows", "5000000040000000"):
        assert text in page
    assert len(records_in(tmp_path / "out")) == 12


def test_one_distance_gets_its_answer_in_words_with_what_was_assumed(tmp_path):
    flags = ["--isa", "gate-32,gate-64", "--link-bandwidth", "50Gbit/s", "--results", tmp_path]
    postmoore("gate", "compare", "surface-code", "--distance", 15, *flags)
    page = (tmp_path / "report.html").read_text().replace("<wbr>", "")
    # A round of 1 µs has 1,288 instructions: 41 Gbit/s at 32 bits, and 82 at 64.
    assert "streamed at 6.25 GB/s, simulated. Keeps up: gate-32. Link too slow: gate-64." in page
    assert "no real controller: queue depth 4,096," in page
    assert "Load of each format" in page and "could not be drawn" not in page
    assert "[default: each of gate-128," in " ".join(postmoore("gate", "compare", "--help").stdout.split())
