import faulthandler
import json
import os
import signal
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from postmoore.compress.arrays.compare import compare, survey
from postmoore.compress.arrays.field import Slab
from postmoore.compress.arrays.quality import Quality
from postmoore.compress.codecs import bitround
from postmoore.compress.codecs.contract import Bounds, Setup
from postmoore.compress.eval.trial import run_trial
from postmoore.core.errors import RunError
from support import postmoore, records_in, rows_of, run_here, shared, sources, write

SOME = "predictive,sz3,zfp,sperr,bitround,pcodec,zstd,lz4,blosc"


def evaluate(path, *options, **keywords):
    rows = rows_of("compress", "eval", path, "--samples", "3", *options, **keywords)
    return {row["params"]["codec"]: row for row in rows}


def evaluate_array(tmp_path, array, *options, **keywords):
    np.save(tmp_path / "a.npy", array)
    return evaluate(tmp_path / "a.npy", *options, **keywords)


@pytest.mark.parametrize("source", sources("fields"))
def test_every_real_field_evaluates_and_agrees_with_its_source(source):
    is_raw = source["checked_variable"] == "-"
    options = ["--shape", source["shape"]] if is_raw else ["--var", source["checked_variable"]]
    rows = evaluate(shared(f"fields/{source['file']}"), "--range-tol", "1e-3", *options, "--codec", SOME)
    assert [codec for codec, row in rows.items() if row["status"] != "ok"] in ([], ["sperr"])
    for row in (row for row in rows.values() if "guarantee" in row["labels"].get("settings", "")):
        assert row["metrics"]["bound_violations"] == row["metrics"]["damaged_special_values"] == 0
    metrics, stored = rows["sz3"]["metrics"], np.dtype(rows["sz3"]["labels"]["dtype"]).type
    assert metrics["valid_points"] == int(source["valid_count"])
    assert (metrics["value_min"], metrics["value_max"]) == (stored(source["min"]), stored(source["max"]))
    assert rows["sz3"]["labels"]["shape"] == source["shape"]
    for codec in ("pcodec", "zstd", "lz4", "blosc"):
        assert rows[codec]["metrics"]["max_abs_error"] == rows[codec]["metrics"]["damaged_special_values"] == 0


def test_factors_agree_with_the_codecs_run_by_themselves():
    rows = evaluate(
        shared("fields/uvt_groups.nc"), "--var", "grp1/U", "--range-tol", "1e-3", "--codec", "sz3,zfp,sperr"
    )
    factors = {codec: row["metrics"]["compression_factor"] for codec, row in rows.items() if "+" not in codec}
    assert factors == pytest.approx({"sz3": 10.96, "zfp": 3.38, "sperr": 12.42}, abs=0.01)


@pytest.mark.parametrize(
    ("file", "variable", "bound", "metric", "count"),
    [
        ("pop_ocean.nc", "t", 0.03, "bound_violations", 9148),
        ("bcsd_obs_1999.nc", "tas", 0.03, "damaged_special_values", 7116),
        ("storm_temperature.cdf", "t", 0.07, "damaged_special_values", 5634),
    ],
)
def test_known_damage_by_zfp_is_a_finding(file, variable, bound, metric, count):
    row = evaluate(shared(f"fields/{file}"), "--var", variable, "--abs-tol", bound, "--codec", "zfp")["zfp"]
    assert (row["status"], row["metrics"][metric]) == ("ok", count)
    assert f"{count:,}" in row["labels"]["warning"]


def test_packed_data_says_what_the_factor_refers_to():
    row = evaluate(shared("fields/era5_packed.nc"), "--var", "t2m", "--codec", "zstd")["zstd"]
    assert (row["labels"]["dtype"], row["labels"]["stored_dtype"]) == ("float64", "int16")
    assert row["metrics"]["original_bytes"] == 8 * 24885
    assert row["metrics"]["stored_type_factor"] == pytest.approx(row["metrics"]["compression_factor"] / 4)


