import json
import struct
import zlib

import dimod
import dwave.graphs
import numpy as np
import pytest
from dwave.cloud.coders import encode_problem_as_qp
from dwave.cloud.solver import StructuredSolver
from dwave.cloud.testing.mocks import structured_solver_data
from dwave.embedding import embed_bqm, verify_embedding
from dwave.embedding.chain_strength import uniform_torque_compensation
from dwave.system.coupling_groups import coupling_groups
from hypothesis import given
from hypothesis import strategies as st
from minorminer import busclique

from postmoore import InputError, anneal_decode, anneal_emit
from postmoore.core.errors import RunError
from postmoore.quantum.anneal.capacity.run import largest_chips
from postmoore.quantum.anneal.chip.embedding import Embedding, check_chains
from postmoore.quantum.anneal.chip.graph import from_properties
from postmoore.quantum.anneal.stream import outputs
from postmoore.quantum.anneal.stream.words import decode
from support import ROOT, postmoore, rows_of, shared, write

GOLDEN = ROOT / "tests" / "golden" / "anneal-1.isa"


def annealer(topology="chimera", size=2, **keys):
    return {"qpu": {"topology": topology, "size": size, **keys}}


def clique(size, coupling=-1):
    return dimod.BQM({}, {(f"v{a}", f"v{b}"): coupling for a in range(size) for b in range(a)}, 0, "SPIN")


def properties_of(graph, shape, **more):
    topology = {"type": graph.graph["family"], "shape": shape}
    return {"qubits": list(graph), "couplers": [list(edge) for edge in graph.edges], "topology": topology} | more


def by_the_specification(data):
    """The header and the {27, 27, 10} words, read without postmoore."""
    assert data[:12] == b"\x89PMISA\r\n\x01\0\0\0"
    frames, crc, at = [], zlib.crc32(data[:12]), 12
    while at < len(data):
        end = at + 8 + struct.unpack_from("<I", data, at)[0]
        crc = zlib.crc32(data[at:end], crc)
        assert struct.unpack_from("<I", data, end) == (crc,)
        frames.append(data[at + 8 : end])
        at = end + 4
    words = [word for (word,) in struct.iter_unpack("<Q", b"".join(frames[1:]))]
    return json.loads(frames[0]), [(w >> 37, w >> 10 & 2**27 - 1, (w & 1023) - 2 * (w & 512)) for w in words]


def test_one_coupling_is_one_word_and_comes_back_exactly():
    model = dimod.BQM({}, {(0, 4): -2}, 0.5, "SPIN")
    stream = anneal_emit(model, target=annealer(), scale=False)
    header, words = by_the_specification(stream)
    assert (words, header["j_step"], header["scale"]) == ([(0, 4, -512)], 2 / 512, 1)
    assert anneal_decode(stream) == model


def test_the_first_format_version_still_opens():
    header, words = by_the_specification(GOLDEN.read_bytes())
    assert (header["schema"], header["maximize"], len(words)) == (1, True, 4)
    # The cut of a triangle with the weights 1, 1 and 2, negated.
    assert anneal_decode(GOLDEN).is_almost_equal(dimod.BQM({}, {(1, 2): 0.5, (1, 3): 0.5, (2, 3): 1}, -2, "SPIN"), 2)


@given(
    st.integers(1, 6),
    st.sampled_from(["SPIN", "BINARY"]),
    st.integers(2, 24),
    st.sampled_from([None, annealer(), annealer("pegasus"), annealer("zephyr", 1, j_range=[-0.7, 1.3])]),
    st.sampled_from([1e-9, 1, 1e9]),
    st.integers(0, 999),
)
def test_decoding_keeps_the_stated_precision(size, vartype, bits, target, factor, seed):
    model = dimod.generators.gnp_random_bqm(size, 0.8, vartype, random_state=seed)
    model.relabel_variables({0: ("a", 1)})
    model.scale(factor)
    stream = anneal_emit(model, target=target, value_bits=max(bits, 3 if target else 2))
    program, back, states = decode(stream).program, anneal_decode(stream), dimod.ExactSolver().sample(model)
    assert np.abs(back.energies(states) - model.energies(states)).max() <= program.objective_error + 1e-12 * factor
    # Each part of a coefficient is off by at most half a step.
    parts, step = program.embedding.lengths.max() ** 2, max(program.h_step, program.j_step)
    assert program.coefficient_error <= parts * step / 2 / program.scale * (1 + 1e-9)


