"""Problems, schedules and solvers as people save them, damaged, and past the limits."""

import json
import struct

import dimod
import networkx as nx
import pytest

from fuzzing import fuzz
from postmoore import InputError
from postmoore.core.targets import TargetLibrary, build_target
from postmoore.quantum.anneal.chip.graph import chip_of
from postmoore.quantum.anneal.evolve.schedule import read_schedule
from postmoore.quantum.problems.exact import ground_states
from postmoore.quantum.problems.generators import generate
from postmoore.quantum.problems.graphs import regular_graph
from postmoore.quantum.problems.readers import read_problem
from support import refused_at_once, run_here, write

MODEL = dimod.BQM({0: -1.5}, {(0, 1): 2.25, (1, 2): -1200.5}, 0, "SPIN")
SCHEDULE = "s,A(s) (GHz),B(s) (GHz)\n0,9.82,0.28\n0.5,0.75,3.25\n1,0,7.57\n"
SOLVER = {
    "qubits": [0, 1, 4, 5],
    "couplers": [[0, 4], [1, 4], [0, 5]],
    "h_range": [-2.0, 2.0],
    "topology": {"type": "chimera", "shape": [1, 1, 4]},
    "problem_timing_data": {
        "typical_programming_time": 14072.5,
        "readout_time_model": "pwl_log_log",
        "readout_time_model_parameters": [0, 3.7, 1.2, 2.3],
    },
}
BQPJSON = {
    "variable_ids": [1, 2, 5],
    "variable_domain": "spin",
    "scale": 1.0,
    "offset": 0.5,
    "linear_terms": [{"id": 1, "coeff": -1.5}],
    "quadratic_terms": [{"id_head": 1, "id_tail": 2, "coeff": 2}],
}


def chip_in(path):
    return chip_of(build_target("t", {"qpu": {"solver_file": path}}))


@pytest.mark.parametrize(
    "text",
    [
        "0,0,-1.5\n0,1,2.25\n1,2,-1200.5\n",
        "0, 0, -1.5\n0, 1, 2.25\n1, 2, -1200.5\n",
        ",weight,j,i,added by\n0,-1.5,0,0,me\n1,2.25,1,0,me\n2,-1200.5,2,1,me\n",
        "Run 7,,\nFrom lab to fab,,\n,,\ni,j,value\n0,0,-1.5\n0,1,2.25\n1,2,-1200.5\n",
        "0 0 -1,5\n0 1 2,25\n1 2 -1.200,5\n",
        "sep=;\nI;J;Wert;\n0;0;-1,5;\n;;;\n0;1;2,25;\n1;2;-1200,5;\n",
        '"source","target","weight"\n"0","0","-1.5"\n"0.0","1.0","2.25"\n"1","2","-1,200.5"\n',
    ],
)
def test_a_list_from_a_spreadsheet_reads_the_same(tmp_path, text):
    assert read_problem(write(tmp_path / "a.csv", text), "coo", vartype="spin").to_dimod() == MODEL


def test_a_comma_that_could_group_thousands_needs_the_option(tmp_path):
    path = write(tmp_path / "a", "# vartype=SPIN\n0 1 1,500\n")
    with pytest.raises(InputError, match=r"a:2: .*--decimal"):
        read_problem(path)
    assert [read_problem(path, decimal=mark).objective.couplings[0] for mark in ("comma", "point")] == [1.5, 1500]


def test_letter_case_is_no_difference(tmp_path):
    assert read_problem(write(tmp_path / "a.csv", ",X,Y\nx,1,2\ny,0,3\n")).labels == ["x", "y"]
    solver = json.dumps(SOLVER).replace("chimera", "Chimera")
    assert chip_in(write(tmp_path / "solver.json", solver)).family == "chimera"


def test_a_limit_on_groups_is_never_dropped(tmp_path):
    with pytest.raises(InputError, match="of type zephyr"):
        chip_in(write(tmp_path / "solver.json", json.dumps(SOLVER | {"per_group_coupling_range": [-13, 10]})))


def test_a_spreadsheets_error_is_no_comment(tmp_path):
    with pytest.raises(InputError, match="a:3: '#REF!'"):
        read_problem(write(tmp_path / "a", "# vartype=SPIN\n0 1 1\n#REF! 2 1\n"))
    with pytest.raises(InputError, match="a:3: '#DIV/0!'"):
        read_schedule(write(tmp_path / "a", SCHEDULE.replace("0.5,", "#DIV/0!,")))


def test_a_schedules_units_are_converted_or_refused(tmp_path):
    assert read_schedule(write(tmp_path / "a.csv", SCHEDULE.replace("GHz", "THz"))).at(0.5) == (750, 3250)
    for unit in ("J", "µeV", "Grad/s", "mK"):
        with pytest.raises(InputError, match="not a frequency"):
            read_schedule(write(tmp_path / "a.csv", SCHEDULE.replace("GHz", unit)))


