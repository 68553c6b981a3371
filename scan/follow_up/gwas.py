"""GWAS summary statistics (GWAS-SSF, PLINK 2, the Neale lab's, or named columns), aligned to a scan's alleles."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from ...deploy.errors import InputError
from .big_tables import numbers, read_pieces
from .matching import PLACES, Matcher, Names, choose_columns, other_build, places

COLUMNS: Names = {
    **PLACES,
    "effect_allele": ("effect_allele", "ea", "a1", "allele1", "tested_allele"),
    "other_allele": ("other_allele", "non_effect_allele", "oa", "nea", "a2", "allele2", "allele0", "omitted", "ax"),
    "ref": ("ref",),
    "alt": ("alt", "alt1"),
    "beta": ("beta", "effect", "b", "log_odds"),
    "odds_ratio": ("odds_ratio", "or", "hazard_ratio"),
    "p": ("p_value", "p", "pval", "pvalue"),
    "neg_log10_p": ("neg_log_10_p_value", "neg_log10_p", "log10_p", "log10p"),
    "freq": ("effect_allele_frequency", "a1_freq", "minor_af", "eaf", "a1freq", "freq", "frq", "maf", "af", "freq1"),
    "test": ("test",),
    "low_confidence": ("low_confidence_variant",),
}
_SAIGE: Names = {"effect_allele": ("allele2",), "other_allele": ("allele1",), "freq": ("af_allele2",)}
_COMPLEMENT = str.maketrans("ACGT", "TGCA")


def _check_columns(path: Path, found: set[str]) -> None:
    needs = {
        "beta": {"beta", "odds_ratio"},
        "p": {"p", "neg_log10_p"},
        "effect_allele": {"effect_allele", "alt", "variant"},
    }
    if absent := [name for name, choices in needs.items() if not choices & found]:
        raise InputError(
            f"{path} has no column for {absent[0]} that is known by its header; give --column {absent[0]}=HEADER"
        )


def _statistics(table: pa.Table, path: Path, named: Mapping[str, str]) -> pd.DataFrame:
    """beta, neg_log10_p and maf, which is NaN if the file does not say."""

    def read(name: str, low: float = -np.inf, high: float = np.inf) -> NDArray:
        values = numbers(table[name], path, name)
        if (outside := (values < low) | (values > high)).any():
            raise InputError(f"{path} has a {name} of {values[outside][0]:g}, which is not from {low:g} to {high:g}")
        return values

    def prefers(name: str, over: str) -> bool:
        return name in table.column_names and over not in named

    with np.errstate(divide="ignore"):
        beta = read("beta") if prefers("beta", "odds_ratio") else np.log(read("odds_ratio", 0))
        # Some programs write log10 P, and others its negative under the same name.
        strength = -np.log10(read("p", 0, 1)) if prefers("p", "neg_log10_p") else np.abs(read("neg_log10_p"))
    freq = read("freq", 0, 1) if "freq" in table.column_names else np.nan
    return pd.DataFrame({"beta": beta, "neg_log10_p": strength, "maf": np.minimum(freq, 1 - freq)})


def _alleles(table: pa.Table) -> tuple[pd.Series, pd.Series]:
    """The effect allele, and the other one, which is empty if the file does not say."""
    ref, alt, effect, other = (
        table[name].to_pandas().str.upper() if name in table.column_names else pd.Series("", range(len(table)), "str")
        for name in ("ref", "alt", "effect_allele", "other_allele")
    )
    effect = effect if "effect_allele" in table.column_names else alt
    return effect, other if "other_allele" in table.column_names else ref.mask(effect == ref, alt)


def _signs(effect: pd.Series, other: pd.Series, ours: pd.DataFrame) -> tuple[NDArray, NDArray]:
    """1 where the effect allele is ours, -1 where it is our other, and else 0; and which rows have our alleles."""
    own_effect, own_other = (
        ours[name].str.upper().reset_index(drop=True) for name in ("effect_allele", "other_allele")
    )

    def sign(own_effect: pd.Series, own_other: pd.Series) -> NDArray:
        same = (effect == own_effect) & ((other == own_other) | (other == ""))
        swapped = (effect == own_other) & ((other == own_effect) | (other == ""))
        return same.to_numpy(int) - swapped.to_numpy(int)

    direct, flipped = sign(own_effect, own_other), sign(_other_strand(own_effect), _other_strand(own_other))
    # A/T and C/G SNPs fit either strand, so they are used only if the other SNPs show that the file is on ours.
    palindromic = (direct != 0) & (flipped != 0)
    is_on_our_strand = np.count_nonzero(flipped[~palindromic]) <= 0.01 * np.count_nonzero(direct[~palindromic])
    return np.where(palindromic, direct * is_on_our_strand, direct + flipped), (direct != 0) | (flipped != 0)


def _other_strand(alleles: pd.Series) -> pd.Series:
    return alleles.map({allele: allele.translate(_COMPLEMENT)[::-1] for allele in alleles.unique()})


def read_gwas(path: Path, matcher: Matcher, named: Mapping[str, str] | None = None) -> pd.DataFrame:
    """The scan's SNPs that the file has, with its `beta` for their effect allele, `neg_log10_p` and `maf`."""
    header, columns = choose_columns(path, COLUMNS, named)
    if {"af_allele2", "allele1", "allele2"} <= set(header.names):
        # SAIGE reports its second allele, where METAL and BOLT-LMM report the first.
        header, columns = choose_columns(path, {**COLUMNS, **_SAIGE}, named)
    _check_columns(path, set(columns))
    table, rows = matcher.match(read_pieces(path, header, columns), path)
    snps, statistics = matcher.snps.iloc[rows], _statistics(table, path, named or {})
    sign, agrees = _signs(*_alleles(table), snps)
    if (agreeing := len(np.unique(rows[agrees]))) < 0.6 * (matched := len(np.unique(rows))):
        raise other_build(path, f"the alleles agree at only {agreeing:,} of the {matched:,} SNPs that match")
    usable = (sign != 0) & np.isfinite(statistics["beta"].to_numpy())
    # PLINK also writes a row for each covariate.
    for name, allowed in {"test": ("add", ""), "low_confidence": ("false", "")}.items():
        if name in columns:
            usable &= table[name].to_pandas().str.lower().isin(allowed).to_numpy()
    found = snps.reset_index(drop=True).join(statistics.assign(beta=sign * statistics["beta"]))
    if (snps["pos"] < 0).all() and {"chrom", "pos"} <= set(table.column_names):
        found[["chrom", "pos"]] = places(table, path)
    return found[usable]
