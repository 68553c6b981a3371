"""Significant SNPs and windows, merged into regions, with their genes and signs of artefacts."""

import logging
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..deploy.errors import InputError
from ..deploy.keywords import check_number
from .intervals import read_intervals
from .options import FAMILY_WISE_RATE, MERGE_DISTANCE
from .places import plain_chromosomes
from .run import Run
from .windows import genome_order, windows

log = logging.getLogger(__name__)

_LEAD_COLUMNS = ("p", "id", "pos", "effect_allele", "s_mean", "q", "p_change", "p_ancient", "p_assay")
_NEIGHBOURS, _NEIGHBOUR_BASES = 10, 1_000_000
# A lead's neighbours, or its ancient samples alone, support it if they reach this P-value.
_SUPPORT_P = 0.01
_ASSAY_P = 1e-3
FLAGS = {
    "lone": "No neighbouring SNP supports it, as one linked to a real sweep would.",
    "present_day": "It vanishes without the present-day samples, which are often genotyped another way.",
    "capture_shotgun": "Capture and shotgun samples of the same age disagree at it.",
    "structure": "The whole scan shows population structure, which can look like selection.",
}


def thresholds(snps: int, tiles: pd.DataFrame, alpha: float) -> tuple[float, float]:
    """Bonferroni's for a SNP and for a window. Each kind has half of `alpha`, or SNPs all if no window has a P."""
    tested = tiles["p"].count()
    return (alpha / 2 / snps, alpha / 2 / tested) if tested else (alpha / max(snps, 1), 0)


def _merge(hits: pd.DataFrame, distance: int) -> pd.DataFrame:
    """Join stretches that are within `distance` of each other. Each is labelled by its `lead` of most `strength`."""
    hits = hits.assign(order=pd.factorize(hits["chrom"])[0]).sort_values(["order", "start"], ignore_index=True)
    reach = hits.groupby("order")["end"].cummax().groupby(hits["order"]).shift()
    groups = hits.groupby((~(hits["start"] <= reach + distance) | (hits["start"] < 0)).cumsum())
    merged = groups.agg(
        chrom=("chrom", "first"),
        start=("start", "min"),
        end=("end", "max"),
        significant_snps=("is_snp", "sum"),
        p_window=("p_window", "min"),
    )
    return merged.set_axis(hits["lead"].to_numpy()[groups["strength"].idxmax()])


def _is_lone(placed: pd.DataFrame, leads: NDArray) -> NDArray:
    """Whether none of the nearest SNPs on either side supports each lead. `placed` is in genome order."""
    at = placed.index.get_indexer(leads)
    lone, here = at >= 0, at[at >= 0, None]
    chrom, pos, strength = placed["chrom"].cat.codes.to_numpy(), placed["pos"].to_numpy(), placed["neg_log10_p"]
    near = np.clip(here + np.arange(-_NEIGHBOURS, _NEIGHBOURS + 1), 0, len(placed) - 1)
    linked = (near != here) & (chrom[near] == chrom[here]) & (np.abs(pos[near] - pos[here]) <= _NEIGHBOUR_BASES)
    needed = np.log10(np.maximum(linked.sum(axis=1, keepdims=True), 1) / _SUPPORT_P)
    lone[at >= 0] = ~(linked & (strength.to_numpy()[near] > needed)).any(axis=1)
    return lone


def _nearest_genes(table: pd.DataFrame, path: str | PathLike, scanned: pd.Index) -> pd.DataFrame:
    """The gene nearest each lead, and those in each region, nearest first."""
    genes, rows = dict(iter(read_intervals(path).groupby("chrom"))), list[tuple]()
    if not genes.keys() & set(plain_chromosomes(scanned)):
        raise InputError(f"{path} has no gene on the scan's chromosomes, whose names are like {scanned[0]!r}")
    for chrom, region in zip(plain_chromosomes(table["chrom"]), table.itertuples(), strict=True):
        if chrom not in genes or region.start < 0:
            rows.append(("", None, ""))
            continue
        names, start, end = (genes[chrom][column].to_numpy() for column in ("name", "start", "end"))
        distance = np.maximum(np.maximum(start - region.lead_pos, region.lead_pos - end), 0)
        order = np.argsort(distance, kind="stable")
        inside = dict.fromkeys(names[order[((start <= region.end) & (end >= region.start))[order]]])
        rows.append((names[order[0]], distance[order[0]], ",".join(inside or [names[order[0]]])))
    types = {"nearest_gene": "str", "gene_distance": "Int64", "genes": "str"}
    return pd.DataFrame(rows, table.index, list(types)).astype(types)


