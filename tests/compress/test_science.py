import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal, stats
from scipy.cluster.vq import kmeans2
from skimage.metrics import structural_similarity

from postmoore.compress.arrays.source import ReadOptions
from postmoore.compress.readers import open_fields
from postmoore.compress.science.analyses import analyse, first_centres
from postmoore.compress.science.criteria import TESTS, Thresholds
from postmoore.compress.science.steps import timeline_of
from postmoore.compress.science.verdicts import Steps, Verdicts, ks_p_value
from support import array_field, rows_of, shared


def steps_of(values, dimensions=("time", "y", "x")):
    field = array_field(values, dimensions)
    timeline = timeline_of(field, {}, None)
    return Steps(timeline, field.read_all(), timeline.names(field.whole))


def scores(values, returned, dimensions=("time", "y", "x")):
    return steps_of(values, dimensions).scores(returned, TESTS, Thresholds())


def weather(shape=(3, 30, 41), seed=0):
    return 280 + np.random.default_rng(seed).normal(size=shape).cumsum(-1).cumsum(-2) / 5


@pytest.mark.parametrize(
    ("file", "name"), [("a1b_north_america.nc", "air_temperature"), ("ostia_sst.nc", "surface_temperature")]
)
def test_real_fields_agree_with_scipy_and_scikit_image(file, name):
    with open_fields(shared(f"fields/{file}"), ReadOptions()) as fields:
        values, missing = fields[name].read((slice(0, 4),))
    x = np.where(missing, np.nan, values).astype(float)
    y = np.round(x * 4) / 4
    found = scores(x, y)
    for step, valid in enumerate(~missing):
        a, b = x[step][valid], y[step][valid]
        assert found["pearson"][step] == pytest.approx(stats.pearsonr(a, b).statistic, abs=1e-13)
        assert found["ks"][step] == pytest.approx(stats.ks_2samp(a, b, method="exact").pvalue, rel=1e-9)
        assert found["spatial"][step] == np.mean(abs((a - b) / a) > 1e-4)
        if valid.all():
            assert found["ssim"][step] == pytest.approx(
                structural_similarity(x[step], y[step], data_range=np.ptp(a)), abs=1e-9
            )


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 12)), min_size=16, max_size=60))
@pytest.mark.filterwarnings("ignore:ks_2samp")
def test_kolmogorov_smirnov_handles_ties(pairs):
    x, y = np.array(pairs, float).T
    peer = stats.ks_2samp(x, y, method="exact")
    assert scores(x, y, ("x",))["ks"][0] == pytest.approx(ks_p_value(round(peer.statistic * len(x)), len(x)))
    assert scores(x, y, ("x",))["ks"][0] == pytest.approx(peer.pvalue, abs=1e-4)


def test_large_samples_reach_kolmogorovs_limit():
    assert ks_p_value(round(1.3581 * (2 * 10**7) ** 0.5), 10**7) == pytest.approx(0.05, abs=1e-4)


def test_ssim_leaves_gaps_out_of_each_window():
    x = weather((1, 12, 14))
    y = x + np.random.default_rng(1).normal(0, 0.3, x.shape)
    x[0, :5, :6] = x[0, 8, 9] = np.nan
    span, indices = np.nanmax(x) - np.nanmin(x), []
    for row, column in np.argwhere(~np.isnan(x[0, 3:-3, 3:-3])):
        a, b = (side[0, row : row + 7, column : column + 7] for side in (x, y))
        a, b = a[~np.isnan(a)], b[~np.isnan(a)]
        (va, cov), (_, vb), c1, c2 = *np.cov(a, b), (0.01 * span) ** 2, (0.03 * span) ** 2
        indices.append(
            (2 * a.mean() * b.mean() + c1) * (2 * cov + c2) / (a.mean() ** 2 + b.mean() ** 2 + c1) / (va + vb + c2)
        )
    assert scores(x, y)["ssim"][0] == pytest.approx(np.mean(indices), abs=1e-10)
    assert scores(x, np.where(np.isnan(x), 1e36, y)) == scores(x, y)


def test_a_step_is_as_good_as_its_worst_level_and_a_line_is_a_picture_too():
    x = weather((2, 3, 20, 20))
    y = x.copy()
    y[1, 2] = np.round(y[1, 2])
    peer = structural_similarity(x[1, 2], y[1, 2], data_range=np.ptp(x[1, 2]))
    assert scores(x, y, ("time", "z", "y", "x"))["ssim"] == pytest.approx([1, peer])
    a, b = x[1, 2].ravel(), y[1, 2].ravel()
    assert scores(a, b, ("x",))["ssim"] == pytest.approx([structural_similarity(a, b, data_range=np.ptp(a))])


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_the_unit_changes_no_figure(scale):
    x = weather()
    for test, scaled in scores(x * scale, np.round(x, 1) * scale).items():
        assert scaled == pytest.approx(scores(x, np.round(x, 1))[test])


