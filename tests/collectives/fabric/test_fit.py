import numpy as np
import pytest
import yaml

from postmoore.collectives.fit.experiment import FitParams
from postmoore.collectives.fit.observations import gather
from postmoore.collectives.fit.run import fit, target_text
from postmoore.collectives.model.experiment import ModelParams
from postmoore.collectives.model.run import predict
from postmoore.collectives.paper.tables import published
from postmoore.core.errors import InputError
from postmoore.core.records import Record
from postmoore.core.targets import TargetLibrary
from postmoore.models.fabric.facet import Fabric
from support import ROOT, postmoore, records_in, write

LIBRARY = TargetLibrary(ROOT)
GOLDEN = ROOT / "tests" / "golden" / "fabric-calibration-1.yaml"


def as_records(results, **fields):
    head = {"id": "0", "point": "0", "kind": "collectives.run", "experiment": "e", "target": "t", "origin": "measured"}
    return [Record(**result.model_dump() | head | fields) for result in results]


def data_of(records, start=None, **options):
    return gather(records, FitParams(records=__file__, **options), start or Fabric(), "t")


def fitted(records, start, keep=()):
    fabric, results = fit(data_of(records, start), start, keep)
    return fabric, {result.params["check"]: result.metrics for result in results if "check" in result.params}


def simulated(fabric, nodes, **params):
    params = {"sizes": "8B..4KiB", "offload": "host"} | params
    return as_records(result for count in nodes for result in predict(ModelParams(nodes=count, **params), fabric))


def test_the_papers_tables_give_the_shipped_target():
    shipped = LIBRARY.load("sharp-128").facet("fabric")
    fabric, checks = fitted(as_records(published()), shipped)
    assert (checks["fit"]["points"], checks["fit"]["parameters"], checks["settings"]["points"]) == (45, 10, 23)
    assert checks["fit"]["median_error_percent"] < 4 and checks["fit"]["worst_error_percent"] < 15
    assert checks["fit"]["median_error_percent"] < checks["top sizes"]["median_error_percent"]
    assert checks["settings"]["median_error_percent"] < 15
    assert fabric.calibration.covers == shipped.calibration.covers
    for name in (*shipped.calibration.fitted, "eager_limit"):
        assert getattr(fabric, name) == pytest.approx(getattr(shipped, name), rel=0.02)


def test_a_fit_finds_known_parameters_and_an_honest_interval(tmp_path):
    shape, random = {"topology": "fat-tree", "radix": 16, "nodes": 512}, np.random.default_rng(0)
    truth = Fabric(**shape, hop_latency="250ns", message_latency="1.5us", eager_bandwidth="1GB/s")
    records = simulated(truth, [4, 32, 256])
    for record in records:
        record.metrics["latency_s"] *= random.lognormal(0, 0.02)
    fabric, checks = fitted(records, Fabric(**shape), keep=("eager_limit",))
    assert [fabric.hop_latency, fabric.message_latency, fabric.eager_bandwidth] == pytest.approx(
        [25e-8, 15e-7, 1e9], 0.1
    )
    assert 0.5 < checks["node counts"]["median_error_percent"] < 5
    saved = LIBRARY.load(str(write(tmp_path / "site.yaml", target_text(fabric, {})))).facet("fabric")
    assert saved == fabric
    for guess, true in zip(simulated(saved, [16, 100, 512]), simulated(truth, [16, 100, 512]), strict=True):
        low, high = guess.metrics["lower_bound_s"], guess.metrics["upper_bound_s"]
        assert low < true.metrics["latency_s"] < high < 1.15 * low
        assert guess.labels["extrapolated"] == (guess.params["nodes"] == 512)


def test_points_left_out_do_not_reach_their_fit():
    records = simulated(Fabric(), [8], sizes="8B..1KiB")
    for record in records[-2:]:
        record.metrics["latency_s"] *= 2
    fabric, checks = fitted(records, Fabric())
    assert checks["top sizes"]["median_error_percent"] == pytest.approx(50, abs=0.1)
    assert fitted(records, fabric)[1] == checks