def _describe_leads(scan: Run, snps: pd.DataFrame, merged: pd.DataFrame) -> pd.DataFrame:
    leads = merged.index.to_numpy()
    lead = scan.frame(_LEAD_COLUMNS, leads).set_axis(leads).rename(columns={"id": "lead_id", "pos": "lead_pos"})
    if scan.arrays.permutation:
        lead[["p_ancient", "p_assay"]] = np.nan
    flags = {
        "lone": _is_lone(snps.iloc[genome_order(snps)], leads) & (merged["significant_snps"] < 2),
        "present_day": lead["p_ancient"] > _SUPPORT_P,
        "capture_shotgun": lead["p_assay"] < _ASSAY_P,
        "structure": np.full(len(leads), scan.is_structured),
    }
    named = [",".join(np.array(list(flags))[raised]) for raised in np.column_stack(list(flags.values()))]
    lead.insert(2, "flags", pd.array(named, "str"))
    return lead


def find_regions(
    scan: Run,
    snps: pd.DataFrame,
    genes: str | PathLike | None = None,
    alpha: float = FAMILY_WISE_RATE,
    merge_distance: int = MERGE_DISTANCE,
) -> pd.DataFrame:
    """`regions`, labelled by each lead's row. `snps` are the scan's fitted ones, with s_rms and neg_log10_p."""
    check_number("alpha", alpha, 1e-300, 1)
    check_number("merge_distance", merge_distance, 0, 1e10)
    tiles, strength = windows(snps, scan.has_background), snps["neg_log10_p"]
    snp_level, window_level = thresholds(len(snps), tiles, alpha)
    single, whole = snps[strength >= -np.log10(snp_level)], tiles[tiles["p"] <= window_level]
    single = single.assign(start=single["pos"], end=single["pos"], lead=single.index, is_snp=1)
    hits = pd.concat([single.astype({"chrom": "str"}), whole.assign(p_window=whole["p"], is_snp=0)])
    merged = _merge(hits.assign(strength=strength[hits["lead"]].to_numpy()), merge_distance)
    table = pd.concat([merged.iloc[:, :3], _describe_leads(scan, snps, merged), merged.iloc[:, 3:]], axis=1)
    if genes is not None:
        table = table.join(_nearest_genes(table, genes, snps["chrom"].cat.categories))
    places = ["start", "end", "lead_pos"]
    table[places] = table[places].astype("Int64").mask(table[places] < 0)
    table.attrs = {"alpha": alpha, "snp_threshold": snp_level, "window_threshold": window_level}
    return table


def regions(run: str | PathLike, *, permutation: int = 0, **options: Any) -> pd.DataFrame:
    """The regions that are significant at the family-wise error rate `alpha`. `attrs` holds the thresholds.

    Hits within `merge_distance` bases are one region, and `genes` is a BED, GTF, GFF3 or PLINK glist file.
    """
    scan = Run(run, permutation)
    table = find_regions(scan, scan.fitted("s_rms", "neg_log10_p"), **options).reset_index(drop=True)
    alpha, snp_level, window_level = table.attrs.values()
    also = f"or a window's P <= {window_level:.2g}" if window_level else "and no window has a P-value"
    log.info(
        "Regions: %d. At a family-wise error rate of %g, a SNP's P <= %.2g %s.", len(table), alpha, snp_level, also
    )
    scan.warn_of_structure()
    if not scan.has_background:
        log.warning("With no background, P-values are the model's: they assume one population of the given size.")
    return table
