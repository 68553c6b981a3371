"""Slow, plain versions of the model, in float64, that share no code with the package."""

from functools import lru_cache

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import gammaln
from scipy import integrate, linalg, optimize, stats


@lru_cache(8)
def _transition(states, s, chromosomes):
    f = np.linspace(0, 1, states)
    selected = np.minimum(f * (1 + s / 2) / (1 + s * f / 2), 1)
    return stats.binom.pmf(np.arange(chromosomes + 1), chromosomes, selected[:, None])


def wright_fisher_loglik(n, d, s, chromosomes, a, b):
    """The exact hidden Markov model on copy numbers, from a Beta(a, b) frequency, oldest generation first."""
    states = 4001
    mass, loglik = np.diff(stats.beta.cdf((np.arange(states + 1) - 0.5) / (states - 1), a, b)), 0.0
    for t in range(len(n)):
        if t:
            mass = mass @ _transition(len(mass), s[t - 1], chromosomes[t - 1])
        if n[t]:
            mass *= stats.binom.pmf(d[t], n[t], np.linspace(0, 1, len(mass)))
            loglik += np.log(mass.sum())
            mass /= mass.sum()
    return loglik


def wright_fisher_posterior(n, d, s, chromosomes, a, b):
    """The same model's posterior [generation, copies] under a constant s, and its mean squared step in frequency."""
    f, move = np.linspace(0, 1, chromosomes + 1), _transition(chromosomes + 1, s, chromosomes)
    seen = stats.binom.pmf(d[:, None], n[:, None], f)
    past, future = [stats.beta.pdf(f, a, b) * seen[0]], [np.ones_like(f)]
    for t in range(1, len(n)):
        past.append(past[-1] @ move * seen[t])
        future.insert(0, move @ (seen[-t] * future[0]))
    past, future, total = np.array(past), np.array(future), past[-1].sum()
    step = np.einsum("ti,ij,tj->", past[:-1], move * np.subtract.outer(f, f) ** 2, (seen * future)[1:])
    return past * future / total, step / total / (len(n) - 1)


def _log_beta(a, b):
    return gammaln(a) + gammaln(b) - gammaln(a + b)


def _shifted_frequency(f, shift, edge=0.03):
    p, q = (z + jnp.hypot(z, 2 * edge) for z in (f - edge**2 / f + shift, 1 - f - edge**2 / (1 - f) - shift))
    return p / (p + q)


def plain_loglik(n, d, s, chromosomes, a, b, shift=None):
    """One beta with two spikes, as a textbook forward algorithm on raw moments. Needs `jax.enable_x64`."""

    def observe(a, b, weights, n, d):
        choose = gammaln(n + 1) - gammaln(d + 1) - gammaln(n - d + 1)
        beta_binomial = choose + _log_beta(a + d, b + n - d) - _log_beta(a, b)
        weights += jnp.array([jnp.where(d == 0, 0, -1e9), beta_binomial, jnp.where(d == n, 0, -1e9)])
        return a + d, b + n - d, weights

    def generation(state, row):
        (a, b, weights), (n, d, s, k, shift) = state, row
        h, c = s / 2, a + b
        m, g = a / c, c / (c + 2)
        het = m * (1 - m) * c / (c + 1)
        mean = m + h * het
        variance = m * (1 - m) / (c + 1) * (1 + 2 * h * (1 - 2 * m) * g + h**2 * (1 - 2 * m) ** 2 * g)
        variance += het * (1 + h * (1 - 2 * m) * g) / k
        log_lost = _log_beta(a, b + k * (1 + h)) - _log_beta(a, b)
        log_fixed = _log_beta(a + k * (1 - h), b) - _log_beta(a, b)
        fixed = jnp.exp(log_fixed)
        left = 1 - jnp.exp(log_lost) - fixed
        first, second = (mean - fixed) / left, (variance + mean**2 - fixed) / left
        c = (first - second) / jnp.maximum(second - first**2, (first - second) / (4 * k))
        leaked = weights[1] + jnp.array([log_lost, jnp.log(left), log_fixed])
        weights = jnp.logaddexp(weights.at[1].set(-1e9), leaked)
        if shift is not None:
            moved, slope = jax.jvp(lambda f: _shifted_frequency(f, shift), (first,), (jnp.ones_like(first),))
            first, c = moved, c * moved * (1 - moved) / (first * (1 - first) * slope**2)
        return observe(first * c, (1 - first) * c, weights, n, d), None

    state = observe(a, b, jnp.array([-1e9, 0, -1e9]), n[0], d[0])
    (_, _, weights), _ = jax.lax.scan(generation, state, (n[1:], d[1:], s, chromosomes, shift))
    return jax.nn.logsumexp(weights)


