"""Fit and test many SNPs: the array-in, array-out kernel that a scan maps over blocks."""

from functools import partial
from operator import itemgetter
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import log_ndtr
from numpy.typing import ArrayLike, NDArray

from ...deploy.compilers import compile_loops_whole
from ..options import DEFAULT_NE, Options
from ..reading.covariate_sums import CovariateSums
from .bmws import Regression, Series
from .loadings import solve
from .newton import Parameters
from .null import normal_score
from .optimise import Point, maximise
from .scores import project

compile_loops_whole()


class Fits(NamedTuple):
    """One row per SNP."""

    s: NDArray  # [SNP, transition], oldest first
    initial_frequency: NDArray  # where the fitted prior is centred
    lr: NDArray
    log_p: NDArray
    converged: NDArray
    # The rest are `Scores`, if there are directions to score.
    score: NDArray
    information: NDArray
    heterozygosity: NDArray
    lr_change: NDArray
    loadings: NDArray  # [SNP, covariate]: the change in frequency for each unit of it


compile_for_tiles = partial(jax.jit, compiler_options={"xla_cpu_prefer_vector_width": 512})
# Compiled apart from the fit, which then serves any number of directions.
_project_tile = compile_for_tiles(project, static_argnames="components")


@partial(compile_for_tiles, static_argnames=("rounds", "components"))
def _fit_tile(
    series: Series, smoothing: Array, stragglers: Array, rounds: int | None, components: int
) -> tuple[dict[str, Array], Point]:
    # The first phase is the neutral fit and the last the joint one, whatever estimates s between them.
    only_prior, only_s, both = (0.0, 1.0), (1.0, 0.0), (1.0, 1.0)
    phases = jnp.array([*([only_prior, only_s] * rounds if rounds else [only_prior]), both], jnp.float32)
    points, converged = maximise(series, smoothing, Parameters(*phases.T), stragglers, components)
    neutral, estimate, joint = (jax.tree.map(itemgetter(phase), points) for phase in (0, -2 if rounds else -1, -1))
    # The joint fit climbs from the neutral one, so only rounding can put it lower.
    lr = jnp.maximum(2 * (neutral.cost - joint.cost), 0)
    log_p = log_ndtr(-normal_score(lr, neutral.curvature, smoothing))
    s, log_odds, loadings = estimate.parameters
    results = {"s": s.T, "initial_frequency": jax.nn.sigmoid(log_odds), "lr": lr, "log_p": log_p}
    results["converged"] = converged.all(axis=0) & jnp.isfinite(log_p)
    return results if loadings is None else results | {"loadings": loadings.T}, joint


@partial(compile_for_tiles, static_argnames="transitions")
def regression_tile(sums: CovariateSums, times: Array, transitions: int) -> Regression:
    """With the SNPs last. The identity is the information of one more sample, which shows no effect."""
    delta, u, w, v = (jnp.moveaxis(x, 0, -1) for x in sums)
    change = jnp.zeros((transitions + 1, *u.shape)).at[times].set(delta, unique_indices=True)[1:]
    w += jnp.eye(len(u))[..., None]
    return Regression(change, solve(w, u[:, None])[0][:, 0], w / v)


def tile_width(cells: int, snps: int) -> int:
    """SNPs to a tile: what stays in a CPU's cache, or as many as fit on a GPU."""
    if jax.default_backend() == "cpu":
        return int(np.clip(2 ** int(np.log2(2**15 / cells + 1)), 32, 128))
    return min(2 ** int(np.log2(2**26 / cells)), max(2**12, 1 << (snps - 1).bit_length()))


def _is_major(sample_size: NDArray, count: NDArray) -> NDArray:
    """Whether the counted allele is the commoner one; a tie goes to the first generation that differs."""
    excess = 2 * count - sample_size
    total = excess.sum(axis=1)
    return np.where(total == 0, excess[np.arange(len(excess)), (excess != 0).argmax(axis=1)], total) > 0


