import io
import shutil

import numpy as np
import pandas as pd
import pytest
import xarray
from PIL import Image
from scipy import optimize

from paleosweep.cli.spatial_summary import spatial_summary
from paleosweep.deploy import InputError, open_store
from paleosweep.spatial import draw_map, export, fit, simulate
from paleosweep.spatial.grid import Grid
from paleosweep.spatial.options import Periods
from paleosweep.spatial.solver import Solver
from tests.commands import blocks_done, paleosweep, started, wait_for
from tests.spread import SMALL_MAP, SMALL_MAP_FLAGS, TRUTH, design

AGE = TRUTH["allele_age"]


def simulated(folder, table=None, **options):
    (design() if table is None else table).to_csv(folder / "design.csv", index=False)
    simulate(folder / "design.csv", **SMALL_MAP, **(TRUTH | options)).to_csv(folder / "data.csv", index=False)
    return folder / "data.csv"


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return simulated(tmp_path_factory.mktemp("spread"), error_rate=0.01)


@pytest.fixture(scope="module")
def store(data, cluster):
    fit(data, allele_age=AGE, model="A", out=data.parent / "fit.zarr", cluster=cluster, **SMALL_MAP)
    return data.parent / "fit.zarr"


@pytest.fixture
def fixed(cluster, tmp_path):
    def run(data, name="fit.zarr", **options):
        options = {"allele_age": AGE, "origin": TRUTH["origin"], "model": "A", **SMALL_MAP} | options
        return fit(data, out=tmp_path / name, cluster=cluster, **options)

    return run


def holds(fits, parameter, truth):
    found = fits.sel(parameter=parameter).isel(model=0, allele_age=0)
    return bool(((found["low"] < np.array(truth)) & (np.array(truth) < found["high"])).all())


def test_the_search_finds_a_planted_allele(store):
    fits, origins = open_store(store), export(store, "origins").set_index(["lat", "lon"])
    assert len(origins) == fits["land"].sum() > 100
    assert origins.loc[TRUTH["origin"], "in_region"]
    assert origins["in_region"].equals(origins["loglik"] > origins["loglik"].max() - 2.9957)
    assert origins["in_region"].mean() < 0.5
    assert holds(fits, "s", TRUTH["s"])
    assert holds(fits, "sigma_x", TRUTH["sigma_x"])
    assert holds(fits, "error_rate", 0.01)
    assert fits.attrs["checks"][0][0]["goodness_of_fit"]["p"] > 0.01
    assert "reject" not in spatial_summary(store)
    rows = export(store, "parameters")
    assert rows.columns.tolist() == "model allele_age start_bp end_bp parameter estimate low high at_bound".split()  # noqa: SIM905
    assert rows.query("parameter == 's'")[["start_bp", "end_bp"]].to_numpy().tolist() == [[AGE, 5000], [5000, 0]]


def test_the_stored_field_is_near_the_truth(store, data):
    truth = pd.read_csv(data)
    points = {name: xarray.DataArray(truth[name]) for name in ("date_bp", "lat", "lon")}
    field = open_store(store)["frequency"].squeeze().sel(points, method="nearest")
    assert np.nanmean(np.abs(field - truth["true_frequency"].to_numpy())) < 0.03


