import math
from itertools import pairwise

import numpy as np
import pytest
from scipy.linalg import expm

from postmoore import Context, InputError
from postmoore.core.targets import build_target
from postmoore.quantum.anneal.evolve import dynamics
from postmoore.quantum.anneal.evolve.experiment import EvolveParams
from postmoore.quantum.anneal.evolve.run import run
from postmoore.quantum.anneal.evolve.schedule import linear_schedule, read_schedule
from postmoore.quantum.problems.generators import generate
from postmoore.quantum.problems.graphs import regular_graph
from postmoore.quantum.problems.problem import Quadratic
from support import shared, write


@pytest.fixture
def evolve(tmp_path):
    def metrics(**params):
        if "generate" not in params:
            params.setdefault("problem", write(tmp_path / "spin", "# vartype=SPIN\n0 0 1\n"))
        context = Context(build_target("local", {}), tmp_path)
        return [result.metrics for result in run(EvolveParams(**{"scale": False} | params), context)]

    return metrics


def test_landau_zener(evolve, tmp_path):
    schedule = write(tmp_path / "sweep.csv", "s,A (MHz),B (GHz)\n0,100,-20\n1,100,20\n")
    times_ns = [100, 400]
    for found, time in zip(evolve(schedule=schedule, anneal_time=[f"{t}ns" for t in times_ns]), times_ns, strict=True):
        gap, speed = 2 * math.pi * 0.1, 2 * math.pi * 40 / time
        assert found["ground_state_probability"] == pytest.approx(1 - math.exp(-math.pi * gap**2 / 2 / speed), abs=0.01)
        assert (found["min_gap_hz"], found["min_gap_position"]) == pytest.approx((1e8, 0.5), rel=1e-5)


def test_the_sudden_and_the_slow_limit(evolve):
    sudden, slow = evolve(generate="max-cut", variables=4, anneal_time=["1fs", "100ns"])
    assert sudden["ground_state_probability"] == pytest.approx(6 / 16, abs=1e-6)
    assert slow["ground_state_probability"] > 0.999
    assert (slow["mean_objective"], slow["ground_states"]) == (pytest.approx(4, abs=0.01), 6)


def test_a_pause_and_a_pulse_do_not_depend_on_the_output_times(evolve, tmp_path):
    pulse = write(tmp_path / "pulse.csv", "s,A,B\n0,1,0\n0.5,1,0\n0.50001,1,10000\n0.50002,1,0\n1,1,0.001\n")
    for options in ({"schedule": pulse}, {"pause_at": 0.4, "pause": "0.3ns"}):
        one, other = (evolve(anneal_time="2ns", output_times=count, **options)[0] for count in (267, 268))
        assert one["mean_objective"] == pytest.approx(other["mean_objective"], abs=1e-6)
        schedule = read_schedule(pulse) if "schedule" in options else linear_schedule(1e9)
        times = np.union1d(np.linspace(0, 2, 2001), np.linspace(1, 1.00004, 201))
        steps = [((a + b) / 4, b - a) for a, b in pairwise(times)]
        state = np.array([1, 1]) / math.sqrt(2)
        for s, length in sorted(steps + [(0.4, 0.3)] * ("pause" in options)):
            a, b = schedule.at(s)
            state = expm(-1j * math.pi * length * np.array([[b, -a], [-a, -b]])) @ state
        assert one["ground_state_probability"] == pytest.approx(abs(state[1]) ** 2, abs=1e-4)


def test_dephasing_follows_blochs_equations(evolve):
    vector = np.array([1.0, 0, 0])
    for s in (np.arange(2000) + 0.5) / 2000:
        x, z = -2 * math.pi * (1 - s), 2 * math.pi * s
        vector = expm(np.array([[-1 / 4, -z, 0], [z, -1 / 4, -x], [0, x, 0]]) * 5 / 2000) @ vector
    (found,) = evolve(anneal_time="5ns", dephasing_time="4ns")
    assert found["ground_state_probability"] == pytest.approx((1 - vector[2]) / 2, abs=1e-5)
    assert found["ground_state_probability"] < 0.9


@pytest.mark.parametrize("bias", [0, 0.3])
def test_the_sparse_spectrum_is_the_dense_one(monkeypatch, bias):
    model = generate("spin-glass", regular_graph(6, 3, 1), 1).ising()
    model = Quadratic(bias * np.arange(6), model.heads, model.tails, model.couplings)
    dense = dynamics.spectrum(model, linear_schedule(1e9), 11, 2)
    monkeypatch.setattr(dynamics, "_DENSE_UP_TO", 0)
    assert dynamics.spectrum(model, linear_schedule(1e9), 11, 2).gap == pytest.approx(dense.gap, abs=1e-4)


def test_two_coupled_spins_have_the_gap_of_their_even_levels(evolve, tmp_path):
    (found,) = evolve(problem=write(tmp_path / "pair", "# vartype=SPIN\n0 1 -1\n"), anneal_time="1ns")
    # The gap is the root of 4 (1 - s)^2 + s^2.
    assert (found["min_gap_hz"], found["min_gap_position"]) == pytest.approx((math.sqrt(0.8) * 1e9, 0.8), rel=1e-5)


@pytest.mark.parametrize("name", ["advantage_system4_standard", "advantage2_system1_fast"])
def test_real_schedules(evolve, name):
    problem, schedule = shared("ising/dwig_rfm4_i_1.json"), shared(f"ising/schedule_{name}.csv")
    fast, slow = evolve(problem=problem, schedule=schedule, anneal_time=["0.1ns", "5ns"], scale=True, spectrum_points=9)
    assert slow["reference_objective"] == -14.25
    assert fast["ground_state_probability"] < 0.5 < 0.9 < slow["ground_state_probability"]


def test_it_reaches_14_spins_and_refuses_what_cannot_fit(evolve):
    (found,) = evolve(generate="spin-glass", variables=14, anneal_time="0.5ns", spectrum_points=3, energy_levels=2)
    assert found["ground_state_probability"] > 2 * found["ground_states"] / 2**14
    for options in ({"variables": 40}, {"variables": 20, "dephasing_time": "1us"}, {"variables": 1000}):
        with pytest.raises(InputError, match=r"memory.*At most \d+ fit"):
            evolve(generate="spin-glass", **options)