def test_a_violation_names_its_worst_point(tmp_path):
    row = evaluate_array(tmp_path, np.float32([1e8, 0.001, 2.5, 0.3]), "--abs-tol", "1e-4", "--codec", "zfp")["zfp"]
    assert row["metrics"]["bound_violations"] >= 1
    assert row["labels"]["worst_point"].startswith("[3]: 0.3 came back as 0.0")


def test_codecs_get_the_real_shape_and_any_other_is_stated(tmp_path):
    array = np.random.default_rng(1).normal(size=(3, 10, 11, 12)).astype(">f4")
    rows = evaluate_array(tmp_path, array, "--abs-tol", "0.01", "--codec", "sz3,sperr")
    assert rows["sz3"]["labels"]["codec_shape"] == "3x10x11x12" and "note" not in rows["sz3"]["labels"]
    assert rows["sperr"]["labels"]["note"] == "given to the codec as 30x11x12, not 3x10x11x12"


@pytest.mark.parametrize("array", [np.ones((9, 9)), np.full((9, 9), np.nan), np.arange(81, dtype="u1"), np.float32(2)])
def test_degenerate_data_fails_no_codec(tmp_path, array):
    rows = evaluate_array(tmp_path, array, "--range-tol", "1e-3")
    assert rows["zstd"]["metrics"]["valid_points"] == np.isfinite(array).sum()


def test_a_damaged_file_is_bad_input_alone_and_one_failure_in_a_study(tmp_path):
    write(tmp_path / "bad.npy", "not an array")
    np.save(tmp_path / "good.npy", np.arange(9.0))
    assert "cannot be read" in postmoore("compress", "eval", tmp_path / "bad.npy", "--lossless", status=2).stderr
    write(tmp_path / "study.yaml", "experiments: {e: {kind: compress.eval, file: '*.npy', codec: zstd}}")
    postmoore("run", "-o", "out", cwd=tmp_path, status=1)
    assert [record["status"] for record in records_in(tmp_path / "out")] == ["failed", "ok"]


def test_a_codec_that_fails_is_one_row_and_the_sweep_goes_on(tmp_path):
    array = np.random.default_rng(1).uniform(-37, 34, (32,) * 4).astype("f4")
    np.save(tmp_path / "a.npy", array)
    options = [
        "--abs-tol",
        "1e-6",
        "--codec",
        "zfp",
        "--no-guarantee",
        "--samples",
        "3",
        "--codec-time-limit",
        "1ms,5min",
    ]
    rows = rows_of("compress", "eval", tmp_path / "a.npy", *options, status=1)
    assert [row["status"] for row in rows] == ["failed", "ok"]


def crashes(array, bounds):
    faulthandler.disable()
    os.kill(os.getpid(), signal.SIGSEGV)


def exits(array, bounds):
    os._exit(0)


def hangs(array, bounds):
    time.sleep(600)


def takes_80_mb_and_spoils_its_input(array, bounds):
    array[:] = 0
    return Setup(lambda: [bytes(int(np.ones(10**7)[0]))], lambda payload: array, "")


@pytest.mark.parametrize(
    ("codec", "limit", "words"), [("crashes", 60, "SIGSEGV"), ("exits", 60, "status 0"), ("hangs", 0.2, "limit")]
)
def test_a_codec_cannot_take_the_evaluation_down(codec, limit, words):
    with pytest.raises(RunError, match=words):
        run_trial(f"{__name__}:{codec}", np.ones(9), Bounds(1, 1), 3, limit)


def test_peak_memory_is_the_codecs_own_and_the_original_is_safe():
    original = np.ones(9)
    trial, returned = run_trial(f"{__name__}:takes_80_mb_and_spoils_its_input", original, Bounds(1, 1), 3, 60)
    assert trial.peak_memory_bytes == pytest.approx(80e6, rel=0.1)
    assert original.all() and not returned.any()


def metrics_of(values, returned, **quality):
    original = Slab(values, ~np.isfinite(values))
    return compare(original, returned, survey(original, Quality(**quality)))[0]


