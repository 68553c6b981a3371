import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import optimize, stats

from paleosweep.scan.newton import Curvature, Parameters, newton_step
from paleosweep.scan.null import normal_score
from tests.oracles import dense_information, null_weights, weighted_chi_square_tail

GENERATIONS = 40


def random_curvature(seed):
    random = np.random.default_rng(seed)
    information = random.exponential(5, GENERATIONS) * (random.random(GENERATIONS) < 0.6) + np.eye(GENERATIONS)[-1]
    return information, random.uniform(0.85, 1, GENERATIONS)


def lanes(*arrays, width=1):
    return [jnp.tile(jnp.float32(x)[..., None], width) for x in arrays]


@pytest.mark.parametrize("smoothing", [10.0, 1e3, 1e6])
@pytest.mark.parametrize("limit", [10.0, 0.05])
@pytest.mark.parametrize("seed", range(3))
def test_step_solves_the_bounded_quadratic_problem(smoothing, limit, seed):
    information, memory = random_curvature(seed)
    random, difference = np.random.default_rng(seed), np.diff(np.eye(GENERATIONS)[1:], axis=0)
    point, gradient = np.r_[0, random.normal(0, 0.003, GENERATIONS - 1)], random.normal(0, 2, GENERATIONS)
    hessian = dense_information(information, memory) + 2 * smoothing * difference.T @ difference
    total = gradient + 2 * smoothing * difference.T @ difference @ point
    root = np.linalg.cholesky(hessian)
    expected = optimize.lsq_linear(root.T, -np.linalg.solve(root, total), (-limit, limit), method="bvls").x

    low, high = (Parameters(*lanes(np.full(GENERATIONS - 1, x), x)) for x in (-limit, limit))
    arguments = Parameters(*lanes(gradient[1:], gradient[0])), Curvature(*lanes(information, memory))
    step = jax.jit(newton_step)(*lanes(point[1:]), *arguments, jnp.float32(smoothing), low, high)
    np.testing.assert_allclose(np.r_[step.log_odds, step.s[:, 0]], expected, atol=3e-4, rtol=1e-3)


@pytest.mark.parametrize("smoothing", [10.0, 1e3, 1e7])
def test_p_values_match_the_exact_weighted_chi_square(smoothing):
    information, memory = random_curvature(0)
    weights = null_weights(information, memory, smoothing)
    lr = weights.sum() * np.array([0.05, 0.5, 0.95, 1, 1.05, 2])
    lr = np.r_[lr, weights.sum() + np.array([10, 30, 100, 1000])]
    z = normal_score(jnp.float32(lr), Curvature(*lanes(information, memory, width=len(lr))), jnp.float32(smoothing))
    exact = [weighted_chi_square_tail(weights, q) for q in lr]
    np.testing.assert_allclose(stats.norm.sf(np.asarray(z, float)), exact, rtol=0.2)
    np.testing.assert_allclose(stats.norm.sf(z[:6]), exact[:6], atol=0.02)
