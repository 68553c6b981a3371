import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import optimize, stats

from paleosweep.scan.kernel.bmws import Regression
from paleosweep.scan.kernel.loadings import couple
from paleosweep.scan.kernel.newton import Curvature, Parameters, newton_step
from paleosweep.scan.kernel.null import normal_score
from tests.oracles import dense_information, null_weights, weighted_chi_square_tail

GENERATIONS = 40


def random_curvature(seed):
    random = np.random.default_rng(seed)
    information = random.exponential(5, GENERATIONS) * (random.random(GENERATIONS) < 0.6) + np.eye(GENERATIONS)[-1]
    return information, random.uniform(0.85, 1, GENERATIONS)


def lanes(*arrays, width=1):
    return [jnp.tile(jnp.float32(x)[..., None], width) for x in arrays]


def with_loadings(information, memory, loadings, width=1):
    """A migration, noise in the covariates, and the curvature that they give."""
    pushes = np.random.default_rng(0).normal(0, 0.03, (GENERATIONS - 1, loadings))
    pushes[12:15, :1] += 0.3
    own = lanes(information, memory, width=width)
    regression = Regression(*lanes(pushes, np.zeros(loadings), np.eye(loadings), width=width))
    return pushes, Curvature(*own, couple(regression, 1 + 0 * own[0][1:], *own) if loadings else None)


@pytest.mark.parametrize("loadings", [0, 3])
@pytest.mark.parametrize("smoothing", [10.0, 1e3, 1e6])
@pytest.mark.parametrize("limit", [10.0, 0.05])
@pytest.mark.parametrize("seed", range(3))
def test_step_solves_the_bounded_quadratic_problem(smoothing, limit, seed, loadings):
    information, memory = random_curvature(seed)
    pushes, curvature = with_loadings(information, memory, loadings)
    random, difference = np.random.default_rng(seed), np.diff(np.eye(GENERATIONS + loadings)[1:GENERATIONS], axis=0)
    point = np.r_[0, random.normal(0, 0.003, GENERATIONS - 1), np.zeros(loadings)]
    gradient, bound = random.normal(0, 2, len(point)), np.r_[np.full(GENERATIONS, limit), np.full(loadings, np.inf)]
    hessian = dense_information(information, memory, pushes) + 2 * smoothing * difference.T @ difference
    total = gradient + 2 * smoothing * difference.T @ difference @ point
    root = np.linalg.cholesky(hessian)
    expected = optimize.lsq_linear(root.T, -np.linalg.solve(root, total), (-bound, bound), method="bvls").x

    low, high = (Parameters(*lanes(np.full(GENERATIONS - 1, x), x)) for x in (-limit, limit))
    slopes = Parameters(*lanes(gradient[1:GENERATIONS], gradient[0], gradient[GENERATIONS:])[: 3 if loadings else 2])
    step = jax.jit(newton_step)(*lanes(point[1:GENERATIONS]), slopes, curvature, jnp.float32(smoothing), low, high)
    found = np.r_[step.log_odds, step.s[:, 0], step.loadings[:, 0] if loadings else []]
    np.testing.assert_allclose(found, expected, atol=3e-4, rtol=1e-3)


@pytest.mark.parametrize("loadings", [0, 3])
@pytest.mark.parametrize("smoothing", [10.0, 1e3, 1e7])
def test_p_values_match_the_exact_weighted_chi_square(smoothing, loadings):
    information, memory = random_curvature(0)
    pushes, curvature = with_loadings(information, memory, loadings, width=10)
    weights = null_weights(information, memory, smoothing, pushes)
    lr = weights.sum() * np.array([0.05, 0.5, 0.95, 1, 1.05, 2])
    lr = np.r_[lr, weights.sum() + np.array([10, 30, 100, 1000])]
    z = jax.jit(normal_score)(jnp.float32(lr), curvature, jnp.float32(smoothing))
    exact = [weighted_chi_square_tail(weights, q) for q in lr]
    ratio = stats.norm.sf(np.asarray(z, float)) / exact
    np.testing.assert_allclose(ratio[:-1], 1, atol=0.2)
    # This P is about 1e-218, beyond where the loadings' term is interpolated.
    assert ratio[-1] == pytest.approx(1, abs=0.5 if loadings else 0.2)
    np.testing.assert_allclose(stats.norm.sf(z[:6]), exact[:6], atol=0.02)