def test_metrics_agree_with_numpy():
    random = np.random.default_rng(2)
    values = random.normal(size=600_000).astype("f4")
    returned = values + random.normal(0.001, 0.01, values.size).astype("f4")
    values[5] = np.inf
    truth, back = np.delete(values, 5).astype("f8"), np.delete(returned, 5).astype("f8")
    error = back - truth
    rmse = np.sqrt(np.mean(error**2))
    assert metrics_of(values, returned, abs_tol=0.02, rel_tol=0.5, rel_finest=0.005) == pytest.approx(
        {
            "max_abs_error": abs(error).max(),
            "max_rel_error": abs(error / truth).max(),
            "rmse": rmse,
            "bias": error.mean(),
            "psnr_db": 20 * np.log10(np.ptp(truth) / rmse),
            "bound_violations": (abs(error) > np.clip(0.5 * abs(truth), 0.005, 0.02)).sum(),
            "damaged_special_values": 1,
            "zeros_changed": 0,
            "out_of_range": ((back < truth.min()) | (back > truth.max())).sum(),
        },
        rel=1e-10,
    )


def test_a_lost_point_gives_no_flattering_error():
    assert metrics_of(np.ones(2), np.array([1, np.nan]), abs_tol=1) == {
        "bound_violations": 1,
        "zeros_changed": 0,
        "out_of_range": 0,
        "damaged_special_values": 0,
    }


def test_large_integers_are_compared_exactly():
    values = np.array([2**62, -(2**63)])
    assert metrics_of(values, values + 1, lossless=True)["max_abs_error"] == 1


@given(
    arrays.arrays("f4", 20, elements=st.floats(-(2.0**100), 2.0**100, width=32, allow_subnormal=False)),
    st.sampled_from(
        [{"abs_tol": 0.3}, {"range_tol": 1e-3}, {"rel_tol": 0.01}, {"digits": 3}, {"digits": 9}, {"bits": 5}]
    ),
)
def test_bit_rounding_is_set_to_keep_any_quality(values, quality):
    setup = bitround.prepare(values, survey(Slab(values, np.zeros(20, bool)), Quality(**quality)).bounds)
    assert metrics_of(values, setup.decompress(setup.compress()), **quality)["bound_violations"] == 0


def test_random_data_gives_the_scil_papers_size_fractions(tmp_path):
    np.save(tmp_path / "a.npy", np.random.default_rng(0).uniform(0, 100, (40, 50, 50)).astype("f4"))
    evaluate(
        tmp_path / "a.npy",
        "--range-tol",
        "0.01,0.1",
        "--codec",
        "abstol,zfp",
        "--no-guarantee",
        "--results",
        tmp_path / "r",
    )
    rows = rows_of("compress", "paper", "--records", tmp_path / "r", "--results", tmp_path / "p")
    found = {(r["params"]["codec"], r["params"]["source"], r["origin"]): r["metrics"]["size_fraction"] for r in rows}
    assert len(found) == 8 and found["abstol", "paper", "published"] == 0.190
    assert found["abstol", "here", "measured"] == pytest.approx(0.190, abs=0.005)
    assert "in the paper and here" in (tmp_path / "p" / "report.html").read_text()

    # Neither a tiny variable nor one with a further limit may move the figure.
    (sound,) = [
        r for r in records_in(tmp_path / "r") if (r["params"]["codec"], r["params"]["range_tol"]) == ("abstol", 0.01)
    ]
    poor = {"compressed_bytes": 80, "original_bytes": 80, "compression_factor": 1}
    others = [sound | {"id": "tiny", "metrics": sound["metrics"] | poor}]
    others.append(sound | {"id": "tight", "params": sound["params"] | {"abs_tol": 1e-9}})
    others[1]["metrics"] = sound["metrics"] | {"compressed_bytes": 400_000, "compression_factor": 1}
    records = write(tmp_path / "records.jsonl", "".join(json.dumps(row) + "\n" for row in [sound, *others]))
    (ours,) = [row for row in run_here("compress.paper", tmp_path, records=records) if row.origin == "measured"]
    assert ours.metrics["size_fraction"] == pytest.approx(6 / 32, abs=0.002)
