"""Problem files and schedules account for all that they hold, and a saved solver's times are Ocean's."""

import json
from types import SimpleNamespace

import pytest
from dwave.cloud.solver import StructuredSolver
from hypothesis import given
from hypothesis import strategies as st

from postmoore import anneal_solve
from postmoore.core.errors import InputError
from postmoore.quantum.anneal.evolve.schedule import read_schedule
from postmoore.quantum.problems.readers import read_problem
from support import run_here, write

QUBO = "2 3\n1 1 -3\n1 2 4\n2 2 -5\n"


def test_an_offset_in_a_comment_counts(tmp_path):
    path = write(tmp_path / "a.qs", "# ObjectiveOffset 12.5\n" + QUBO)
    (result,) = run_here("anneal.solve", tmp_path, problem=path, sampler="exact")
    assert result.metrics["best_objective"] == 7.5 and "offset 12.5" in result.labels["convention"]
    (result,) = run_here("anneal.solve", tmp_path, problem=write(path, "# constant: 3\n" + QUBO), sampler="exact")
    assert (result.metrics["best_objective"], result.labels["left_out"][:12]) == (-5, "a.qs: line 1")
    with pytest.raises(InputError, match=r"a\.qs:1: the offset 'many'"):
        read_problem(write(path, "# ObjectiveOffset many\n" + QUBO))


@given(st.sampled_from(["coo", "qbsolv", "maxcut"]), st.integers(0, 2), st.lists(st.booleans(), max_size=8))
def test_each_line_of_a_list_is_read_or_named(tmp_path, name, titles, are_on):
    are_on = [True, *are_on]
    header = {"coo": "i j value", "qbsolv": f"p qubo 0 99 0 {sum(are_on)}", "maxcut": f"99 {sum(are_on)}"}[name]
    lines = ["My problem"] * titles * (name == "coo") + [header]
    first, comment = len(lines), "c " if name == "qbsolv" else "# "
    lines += [f"{'' if on else comment}1 {k + 2} {first + k + 1}" for k, on in enumerate(are_on)]
    problem = read_problem(write(tmp_path / "a", "\n".join(lines)), name, vartype="spin" if name == "coo" else None)
    read = problem.objective.couplings * (-2 if name == "maxcut" else 1)
    assert sorted([*read, *problem.ledger.left_out, first]) == list(range(1, len(lines) + 1))


@given(st.integers(0, 2), st.integers(2, 6))
def test_each_line_of_a_matrix_and_a_schedule_is_read_or_named(tmp_path, titles, size):
    above = "Made by hand\n" * titles
    names = ",".join(f"x{k}" for k in range(size))
    problem = read_problem(write(tmp_path / "a.csv", f"{above}{names}\n" + (",".join(["2"] * size) + "\n") * size))
    assert (problem.objective.magnitude, list(problem.ledger.left_out)) == (2 * size**2, list(range(1, titles + 1)))
    rows = "".join(f"{k / (size - 1)},1,2,3\n" for k in range(size))
    schedule = read_schedule(write(tmp_path / "a.csv", f"{above}s,A,B,C\n{rows}"))
    assert (len(schedule.s), [k for each in schedule.ledgers for k in each.left_out]) == (
        size,
        [*range(1, titles + 1), "C"],
    )


def test_unused_columns_and_keys_are_named_and_repeated_keys_refused(tmp_path):
    problem = read_problem(write(tmp_path / "a", "i j value error\n0 1 2 0.5\n"), "coo", vartype="spin")
    assert problem.ledger.summary() == "a: line 1 (the column error)"
    keys = {"variable_ids": [0], "variable_domain": "spin", "scale": 1, "offset": 0, "linear_terms": []}
    text = json.dumps(keys | {"quadratic_terms": [], "cubic_terms": []})
    assert list(read_problem(write(tmp_path / "a.json", text)).ledger.left_out) == ["cubic_terms"]
    with pytest.raises(InputError, match="'linear_terms' twice"):
        read_problem(write(tmp_path / "a.json", text.replace("cubic", "linear")))


@pytest.mark.parametrize(("model", "points"), [("pwl_log_log", [0, 3, 1.2, 2.4]), ("pwl_linear", [1, 900, 20, 200])])
def test_device_time_is_oceans_estimate(tmp_path, model, points):
    timing = {
        "version": "1.0.0",
        "typical_programming_time": 9000,
        "default_programming_thermalization": 700,
        "default_annealing_time": 20,
        "default_readout_thermalization": 13,
        "qpu_delay_time_per_sample": 21,
        "readout_time_model": model,
        "readout_time_model_parameters": points,
        "decorrelation_max_nominal_anneal_time": 2000,
        "decorrelation_time_range": [500, 10000],
    }
    for way in ("with", "without"):
        timing |= {f"reverse_annealing_{way}_reinit_{part}_time_delta": 0 for part in ("prog", "delay")}
    properties = {"qubits": list(range(6)), "couplers": [[k, k + 1] for k in range(5)], "problem_timing_data": timing}
    target = {"qpu": {"solver_file": str(write(tmp_path / "solver.json", json.dumps(properties)))}}
    ours = anneal_solve(generate="spin-glass", target=target, reads=30).metrics["device_time_s"]
    oceans = StructuredSolver.estimate_qpu_access_time(SimpleNamespace(properties=properties), 6, num_reads=30)
    assert ours == pytest.approx(oceans / 1e6)