def test_the_maximum_and_an_interval_agree_with_a_general_optimiser(store):
    fits = open_store(store).squeeze().load()
    grid = Grid(*(fits[name].to_numpy() for name in ("lat", "lon", "land")))
    n, count, dates = (fits[f"sample_{name}"].to_numpy() for name in ("n", "count", "date_bp"))
    cell = grid.nearest_land(fits["sample_lat"].to_numpy(), fits["sample_lon"].to_numpy())[0]
    solver = Solver(grid, Periods(), AGE, fits.attrs["checks"][0][0]["steps"], cell, dates)

    def best(origin, s_bounds):
        def loss(x):
            table = [[x[k] / 100, 50 * x[2 + k], 50 * x[2 + k], 0, 0, 0.5, 2.5] for k in (0, 1)]
            q = x[4] / 100 + (1 - x[4] / 50) * solver.solve(origin, np.array([table]))[0]
            return -(count * np.log(q) + (n - count) * np.log(1 - q) + np.log(2) * (n == 2) * (count == 1)).sum()

        bounds = [s_bounds, (0.2, 50), (0.02, 2), (0.02, 2), (1e-4, 3)]
        return -optimize.minimize(loss, [np.clip(12, *s_bounds), 4, 1, 1, 1], bounds=bounds).fun

    region = np.flatnonzero(fits["in_region"].to_numpy()[grid.land])
    profile = [best(origin, (0.2, 50)) for origin in region]
    np.testing.assert_allclose(fits["loglik"].to_numpy()[grid.land][region], profile, atol=0.1)
    for side in ("low", "high"):
        end = 100 * float(fits[side].sel(parameter="s")[0])
        assert max(best(origin, (end, end)) for origin in region) == pytest.approx(max(profile) - 1.92, abs=0.15)


def test_a_killed_search_resumes_on_one_worker_to_the_same_result(data, store, tmp_path):
    out = tmp_path / "fit.zarr"
    arguments = [
        "spatial",
        "fit",
        data,
        f"--allele-age={AGE}",
        "--model=a",
        *SMALL_MAP_FLAGS,
        "--out",
        out,
        "--workers=1",
    ]
    with started(*arguments, log=tmp_path / "log") as driver:
        wait_for(lambda: blocks_done(out, f"A-{AGE}-search-1.1"))
        driver.terminate()
    assert not (out / ".zgroup").exists()
    result = paleosweep(*arguments)
    assert "24 of 24 blocks are already done" in result.stderr
    assert "The 95% region has" in result.stderr
    assert "Step-size error" in result.stderr
    xarray.testing.assert_identical(open_store(out), open_store(store))
    exported = pd.read_csv(io.StringIO(paleosweep("export", out, "origins").stdout), sep="\t")
    pd.testing.assert_frame_equal(exported, export(store, "origins"), check_dtype=False)


def test_aic_prefers_the_model_that_made_the_data_at_each_age(fixed, tmp_path):
    data = simulated(tmp_path, sigma_x=80, sigma_y=15)
    fits = fixed(data, model=["C", "A", "B"], allele_age=[AGE, 4000])
    assert (fits["best_loglik"].diff("model") > -0.2).all()
    models = export(tmp_path / "fit.zarr", "models").query("allele_age == @AGE").set_index("model")
    assert models.loc["B", "delta_aic"] == 0
    assert models.loc["A", "delta_aic"] > 20
    # An allele that arose after the split has one period.
    young = export(tmp_path / "fit.zarr", "parameters").query("allele_age == 4000")
    assert young[["start_bp", "end_bp"]].drop_duplicates().to_numpy().tolist() == [[4000, 0]]
    assert fits.attrs["checks"][1][1]["widening"] > 2


def test_groups_and_reads_give_their_overdispersion_and_error_rate(fixed, tmp_path):
    table = design().assign(individuals=np.where(np.arange(1500) % 5, np.nan, 50))
    data = simulated(tmp_path, table, depth=3, overdispersion=0.08, error_rate=0.005)
    fits = fixed(data)
    assert set(fits.attrs["samples"]["used"]) == {"groups", "with reads"}
    assert holds(fits, "overdispersion", 0.08)
    assert holds(fits, "error_rate", 0.005)
    assert holds(fits, "s", TRUTH["s"])
    assert fixed(data, "binomial.zarr", overdispersion=0).attrs["checks"][0][0]["widening"] > 3


def test_dominance_is_fitted_and_periods_can_be_many(fixed, tmp_path):
    data = simulated(tmp_path, design(6000), s=0.045, dominance=1, splits=())
    fits = fixed(data, dominance=None, splits=())
    assert fits["low"].sel(parameter="dominance").item() > 0.7
    assert holds(fits, "s_per_allele", 0.045)
    assert holds(fixed(data, "three.zarr", dominance=1, splits=(2500, 6000)), "s", [0.045] * 3)


