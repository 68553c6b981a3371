"""Significant SNPs and windows, merged into regions, with their genes and signs of artefacts."""

import logging
from os import PathLike

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..deploy.errors import InputError, check_number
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


def thresholds(snps: int, tiles: pd.DataFrame, alpha: float) -> tuple[float, float]:
    """Bonferroni's for a SNP and for a window. Each kind has half of `alpha`, or SNPs all if no window has a P."""
    tested = tiles["p"].count()
    return (alpha / 2 / snps, alpha / 2 / tested) if tested else (alpha / snps, 0)


def _merge(hits: pd.DataFrame, distance: int) -> pd.DataFrame:
    """Join stretches that are within `distance` of each other. Each keeps the `lead` of greatest `strength`."""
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
    return merged.assign(lead=hits["lead"].to_numpy()[groups["strength"].idxmax()]).reset_index(drop=True)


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
    return pd.DataFrame(rows, columns=list(types)).astype(types)


def regions(
    run: str | PathLike,
    *,
    genes: str | PathLike | None = None,
    alpha: float = FAMILY_WISE_RATE,
    merge_distance: int = MERGE_DISTANCE,
    permutation: int = 0,
) -> pd.DataFrame:
    """The regions that are significant at the family-wise error rate `alpha`. `attrs` holds the thresholds."""
    check_number("alpha", alpha, 1e-300, 1)
    check_number("merge_distance", merge_distance, 0, 1e10)
    scan = Run(run, permutation)
    snps = scan.fitted("s_rms", "neg_log10_p")
    tiles, strength = windows(snps, scan.has_background), snps["neg_log10_p"]
    snp_level, window_level = thresholds(max(len(snps), 1), tiles, alpha)
    single, several = snps[strength >= -np.log10(snp_level)], tiles[tiles["p"] <= window_level]
    single = single.assign(start=single["pos"], end=single["pos"], lead=single.index, is_snp=1)
    hits = pd.concat([single.astype({"chrom": "str"}), several.assign(p_window=several["p"], is_snp=0)])
    table = _merge(hits.assign(strength=strength[hits["lead"]].to_numpy()), merge_distance)

    leads = table.pop("lead").to_numpy()
    lead = scan.frame(_LEAD_COLUMNS, leads).rename(columns={"id": "lead_id", "pos": "lead_pos"})
    if permutation:
        lead[["p_ancient", "p_assay"]] = np.nan
    flags = {
        "lone": _is_lone(snps.iloc[genome_order(snps)], leads) & (table["significant_snps"] < 2),
        "present_day": lead["p_ancient"] > _SUPPORT_P,
        "capture_shotgun": lead["p_assay"] < _ASSAY_P,
        "structure": np.full(len(table), "structure" in scan.summary.get("problems", ())),
    }
    named = [",".join(np.array(list(flags))[raised]) for raised in np.column_stack(list(flags.values()))]
    lead.insert(2, "flags", pd.array(named, "str"))
    table = pd.concat([table.iloc[:, :3], lead, table.iloc[:, 3:]], axis=1)
    if genes is not None:
        table = table.join(_nearest_genes(table, genes, snps["chrom"].cat.categories))
    places = ["start", "end", "lead_pos"]
    table[places] = table[places].astype("Int64").mask(table[places] < 0)
    table.attrs = {"alpha": alpha, "snp_threshold": snp_level, "window_threshold": window_level}

    also = f"a window's P <= {window_level:.2g}" if window_level else "no window has a P-value"
    log.info("Family-wise error rate %g: a SNP's P <= %.2g, and %s.", alpha, snp_level, also)
    if not scan.has_background:
        log.warning(
            "This scan has no background, so its P-values are the model's: they assume one population of size N."
        )
    return table
