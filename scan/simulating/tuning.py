"""Power, bias and error of the fit on a sampling design, as the smoothing varies."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import xarray
from numpy.typing import NDArray

from ...deploy.errors import InputError
from ...deploy.keywords import check_number
from ..options import DEFAULT_NE, LAMBDAS, POWER_ALPHA, REPLICATES, S_LIMIT, Options
from .design import Design, choose_design
from .simulation import History, Scenario

_MOST_BATCHES = 50
_MOST_CELLS = 2**25


def usual_scenarios(design: Design, strength: float | None = None) -> dict[str, NDArray]:
    """Three shapes of s(t) with the same RMS. By default that takes an allele from about 0.2 to 0.5 over the series."""
    transitions = len(design.transitions)
    strength = min(3 / transitions, 0.1) if strength is None else strength
    check_number("strength", strength, 0, S_LIMIT / 2)
    progress = (np.arange(transitions) + 0.5) / transitions
    shapes = {"constant": 1 + 0 * progress, "reversing": np.cos(np.pi * progress), "recent": progress >= 0.5}
    return {name: strength * shape * (1 if name == "constant" else np.sqrt(2)) for name, shape in shapes.items()}


def passing_counts(scenario: Scenario, random: np.random.Generator, snps: int, min_maf: float) -> tuple[NDArray, ...]:
    """Sample sizes, counts and true frequencies of simulated SNPs that a scan would fit."""
    kept: list[list[NDArray]] = []
    for _ in range(_MOST_BATCHES):
        frequencies = scenario.frequencies(random, np.ones(snps, bool))
        n, d = scenario.design.sample(random, frequencies)
        minor = np.minimum(d.sum(axis=1), (n - d).sum(axis=1))
        passes = (minor > 0) & (minor >= min_maf * n.sum(axis=1)) & (np.count_nonzero(n, axis=1) > 1)
        kept.append([values[passes] for values in (n, d, frequencies)])
        if sum(len(batch[0]) for batch in kept) >= snps:
            return tuple(np.concatenate(values)[:snps] for values in zip(*kept, strict=True))
    raise InputError("hardly any simulated SNP passes --min-maf; lower it, or choose another --s or --initial-freq")


def _accuracy(s: NDArray, log_p: NDArray, truth: NDArray, alpha: float) -> dict[str, Any]:
    mean, (low, high) = s.mean(axis=0), np.quantile(s, [0.025, 0.975], axis=0)
    bias, deviation = np.sqrt(((mean - truth) ** 2).mean()), np.sqrt(s.var(axis=0).mean())
    totals = {"power": (log_p < np.log(alpha)).mean(), "bias": bias, "sd": deviation, "rmse": np.hypot(bias, deviation)}
    return totals | {"s_fitted": mean, "s_low": low, "s_high": high}


def tune(
    *,
    s: History | Mapping[str, History] | None = None,
    strength: float | None = None,
    log10_lambda: Sequence[float] = LAMBDAS,
    replicates: int = REPLICATES,
    alpha: float = POWER_ALPHA,
    ne: History = DEFAULT_NE,
    assumed_ne: History | None = None,
    dominance: float = 0.5,
    initial_freq: float | None = None,
    min_maf: float = Options.min_maf,
    rounds: int | None = None,
    seed: int = 0,
    **design: Any,
) -> xarray.Dataset:
    """Simulate each scenario of `s`, and fit it at each `log10_lambda`. The other keywords go to `choose_design`.

    `power`, `bias`, `sd` and `rmse` are over the dimensions scenario and log10_lambda. The attribute `recommended` is
    the log10_lambda with the least squared error over all scenarios.
    """
    grid = sorted(
        {
            Options(log10_lambda=x, min_maf=min_maf, rounds=rounds, seed=seed).log10_lambda
            for x in np.ravel(log10_lambda)
        }
    )
    chosen = choose_design(**design)
    check_number("replicates", replicates, 10, max(_MOST_CELLS // len(chosen.transitions), REPLICATES), Integral)
    check_number("alpha", alpha, 1e-300, 1)
    if not grid or (s is not None and strength is not None):
        raise InputError("give --s or --strength, not both" if grid else "give at least one --log10-lambda")
    histories = usual_scenarios(chosen, strength) if s is None else s if isinstance(s, Mapping) else {"s": s}
    scenarios = {name: Scenario.of(chosen, own, ne, dominance, initial_freq) for name, own in histories.items()}
    assumed = Scenario.of(chosen, ne=ne if assumed_ne is None else assumed_ne).ne
    # JAX loads only once the input has been checked.
    from ..kernel.fitting import fit

    random, found = np.random.default_rng(seed), []
    for scenario in scenarios.values():
        n, d, _ = passing_counts(scenario, random, replicates, min_maf)
        fits = (fit(n, d, chosen.generations, ne=assumed, log10_lambda=x, rounds=rounds) for x in grid)
        found.append([_accuracy(f.s[f.converged], f.log_p[f.converged], scenario.s, alpha) for f in fits])
    columns = {name: np.array([[cell[name] for cell in row] for row in found]) for name in found[0][0]}
    variables = {name: (("scenario", "log10_lambda", "generation")[: x.ndim], x) for name, x in columns.items()}
    variables["s_true"] = (("scenario", "generation"), np.array([scenario.s for scenario in scenarios.values()]))
    best = grid[int((columns["rmse"] ** 2).sum(axis=0).argmin())]
    return xarray.Dataset(
        variables,
        {"scenario": list(scenarios), "log10_lambda": np.array(grid, float), "generation": chosen.transitions},
        {"recommended": float(best), "alpha": alpha, "replicates": replicates},
    )
