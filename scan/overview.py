"""A whole scan, read once for the plots and the report."""

from functools import cached_property
from os import PathLike

import numpy as np
import pandas as pd
import xarray

from .follow_up.loci import follow_rows
from .hits import find_regions
from .options import FAMILY_WISE_RATE, MERGE_DISTANCE
from .run import Run


class Overview:
    """`snps` has the fitted SNPs and `regions` their hits, both labelled by the rows of the store."""

    def __init__(
        self,
        run: str | PathLike,
        *,
        genes: str | PathLike | None = None,
        alpha: float = FAMILY_WISE_RATE,
        merge_distance: int = MERGE_DISTANCE,
    ) -> None:
        self.run = Run(run)
        self.snps = self.run.fitted("s_rms", "neg_log10_p")
        self.regions = find_regions(self.run, self.snps, genes, alpha, merge_distance)

    @cached_property
    def shuffled(self) -> pd.DataFrame | None:
        """The fitted SNPs of the first scan with shuffled dates."""
        if not self.run.options.permutations:
            return None
        return Run(self.run.arrays.path, 1, thorough=False).fitted("neg_log10_p")

    @cached_property
    def samples(self) -> pd.DataFrame | None:
        """Each sample's date, place and ploidy. A scan of counts has no samples."""
        if "sample_date_bp" not in self.run.arrays:
            return None
        return pd.DataFrame({name: self.run.read(f"sample_{name}") for name in ("date_bp", "lat", "lon", "ploidy")})

    @cached_property
    def alleles(self) -> pd.Series:
        """The mean number of alleles called at a fitted SNP by date, over some of the genome's blocks."""
        blocks = self.run.arrays.blocks()
        size = blocks[0].stop
        used = np.unique(self.snps.index.to_numpy() // size)
        rows = self.snps.index[np.isin(self.snps.index // size, used[:: -(-len(used) // 8)])].to_numpy()
        dates = self.run.read("sampled_generation") * self.run.options.generation_time
        return pd.Series(self.run.read("sample_size", rows).mean(axis=0), dates)

    def strongest(self, number: int) -> pd.Index:
        """The rows of the strongest regions' leads or, if there is no region, of the strongest SNPs."""
        strength = self.snps["neg_log10_p"]
        return (strength[self.regions.index] if len(self.regions) else strength).nlargest(number).index

    def loci(self, rows: pd.Index) -> xarray.Dataset:
        return follow_rows(self.run, rows.to_numpy())
