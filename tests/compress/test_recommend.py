import netCDF4
import numpy as np
import pytest
import xarray
from scipy import stats
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from postmoore.compress.archive.plan import read_plan
from postmoore.compress.recommend.experiment import RecommendParams
from postmoore.compress.recommend.ladders import ladders
from postmoore.compress.recommend.sample import catalogue, samples
from postmoore.compress.recommend.search import search, try_entry
from postmoore.core.errors import InputError
from support import postmoore, run_here, shared, write, write_weather


def recommend(tmp_path, files, **options):
    return {row.params["variable"]: row for row in run_here("compress.recommend", tmp_path, files=files, **options)}


def written(tmp_path, source, output):
    rows = run_here("compress.apply", tmp_path, file=source, plan=tmp_path / "plan.yaml", output=str(tmp_path / output))
    assert not [row.labels["warning"] for row in rows if "warning" in row.labels]
    return rows[-1].metrics["written_bytes"]


def test_what_is_written_passes_the_tests_as_the_peers_compute_them(tmp_path):
    source = write_weather(tmp_path / "a.nc")
    assert "Saving" in postmoore("compress", "recommend", "a.nc", "-o", "plan.yaml", cwd=tmp_path).stdout
    postmoore("compress", "apply", "a.nc", "--plan", "plan.yaml", "-o", "b.nc", cwd=tmp_path)
    old, new = (xarray.load_dataset(path).t.values.astype(float) for path in (source, tmp_path / "b.nc"))
    assert (old != new).mean() > 0.9
    for x, y in zip(old, new, strict=True):
        assert stats.pearsonr(x.ravel(), y.ravel()).statistic >= 0.99999
        assert (
            stats.ks_2samp(x.ravel(), y.ravel(), method="asymp").pvalue >= 0.05
            and np.mean(abs(y / x - 1) > 1e-4) <= 0.05
        )
        assert structural_similarity(x, y, data_range=np.ptp(x)) >= 0.98


@pytest.mark.parametrize(
    ("name", "output", "options"),
    [
        ("storm_temperature.cdf", "a.nc", {}),
        ("storm_temperature.cdf", "a.nc", {"chunks": "timestep=1,lat=8"}),
        ("era5_packed.nc", "a.nc", {}),
        ("bcsd_obs_1999.nc", "a.zarr", {"to": "zarr", "readers": "any"}),
        ("bmad_particles.h5", "a.h5", {"psnr": 60}),
    ],
)
def test_the_written_size_is_predicted(tmp_path, name, output, options):
    source = shared(f"fields/{name}")
    total = recommend(tmp_path, source, **options)["(all)"].metrics
    assert total["disk_bytes"] == source.stat().st_size and total["predicted_bytes"] < total["lossless_bytes"]
    assert written(tmp_path, source, output) == pytest.approx(total["predicted_bytes"], rel=0.05)


def test_a_variable_in_many_pieces_gets_the_same_answer(tmp_path, monkeypatch):
    source = write_weather(tmp_path / "a.nc", steps=12)
    whole = recommend(tmp_path, source, chunks="time=1")["t"]
    monkeypatch.setattr("postmoore.compress.recommend.sample._PIECE_POINTS", 2400)
    monkeypatch.setattr("postmoore.compress.recommend.search._CHOOSING_BYTES", 20_000)
    cut = recommend(tmp_path, source, chunks="time=1")["t"]
    assert cut.labels == whole.labels
    for name in ("compression_factor", "lossless_factor", "psnr_db", "pearson", "steps"):
        assert cut.metrics[name] == pytest.approx(whole.metrics[name])


def test_more_able_readers_get_smaller_files(tmp_path):
    source, sizes = write_weather(tmp_path / "a.nc", steps=10, shape=(50, 60)), []
    for readers in ("stock", "filters"):
        predicted = recommend(tmp_path, source, readers=readers, psnr=70)["(all)"].metrics["predicted_bytes"]
        sizes.append(written(tmp_path, source, f"{readers}.nc"))
        assert sizes[-1] == pytest.approx(predicted, rel=0.05)
    assert sizes[1] < 0.9 * sizes[0]


