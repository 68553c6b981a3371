from itertools import product

import numpy as np
import pytest

from paleosweep.spatial.grid import Grid
from paleosweep.spatial.land import build_grid
from paleosweep.spatial.options import FitOptions, MapOptions, Periods
from paleosweep.spatial.solver import Solver, frequency_field
from tests.spread import KM, SMALL_MAP, explicit, flat_grid, one_copy, solve


@pytest.fixture(scope="module")
def coast():
    return build_grid(MapOptions(**SMALL_MAP))


def test_a_neutral_allele_spreads_and_drifts_as_a_gaussian():
    grid, generations, sigma, v = flat_grid(121, 161, 0.05), 20, np.array([12, 8]), np.array([1.5, -1])
    origin = grid.numbers[60, 80]
    p = solve(grid, origin, [0, *sigma, *v, 0.5], generations, 400)
    x, y = np.meshgrid(KM * (grid.lon - grid.lon[80]) - v[0] * generations, KM * grid.lat - v[1] * generations)
    # One copy among 2 x 2.5 chromosomes to the square km.
    height = 1 / (2 * 2.5) / (2 * np.pi * sigma.prod() * generations)
    expected = height * np.exp(-((x / sigma[0]) ** 2 + (y / sigma[1]) ** 2) / (2 * generations))
    assert np.abs(p - expected).max() < 0.01 * height
    assert p.sum() == pytest.approx(expected.sum(), rel=1e-3)


@pytest.mark.parametrize("s", [-0.05, 0.01, 0.3])
def test_an_isolated_cell_grows_logistically_at_any_step(s):
    grid = Grid(np.array([0.0, 1]), np.array([0.0, 1]), np.array([[True, False], [False, False]]))
    start = one_copy(grid, 0)[0]
    p = solve(grid, 0, [s, 50, 50, 1, 1, 0.5], 80, 2)[0, 0]
    assert p == pytest.approx(1 / (1 + (1 / start - 1) * np.exp(-s / 2 * 80)), rel=1e-12)


@pytest.mark.parametrize("v", [0, 2])
def test_the_front_moves_at_fishers_speed(v):
    grid, sigma, r = flat_grid(2, 2600, 0.05), 15, 0.08

    def front(generations):
        p = solve(grid, 0, [2 * r, sigma, sigma, v, 0, 0.5], generations, 4 * generations)[0]
        return np.interp(-0.5, -p, grid.lon * KM)

    # A pulled front lags by Bramson's logarithm.
    lag = 1.5 * sigma / np.sqrt(2 * r) * np.log(1500 / 1000)
    assert (front(1500) - front(1000) + lag) / 500 == pytest.approx(v + sigma * np.sqrt(2 * r), rel=0.01)


@pytest.mark.parametrize("dominance", [0.5, 0.2, 1])
def test_steps_converge_to_the_explicit_solution(coast, dominance):
    table, origin = [0.12 / (2 * dominance), 70, 30, -2, 1, dominance], coast.numbers[4, 9]
    expected = explicit(coast, one_copy(coast, origin), table, 260, dt=0.1)
    assert 0.1 < expected.mean() < 0.95
    errors = [np.abs(solve(coast, origin, table, 260, n)[coast.land] - expected).max() for n in (128, 256, 512)]
    assert errors[2] < 1e-3
    assert errors[0] > 3.3 * errors[1] > 3.3**2 * errors[2]


def test_periods_follow_each_other_and_dates_are_interpolated(coast):
    table = np.array([[0.15, 40, 60, 0, -1, 0.5, 0.1], [0.02, 90, 20, 2.5, 0, 0.5, 0.1]])
    origin, dates = coast.numbers[5, 3], np.array([9001, 9000, 6123, 4000, 1777, 0])
    found = frequency_field(coast, Periods(splits=(4000, 20_000)), 9000, [600, 400], origin, table, dates)
    expected = [np.zeros(coast.cells), one_copy(coast, origin, 0.1)]
    for period, years in zip((0, 0, 1, 1), -np.diff(dates[1:]), strict=True):
        expected.append(explicit(coast, expected[-1], table[period, :6], years / 29, dt=0.1))
    np.testing.assert_allclose(found, expected, rtol=0.01, atol=1e-7)


def test_no_allele_crosses_a_coast_or_is_lost(coast):
    origin = coast.numbers[1, 7]
    p, area = solve(coast, origin, [0, 100, 100, 0, 0, 0.5], 500, 6), np.cos(np.radians(coast.lat))[:, None]
    assert np.nansum(p * area) == pytest.approx(np.nansum(coast.paint(one_copy(coast, origin)) * area), rel=1e-10)
    split = flat_grid(5, 9, 1)
    split.land[:, 4] = False
    p = solve(split, 0, [0.5, 100, 100, 2.5, 0, 0.5], 500, 50)
    assert (p[:, :4] > 0.99).all()
    assert (p[:, 5:] == 0).all()


@pytest.mark.parametrize(("steps", "dominance"), list(product([2, 30, 300], [0, 0.5, 1])))
def test_frequencies_stay_within_bounds_at_every_corner(steps, dominance):
    grid, bounds = build_grid(MapOptions(box=(55, 75, 0, 40))), FitOptions()
    corners = product(
        bounds.s_range, bounds.sigma_range, bounds.sigma_range, bounds.v_range, bounds.v_range, [dominance]
    )
    cell, dates = np.tile(np.arange(grid.cells), 3), np.repeat([26_000, 13_000, 0], grid.cells)
    solver = Solver(grid, Periods(splits=()), 26_367, [steps], cell, dates)
    p = solver.solve(grid.numbers[12, 25], np.array([[*corner, 2.5] for corner in corners])[:, None])
    assert p.min() >= 0
    assert 0 < p.max() <= 1


def test_sets_solved_together_equal_sets_solved_alone(coast):
    random, sets = np.random.default_rng(1), np.tile([0.08, 50, 40, 1, -1, 0.5, 2.5], (19, 3, 1))
    for number in range(1, 19):
        sets[number, random.integers(3), random.integers(6)] *= 1.1
    cell, dates = random.integers(coast.cells, size=200), random.uniform(0, 12_000, 200)
    solver = Solver(coast, Periods(splits=(3000, 7000)), 11_000, [20, 10, 8], cell, dates)
    np.testing.assert_allclose(solver.solve(30, sets), [solver.solve(30, one[None])[0] for one in sets], rtol=1e-12)


def test_pure_diffusion_is_near_stepadnas_accurate_solution(shared):
    theirs = np.load(shared / "reference/stepadna_tyr_diffusion.npz")
    grid = Grid(theirs["lat"] * 1.0, theirs["lon"] * 1.0, theirs["land_bridged"])
    (origin,), _ = grid.nearest_land(*theirs["origin_lat_lon"][:, None])
    table = np.c_[theirs["params"] * [2, 1, 1, 1, -1], [[0.5, 2.5]] * 2]
    ours = frequency_field(grid, Periods((170,), 1), 910, [740, 170], origin, table, np.array([540]))[0]
    # Before it has met much coast, where their solver leaks.
    assert np.corrcoef(ours, theirs["p_tight"][0][grid.land])[0, 1] > 0.98
    assert ours.sum() == pytest.approx(theirs["p_tight"][0].sum(), rel=0.15)
