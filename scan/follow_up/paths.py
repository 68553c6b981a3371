"""Frequency paths drawn from their posterior, given s(t): filter forward, then sample backward."""

from collections.abc import Iterator
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from ..kernel.bmws import Filtered, Series
from ..kernel.directions import responses
from ..kernel.fitting import compile_for_tiles, regression_tile, tile_width
from ..kernel.newton import Curvature, Parameters, fisher
from ..kernel.optimise import filter_at
from ..store import Model
from .fitted import Fitted


@partial(compile_for_tiles, static_argnames="components")
def _filter_tile(parameters: Parameters, series: Series, components: int) -> tuple[Filtered, Curvature]:
    filtered = filter_at(parameters, series, components)
    return filtered, fisher(filtered, parameters.s, series)


class Observed:
    """One SNP's data, to be filtered under many draws of the parameters.

    Those are s [transition, draw], the prior's log odds [draw] and the loadings [covariate, draw].
    """

    def __init__(self, model: Model, snp: Fitted) -> None:
        self.snp, self.times, self._components = snp, model.generations[0] - model.generations, model.options.components
        self.n, self.d = np.zeros((2, len(model.ne) + 1))
        self.n[self.times], self.d[self.times] = snp.sample_size, snp.allele_count
        self._chromosomes, self._width = 2 * model.ne, tile_width(len(model.ne) * self._components, 1)
        n, d = (jnp.asarray(np.tile(x[:, None], self._width), jnp.float32) for x in (self.n, self.d))
        lanes, sampled = snp.copies(self._width), jnp.asarray(self.times)
        regression = lanes.covariates and regression_tile(lanes.covariates, sampled, len(model.ne))
        dominance = None if lanes.dominance is None else jnp.asarray(lanes.dominance, jnp.float32)
        self._series = Series(n, d, jnp.asarray(self._chromosomes, jnp.float32), sampled, regression, dominance)

    def at_fit(self, draws: int) -> tuple[NDArray, NDArray, NDArray]:
        fits = self.snp.copies(draws)
        return fits.s.T, logit(fits.initial_frequency), fits.loadings.T

    def _tiles(self, s: NDArray, log_odds: NDArray, loadings: NDArray) -> Iterator[tuple[Filtered, Curvature]]:
        """The last tile is filled up with the first draws again."""
        for start in range(0, len(log_odds), self._width):
            draws = np.arange(start, start + self._width) % len(log_odds)
            own = (jnp.asarray(x[..., draws], jnp.float32) for x in (s, log_odds, loadings) if len(x))
            yield _filter_tile(Parameters(*own), self._series, self._components)

    def loglik(self, s: NDArray, log_odds: NDArray, loadings: NDArray) -> NDArray:
        tiles = self._tiles(s, log_odds, loadings)
        return np.concatenate([filtered.loglik for filtered, _ in tiles])[: len(log_odds)]

    def information(self, shapes: NDArray) -> NDArray:
        """At the fit, on the prior's log odds, these shapes of s(t) and the loadings."""
        curvature = next(self._tiles(*self.at_fit(1)))[1]
        information, memory, coupling = jax.tree.map(lambda x: np.asarray(x)[..., 0].astype(float), curvature)
        response = responses(shapes, memory)
        own = response.T @ (information[:, None] * response)
        if coupling is None:
            return own
        cross = response[1:].T @ (information[1:, None] * coupling.response)
        return np.block([[own, cross], [cross.T, coupling.information]])

    def paths(self, random: np.random.Generator, s: NDArray, log_odds: NDArray, loadings: NDArray) -> NDArray:
        """A frequency path [generation, draw] for each draw, oldest first."""
        chosen = [_choose_history(random, filtered) for filtered, _ in self._tiles(s, log_odds, loadings)]
        a, b, segregating, *undo = (np.hstack(parts)[:, : len(log_odds)] for parts in zip(*chosen, strict=True))
        a, b = a + self.d[:, None], b + (self.n - self.d)[:, None]
        # An allele can only be lost or fixed once the calls that are left all agree.
        last = np.flatnonzero(self.n)[-1]
        absorbed_at = float(2 * self.d[last] > self.n[last])
        h = 0.5 if self.snp.dominance is None else self.snp.dominance
        path = np.empty(a.shape)
        for t in reversed(range(len(path))):
            if t < len(s):
                # The next generation is a binomial sample of this one, once any shift and selection are undone.
                f = expit(undo[0][t] + undo[1][t] * logit(path[t + 1])) if undo else path[t + 1]
                unselected = f / (1 + s[t] * (h + (1 - 2 * h) * f) * (1 - f))
                a[t] += self._chromosomes[t] * unselected
                b[t] += self._chromosomes[t] * (1 - unselected)
            path[t] = np.where(segregating[t], random.beta(a[t], b[t]), absorbed_at)
        return path


def _choose_history(random: np.random.Generator, filtered: Filtered) -> list[NDArray]:
    """For each draw, a component's a and b, and whether the allele still segregates, each [generation, draw].

    With covariates, the intercept and slope [transition, draw] that undo each shift in the log odds follow.
    """
    weights = np.asarray(filtered.segregating)[0]
    draws = np.arange(weights.shape[1])
    component = (weights[:-1].cumsum(axis=0) < random.random(len(draws))).sum(axis=0)
    a, b, segregating, shift = jax.tree.map(lambda x: np.asarray(x)[:, component, draws], filtered[1:])
    history = [a, b, segregating >= segregating[0] * random.random(len(draws))]
    if shift:
        history += [np.log(shift.a / shift.b) - np.log(a[1:] / b[1:]) / shift.stretch, 1 / shift.stretch]
    return history
