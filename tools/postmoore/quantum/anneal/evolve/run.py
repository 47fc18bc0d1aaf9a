"""anneal.evolve: one spectrum, and one evolution for each anneal time."""

import json
import math
import os
from collections.abc import Iterator
from pathlib import Path

import psutil

from postmoore.core.context import Context
from postmoore.core.errors import InputError, RunError
from postmoore.core.records import LEFT_OUT, Result
from postmoore.core.units import format_quantity
from postmoore.quantum.anneal.chip.graph import Ranges
from postmoore.quantum.anneal.evolve import dynamics
from postmoore.quantum.anneal.evolve.experiment import EvolveParams
from postmoore.quantum.anneal.evolve.schedule import linear_schedule, path_of, read_schedule
from postmoore.quantum.anneal.programs import keep, problem_of
from postmoore.quantum.anneal.stream.program import headroom
from postmoore.quantum.problems.exact import all_energies

MAX_CYCLES = 10**8


def available_memory() -> int:
    """The machine's free memory, or the limit of this container or Slurm job."""
    limit = Path("/sys/fs/cgroup/memory.max")
    texts = [limit.read_text() if limit.is_file() else "", os.environ.get("SLURM_MEM_PER_NODE", "")]
    limits = [int(text) * unit for text, unit in zip(texts, (1, 2**20), strict=True) if text.strip().isdecimal()]
    return min([psutil.virtual_memory().available, *filter(None, limits)])


def _check_memory(spins: int, is_open: bool) -> None:
    free = available_memory()
    most = max(size for size in range(64) if not size or dynamics.memory_needed(size, is_open) <= free)
    if spins > most:
        need = format_quantity(float(dynamics.memory_needed(min(spins, 64), is_open)), "B")
        cause = (
            f"{spins:,} spins{' with dephasing' * is_open} need {'over' if spins > 64 else 'about'} {need} of memory"
        )
        raise InputError(cause, fix=f"At most {most} fit the {format_quantity(free, 'B')} that are free.")


def run(params: EvolveParams, context: Context) -> Iterator[Result]:
    problem = problem_of(params)
    _check_memory(problem.objective.size, params.dephasing_time is not None)
    schedule = (
        read_schedule(params.schedule, params.decimal) if params.schedule else linear_schedule(params.energy or 1e9)
    )
    model, ranges = problem.ising(), Ranges()
    scale = min(headroom(model.linear, ranges.h), headroom(model.couplings, ranges.j))
    scale = scale if params.scale and math.isfinite(scale) else 1.0
    energies, scaled = all_energies(model), model.times(scale)
    fastest_ghz = (schedule.a.max() * model.size + abs(schedule.b).max() * scaled.magnitude) / 2
    fastest_ghz += model.size / (params.dephasing_time or math.inf) / 1e9
    if fastest_ghz * (max(params.anneal_time) + len(params.pause_at) * (params.pause or 0)) * 1e9 > MAX_CYCLES:
        cause = f"this anneal passes the limit of {MAX_CYCLES:,} cycles of its highest frequency"
        raise InputError(cause, fix="Shorten it. Does --anneal-time have its unit, as in 10ns?")
    spectrum = dynamics.spectrum(scaled, schedule, params.spectrum_points, params.energy_levels)
    levels = {"schema": 1, "s": spectrum.s.tolist(), "levels_ghz": spectrum.levels.tolist(), "even": spectrum.is_even}
    pauses = [(s, (params.pause or 0) * 1e9) for s in params.pause_at]
    dephasing_ns = params.dephasing_time * 1e9 if params.dephasing_time else None
    left_out = "; ".join(
        ledger.summary() for ledger in (problem.ledger, *schedule.ledgers) if ledger and ledger.left_out
    )
    for number, anneal_s in enumerate(dict.fromkeys(params.anneal_time)):
        found = dynamics.evolve(scaled, schedule, path_of(anneal_s * 1e9, pauses), dephasing_ns, params.output_times)
        if found.norm_error > 1e-3:
            raise RunError(f"the integration lost {found.norm_error:.1e} of the probability: choose a shorter anneal")
        result = Result(
            params={"anneal_time": None, "anneal_time_s": anneal_s, "output_times": None},
            labels={"convention": problem.convention, "note": problem.convention}
            | ({LEFT_OUT: left_out} if left_out else {}),
            metrics={
                "ground_state_probability": found.ground_probabilities[-1],
                "mean_objective": problem.sign * float(found.final @ energies),
                "reference_objective": problem.sign * float(energies.min()),
                "ground_states": int((energies <= energies.min() + model.tolerance).sum()),
                "variables": model.size,
                "scale_factor": scale,
            },
        )
        if spectrum.gap:
            result.metrics |= {"min_gap_hz": spectrum.gap[0] * 1e9, "min_gap_position": spectrum.gap[1]}
        else:
            result.labels["note"] = f"{problem.convention}; too many states are optimal to give a gap"
        course = {"schema": 1, "times_ns": found.times.tolist(), "probabilities": found.ground_probabilities.tolist()}
        keep(result, context.folder, "spectrum", "spectrum.json", json.dumps(levels))
        keep(result, context.folder, "course", f"course-{number}.json", json.dumps(course))
        yield result