def fit(
    sample_size: NDArray,
    count: NDArray,
    generations: NDArray,
    *,
    ne: ArrayLike = DEFAULT_NE,
    log10_lambda: float = Options.log10_lambda,
    rounds: int | None = Options.rounds,
    components: int = Options.components,
    shapes: NDArray | None = None,
    covariates: CovariateSums | None = None,
    dominance: ArrayLike | None = None,
) -> Fits:
    """Fit s(t) to allele counts [SNP, sample], in this process and with no filters.

    `generations` gives each column's generation before the present, oldest first. `ne` is a number, or one
    for each generation after the oldest, in the same order. `shapes` are the directions to score, if any.
    `dominance` is the counted allele's h, from 0 to 1, for all SNPs or for each.
    """
    n, d = np.asarray(sample_size, np.float32), np.asarray(count, np.float32)
    times = np.asarray(generations[0] - np.asarray(generations), np.int32)
    if len(times) < 2 or (np.diff(times) <= 0).any() or not n.shape == d.shape == (len(n), len(times)):
        raise ValueError("counts must be [SNP, sample], at two or more distinct generations, oldest first")
    transitions = int(times[-1])
    chromosomes = jnp.asarray(np.broadcast_to(2 * np.asarray(ne, np.float32), transitions))
    smoothing, sampled = jnp.float32(10**log10_lambda), jnp.asarray(times)
    # Always fitting the minor allele makes a swap of alleles negate s to the last bit.
    flip = _is_major(n, d)
    d = np.where(flip[:, None], n - d, d)
    if covariates:
        covariates = covariates._replace(u=np.where(flip[:, None], -covariates.u, covariates.u))
    h = None if dominance is None else np.where(flip, np.subtract(1, dominance), dominance)

    frequency, lr, log_p, heterozygosity, lr_change = np.zeros((5, len(n)), np.float32)
    directions = jnp.asarray(np.zeros((transitions, 0)) if shapes is None else shapes, jnp.float32)
    score, information = np.empty((2, len(n), directions.shape[1]), np.float32)
    s, converged = np.empty((len(n), transitions), np.float32), np.empty(len(n), bool)
    loadings = np.empty(covariates.u.shape if covariates else (len(n), 0), np.float32)
    fits = Fits(s, frequency, lr, log_p, converged, score, information, heterozygosity, lr_change, loadings)
    # Eight covariates take as much room as a component.
    width = tile_width(transitions * (components + fits.loadings.shape[1] // 8), len(n))
    waiting, before = np.arange(len(n)), np.inf
    while len(waiting):
        # A tile leaves its slowest SNPs behind, to be fitted again among their like, for as long as that helps.
        stragglers, before = width // 10 if width < len(waiting) < before / 2 else 0, len(waiting)
        for start in range(0, len(waiting), width):
            rows = waiting[start : start + width]
            tile = np.zeros((2, transitions + 1, width), np.float32)
            tile[0, times, : len(rows)], tile[1, times, : len(rows)] = n[rows].T, d[rows].T
            # Lanes beyond the last SNP have no calls, and borrow their other inputs.
            lanes = np.resize(rows, width)
            regression = covariates and regression_tile(covariates.take(lanes), sampled, transitions)
            own_h = None if h is None else jnp.asarray(h[lanes], jnp.float32)
            series = Series(tile[0], tile[1], chromosomes, sampled, regression, own_h)
            results, joint = _fit_tile(series, smoothing, stragglers, rounds, components)
            if shapes is not None:
                results |= _project_tile(joint, series, directions, components)._asdict()
            for name, part in results.items():
                getattr(fits, name)[rows] = np.asarray(part)[: len(rows)]
        waiting = waiting[~fits.converged[waiting] & (stragglers > 0)]
    # s = 0 is a constant too.
    np.minimum(lr_change, lr, out=lr_change)
    for signed in (fits.s, fits.score, fits.loadings):
        np.negative(signed, out=signed, where=flip[:, None])
    fits.initial_frequency[flip] = 1 - fits.initial_frequency[flip]
    return fits
