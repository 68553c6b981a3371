"""Which chromosomes are autosomes, and how many copies of the others a sample has."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

AUTOSOME = "autosome"
_SPELLED = {"X": "X", "Y": "Y", "Z": "Z", "W": "W", "M": "MT", "MT": "MT", "XY": "XY", "PAR1": "XY", "PAR2": "XY"}
_HUMAN_AUTOSOMES = 22
_NOT_HUMAN_CODES = {"X", "Z", *map(str, range(27, 90))}


def bare(contig: str) -> str:
    return contig.strip().upper().removeprefix("CHR")


def kinds(contigs: Iterable[str], autosomes: int | None = None) -> NDArray:
    """AUTOSOME, X, Y, XY, Z, W or MT for each contig.

    PLINK and EIGENSTRAT number X, Y, XY and MT on from the last autosome. Unless the number of `autosomes` is given,
    it is taken to be 22, if no other name shows that these numbers are not codes for a human.
    """
    names, known = [bare(contig) for contig in contigs], dict(_SPELLED)
    if autosomes or _NOT_HUMAN_CODES.isdisjoint(names):
        last = autosomes or _HUMAN_AUTOSOMES
        known |= {str(last + place): kind for place, kind in enumerate(("X", "Y", "XY", "MT"), 1)}
        known |= {"90": "MT", "91": "XY"} if last < 90 else {}
    return np.array([known.get(name, AUTOSOME) for name in names], object)


def two_copies(kind: str, sex: NDArray) -> NDArray:
    """Which samples, by their sex of M, F or U, surely have two copies of this kind of chromosome."""
    if kind in ("X", "Z"):
        return sex == ("F" if kind == "X" else "M")
    return np.full(len(sex), kind in (AUTOSOME, "XY"))