def test_only_like_and_proven_records_are_used():
    records = simulated(Fabric(), [8])
    for changes, message in [
        ({"target": "u"}, None),
        ({"origin": "modelled"}, None),
        ({"labels": {"oversubscribed": True}}, None),
        ({"labels": {"ran_on": "unconfirmed"}}, None),
        ({"params": records[0].params | {"statistic": "median"}}, "differ in statistic"),
        ({"params": records[0].params | {"run": 2}}, "not set up alike"),
    ]:
        mixed = [*records, records[0].model_copy(update=changes)]
        if message:
            with pytest.raises(InputError, match=message):
                data_of(mixed)
        else:
            assert [len(point.jobs) for point in data_of(mixed).points] == [1] * 10
    unproven = [record.model_copy(update={"labels": {"ran_on": "unconfirmed"}}) for record in records]
    with pytest.raises(InputError, match="SHARP's use is not shown"):
        data_of(unproven)
    assert {point.plan.path for point in data_of(unproven, assume="sharp").points} == {"sharp"}


def test_a_stored_calibration_keeps_its_meaning(tmp_path):
    (result,) = predict(ModelParams(sizes=8, offload="sharp"), LIBRARY.load(str(GOLDEN)).facet("fabric"))
    assert result.metrics["latency_s"] == pytest.approx(2.363e-6, rel=1e-3)
    assert result.intervals["latency_s"] == pytest.approx((2.191e-6, 2.549e-6), rel=1e-3)
    assert result.labels["extrapolated"] is False
    with pytest.raises(InputError, match="format version 3"):
        LIBRARY.load(str(write(tmp_path / "later.yaml", GOLDEN.read_text().replace("version: 1", "version: 3"))))


def test_a_study_goes_from_a_log_to_verdicts_on_predictions(tmp_path):
    rows = "".join(f"{size} {3 + size / 1000:.2f}\n" for size in (8, 64, 256, 512, 1024, 2048))
    write(tmp_path / "osu.out", f"# OSU MPI Allreduce Latency Test v5.8\n# Size Avg Latency(us)\n{rows}" * 2)
    experiments = {
        "log": {"kind": "collectives.import", "file": "osu.out", "ranks": 8, "nodes": 8},
        "site": {"kind": "collectives.fit", "records": {"from": "log"}},
        "guess": {"kind": "collectives.model", "targets": [{"from": "site"}], "sizes": [128, 4096], "offload": "host"},
        "paper": {"kind": "collectives.paper", "modelled": {"from": "guess"}, "measured": {"from": "log"}},
    }
    require = [
        {"experiment": "guess", "where": {"message_bytes": size}, "latency_s": {"max": most}, "allow_predictions": True}
        for size, most in ((128, "4us"), (128, "3.14us"), (4096, "1s"))
    ]
    write(tmp_path / "study.yaml", yaml.safe_dump({"experiments": experiments, "require": require}, sort_keys=False))
    said = postmoore("run", "-o", "out", cwd=tmp_path).stderr
    met, close, outside = [line for line in said.splitlines() if line.startswith("Requirement")]
    assert "Requirement met" in met and "straddles" in close and "an extrapolation establishes nothing" in outside
    assert "could not be drawn" not in (tmp_path / "out" / "report.html").read_text()
    beside = {
        (r["origin"], r["params"].get("source")) for r in records_in(tmp_path / "out") if r["experiment"] == "paper"
    }
    assert beside == {("published", None), ("modelled", "site"), ("imported", "unstated")}


def test_rows_of_another_mode_are_not_fitted_with_the_rest():
    plain = simulated(Fabric(), [4])
    other = [record.model_copy(update={"params": record.params | {"mode": "in place"}}) for record in plain]
    data = data_of(plain + other)
    assert {len(point.jobs) for point in data.points} == {1} and "(in place)" in data.remarks[0]


