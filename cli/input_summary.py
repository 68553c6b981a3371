"""What a command says about the samples and variants that it read."""

from pathlib import Path
from typing import Any

import numpy as np
import xarray


def describe_samples(pseudohaploid: int, diploid: int, dropped: dict[str, Any]) -> str:
    left_out = "".join(f"; {count:,} left out ({reason})" for reason, count in dropped.items())
    return f"Samples: {pseudohaploid + diploid:,} ({pseudohaploid:,} pseudohaploid, {diploid:,} diploid){left_out}"


def conversion_summary(data: xarray.Dataset, path: Path) -> str:
    counts = np.bincount(data["sample_ploidy"].to_numpy(), minlength=3)
    samples = describe_samples(counts[1], counts[2], data.attrs["dropped_samples"])
    return f"{samples}\nVariants: {data.sizes['variants']:,}\nStored in {path}"
