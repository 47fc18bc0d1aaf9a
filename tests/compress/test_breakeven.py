import pytest
from hypothesis import given
from hypothesis import strategies as st

from postmoore.compress.breakeven.model import Route, fewest_threads, threaded
from postmoore.core.errors import InputError
from postmoore.core.records import Record
from support import run_here, write

GIB = 2**30
rates = st.integers(1, 10**6).map(lambda n: n * 10007.3)
routes = st.builds(Route, rates.map(lambda rate: rate * 97), rates | st.just(float("inf")), rates)


def pays(route, nodes, fraction, speed):
    return route.compressed_s(GIB, nodes, fraction, speed) < route.plain_s(GIB, nodes)


@given(routes, st.integers(1, 20000), st.floats(0.01, 0.99), rates, st.floats(0.1, 1))
def test_the_thresholds_are_where_the_time_model_turns(route, nodes, fraction, speed, efficiency):
    needed = route.break_even(nodes, fraction)
    assert pays(route, nodes, fraction, needed * 1.0001) and not pays(route, nodes, fraction, needed * 0.9999)
    first = route.fewest_nodes(fraction, speed)
    assert pays(route, first, fraction, speed) and (first == 1 or not pays(route, first - 1, fraction, speed))
    threads = fewest_threads(needed, speed, efficiency)
    assert pays(route, nodes, fraction, threaded(speed, threads, efficiency))
    assert threads == 1 or not pays(route, nodes, fraction, threaded(speed, threads - 1, efficiency))


@pytest.mark.parametrize(("target", "storage", "memcpy"), [("titan", 0.055, 6.0), ("hypnos", 1.25, 6.1)])
def test_the_papers_machines_meet_its_equation_4(tmp_path, target, storage, memcpy):
    (row,) = run_here("compress.breakeven", tmp_path, target, factor=2, speed="100MB/s")
    normalised = row.metrics["write_break_even_bytes_per_s"] / GIB / memcpy
    assert normalised * 0.5 / (1 - normalised) == pytest.approx(storage / memcpy, rel=0.011)
    assert row.labels["write_pays"] == (target == "titan")


def test_what_saves_nothing_never_pays_and_a_target_needs_storage(tmp_path):
    (row,) = run_here("compress.breakeven", tmp_path, "titan", factor=0.9, speed="1TB/s")
    assert not row.labels["write_pays"] and "write_pays_from_nodes" not in row.metrics
    with pytest.raises(InputError, match="no `storage` facet"):
        run_here("compress.breakeven", tmp_path, factor=2, speed="1GB/s")


def test_variables_are_pooled_by_size_and_time(tmp_path):
    def measured(name, size, packed, speed):
        metrics = {"original_bytes": size, "compressed_bytes": packed, "compress_bytes_per_s": speed}
        content = {"params": {"codec": "zstd", "variable": name}, "metrics": metrics | {"decompress_bytes_per_s": 1e9}}
        return Record(
            id=name, point=name, kind="compress.eval", experiment="e", target="t", origin="measured", **content
        )

    write(tmp_path / "records.jsonl", measured("a", 300, 50, 1e8).to_line() + measured("b", 100, 50, 5e7).to_line())
    write(tmp_path / "site.yaml", "storage: {write_bandwidth: 1GB/s, read_bandwidth: 2GB/s, capacity: 1TB}")
    (row,) = run_here("compress.breakeven", tmp_path, "site", records=tmp_path, size="1GB", nodes=10, threads=2)
    expected = {"plain_write_s": 10, "write_s": 6.25 + 2.5, "plain_read_s": 5, "read_s": 0.5 + 1.25}
    expected |= {"write_pays_from_nodes": 9, "write_pays_from_threads": 2, "effective_capacity_bytes": 4e12}
    assert {name: row.metrics[name] for name in expected} == pytest.approx(expected)