def test_it_reports_the_worst_step_and_the_share_and_passes_over_an_empty_step():
    x = weather((5, 30, 41))
    x[0], x[4] = np.nan, 0
    y = x.copy()
    y[2] += 0.05
    y[3, 4, 5] = np.nan
    verdicts = Verdicts(TESTS, Thresholds())
    verdicts.add(steps_of(x), y)
    figures = verdicts.metrics()
    assert (figures["steps"], figures["steps_passed_percent"], figures["pearson_passed_percent"]) == (4, 50, 75)
    assert verdicts.worst_steps()["pearson_worst_step"] == "time 3"
    assert verdicts.failed() == list(TESTS) and verdicts.failed(pass_share=0.5) == []


def test_zeros_are_held_to_an_absolute_error_and_time_may_be_any_axis():
    x = np.zeros((5, 4, 2))
    assert scores(x, x + np.array([9e-5, 2e-4]), ("y", "x", "time"))["spatial"].tolist() == [0, 1]


def test_a_series_that_fails_by_its_size_passes_step_by_step():
    x = weather((300, 20, 20)).round(2)
    y = np.round(x * 16) / 16
    assert scores(x, y)["ks"].min() > 0.05 > scores(x, y, ("z", "y", "x"))["ks"][0]


def test_the_analyses_agree_with_scipy():
    x = weather()
    y = np.round(x + np.sin(np.arange(41) / 3) / 4, 1)
    a, b, e = x.ravel(), y.ravel(), y - x
    powers = [signal.periodogram(side.reshape(-1, 41), window="hann")[1].sum(0)[1:] for side in (x, y)]
    counts = [np.histogram(side.clip(a.min(), a.max()), 100, (a.min(), a.max()))[0] for side in (a, b)]
    labels = [kmeans2(side, first_centres(np.sort(a)), iter=20, minit="matrix")[1] for side in (a, b)]
    energy = [sum((np.diff(side, axis=axis) ** 2).sum() for axis in (1, 2)) for side in (e, x)]
    assert analyse(x, y) == pytest.approx(
        {
            "median_rel_error": np.median(abs(e / x)),
            "error_autocorrelation": stats.pearsonr(e[..., 1:].ravel(), e[..., :-1].ravel()).statistic,
            "spectrum_error": abs(powers[1] / powers[0] - 1).max(),
            "gradient_error": (energy[0] / energy[1]) ** 0.5,
            "histogram_change_percent": 50 * abs(counts[0] - counts[1]).sum() / a.size,
            "kmeans_change_percent": 100 * np.mean(labels[0] != labels[1]),
            "mean_shift": e.mean() / a.std(),
            "deviation_change": b.std() / a.std() - 1,
            "skewness_change": stats.skew(b) - stats.skew(a),
            "kurtosis_change": stats.kurtosis(b) - stats.kurtosis(a),
        }
    )
    gaps = np.full((3, 2, 41), np.nan)
    assert analyse(*(np.concatenate([side, gaps], axis=1) for side in (x, y))) == pytest.approx(analyse(x, y))


def test_eval_shows_what_each_level_of_byte_planes_costs(tmp_path):
    np.save(tmp_path / "a.npy", np.exp(np.random.default_rng(0).normal(0, 5, (200, 200))))
    two, three = rows_of(
        "compress",
        "eval",
        tmp_path / "a.npy",
        "--codec",
        "planes2,planes3",
        "--samples",
        3,
        "--results",
        tmp_path / "r",
    )
    assert [row["metrics"]["compression_factor"] for row in (two, three)] == [4, 8 / 3]
    assert two["metrics"]["bound_violations"] == three["metrics"]["bound_violations"] == 0
    # The medians of Jenkins's Table 2.2.
    assert [row["metrics"]["median_rel_error"] for row in (two, three)] == pytest.approx([1.08e-2, 4.24e-5], rel=0.03)
    assert (
        "spatial" in two["labels"]["failed_tests"]
        and two["metrics"]["gradient_error"] > 50 * three["metrics"]["gradient_error"]
    )
    assert (
        "pass the four tests" in (page := (tmp_path / "r" / "report.html").read_text()) and "not be drawn" not in page
    )