@pytest.mark.parametrize(("family", "size"), [("chimera", 3), ("pegasus", 2), ("zephyr", 1)])
def test_the_physical_model_is_oceans(family, size):
    model = dimod.generators.gnp_random_bqm(9, 0.8, "SPIN", random_state=1)
    stream = anneal_emit(model, target=annealer(family, size), isa="anneal-128")
    program, graph = decode(stream).program, getattr(dwave.graphs, f"{family}_graph")(size)
    chains = dict(zip(model.variables, program.embedding.chains(), strict=True))
    assert verify_embedding(chains, dimod.to_networkx_graph(model), graph)
    expected = embed_bqm(model, chains, graph, chain_strength=uniform_torque_compensation)
    expected.scale(program.scale)
    expected.offset = 0
    assert anneal_decode(stream, physical=True).is_almost_equal(expected, 7)


def test_large_couplings_are_scaled_by_one_factor_and_never_clipped():
    path = shared("ising/bqp100_1.qubo")
    stream = anneal_emit(path, target="pegasus-p16", embedding="clique", isa="anneal-48")
    terms = [line.split() for line in path.read_text().splitlines() if line.strip() and line[0] not in "cp"]
    source = dimod.BQM.from_qubo({(int(a), int(b)): float(value) for a, b, value in terms})
    machine, back = anneal_decode(stream, physical=True), anneal_decode(stream)
    assert min(machine.quadratic.values()) >= -2 and max(machine.quadratic.values()) <= 1
    assert decode(stream).program.scale < 0.1
    assert {pair: round(back.quadratic[pair]) for pair in source.quadratic} == source.quadratic
    with pytest.raises(InputError, match="outside the range"):
        anneal_emit(path, scale=False)


@pytest.mark.parametrize("bits", [4, 5, 6, 10])
def test_the_summed_coupling_holds_after_rounding(bits):
    target = annealer("pegasus", 3, per_qubit_coupling_range=[-4.9, 4])
    options = {"target": target, "chain_strength": 2, "value_bits": bits, "embedding": "clique"}
    machine = anneal_decode(anneal_emit(clique(18), **options), physical=True)
    assert -4.9 <= min(sum(machine.adj[qubit].values()) for qubit in machine.variables) < -2
    with pytest.raises(InputError, match=r"summed coupling at a qubit is .* after rounding"):
        anneal_emit(clique(18), scale=False, **options)


def test_a_saved_solver_gives_its_dead_parts_ranges_and_payload(tmp_path):
    graph = dwave.graphs.zephyr_graph(2)
    graph.remove_nodes_from(range(0, 160, 7))
    graph.remove_edges_from(list(graph.edges)[::9])
    ranges = {"h_range": [-0.1, 0.1], "j_range": [-1, 1], "per_group_coupling_range": [-1.5, 1.5]}
    properties = properties_of(graph, [2, 4], **ranges)
    path = write(tmp_path / "solver.json", json.dumps({"id": "saved", "properties": properties}))
    model = clique(12)
    model.add_linear("v0", 0.3)
    stream = anneal_emit(model, target={"qpu": {"solver_file": path, "anneal_dead_qubits": [1, 2]}})
    machine = anneal_decode(stream, physical=True)
    assert set(machine.variables) <= set(graph) - {1, 2}
    assert all(graph.has_edge(*edge) for edge in machine.quadratic)
    assert max(map(abs, machine.linear.values())) <= 0.1
    sums = [sum(machine.quadratic.get(edge, 0) for edge in group) for group in coupling_groups(graph)]
    assert -1.5 <= min(sums) < -1.4
    data = structured_solver_data(qubits=properties["qubits"], couplers=properties["couplers"])
    expected = encode_problem_as_qp(StructuredSolver(None, data), machine.linear, machine.quadratic, 0, True)
    assert (
        json.loads(outputs.payload(decode(stream).program, from_properties(properties), 10, 2e-5))["data"] == expected
    )