def test_a_fitted_density_frees_s_from_the_starting_frequency(fixed, tmp_path):
    data = simulated(tmp_path, design(6000), s=0.05, density=0.005, splits=())
    assumed = fixed(data, splits=())
    assert not holds(assumed, "s", 0.05)
    assert "The data reject this allele age or density" in spatial_summary(tmp_path / "fit.zarr")
    fits = fixed(data, "free.zarr", density=None, splits=())
    assert holds(fits, "s", 0.05)
    assert holds(fits, "density", 0.005)
    foreseen = assumed.attrs["checks"][0][0]["free_density"]
    assert foreseen["s"] == pytest.approx(fits["estimate"].sel(parameter="s").item(), rel=0.03)
    assert foreseen["gain"] == pytest.approx((fits["best_loglik"] - assumed["best_loglik"]).item(), abs=0.5)


def test_stray_old_calls_do_not_decide_the_origin(data, store, cluster, tmp_path):
    strays = pd.DataFrame({"date_bp": [30_000, 11_900, 11_500], "lat": 52, "lon": 3, "ploidy": 1, "genotype": 2})
    strays.to_csv(tmp_path / "strays.csv", index=False)
    options = {"allele_age": AGE, "model": "A", "cluster": cluster, **SMALL_MAP}
    found = fit([data, tmp_path / "strays.csv"], out=tmp_path / "fit.zarr", **options)
    for name in ("origin_lat", "origin_lon"):
        assert found[name].item() == open_store(store)[name].item()


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"origin": (40, 4)}, "at sea or on an island"),
        ({}, {"origin": (20, 48)}, "off the map"),
        ({"genotype": 0}, {}, "no sample on the map has the derived allele"),
        ({"lat": lambda t: t["lon"], "lon": 50}, {}, "latitude and longitude swapped"),
        ({"date_bp": 20_000}, {}, "older than --allele-age"),
        ({}, {"allele_age": 5}, "--allele-age must be"),
        ({}, {"model": "D"}, "--model must be one of A, B, C"),
        ({}, {"s_range": (0.1, 0.01)}, "lower bound first"),
    ],
)
def test_a_hopeless_fit_is_refused_and_leaves_nothing(data, fixed, tmp_path, change, options, message):
    pd.read_csv(data).assign(**change).to_csv(tmp_path / "changed.csv", index=False)
    with pytest.raises(InputError, match=message):
        fixed(tmp_path / "changed.csv", max_move_km=50, **options)
    assert not (tmp_path / "fit.zarr").exists()


def test_a_store_is_not_reused_for_other_options_or_data(data, store, fixed, tmp_path):
    shutil.copytree(store, tmp_path / "fit.zarr")
    with pytest.raises(InputError, match="other options"):
        fixed(data)
    with pytest.raises(InputError, match="other input"):
        fixed(simulated(tmp_path, seed=1), origin=None)


def test_maps_are_drawn_as_stills_and_an_animation(store, tmp_path):
    figure = draw_map(store, out=tmp_path / "map.pdf", view="spread", dates=[6000, 0])
    assert [axis.get_title() for axis in figure.axes[:2]] == ["6,000 years BP", "Present"]
    np.testing.assert_array_equal(
        figure.axes[1].collections[-1].get_array().filled(np.nan), open_store(store)["frequency"][0, 0, -1]
    )
    assert paleosweep("spatial", "map", store, "--out", tmp_path / "map.png").stderr == ""
    draw_map(store, out=tmp_path / "map.gif")
    with Image.open(tmp_path / "map.gif") as animation, Image.open(tmp_path / "map.png") as still:
        assert animation.n_frames == open_store(store).sizes["date_bp"]
        assert np.std(still) > 20


def test_the_command_simulates_what_python_does(data):
    flags = [f"--allele-age={AGE}", "--origin=48,20", "--s=0.12,0.04", "--sigma-x=50", "--error-rate=0.01"]
    result = paleosweep("spatial", "simulate", data.parent / "design.csv", *flags, *SMALL_MAP_FLAGS)
    pd.testing.assert_frame_equal(
        pd.read_csv(io.StringIO(result.stdout), sep="\t"), pd.read_csv(data), check_dtype=False
    )
