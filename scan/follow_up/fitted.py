"""SNPs' data together with their fits, as `locus` passes them around."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..blocks import fit_counts
from ..reading.covariate_sums import CovariateSums
from ..store import Model

if TYPE_CHECKING:
    from ..kernel.fitting import Fits


class Fitted(NamedTuple):
    """Each array has a leading axis of SNPs, or none does."""

    sample_size: NDArray
    allele_count: NDArray
    s: NDArray
    initial_frequency: NDArray
    loadings: NDArray  # of no length without covariates
    covariates: CovariateSums | None = None
    dominance: NDArray | None = None

    @classmethod
    def of(
        cls,
        model: Model,
        sample_size: NDArray,
        allele_count: NDArray,
        covariates: CovariateSums | None = None,
        dominance: NDArray | None = None,
        scored: bool = False,
    ) -> tuple["Fitted", "Fits"]:
        fits = fit_counts(model, sample_size, allele_count, covariates, dominance, scored=scored)
        estimates = fits.s, fits.initial_frequency, fits.loadings
        return cls(sample_size, allele_count, *estimates, covariates, dominance), fits

    def take(self, rows: Any) -> "Fitted":
        """`rows` is any index of the leading axis."""
        *arrays, covariates, dominance = self
        optional = covariates and covariates.take(rows), None if dominance is None else dominance[rows]
        return Fitted._make([*(x[rows] for x in arrays), *optional])

    def copies(self, number: int) -> "Fitted":
        """Of one SNP."""
        return self.take(None).take(np.zeros(number, int))