@pytest.mark.parametrize("name", ["pr", "tas"])
def test_twelve_trials_come_near_an_exhaustive_search(name):
    params, random = RecommendParams(files=shared("fields/bcsd_obs_1999.nc")), np.random.default_rng(0)
    (pieces,) = dict(samples(catalogue(params.files, params, random), 1e9, params, random))[name]
    found = search(pieces, ["deflate"], params)
    every = [
        try_entry(e, pieces, ["deflate"], params) for rungs in ladders(pieces, [], params, True).values() for e in rungs
    ]
    assert max(map(len, found.trials.values())) <= 12 < len(every) / 2
    assert found.best.smallest[0] <= 1.05 * min(trial.smallest[0] for trial in every if not trial.failed)


def test_a_psnr_a_factor_or_a_limit_is_reached_and_not_by_far(tmp_path):
    source = write_weather(tmp_path / "a.nc")
    claimed = recommend(tmp_path, source, psnr=60)["t"].metrics["psnr_db"]
    written(tmp_path, source, "b.nc")
    old, new = (xarray.load_dataset(path).t.values.astype(float) for path in (source, tmp_path / "b.nc"))
    assert 60 <= peak_signal_noise_ratio(old, new, data_range=np.ptp(old)) == pytest.approx(claimed) and claimed < 66.1
    assert 4 <= recommend(tmp_path, source, factor=4)["t"].metrics["compression_factor"] < 5
    assert recommend(tmp_path, source, abs_tol=0.3)["t"].labels["setting"] == "abs_tol 0.3"
    row = recommend(tmp_path, source, factor=50, tests="all")["t"]
    assert row.labels["setting"] == "lossless" and "does not reach" in row.labels["warning"]


def test_it_is_lossless_where_nothing_passes_and_for_the_grid(tmp_path):
    with netCDF4.Dataset(write_weather(tmp_path / "a.nc"), "r+") as file:
        file.createVariable("latitude", "f4", ("y", "x")).units = "degrees_north"
        file.createVariable("count", "i4", ("y", "x"))[:] = file["latitude"][:] = file["t"][0]
        # As the paper's WSUB: a constant that many points share, and that no rounding keeps.
        file["rain"][:] = np.maximum(file["rain"][:], np.float32(0.2))
    rows = recommend(tmp_path, tmp_path / "a.nc")
    assert [name for name, row in rows.items() if row.labels.get("setting") == "lossless"] == [
        "rain",
        "latitude",
        "count",
    ]
    assert "no lossy setting passes" in rows["rain"].labels["note"]
    with pytest.raises(InputError, match="Did you mean 'time'"):
        recommend(tmp_path, tmp_path / "a.nc", chunks="tme=1")


def test_an_unseen_file_that_fails_tightens_the_one_bound(tmp_path):
    write_weather(tmp_path / "in" / "large.nc", steps=60)
    write_weather(tmp_path / "in" / "calm.nc", steps=1, roughness=0.002)
    write(tmp_path / "in" / "broken.nc", "cut short")
    recommend(tmp_path, tmp_path / "in" / "large.nc")
    loose = read_plan(tmp_path / "plan.yaml").variables["t"].abs_tol
    rows = recommend(tmp_path, tmp_path / "in")
    assert rows["t"].metrics["unseen_files"] == rows["t"].metrics["unseen_failures"] == 1
    assert read_plan(tmp_path / "plan.yaml").variables["t"].abs_tol < loose / 10
    assert rows["(file broken.nc)"].status == "failed"


