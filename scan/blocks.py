"""What a worker does with a block of SNPs."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..deploy import Block
from ..deploy.chunks import read_rows
from .counts import CountBlock, Counts
from .filters import OK, filter_status, is_one_generation
from .options import S_LIMIT, Options

_HITS = 10


@dataclass(frozen=True)
class Model:
    generations: NDArray  # the sampled ones, oldest first
    ne: NDArray  # of each generation after the oldest
    options: Options


def _fit(model: Model, counts: Counts, status: NDArray) -> dict[str, NDArray]:
    """Every SNP's results, NaN where its status is not ok."""
    # Only workers pay to import JAX.
    from .kernel import fit

    rows, options = np.flatnonzero(status == OK), model.options
    fits = fit(
        counts.sample_size[rows],
        counts.allele_count[rows],
        model.generations,
        ne=model.ne,
        log10_lambda=options.log10_lambda,
        rounds=options.rounds,
        components=options.components,
    )
    log_p = fits.log_p.astype(float)
    found = {
        "s": fits.s,
        "initial_freq": fits.initial_frequency,
        "s_mean": fits.s.mean(axis=1),
        "s_rms": np.sqrt(np.einsum("ij,ij->i", fits.s, fits.s) / len(model.ne)),
        "lr": fits.lr,
        "p": np.exp(log_p),
        "neg_log10_p": -log_p / np.log(10),
        "at_bound": (np.abs(fits.s) > S_LIMIT - 1e-6).any(axis=1),
    }
    status = status.copy()
    status[rows[~fits.converged]] = "not_converged"
    results = {"status": status}
    for name, values in found.items():
        blank = False if values.dtype == bool else np.nan
        values[~fits.converged] = blank
        results[name] = np.full((len(status), *values.shape[1:]), blank, values.dtype)
        results[name][rows] = values
    return results


def _tally(results: dict[str, NDArray], rows: slice) -> dict:
    """What the summary needs of a block."""
    scores = np.nan_to_num(results["neg_log10_p"], nan=-1)
    best = [row for row in np.argsort(-scores, kind="stable")[:_HITS].tolist() if scores[row] >= 0]
    return {
        "status": Counter(results["status"].tolist()),
        "at_bound": int(results["at_bound"].sum()),
        "best": [(scores[row], rows.start + row) for row in best],
    }


def fit_block(model: Model, source: CountBlock, rows: slice) -> Block:
    sites, counts = source.sites(), source.counts()
    results = _fit(model, counts, filter_status(sites, counts, model.generations, model.options))
    # The last 8 of 24 bits are far below the fit's tolerance, and would not compress.
    results["s"].view(np.uint32)[...] &= 0xFFFFFF00
    n, d = counts.totals()
    arrays = {
        **{name: getattr(sites, name) for name in ("chrom", "pos", "id", "other_allele", "effect_allele")},
        "n": n,
        "freq": d / np.where(n, n, np.nan),
        "sample_size": counts.sample_size,
        "count": counts.allele_count,
        **results,
    }
    return Block(arrays, _tally(results, rows))


def shuffle_block(model: Model, source: CountBlock, rows: slice, store: Path, permutation: int) -> Block:
    """Fit the SNPs that the real scan did, with the dates shuffled."""
    counts = source.shuffled((model.options.seed, permutation))
    status = read_rows(store / "status", rows)
    status[status == "not_converged"] = OK
    status[(status == OK) & is_one_generation(counts)] = "one_generation"
    results = _fit(model, counts, status)
    del results["s"], results["initial_freq"]
    arrays = {f"shuffled_{name}": values for name, values in results.items()}
    return Block(arrays, _tally(results, rows), leading=(permutation - 1,))
