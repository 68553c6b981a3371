"""Frequency paths drawn from their posterior, given s(t): filter forward, then sample backward."""

from collections.abc import Iterator
from functools import partial

import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from . import bmws, prior
from .bmws import Filtered, Series
from .kernel import compile_for_tiles, tile_width
from .newton import Curvature, fisher


@partial(compile_for_tiles, static_argnames="components")
def _filter_tile(s: Array, log_odds: Array, series: Series, components: int) -> tuple[Filtered, Curvature]:
    filtered = bmws.forward(s, prior.mixture(log_odds, components), series)
    return filtered, fisher(filtered, series)


class Observed:
    """One SNP's counts, to be filtered under many draws of s [transition, draw] and of the prior's log odds [draw]."""

    def __init__(self, sample_size: NDArray, count: NDArray, generations: NDArray, ne: NDArray, components: int = 1):
        self.times = generations[0] - generations
        self.n, self.d = np.zeros((2, len(ne) + 1))
        self.n[self.times], self.d[self.times] = sample_size, count
        self._chromosomes, self._components, self._width = 2 * ne, components, tile_width(len(ne) * components, 1)
        n, d = (jnp.asarray(np.tile(x[:, None], self._width), jnp.float32) for x in (self.n, self.d))
        self._series = Series(n, d, jnp.asarray(self._chromosomes, jnp.float32), jnp.asarray(self.times))

    def _tiles(self, s: NDArray, log_odds: NDArray) -> Iterator[tuple[Filtered, Curvature]]:
        """The last tile is filled up with the first draws again."""
        for start in range(0, len(log_odds), self._width):
            draws = np.arange(start, start + self._width) % len(log_odds)
            own = (np.ascontiguousarray(x[..., draws], np.float32) for x in (s, log_odds))
            yield _filter_tile(*own, self._series, self._components)

    def loglik(self, s: NDArray, log_odds: NDArray) -> NDArray:
        return np.concatenate([filtered.loglik for filtered, _ in self._tiles(s, log_odds)])[: len(log_odds)]

    def curvature(self, s: NDArray, log_odds: float) -> tuple[NDArray, NDArray]:
        """The information and memory [generation] of `newton`, at one point."""
        _, (information, memory) = next(self._tiles(s[:, None], np.array([log_odds])))
        return np.asarray(information, float)[:, 0], np.asarray(memory, float)[:, 0]

    def paths(self, random: np.random.Generator, s: NDArray, log_odds: NDArray) -> NDArray:
        """A frequency path [generation, draw] for each draw, oldest first."""
        chosen = [_choose_history(random, filtered) for filtered, _ in self._tiles(s, log_odds)]
        a, b, segregating = (np.hstack(parts)[:, : len(log_odds)] for parts in zip(*chosen, strict=True))
        a, b = a + self.d[:, None], b + (self.n - self.d)[:, None]
        # An allele can only be lost or fixed once the calls that are left all agree.
        absorbed_at = float(self.d[np.flatnonzero(self.n)[-1]] > 0)
        path = np.empty(a.shape)
        for t in reversed(range(len(path))):
            if t < len(s):
                # The next generation is a binomial sample of this one, once selection is undone.
                unselected = path[t + 1] / (1 + s[t] / 2 * (1 - path[t + 1]))
                a[t] += self._chromosomes[t] * unselected
                b[t] += self._chromosomes[t] * (1 - unselected)
            path[t] = np.where(segregating[t], random.beta(a[t], b[t]), absorbed_at)
        return path


def _choose_history(random: np.random.Generator, filtered: Filtered) -> tuple[NDArray, NDArray, NDArray]:
    """For each draw, a component's a and b, and whether the allele still segregates, each [generation, draw]."""
    a, b, segregating = map(np.asarray, (filtered.a, filtered.b, filtered.segregating))
    draws = np.arange(a.shape[2])
    component = (segregating[0, :-1].cumsum(axis=0) < random.random(len(draws))).sum(axis=0)
    a, b, segregating = (x[:, component, draws] for x in (a, b, segregating))
    return a, b, segregating >= segregating[0] * random.random(len(draws))
