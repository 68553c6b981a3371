"""The fields of a VCF that say how sure each call is: PL, GL, GP and AD."""

from collections.abc import Sequence
from pathlib import Path

import cyvcf2
import numpy as np
from numpy.typing import NDArray

from ..deploy.errors import InputError
from . import likelihoods
from .packed import as_calls, as_pairs, is_called
from .source import MISSING, Batch, Field

# What callers write for "any other allele".
_PLACEHOLDERS = {"<*>", "<X>", "X", "<NON_REF>"}
# Calls are worth replacing if some sample has more than this share of uncertain ones.
_MOST_UNCERTAIN = 0.1


def declared_fields(vcf: cyvcf2.VCF) -> list[str]:
    """Those that the header has as numbers, best first. An imputed file, which has dosages, knows most through GP."""
    lines = (line.info() for line in vcf.header_iter() if line.type == "FORMAT")
    numeric = {line["ID"] for line in lines if line.get("Type") in ("Integer", "Float")}
    best_first = ("GP", "PL", "GL", "AD") if "DS" in numeric else ("PL", "GL", "GP", "AD")
    return [name for name in best_first if name in numeric]


def _alternate(record: cyvcf2.Variant) -> int:
    """The number of the record's one alternate allele, not counting placeholders, or 0 if it has several or none."""
    real = [number for number, allele in enumerate(record.ALT, 1) if allele not in _PLACEHOLDERS]
    return real[0] if len(real) == 1 else int(not real and bool(record.ALT))


def _refuse(path: Path, record: cyvcf2.Variant, problem: str) -> InputError:
    return InputError(f"{path} has {problem} at {record.CHROM}:{record.POS}; mend it, or choose another with --field")


def _values(path: Path, record: cyvcf2.Variant, name: str, alternate: int) -> NDArray | float:
    """[3, sample]: the values for the reference and that allele. Of AD and a haploid's two, the middle one is NaN."""
    found, alleles = record.format(name).T, 1 + len(record.ALT)
    # htslib marks a missing integer, and the end of a short list, with the two most negative.
    values = np.where(found > 1 - 2**31, found, np.float32("nan")) if found.dtype.kind == "i" else found
    if len(values) == 1 and np.isnan(values).all():
        return np.nan
    if len(values) not in (alleles, alleles if name == "AD" else alleles * (alleles + 1) // 2):
        raise _refuse(path, record, f"a {name} of {len(values)} values for {alleles} alleles")
    single = np.array([values[0], np.full(values.shape[1], np.nan), values[alternate]])
    if len(values) == alleles:
        return single
    heterozygote = alternate * (alternate + 1) // 2
    return np.where(np.isnan(values[alleles]), single, values[[0, heterozygote, heterozygote + alternate]])


def _logs(path: Path, records: Sequence[cyvcf2.Variant], alternates: NDArray, field: Field, samples: int) -> NDArray:
    values = np.full((3, len(records), samples), np.nan, np.float32)
    for row, (record, alternate) in enumerate(zip(records, alternates.tolist(), strict=True)):
        if alternate and field.name in record.FORMAT:
            values[:, row] = _values(path, record, field.name, alternate)
    if (wrong := (values > 1e-3 if field.name == "GL" else values < 0).any(axis=(0, 2))).any():
        raise _refuse(path, records[int(wrong.argmax())], f"a {field.name} of the wrong sign")
    if field.name == "AD":
        return likelihoods.from_depths(values[0], values[2], field.read_error)
    if field.name == "GP":
        # GLIMPSE and others give the reference panel's frequency.
        panel = [x if isinstance(x := record.INFO.get("RAF"), float) else np.nan for record in records]
        return likelihoods.from_posteriors(values, np.array(panel))
    return values / -10 if field.name == "PL" else values


def _without_placeholders(batch: Batch, alternates: NDArray) -> None:
    for row in np.flatnonzero((alternates > 0) & (batch.alleles[:, 2:] != "").any(axis=1)):
        calls, alleles = batch.calls[row], batch.alleles[row]
        calls[:] = np.select([calls <= 0, calls == alternates[row]], [calls, 1], MISSING)
        alleles[1], alleles[2:] = alleles[alternates[row]], ""


def _check_agreement(path: Path, records: Sequence[cyvcf2.Variant], name: str, calls: NDArray, best: NDArray) -> None:
    """Tools that swap a record's alleles may recode GT alone, which would reverse the sign of s."""
    same = ((calls == best) & ((best == 0) | (best == 0x0101))).sum(axis=1)
    opposite = (((calls ^ best) == 0x0101) & (best != 0x0100)).sum(axis=1)
    if (swapped := opposite > 4 * same + 10).any():
        raise _refuse(path, records[swapped.argmax()], f"a {name} that is the opposite of its GT")


def with_likelihoods(path: Path, batch: Batch, records: Sequence[cyvcf2.Variant], field: Field) -> Batch:
    """A batch of these records' calls, with the field's likelihoods, which also supply any call that is missing."""
    alternates = np.array([_alternate(record) for record in records]) * ~batch.polyploid
    _without_placeholders(batch, alternates)
    logs = likelihoods.normalised(_logs(path, records, alternates, field, batch.calls.shape[1]))
    calls, best = as_pairs(batch.calls), as_pairs(likelihoods.most_likely(logs))
    _check_agreement(path, records, field.name, calls, best)
    if field.masked:
        logs[:, ~is_called(calls)] = 0
    else:
        batch = batch._replace(calls=as_calls(np.where(is_called(calls), calls, best)))
    return batch._replace(likelihoods=likelihoods.to_stored(logs, batch.calls))


def adds_to_calls(batch: Batch) -> bool:
    """Whether the likelihoods of a batch are worth reading, if its calls are from GT."""
    assert batch.likelihoods is not None
    logs, called = likelihoods.from_stored(batch.likelihoods), is_called(as_pairs(batch.calls))
    uncertain = (likelihoods.is_uncertain(logs) & called).sum(axis=0)
    return bool(likelihoods.has_data(logs).any() and (uncertain > _MOST_UNCERTAIN * called.sum(axis=0)).any())
