"""What a command says about the samples and variants that it read."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import xarray

from ..genotypes.choice import by_rules
from ..genotypes.reading import Reading
from ..genotypes.store import GenotypeStore
from ..genotypes.stored_table import stored_table


def _left_out(dropped: dict[str, int]) -> str:
    return "".join(f"; {count:,} left out ({reason})" for reason, count in dropped.items())


def describe_samples(pseudohaploid: int, diploid: int, dropped: dict[str, int], notes: Sequence[str] = ()) -> str:
    ploidies = f"{pseudohaploid:,} pseudohaploid, {diploid:,} diploid"
    return "\n".join([f"Samples: {pseudohaploid + diploid:,} ({ploidies}){_left_out(dropped)}", *notes])


def conversion_summary(data: xarray.Dataset, path: Path) -> str:
    counts = np.bincount(data["sample_ploidy"].to_numpy(), minlength=3)
    samples = describe_samples(counts[1], counts[2], data.attrs["dropped_samples"], data.attrs.get("notes", ()))
    dropped = {reason.replace("_", " "): count for reason, count in data.attrs.get("dropped_variants", {}).items()}
    lines = [samples, f"Variants: {data.sizes['variants']:,}{_left_out(dropped)}", f"Stored in {path}"]
    if by_default := Counter(filter(None, by_rules(stored_table(GenotypeStore(path)), Reading()))):
        lines.append(
            f"By default, a scan of them all would use {counts.sum() - by_default.total():,}{_left_out(by_default)}"
        )
    return "\n".join(lines)
