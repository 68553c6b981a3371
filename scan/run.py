"""A finished scan, read by the commands that follow it up."""

import logging
import re
from collections.abc import Callable, Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import union_categoricals

from ..deploy import InputError, read_finished
from ..deploy.keywords import take
from . import store
from .calibration.significance import false_discovery_rates
from .options import Options
from .places import is_background, plain_chromosomes
from .store import Arrays, Model

log = logging.getLogger(__name__)

SNP_COLUMNS = (
    *("chrom", "pos", "id", "other_allele", "effect_allele", "n", "freq", "s_mean", "s_rms", "lr"),
    *("p", "neg_log10_p", "status", "at_bound", "q", "lr_change", "p_change", "q_change", "p_model"),
)
_PLACE = re.compile(r"(.+):(\d{1,15})")
_RATES = {"q": "p", "q_change": "p_change"}


class Run:
    """The real scan in a store, or one of its shuffled ones."""

    def __init__(self, path: str | PathLike, permutation: int = 0, *, thorough: bool = True) -> None:
        self.attrs = read_finished(Path(path), store.KIND, thorough=thorough)
        if not 0 <= permutation <= (most := self.attrs["options"]["permutations"]):
            raise InputError(f"{path} has {most} shuffled scans, so it has no permutation {permutation}")
        self.summary = [self.attrs["summary"], *self.attrs["shuffled"]][permutation]
        self.options = take(Options, dict(self.attrs["options"]))
        self.arrays, self._rates = Arrays(Path(path), permutation), dict[str, NDArray]()

    def read(self, name: str, rows: slice | NDArray = slice(None)) -> NDArray:
        """A stored array, or a column of the snps table."""
        if name in _RATES:
            if name not in self._rates:
                self._rates[name] = false_discovery_rates(self.read(_RATES[name]))
            return self._rates[name][rows]
        if name == "p_model" and "log_p_model" in self.arrays:
            return np.exp(self.read("log_p_model", rows), dtype=float)
        if name in self.arrays:
            return self.arrays.read(name, rows)
        # A store from before calibration has the model's P-values alone.
        return self.read("p", rows) * (1 if name == "p_model" else np.nan)

    def frame(self, columns: Sequence[str], rows: slice | NDArray) -> pd.DataFrame:
        values = {name: self.read(name, rows) for name in columns}
        return pd.DataFrame({k: pd.array(v, "str") if v.dtype == object else v for k, v in values.items()})

    def snps(self, rows: slice | NDArray, columns: Sequence[str] = SNP_COLUMNS) -> pd.DataFrame:
        frame = self.frame(columns, rows)
        return frame.assign(pos=frame["pos"].astype("Int64").mask(frame["pos"] < 0))

    def fitted(self, *columns: str) -> pd.DataFrame:
        """chrom, pos and these columns of every fitted SNP, labelled by row."""
        pieces, chromosomes = [], []
        for rows in self.arrays.blocks():
            ok = np.flatnonzero(~np.isnan(self.read("lr", rows)))
            pieces.append(self.frame(["pos", *columns], rows).iloc[ok].set_axis(rows.start + ok))
            codes, names = pd.factorize(self.read("chrom", rows)[ok])
            chromosomes.append(pd.Categorical.from_codes(codes, pd.Index(names, "str")))
        return pd.concat(pieces).assign(chrom=union_categoricals(chromosomes))

    @cached_property
    def has_background(self) -> bool:
        if "background_snps" in self.summary:
            return self.summary["background_snps"] > 0
        snps = self.fitted()
        return is_background(snps["chrom"].array, snps["pos"].to_numpy())

    @property
    def is_structured(self) -> bool:
        return "structure" in self.summary.get("problems", ())

    def warn_of_structure(self) -> None:
        if self.is_structured:
            log.warning(
                f"{self.arrays.path} shows population structure, which biases every s and can look like selection. "
                "Adjust the scan for it with --pcs or --covariates."
            )

    def model(self) -> Model:
        if "score" not in self.arrays:
            raise InputError(f"{self.arrays.path} was made before paleosweep calibrated; scan again to follow it up")
        return Model.read(self.arrays.path, self.attrs["options"])

    def _where(self, matches: Callable[[slice], NDArray]) -> NDArray:
        return np.concatenate([rows.start + np.flatnonzero(matches(rows)) for rows in self.arrays.blocks()])

    def find(self, names: Sequence[str]) -> pd.Series:
        """The rows of the SNPs with these IDs, or else at these CHROM:POS, by name and in the store's order."""
        rows = self._where(lambda rows: pd.Index(self.read("id", rows), object).isin(names))
        found = pd.Series(rows, self.read("id", rows))
        if places := {name: place for name in set(names) - set(found.index) if (place := _PLACE.fullmatch(name))}:
            rows = self._where(lambda rows: np.isin(self.read("pos", rows), [int(x[2]) for x in places.values()]))
            chrom, pos = plain_chromosomes(self.read("chrom", rows)), self.read("pos", rows)
            for name, place in places.items():
                here = (chrom == plain_chromosomes([place[1]])[0]) & (pos == int(place[2]))
                found = pd.concat([found, pd.Series(rows[here], [name] * here.sum())])
        if absent := set(names) - set(found.index):
            raise InputError(f"the scan has no SNP named {min(absent)}")
        return found.sort_values()
