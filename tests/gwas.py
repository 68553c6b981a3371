"""Write GWAS summary statistics for a scan's SNPs, in each program's layout."""

import numpy as np
import pandas as pd
from scipy import stats

LAYOUTS = ["ssf", "plink2", "neale"]


def gwas_table(snps, z, layout="ssf", swap=False):
    """`z` is for the scan's effect allele. Where `swap` is true, the file reports the other allele instead."""
    chrom, pos, ids, ref, alt = (snps[x].to_numpy() for x in ("chrom", "pos", "id", "other_allele", "effect_allele"))
    effect, other = np.where(swap, ref, alt), np.where(swap, alt, ref)
    beta, p = np.where(swap, -z, z) / 100, 2 * stats.norm.sf(np.abs(z))
    freq = np.where(swap, 1 - snps["freq"], snps["freq"])
    columns = {
        "ssf": {"chromosome": chrom, "base_pair_location": pos, "effect_allele": effect, "other_allele": other}
        | {"beta": beta, "standard_error": 0.01, "effect_allele_frequency": freq, "p_value": p, "rsid": ids},
        "plink2": {"#CHROM": "chr" + chrom, "POS": pos, "ID": ids, "REF": ref, "ALT": alt, "A1": effect}
        | {"A1_FREQ": freq, "TEST": "ADD", "OR": np.exp(beta), "P": p},
        "neale": {"variant": chrom + ":" + pos.astype(str).astype(object) + ":" + other + ":" + effect}
        | {"minor_allele": alt, "minor_AF": np.minimum(freq, 1 - freq), "low_confidence_variant": "false"}
        | {"beta": beta, "pval": p},
    }
    return pd.DataFrame(columns[layout])


def write_gwas(path, *arguments, **options):
    gwas_table(*arguments, **options).to_csv(path, sep="\t", index=False)
    return path
