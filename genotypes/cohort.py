"""The samples that an analysis uses, in a store that exists or is still to be converted."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..deploy import Cluster, InputError, fingerprint
from . import ploidy
from .choice import by_rules
from .conversion import Conversion
from .covariates import with_covariates
from .formats import is_genotype_file, is_store
from .reading import FIELD_KEYWORDS, TIME_KEYWORDS, Reading
from .samples import Samples, match_samples
from .site_choice import SiteChoice, chosen_rows
from .store import GenotypeStore, Rows
from .stored_table import stored_table
from .tables import Table

_SEXES = {"m": "M", "male": "M", "xy": "M", "f": "F", "female": "F", "xx": "F"}


@dataclass(frozen=True)
class Cohort:
    """The arrays have an entry for each of `samples`."""

    store: GenotypeStore
    samples: Samples
    sites: SiteChoice
    columns: NDArray  # in the store
    diploid: NDArray  # on the autosomes

    @property
    def sex(self) -> NDArray:
        """M, F or U."""
        return self.samples.table.labels("sex").str.lower().map(_SEXES).fillna("U").to_numpy("U1")

    @property
    def shotgun(self) -> NDArray:
        """Which have only shotgun data, by the table's word or else by AADR's suffix."""
        stated, ids = (self.samples.table.labels(column).str.lower() for column in ("data_type", "id"))
        by_suffix = ids.str.endswith((".sg", ".dg", ".sdg"))
        return np.where(stated.str.contains("shotgun"), stated.str.fullmatch(r"shotgun(\.diploid)?"), by_suffix)

    def rows(self) -> Rows:
        """The store's variants that regions and lists choose."""
        store, rows = self.store, range(self.store.variants)
        if not self.sites.by_place:
            return rows
        contigs, chosen = store.read("contig_id").tolist(), []
        for span, _ in store.pieces(rows):
            contig, pos, ids = (store.read(f"variant_{name}", span) for name in ("contig", "position", "id"))
            chosen.append(self.sites.chosen(contigs, contig, pos, ids))
        return chosen_rows(np.concatenate(chosen), contigs)

    @property
    def notes(self) -> list[str]:
        """What a summary should say of how the files were read."""
        return self.store.attrs().get("notes", [])

    def describe(self, *notes: str) -> dict:
        """For a summary, as JSON."""
        diploid, lines = int(self.diploid.sum()), [*self.notes, *notes]
        counts = {"pseudohaploid": len(self.diploid) - diploid, "diploid": diploid, "dropped": self.samples.dropped}
        return counts | ({"notes": lines} if lines else {})


def holds_genotypes(paths: list[Path]) -> bool:
    return is_store(paths) or all(map(is_genotype_file, paths))


def _stored_samples(store: GenotypeStore, reading: Reading) -> Samples:
    if not reading.samples and (reading.columns or reading.dates):
        raise InputError("--column and --dates describe --samples; a store's own table was read when it was made")
    table = stored_table(store)
    # The store's labels have had their say in its ploidies.
    known = Table(table.path, table.cells.drop(columns="ploidy", errors="ignore")) if reading.samples else table
    samples = match_samples(table.text("id").tolist(), reading, known)
    return replace(samples, not_converted=store.attrs()["dropped_samples"])


class Genotypes:
    """Genotype files or a store, checked as far as can be done quickly."""

    def __init__(self, paths: list[Path], reading: Reading) -> None:
        reading.refuse(TIME_KEYWORDS, "is for count files; genotypes are dated by --samples")
        self._input: GenotypeStore | Conversion
        if is_store(paths):
            reading.refuse(FIELD_KEYWORDS, "is for genotype files; a store holds the field that was converted")
            self._input = GenotypeStore(paths[0])
            attrs, self._asked = self._input.attrs(), _stored_samples(self._input, reading)
            reading = replace(reading, autosomes=reading.autosomes or attrs["options"].get("autosomes"))
            content = [attrs["input_fingerprint"], str(attrs["options"]), self._asked.table.cells.to_csv(index=False)]
        else:
            # Every variant is converted, since ploidy is decided from them all anyway.
            self._input = Conversion(paths, reading.for_all_sites())
            self._asked, content = self._input.samples, [self._input.fingerprint]
        self._asked = with_covariates(self._asked, reading.covariates)
        self._reading, self._sites = reading, SiteChoice.of(reading)
        self.fingerprint = fingerprint(*content, *self._sites.describe())
        # Without a column of coverage, only the calls can tell which of a person's samples is the best.
        undecided = () if "snps_or_depth" in self._asked.table else ("repeats",)
        possible = replace(reading, allow=(*reading.allow, *undecided))
        self.candidates = self._asked.without(by_rules(self._asked.table, possible))

    def open(self, cluster: Cluster, folder: Path) -> Cohort:
        """Convert the files into `folder`, unless they are a store already."""
        store = self._input
        if isinstance(store, Conversion):
            store = store.run(cluster, folder / "genotypes.zarr")
        ids, samples = store.read("sample_id").tolist(), self.candidates
        if "snps_or_depth" not in samples.table:
            called = store.read("sample_called")[self._asked.columns(ids)] if "sample_called" in store else None
            samples = self._asked.without(by_rules(self._asked.table, self._reading, called))
        columns = samples.columns(ids)
        cohort = Cohort(store, samples, self._sites, columns, self._ploidies(store, samples, columns) == 2)
        if self._sites.chromosomes != "autosomes" and cohort.diploid.any() and (cohort.sex == "U").all():
            raise InputError("--chromosomes needs each diploid sample's sex: add a column sex, of M or F, to --samples")
        return cohort

    def _ploidies(self, store: GenotypeStore, samples: Samples, columns: NDArray) -> NDArray:
        """The store's own, unless --ploidy or a new table's labels overrule them."""
        reading, stored, labels = self._reading, store.read("sample_ploidy")[columns], samples.labelled_ploidy
        if reading.ploidy != "auto" or (reading.samples and labels.any()):
            heterozygous, rare = (store.read(f"sample_{name}")[columns] for name in ploidy.EVIDENCE[:2])
            return ploidy.decide(heterozygous, rare, np.where(labels, labels, stored), reading.ploidy)
        no_autosomes = "sample_called" in store and not store.read("sample_called").any()
        stated = labels.any() or store.attrs()["options"]["ploidy"] != "auto"
        if no_autosomes and not stated and reading.chromosomes != "autosomes":
            raise InputError("there are no autosomal calls to tell each sample's ploidy from; give --ploidy")
        return stored
