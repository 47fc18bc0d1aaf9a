"""Small traces, typed as a list of calls for each rank."""

import numpy as np

from postmoore.app.replay.job import place
from postmoore.app.replay.params import ReplayParams
from postmoore.app.replay.simulation import Simulation
from postmoore.app.trace.format import EVENT, About, Op, Trace, Writer
from postmoore.app.trace.summary import Summary


def send(to, size, **fields):
    return {"op": Op.SEND, "peer": to, "bytes": size, **fields}


def receive(source, **fields):
    return {"op": Op.RECEIVE, "peer": source, **fields}


def wait(request, **fields):
    return {"op": Op.WAIT, "request": request, **fields}


def write_trace(path, of_ranks):
    """Communicators 0 and 1 both hold all ranks."""
    with path.open("wb") as file:
        writer = Writer(file, len(of_ranks))
        for rank, calls in enumerate(of_ranks):
            events = np.zeros(len(calls), EVENT)
            for event, fields in zip(events, calls, strict=True):
                for name, value in {"call": fields["op"] - 1, "calls": 1, **fields}.items():
                    event[name] = value
            writer.add(rank, events)
        names, groups = [f"MPI_{op.name.capitalize()}" for op in Op], [[(0, 1, len(of_ranks))]]
        writer.finish(About(source="the test", origin="measured", names=names, groups=groups, communicators=[0, 0]))
    return path


def simulation_of(path, fabric, buffers="host", **params):
    trace = Trace.open(path)
    return Simulation(Summary(trace), place(ReplayParams(trace=path, **params), fabric, trace.ranks), fabric, buffers)