@jax.jit
@jax.value_and_grad
def _cost(parameters, n, d, chromosomes, smoothing):
    x, s = parameters[0], parameters[1:]
    return smoothing * (jnp.diff(s) ** 2).sum() - plain_loglik(n, d, s, chromosomes, 1 + 100 * x, 101 - 100 * x)


class PlainFit:
    """Equation 18 for one SNP, maximised by SciPy's L-BFGS-B over every generation's s and the prior."""

    def __init__(self, n, d, ne, log10_lambda):
        n, d = np.asarray(n, float), np.asarray(d, float)
        self.arguments = (n, d, np.broadcast_to(2.0 * ne, len(n) - 1), 10.0**log10_lambda)
        neutral = self._minimise(np.r_[d.sum() / n.sum(), np.zeros(len(n) - 1)], 0)
        best = self._minimise(neutral.x, 0.2)
        self.neutral_cost, self.s, self.lr = neutral.fun, best.x[1:], 2 * (neutral.fun - best.fun)

    def cost(self, parameters):
        with jax.enable_x64():
            value, gradient = _cost(parameters, *self.arguments)
            return float(value), np.asarray(gradient)

    def lr_at(self, s, initial_frequency):
        """The likelihood ratio that another fit's estimates reach on this objective."""
        return 2 * (self.neutral_cost - self.cost(np.r_[(102 * float(initial_frequency) - 1) / 100, s])[0])

    def constant_lr(self):
        """The likelihood ratio of the best constant s."""
        best = optimize.minimize(
            lambda x: self.cost(np.r_[x[0], np.full(len(self.s), x[1])])[0],
            [0.5, 0],
            method="Nelder-Mead",
            bounds=[(0, 1), (-0.2, 0.2)],
        )
        return 2 * (self.neutral_cost - best.fun)

    def _minimise(self, start, limit):
        bounds = [(0, 1)] + [(-limit, limit)] * (len(start) - 1)
        options = {"maxiter": 20_000, "maxfun": 40_000, "ftol": 1e-13, "gtol": 1e-6}
        return optimize.minimize(self.cost, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)


def dense_information(information, memory, pushes=None):
    """The Fisher matrix of (the prior's log odds, s, loadings), from its factored form.

    `pushes` [transition, loading] are those of loadings that have an information of 1 besides.
    """
    pushes = np.zeros((len(information) - 1, 0)) if pushes is None else pushes
    unit = np.eye(len(information) + pushes.shape[1])
    rows, loadings = [unit[0]], unit[len(information) :]
    for t in range(len(information) - 1):
        rows.append(memory[t] * rows[-1] + unit[t + 1] / 2 + pushes[t] @ loadings)
    return np.array(rows).T @ (information[:, None] * np.array(rows)) + loadings.T @ loadings


def null_weights(information, memory, smoothing, pushes=None):
    """Eigenvalues of (F + P)^-1 F, with the prior's log odds and any loadings profiled out of F."""
    whole, transitions = dense_information(information, memory, pushes), len(information) - 1
    fisher = np.linalg.inv(np.linalg.inv(whole + 1e-7 * np.eye(len(whole)))[1 : transitions + 1, 1 : transitions + 1])
    difference = np.diff(np.eye(transitions), axis=0)
    return linalg.eigvalsh(fisher, fisher + 2 * smoothing * difference.T @ difference).clip(0)


def weighted_chi_square_tail(weights, q):
    """P(sum of weighted chi-squares > q), by inverting the moment generating function along a bent contour."""

    def slope(t):
        return (weights / (1 - 2 * t * weights)).sum() - q - 1 / t

    start = optimize.brentq(slope, 1e-9, 0.5 / weights.max() - 1e-9)
    direction = np.exp(1j * np.pi / 3)

    def integrand(x):
        t = start + x * direction
        return (np.exp(-np.log(1 - 2 * t * weights).sum() / 2 - (t - start) * q) / t * direction).imag

    return np.exp(-start * q) * integrate.quad(integrand, 0, np.inf, limit=200)[0] / np.pi
