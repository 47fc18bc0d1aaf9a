import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from postmoore.collectives.model.experiment import ModelParams
from postmoore.collectives.model.run import predict
from postmoore.models.fabric.allocation import allocate, choose_nodes
from postmoore.models.fabric.facet import Fabric
from postmoore.models.fabric.graphs.build import build_network
from postmoore.models.fabric.schedules import ALLREDUCES, BROADCASTS, execute, in_network, on_hosts

NETWORKS = [
    build_network(Fabric(**keys))
    for keys in (
        {"nodes": 40},
        {"levels": 3, "radix": 6},
        {"routers_per_group": 2, "groups": 11, "global_links": 2, "nodes_per_switch": 2},
    )
]


@st.composite
def jobs(draw):
    network, nodes = draw(st.sampled_from(NETWORKS)), draw(st.integers(1, 40))
    chosen = choose_nodes(network, nodes, draw(st.sampled_from(["packed", "spread", "random"])))
    return allocate(network, chosen, draw(st.integers(max(2, nodes), 2 * nodes + 3)), sockets=2)


def schedules_of(job, is_broadcast):
    names = BROADCASTS if is_broadcast else ALLREDUCES
    yield from (
        on_hosts(job, name, is_hierarchical, is_broadcast) for name in names for is_hierarchical in (False, True)
    )
    yield from (in_network(job, channels, is_broadcast) for channels in (1, 2))


@settings(max_examples=60, deadline=None)
@given(jobs(), st.integers(1, 70), st.sampled_from([np.add, np.minimum, np.bitwise_xor]))
def test_every_schedule_gives_every_rank_the_result(job, length, operation):
    values = np.random.default_rng(0).integers(-(2**40), 2**40, (job.ranks, length))
    for rounds in schedules_of(job, is_broadcast=False):
        assert (execute(rounds, values, operation) == operation.reduce(values)).all()
        assert all(len(set(each.destinations)) == len(each.destinations) for each in rounds)
    for rounds in schedules_of(job, is_broadcast=True):
        assert (execute(rounds, values, operation) == values[0]).all()


@settings(max_examples=40, deadline=None)
@given(jobs())
def test_the_tree_follows_cables_from_the_best_root(job):
    network, depth, parent = job.network, job.tree.depth, job.tree.parent
    assert all(network.adjacency[switch, parent[switch]] for switch in np.flatnonzero(depth > 0))
    assert depth.max() == min(network.distances_from(root)[job.switch].max() for root in range(network.switches))


def test_the_order_of_summation_changes_a_sum():
    job = allocate(NETWORKS[0], np.arange(4), 4)
    values = np.array([[1e8], [1], [-1e8], [1]], np.float32)
    # In pairs both ones are lost. One after another, the last one survives.
    assert execute(on_hosts(job, "recursive_doubling", False, False), values, np.add)[0] == 0
    assert execute(in_network(job, 1, False), values, np.add)[0] == 1


def test_rounding_is_reported_for_each_algorithm():
    def rounding(**params):
        (result,) = predict(ModelParams(sizes=8, rounding=True, **params), Fabric(nodes=64))
        return result.metrics["rounding_error"], result.metrics["reordered_fraction"]

    ring, pairs = (rounding(offload="host", algorithm=name) for name in ("ring", "recursive_doubling"))
    assert 0 < pairs[0] < ring[0] < 2**-24 and pairs[1] > 0.5
    assert rounding(offload="sharp")[1] == 0  # one switch adds the ranks in order
    assert rounding(offload="host", datatype="double")[0] == pytest.approx(pairs[0] / 2**29, rel=0.5)
