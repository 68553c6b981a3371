"""The test for polygenic selection: do a trait's effect sizes correlate with selection coefficients?"""

import bisect
import logging
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import stdtr

from ...deploy.errors import InputError
from ...deploy.keywords import several
from ..calibration.significance import false_discovery_rates
from ..options import Pruning
from ..run import Run
from .gwas import read_gwas
from .matching import Matcher

log = logging.getLogger(__name__)

Studies = str | PathLike | Sequence[str | PathLike] | Mapping[str, str | PathLike]

# Longer than all but a few stretches of linkage disequilibrium.
_BLOCK_BASES = 5_000_000
_FEWEST_BLOCKS = 10
_SUFFIXES = re.compile(r"(\.(b?gz|tsv|txt|csv|xlsx|glm|linear|logistic|hybrid|firth|assoc))+$", re.IGNORECASE)


def _named(gwas: Studies) -> dict[str, Path]:
    if isinstance(gwas, Mapping):
        return {name: Path(path) for name, path in gwas.items()}
    paths = list(dict.fromkeys(map(Path, several(gwas))))
    names = [_SUFFIXES.sub("", path.name) for path in paths]
    return {name if names.count(name) == 1 else str(path): path for name, path in zip(names, paths, strict=True)}


def prune(snps: pd.DataFrame, distance: int) -> pd.DataFrame:
    """Take the SNP with the smallest P, drop those within `distance` of it, and so on."""
    ranked = snps.assign(size=snps["beta"].abs()).sort_values(["neg_log10_p", "size", "pos"], ascending=False)
    taken, kept = defaultdict[str, list[int]](list), []
    for label, chrom, pos in zip(ranked.index, ranked["chrom"], ranked["pos"].tolist(), strict=True):
        at = bisect.bisect_left(taken[chrom], pos - distance)
        if at == len(taken[chrom]) or taken[chrom][at] > pos + distance:
            taken[chrom].insert(at, pos)
            kept.append(label)
    return snps.loc[sorted(kept)]


def trait_snps(
    run: str | PathLike, gwas: Studies, *, columns: Mapping[str, str] | None = None, **pruning: Any
) -> pd.DataFrame:
    """Each trait's independent associated SNPs, with `beta` for the scan's effect allele beside `s_mean`."""
    rules, studies = Pruning(**pruning), _named(gwas)
    if not studies:
        raise InputError("name at least one GWAS file")
    for path in studies.values():
        path.stat()
    scan = Run(run)
    scan.warn_of_structure()
    matcher = Matcher(scan.fitted("id", "other_allele", "effect_allele", "freq", "s_mean"))
    if (matcher.snps["effect_allele"] == "").all():
        raise InputError(
            f"{run} does not name its alleles; give its count table effect_allele and other_allele columns"
        )
    tables = []
    for trait, path in studies.items():
        snps = read_gwas(path, matcher, columns)
        if (snps["pos"] < 0).all() and len(snps):
            raise InputError(f"neither the scan nor {path} has positions, which pruning needs")
        maf = snps["maf"].fillna(np.minimum(snps["freq"], 1 - snps["freq"]))
        associated = snps[(snps["neg_log10_p"] > -np.log10(rules.max_p)) & (maf > rules.min_maf) & (snps["pos"] >= 0)]
        tables.append(prune(associated, rules.distance).assign(trait=trait))
        log.info(
            f"{trait}: {len(snps):,} SNPs aligned, {len(associated):,} associated, {len(tables[-1]):,} independent"
        )
    table = pd.concat(tables, ignore_index=True).astype({"chrom": "str"})
    table["trait"] = pd.Categorical(table["trait"], list(studies))
    return table[["trait", "chrom", "pos", "id", "other_allele", "effect_allele", "beta", "neg_log10_p", "s_mean"]]


def _correlations(sums: NDArray) -> NDArray:
    """From the sums of 1, x, y, xx, yy and xy."""
    n, x, y, xx, yy, xy = sums
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.clip((n * xy - x * y) / np.sqrt((n * xx - x * x) * (n * yy - y * y)), -1 + 1e-15, 1 - 1e-15)


def correlation_test(x: NDArray, y: NDArray, block: NDArray) -> dict[str, float]:
    """Pearson's r with its usual P-value, and with that of a jackknife over blocks, which are numbered from 0."""
    n, blocks = len(x), int(block.max(initial=-1)) + 1
    found = {"snps": n, "blocks": blocks} | dict.fromkeys(("r", "se", "p", "p_correlation"), np.nan)
    if n < 3:
        return found
    x, y = x - x.mean(), y - y.mean()
    sums = np.array([np.bincount(block, term) for term in (np.ones(n), x, y, x * x, y * y, x * y)])
    r = float(_correlations(sums.sum(axis=1)))
    found |= {"r": r, "p_correlation": 2 * stdtr(n - 2, -abs(r) * np.sqrt((n - 2) / (1 - r * r)))}
    if blocks >= _FEWEST_BLOCKS:
        # On Fisher's scale, where the variance does not depend on r.
        error = np.arctanh(_correlations(sums.sum(axis=1, keepdims=True) - sums)).std() * np.sqrt(blocks - 1)
        found |= {"se": error * (1 - r * r), "p": 2 * stdtr(blocks - 1, -abs(np.arctanh(r)) / max(error, 1e-300))}
    return found


def trait_tests(snps: pd.DataFrame) -> pd.DataFrame:
    """A row for each trait of `trait_snps`."""
    rows = []
    for trait, own in snps.groupby("trait", observed=False):
        block = own.groupby(["chrom", own["pos"] // _BLOCK_BASES]).ngroup().to_numpy()
        rows.append({"trait": trait} | correlation_test(own["beta"].to_numpy(), own["s_mean"].to_numpy(float), block))
        if rows[-1]["blocks"] < _FEWEST_BLOCKS:
            log.warning(f"{trait}: p is left empty, as the jackknife needs SNPs in {_FEWEST_BLOCKS} blocks of 5 Mb.")
    table = pd.DataFrame(rows)
    return table.assign(q=false_discovery_rates(table["p"].to_numpy()))


def polygenic(run: str | PathLike, gwas: Studies, **options: Any) -> pd.DataFrame:
    """Test each trait: a file of GWAS summary statistics, several, or a mapping of names to them.

    `columns` gives the files' headers for our columns, and the keywords of `Pruning` choose the SNPs.
    """
    return trait_tests(trait_snps(run, gwas, **options))
