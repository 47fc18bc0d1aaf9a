import itertools
import json

import dimod
import numpy as np
import pytest
from dimod.serialization import coo
from hypothesis import given
from hypothesis import strategies as st

from postmoore import InputError, anneal_solve
from postmoore.quantum.problems import exact
from postmoore.quantum.problems.generators import generate
from postmoore.quantum.problems.graphs import regular_graph
from postmoore.quantum.problems.problem import from_dimod
from postmoore.quantum.problems.readers import read_problem
from support import shared, sources, write


def objective_table(problem):
    spins = np.array(list(itertools.product([-1, 1], repeat=len(problem.labels))), np.int8)
    return problem.objectives(spins).tolist()


@pytest.mark.parametrize("row", [row for row in sources("ising") if not str(row.id).startswith("schedule")])
def test_real_files_reach_their_best_known_value(row):
    options = {"maximize": True} if row["file"].endswith(".qubo") else {}
    options |= {"input_format": "maxcut"} if row["format"].startswith("Gset") else {}
    found = anneal_solve(shared(f"ising/{row['file']}"), reads=30, **options).metrics
    stated, reached = row["best known objective"], row["reached (dwave-samplers 1.8.0)"]
    best = float(reached.split()[1].rstrip(";") if stated.startswith("none") else stated.split()[0])
    assert (found["variables"], found["couplings"]) == (int(row["variables"]), int(row["couplings"]))
    assert found["best_objective"] == pytest.approx(best, rel=0.01 if found["variables"] > 200 else 1e-12)


# The objective at 00, 01, 10 and 11, worked out by hand.
@pytest.mark.parametrize(
    ("name", "text", "options", "expected"),
    [
        ("a.qubo", "c note\np qubo 0 2 1 1\n0 0 -1\nc links\n0 1 3\n", {}, [0, 0, -1, 2]),
        ("a.txt", "2 2\n1 1 -1\n1 2 3\n", {}, [0, 0, -1, 5]),
        ("a.txt", "2 1\n1 2 3\n", {"input_format": "biqmac"}, [0, 0, 0, 6]),
        ("a.txt", "2 1\n1 2 3\n", {"input_format": "maxcut"}, [0, 3, 3, 0]),
        ("a.txt", "# vartype=SPIN\n5 5 1e-3\n9 5 2\n5 9 1\n", {}, [2.999, -3.001, -2.999, 3.001]),
        ("a.txt", "0 0 −1 # typed\n\n0\t1.0\xa03D0", {"input_format": "coo", "vartype": "binary"}, [0, 0, -1, 2]),
        ("a.csv", "-1,2\n1,0\n", {}, [0, 0, -1, 2]),
        ("a.csv", ",0,1\n0,-1,3\n1,0,0\n", {}, [0, 0, -1, 2]),
        ("a.csv", "0,1\n-1,3\n0,0\n", {}, [0, 0, -1, 2]),
        ("a.csv", ";x;y\nx;-1,0;3\ny;;0\n", {}, [0, 0, -1, 2]),
    ],
)
@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r")])
def test_each_format_has_its_own_convention(tmp_path, name, text, options, expected, encoding, line_end):
    (tmp_path / name).write_bytes(text.replace("\n", line_end).encode(encoding))
    assert objective_table(read_problem(tmp_path / name, **options)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("2 1\n1 2 3\n", "could be maxcut .* or biqmac .*--input-format"),
        ("0 1 3\n", "--input-format"),
        ("# vartype=SPIN\n0 1 1\n\n0 2 x\n", r"a:4: 'x' is not a finite number"),
        ("# vartype=SPIN\n0 1 1\n0 2 nan\n", r"a:3: 'nan'"),
        ("# vartype=SPIN\n0 1 0.5\n0 2 1,5\n", r"a:3: .*another decimal mark"),
        ("# vartype=SPIN\n0 1 1\n0 2\n", r"a:3: has 2 words"),
        ("# vartype=SPIN\n0 -1 1\n", r"a:2: '-1' is not a whole"),
        ("# vartype=SPIN\n0 1.5 1\n", r"a:2: '1.5' is not a whole"),
        ("# vartype=SPIN\n0 1 1\nc 2 1\n", r"a:3: 'c'"),
        ("2 2\n1 1 3\n0 1 1\n", r"a:3: has an index outside 1 to 2"),
        ("2 3\n1 1 3\n1 2 1\n", r"a:1: the header announces 3 entries, and 2 follow"),
        ("2 3\n1 1 3\n1 2 1\n2 1 1\n", r"a:4: .*reversed"),
        ("p qubo 0 2 0 1\n0 2 1\n", r"a:2: has an index outside 0 to 1"),
        ('{"variable_domain": "spin"}', "lacks 'variable_ids'"),
        ('{"a": 1,\n', "a:2: is not valid JSON"),
        ("DIMODBQM\x02", "damaged dimod file"),
        ("", "holds no problem"),
    ],
)
def test_bad_files_are_refused_with_their_line(tmp_path, text, message):
    (tmp_path / "a").write_text(text)
    with pytest.raises(InputError, match=message):
        read_problem(tmp_path / "a")


def test_a_matrix_whose_columns_are_in_another_order_is_refused(tmp_path):
    with pytest.raises(InputError, match="other names on its rows"):
        read_problem(write(tmp_path / "a.csv", ",y,x\nx,1,2\ny,3,4\n"))


@given(st.integers(2, 7), st.sampled_from(["SPIN", "BINARY"]), st.integers(0, 999))
def test_dimods_files_read_as_dimod_means_them(tmp_path, size, vartype, seed):
    model = dimod.generators.gnp_random_bqm(size, 0.7, vartype, random_state=seed)
    write(tmp_path / "json", json.dumps(model.to_serializable()))
    (tmp_path / "binary").write_bytes(model.to_file().read())
    write(tmp_path / "coo", coo.dumps(model, vartype_header=True))
    for name, offset in (("json", 0), ("binary", 0), ("coo", model.offset)):
        problem = read_problem(tmp_path / name)
        spins = exact.spins_of(np.arange(2**size), size)
        expected = model.energies((problem.assignments(spins), list(problem.labels))) - offset
        assert problem.objectives(spins) == pytest.approx(expected, abs=1e-4)
        assert exact.all_energies(problem.ising()) == pytest.approx(expected, abs=1e-4)


@given(st.integers(0, 999))
def test_the_planted_energy_is_the_optimum(seed):
    problem = generate("planted", regular_graph(10, 4, seed), seed)
    assert dimod.ExactSolver().sample(problem.to_dimod()).first.energy == problem.optimum


def test_a_generator_is_fixed_by_its_seed():
    one, same, other = (generate("spin-glass", regular_graph(12, 3, seed), seed).to_dimod() for seed in (1, 1, 2))
    assert one == same != other
    assert set(one.quadratic.values()) == {-1, 1}
    assert set(one.degrees().values()) == {3}


def test_a_long_ring_is_solved_exactly():
    ring = dimod.BQM({}, {(k, (k + 1) % 41): 1 for k in range(41)}, 0, "SPIN")
    states = exact.ground_states(from_dimod(ring).ising())
    assert len(states) == 2 * 41  # the broken bond can be any
    assert set(ring.energies((states, list(ring.variables)))) == {-39}