@pytest.mark.parametrize("chains", [[[0, 1]], [[0], [0]], [[99]], [[0], []]])
def test_bad_chains_are_caught(chains):
    chip = from_properties(properties_of(dwave.graphs.chimera_graph(1), [1, 1, 4]))
    check_chains(Embedding.of([[0, 4], [1]], "good"), chip)
    with pytest.raises(RunError):
        check_chains(Embedding.of(chains, "bad"), chip)


def test_what_does_not_fit_is_refused_with_the_reason():
    with pytest.raises(InputError, match="No embedding on C1: 6 variables need at least 12 qubits"):
        anneal_emit(clique(6), target=annealer(size=1))
    with pytest.raises(InputError, match="No embedding on C16 was found within 200 ms"):
        anneal_emit(clique(70), target=annealer(size=16), embed_time_limit=0.2)
    with pytest.raises(InputError, match="qubit 8,192 is in use, and the 13 bits of anneal-32 reach 8,191"):
        anneal_emit(dimod.BQM(8193, "SPIN"), isa="anneal-32")


def test_a_users_layout(tmp_path):
    path = write(tmp_path / "mine.yaml", "word: {bits: 24, fields: {value: 8, first: 8, second: 8}, signed: value}")
    stream = anneal_emit(dimod.BQM({}, {(0, 4): 1}, 0, "SPIN"), target=annealer(), isa=path)
    assert bytes([4, 0, 64]) in stream
    assert anneal_decode(stream).adj[0][4] == 1
    with pytest.raises(InputError, match="first, second and value"):
        anneal_emit(clique(2), isa=write(path, "word: {bits: 24, fields: {value: 8}}"))


@given(st.data())
def test_a_damaged_stream_is_refused(data):
    whole = GOLDEN.read_bytes()
    at = data.draw(st.integers(0, len(whole) - 1))
    for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :]):
        with pytest.raises(InputError, match="offset"):
            anneal_decode(damaged)


def test_capacity_agrees_with_ocean_and_corrects_the_paper():
    assert next(largest_chips(2**27))[:3] == ("chimera", 4096, 16_384)
    for family, size, variables, _ in largest_chips(2**10):
        graph, larger = (getattr(dwave.graphs, f"{family}_graph")(m) for m in (size, size + 1))
        assert max(graph) < 2**10 <= max(larger)
        assert len(busclique.find_clique_embedding(variables, graph, use_cache=False)) == variables


def test_the_commands(tmp_path):
    write(tmp_path / "k6", "6 15\n" + "".join(f"{a} {b} 1\n" for a in range(1, 7) for b in range(1, a)))
    emit = ["anneal", "emit", "k6", "--input-format", "maxcut", "--target", "chimera-c16", "-o", "k6.isa"]
    assert "No embedding" in postmoore(*emit, "--set", "qpu.size=1", cwd=tmp_path, status=2).stderr
    assert not (tmp_path / "k6.isa").exists()
    (record,) = rows_of(*emit, "--listing", "k6.txt", "--payload", "k6.json", cwd=tmp_path)
    assert "maximise the weight of the cut" in record["labels"]["convention"]
    assert record["metrics"]["stream_bytes"] == (tmp_path / "k6.isa").stat().st_size
    listed = [line.split()[:3] for line in (tmp_path / "k6.txt").read_text().splitlines() if line[0] != "#"]
    assert [tuple(map(int, words)) for words in listed] == by_the_specification((tmp_path / "k6.isa").read_bytes())[1]
    assert json.loads((tmp_path / "k6.json").read_text())["params"]["auto_scale"] is False
    postmoore("anneal", "decode", "k6.isa", "-o", "back.json", cwd=tmp_path)
    back = dimod.BQM.from_serializable(json.loads((tmp_path / "back.json").read_text()))
    bound = record["metrics"]["objective_error_bound"]
    assert dimod.ExactSolver().sample(back).first.energy == pytest.approx(-9, abs=bound)