def test_sharp_that_a_target_does_not_mention_is_said_to_be_assumed(tmp_path):
    for name, key in (("silent", ""), ("stated", ", sharp: true")):
        write(tmp_path / f"{name}.yaml", f"fabric: {{nodes: 4{key}}}")
    targets = ["--target", "silent.yaml", "--target", "stated.yaml"]
    postmoore("collectives", "model", *targets, "--sizes", 8, "--results", "out", cwd=tmp_path)
    assumed = [
        (r["target"], r["params"]["offload"]) for r in records_in(tmp_path / "out") if "sharp_assumed" in r["labels"]
    ]
    assert assumed == [("silent", "sharp")]
    assert "SHARP was assumed on silent" in (tmp_path / "out" / "report.html").read_text()
    assert "sharp:" not in target_text(fitted(simulated(Fabric(), [4]), Fabric())[0], {})


def with_a_jump():
    """Three times as slow from 256 B to 2 KiB, which no parameter can give."""
    records = simulated(Fabric(), [16], sizes="8B..8KiB")
    for record in records:
        record.metrics["latency_s"] *= 3 if 256 <= record.params["message_bytes"] <= 2048 else 1
    return records


def test_a_curve_that_the_formulas_miss_is_followed_for_its_own_job_alone(tmp_path):
    records = with_a_jump()
    fabric, checks = fitted([record for record in records if record.params["message_bytes"] != 512], Fabric())
    assert checks["fit"]["worst_error_percent"] > 20
    stored = LIBRARY.load(str(write(tmp_path / "t.yaml", target_text(fabric, {})))).facet("fabric")
    golden = LIBRARY.load(str(GOLDEN.with_stem("fabric-calibration-2"))).facet("fabric")
    observed = [record.metrics["latency_s"] for record in records]
    for each in (stored, golden):
        ratios = np.divide([r.metrics["latency_s"] for r in simulated(each, [16], sizes="8B..8KiB")], observed)
        assert ratios[6] == pytest.approx(1, abs=0.05) and np.delete(ratios, 6) == pytest.approx(1, abs=1e-3)

    def is_corrected(changed, nodes, size):
        plain = changed.model_copy(update={"calibration": None})
        return len({simulated(each, [nodes], sizes=size)[0].metrics["latency_s"] for each in (changed, plain)}) == 2

    assert is_corrected(fabric, 16, 512) and not is_corrected(fabric, 32, 512) and not is_corrected(fabric, 16, 2**14)
    assert not is_corrected(fabric.model_copy(update={"hop_latency": 2e-7}), 16, 512)


def test_streaming_sends_each_byte_once_and_its_parameters_are_found_again():
    real = Fabric(levels=2, streaming_bandwidth=2e10, streaming_latency=6e-6, link_bandwidth=2.5e10)
    for nodes, switches in ((16, 1), (512, 3)):
        short, long = simulated(real, [nodes], sizes="8KiB,1GB", offload="sharp")
        assert (short.labels["algorithm_ran"], long.labels["algorithm_ran"]) == (
            "aggregation tree",
            "streaming aggregation",
        )
        assert long.metrics["latency_s"] == pytest.approx(6e-6 + switches * 1e-7 + 0.05, rel=1e-9)
    records = simulated(real, [16], sizes="16KiB..16MiB", offload="sharp")
    fabric, _ = fitted(records, Fabric(levels=2, streaming_bandwidth=1e9), ("hop_latency",))
    assert (fabric.streaming_bandwidth, fabric.streaming_latency) == pytest.approx((2e10, 6e-6), rel=0.01)
    assert fitted(records, fabric, ("hop_latency",))[0].streaming_bandwidth == pytest.approx(2e10, rel=0.01)


def test_a_fit_that_saw_no_streaming_says_nothing_of_it():
    fabric = (
        LIBRARY.load("sharp-128")
        .facet("fabric")
        .model_copy(update={"streaming_bandwidth": 1e10, "streaming_from": 1024})
    )
    (record,) = simulated(fabric, [127], sizes="2KiB", offload="sharp")
    assert record.labels["extrapolated"] and "aggregation tree" in record.labels["warning"]
