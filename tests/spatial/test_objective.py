from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

from paleosweep.spatial.land import build_grid
from paleosweep.spatial.likelihood import Kind, Likelihood, Observations
from paleosweep.spatial.objective import Objective
from paleosweep.spatial.optimise import bounded_step
from paleosweep.spatial.options import FitOptions, MapOptions, Periods
from paleosweep.spatial.problem import Problem
from tests.spread import SMALL_MAP


def mixed(cells, rows=400):
    random = np.random.default_rng(0)
    kind = random.integers(4, size=rows)
    n = np.choose(kind, [random.integers(1, 3, rows), random.integers(1, 300, rows), random.integers(1, 9, rows), 0])
    likelihoods = np.where(kind[:, None] == Kind.LIKELIHOODS, random.dirichlet([0.4] * 3, rows), 1)
    dates = 500.0 * random.integers(20, size=rows)
    return Observations(
        random.integers(cells, size=rows), dates, kind, 1.0 * n, 1.0 * random.binomial(n, 0.3), likelihoods
    )


def plain_loglik(kind, n, count, likelihoods, p, e, rho):
    q = e + (1 - 2 * e) * p
    if kind == Kind.CALL:
        return stats.binom.logpmf(count, n, q)
    if kind == Kind.GROUP:
        return stats.betabinom.logpmf(count, n, q * (1 / rho - 1), (1 - q) * (1 / rho - 1))
    if kind == Kind.READS:
        q, likelihoods = e / 2 + (1 - e) * p, stats.binom.pmf(count, n, [e / 2, 0.5, 1 - e / 2])
    return np.log(stats.binom.pmf([0, 1, 2], 2, q) @ likelihoods)


def test_each_kind_of_observation_has_its_textbook_likelihood():
    data, frequency = mixed(5), np.array([0, 1e-4, 0.3, 0.9, 1])
    likelihood = Likelihood(data)
    assert len(likelihood.data.n) < len(data.n)
    expected = sum(plain_loglik(*row[2:], frequency[row[0]], 0.01, 0.05) for row in zip(*data, strict=True))
    found = likelihood.terms(frequency[likelihood.data.cell], 0.01, 0.05).loglik.sum() + likelihood.constant
    assert found == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("model", ["A", "B", "C"])
def test_the_gradient_matches_central_differences(model):
    grid = build_grid(MapOptions(**SMALL_MAP))
    problem = Problem(
        grid, mixed(grid.cells), model, 11_000, Periods(), FitOptions(dominance=None, density=None), (40, 20)
    )
    objective = Objective(problem)
    x = problem.parameters.vector(
        np.array([[0.1, 60, 30, 1, 0, 0.6, 1, 0.01, 0.1], [0.03, 20, 70, -2, 1, 0.6, 1, 0.01, 0.1]])
    )
    assert len(x) == {"A": 4, "B": 6, "C": 10}[model] + 4
    h = 1e-3 * np.eye(len(x))
    near, far = (objective.logliks(40, x + k * h) - objective.logliks(40, x - k * h) for k in (1, 2))
    np.testing.assert_allclose(objective.score(40, x).gradient, (8 * near - far) / 12e-3, rtol=1e-4, atol=1e-3)


def test_the_information_is_the_curvature_where_calls_are_as_expected():
    grid = build_grid(MapOptions(**SMALL_MAP))
    data = mixed(grid.cells)._replace(kind=np.zeros(400), n=np.full(400, 50.0))
    problem = Problem(grid, data, "B", 11_000, Periods(), FitOptions(error_rate=0.01), (40, 20))
    x = problem.parameters.vector(np.array([[0.1, 60, 30, 0, 0, 0.5, 2.5, 0, 0], [0.03, 20, 70, 0, 0, 0.5, 2.5, 0, 0]]))
    first = Objective(problem)
    pooled, q = first.likelihood.data, 0.01 + 0.98 * first.frequencies(40, x[None])[0][0]
    objective = Objective(replace(problem, data=pooled._replace(count=pooled.n * q)))
    rows = [objective.score(40, x - h).gradient - objective.score(40, x + h).gradient for h in 1e-3 * np.eye(len(x))]
    np.testing.assert_allclose(objective.score(40, x).information, np.array(rows) / 2e-3, rtol=1e-3, atol=0.01)


@given(st.integers(0, 10_000), st.integers(1, 12))
def test_the_bounded_step_is_the_best_one(seed, size):
    random = np.random.default_rng(seed)
    root, gradient = random.normal(size=(size + 1, size)), 3 * random.normal(size=size)
    low, high = (sign * random.random(size) * (random.random(size) < 0.7) for sign in (-1, 1))
    curvature = root.T @ root + 0.01 * np.eye(size)

    def loss(step):
        return step @ (curvature @ step / 2 - gradient)

    step = bounded_step(gradient, curvature, low, high)
    assert (step >= low - 1e-12).all()
    assert (step <= high + 1e-12).all()
    assert loss(step) <= optimize.minimize(loss, np.zeros(size), bounds=np.c_[low, high]).fun + 1e-7