@pytest.mark.parametrize(
    ("name", "sample", "input_format"),
    [
        ("a.qubo", "c note\np qubo 0 3 2 2\n0 0 -1.5\n1 1 2\n0 1 2.25\n1 2 -3\n", None),
        ("a.txt", "3 3\n1 2 1\n2 3 -1\n1 3 2.5\n", "maxcut"),
        ("a.txt", "3 3\n1 1 1\n2 3 -1\n1 3 2.5\n", None),
        ("a.txt", "# vartype=SPIN\n0 0 -1.5\n0 1 2.25\n7 2 1e-3\n", None),
        ("a.csv", "# vartype=SPIN\ni,j,value\n0,0,-1.5\n0,1,2.25\n", None),
        ("a.csv", ",x,y\nx,-1.5,2\ny,0,3.25\n", None),
        ("bqp.json", json.dumps(BQPJSON), None),
        ("dimod.json", json.dumps(MODEL.to_serializable()), None),
        ("a.bqm", MODEL.to_file().read(), None),
    ],
    ids=["qbsolv", "maxcut", "biqmac", "coo", "coo-csv", "matrix", "bqpjson", "dimod", "binary"],
)
def test_a_damaged_problem(tmp_path, name, sample, input_format):
    fuzz(lambda path: read_problem(path, input_format).to_dimod(), tmp_path / name, sample)


def test_a_negative_index_in_a_binary_file_never_reaches_dimod(tmp_path):
    whole = MODEL.to_file().read()
    (tmp_path / "a.bqm").write_bytes(whole.replace(struct.pack("<id", 0, 2.25), struct.pack("<id", -(2**30), 2.25)))
    with pytest.raises(InputError, match="variables that it does not have"):
        read_problem(tmp_path / "a.bqm")


def test_a_damaged_schedule_and_solver(tmp_path):
    fuzz(read_schedule, tmp_path / "a.csv", SCHEDULE)
    fuzz(lambda path: chip_in(path).graph, tmp_path / "solver.json", json.dumps(SOLVER))
    with pytest.raises(InputError, match="not a solver's properties"):  # as a whole number, this power never ends
        chip_in(write(tmp_path / "solver.json", json.dumps(SOLVER).replace("2.3]", "4294967296]")))


def test_a_large_planted_problem_keeps_its_loops_in_proportion():
    problem = generate("planted", regular_graph(3000, 3, seed=0), seed=0)
    # A loop of length L adds 2 - L to the optimum. Without the bound its 1,500 loops would give -85,662.
    assert 14 * 4500 < -problem.optimum < 16 * 4500


def test_a_wide_graph_is_known_as_such_before_the_slow_search(monkeypatch):
    ring = generate("max-cut", nx.cycle_graph(101), 0)
    assert ring.objectives(ground_states(ring.ising(), most=1)) == [100]
    monkeypatch.setattr("dwave.samplers.tree.utilities.min_fill_heuristic", lambda _: pytest.fail("it searched"))
    assert ground_states(generate("max-cut", regular_graph(2000, 3, 0), 0).ising()) is None


def test_a_header_cannot_claim_the_memory(tmp_path):
    path = write(tmp_path / "a.qubo", "p qubo 0 4000000000 1 0\n0 0 1\n")
    assert "the limit is 5,000,000" in refused_at_once("anneal", "solve", path)
    huge = SOLVER | {"topology": {"type": "chimera", "shape": [128, 128, 128]}}
    with pytest.raises(InputError, match="8 for a tile"):
        chip_in(write(tmp_path / "solver.json", json.dumps(huge)))


@pytest.mark.parametrize(
    ("kind", "params", "message"),
    [
        ("solve", {"variables": 10**6, "degree": 100}, "5,000,000 generated couplings"),
        ("solve", {"variables": 2000, "reads": 10**6}, "1,000,000,000 in all"),
        ("solve", {"variables": 20_002, "sampler": "tabu"}, "tabu's limit of 20,000"),
        ("evolve", {"variables": 4, "anneal_time": 10}, "cycles .* its unit"),
    ],
)
def test_work_past_the_limits_is_refused(tmp_path, kind, params, message):
    with pytest.raises(InputError, match=message):
        run_here(f"anneal.{kind}", tmp_path, generate="spin-glass", **params)


def test_an_annealer_is_described_without_a_gate_controllers_figures(tmp_path):
    annealer, gates = (TargetLibrary(tmp_path).load(name).to_json() for name in ("zephyr-z12", "gate-grid"))
    assert {name for name, value in annealer["qpu"].items() if value is not None} == {"topology", "size"}
    assert build_target("again", annealer).to_json() == annealer
    assert gates["qpu"]["link_bandwidth"] == 12.5e9