def test_the_share_of_steps_is_asked_of_each_file_as_apply_asks_it(tmp_path):
    write_weather(tmp_path / "in" / "large.nc", steps=40)
    write_weather(tmp_path / "in" / "calm.nc", steps=1, roughness=0.002)
    write(tmp_path / "in" / "notes.txt", "words")
    total = recommend(tmp_path, tmp_path / "in", pass_share="95%")["(all)"]
    assert written(tmp_path, tmp_path / "in", "out") == pytest.approx(total.metrics["predicted_bytes"], rel=0.05)
    assert "file notes.txt (not NetCDF, HDF5 or Zarr)" in total.labels["left_out"]


def test_a_factor_is_asked_of_all_files_together(tmp_path):
    for number, roughness in enumerate([0.01, 0.01, 0.01, 3]):
        path = write_weather(tmp_path / "in" / f"{number}.nc", steps=2 if number == 3 else 8, roughness=roughness)
    with netCDF4.Dataset(path, "r+") as file:
        file["t"].units = "degC"
    row = recommend(tmp_path, tmp_path / "in", factor=5, abs_tol=1)["t"]
    assert 5 <= row.metrics["compression_factor"] < 7 and row.metrics["unseen_failures"] == 0
    assert "different units (K, degC)" in row.labels["warning"]


def test_an_archive_is_sampled_under_its_budget(tmp_path):
    for number in range(24):
        write_weather(tmp_path / "in" / f"{number}.nc", seed=number, steps=4 + number % 3 * 14, shape=(40, 50))
    rows = recommend(tmp_path, tmp_path / "in", read_budget="1500kB", psnr=70, chunks="time=1")
    total = rows["(all)"].metrics
    assert total["sampled_bytes"] <= 1.5e6 < total["disk_bytes"] / 4 and rows["t"].metrics["unseen_files"] >= 5
    plan = tmp_path / "plan.yaml"
    size = run_here("compress.apply", tmp_path, file=tmp_path / "in", plan=plan, output=str(tmp_path / "out"))[
        -1
    ].metrics["written_bytes"]
    assert size == pytest.approx(total["predicted_bytes"], rel=0.05)
    assert total["disk_factor_lower"] < total["disk_bytes"] / size < total["disk_factor_upper"]


def test_the_interval_holds_the_factor_where_large_files_compress_unlike_small_ones(tmp_path):
    random = np.random.default_rng(0)
    for number in range(12):
        np.save(
            tmp_path / f"{number}.npy",
            random.integers(0, 2**32 if number > 2 else 16, (4 if number > 2 else 40, 2000), "u4"),
        )
    options = {
        "files": sorted(tmp_path.glob("*.npy")),
        "plan": write(tmp_path / "p.yaml", "chunks: {axis0: 1}\nvariables: {}"),
    }
    truth = run_here("compress.estimate", tmp_path, **options)[0].metrics["disk_factor"]
    guesses = [
        run_here("compress.estimate", tmp_path, read_budget="160kB", seed=seed, **options)[0].metrics
        for seed in range(10)
    ]
    assert sum(guess["disk_factor_lower"] <= truth <= guess["disk_factor_upper"] for guess in guesses) >= 9
    assert np.mean([1 / guess["disk_factor"] for guess in guesses]) == pytest.approx(1 / truth, rel=0.08)


def test_a_copy_that_would_grow_is_a_warning(tmp_path):
    np.save(tmp_path / "noise.npy", np.random.default_rng(0).integers(0, 2**32, 2000, "u4"))
    assert "larger than the input" in recommend(tmp_path, tmp_path / "noise.npy")["(all)"].labels["warning"]


def test_neither_the_plan_nor_the_results_go_over_the_input(tmp_path):
    before = write_weather(tmp_path / "a.nc").read_bytes()
    assert "holds data" in postmoore("compress", "recommend", ".", "-o", "a.nc", cwd=tmp_path, status=2).stderr
    assert "inside an input" in postmoore("compress", "recommend", ".", "--results", "r", cwd=tmp_path, status=2).stderr
    assert (tmp_path / "a.nc").read_bytes() == before
