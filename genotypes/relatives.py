"""Who is one person, and who are first-degree relatives, as sample tables tell it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from .tables import Table

_KIN = r"1d|1\.or\.2d|1st|first|twin|(?:brother|sister|sibling|father|mother|parent|daug?hter|son)s?"
_FURTHER = re.compile(r"(?<![a-z\d])(?:[2-9]\+?(?:d|nd|rd|th)(?![a-z\d])|second|third|half|grand|uncle|aunt|cousin)")
# In a group's label, kinship is followed by a dot and names, which sets it apart from places such as Son_Real.
_LABEL = re.compile(rf"[_.-](?:{_KIN})\.(.*)|\(relative\)|_relative\b")
_CLAUSE = re.compile(rf"(?<![a-z\d])(?:{_KIN})(?![a-z\d])")
_SUFFIX = r"(?i)(\.(SG|DG|SDG|AG|TW|BY|AA|EC|WGC|HO))+$"

Link = tuple[str, str]


def people(table: Table) -> NDArray:
    """Each sample's person: its individual or, failing that, its ID without AADR's suffix for the kind of data."""
    ids = table.cells["id"].astype("str")
    individuals = table.labels("individual").to_numpy(object)
    return np.where(individuals != "", individuals, ids.str.replace(_SUFFIX, "", regex=True))


def _named(tail: str, person_of: Mapping[str, str]) -> Iterator[str]:
    """The people in the end of a label such as England_N_son.I12437.brother.I13888_lc.AG."""
    for word in re.sub(rf"_(?:{_KIN})\.|\.rel_", ".", tail).split("."):
        # A name may hold underscores, and more of the label may follow it.
        starts = list(accumulate(word.split("_"), "{}_{}".format))
        if known := [person_of[start] for start in starts if start in person_of]:
            yield known[-1]
        elif numbered := [start for start in starts if re.search(r"\d", start) and not re.fullmatch(r"\dd?", start)]:
            yield numbered[0]


def _from_family(text: str, members: Mapping[str, str]) -> Iterator[Link]:
    """Links in AADR's account of a family, such as (1d: A-B, C-D | 2d: A-C) or (A and B are father and son)."""
    names = re.compile(rf"(?<![a-z\d])({'|'.join(map(re.escape, sorted(members, key=len, reverse=True)))})(?![a-z\d])")
    for clause in re.split(r"[;|()]|\. ", text):
        if further := _FURTHER.search(clause):
            clause = clause[: further.start()].rpartition(",")[0]
        if _CLAUSE.search(clause):
            for part in clause.split(",") if ":" in clause else [clause]:
                yield from pairwise(members[name] for name in names.findall(part))


def _from_poseidon(table: Table, persons: NDArray, person_of: Mapping[str, str]) -> Iterator[Link]:
    lists = (table.labels(column).str.lower().str.split(";") for column in ("relation_to", "relation_degree"))
    for person, names, degrees in zip(persons, *lists, strict=True):
        for name, degree in zip(map(str.strip, names), degrees, strict=False):
            if name and degree.strip() in ("identical", "first"):
                yield person, person_of.get(name, name)


def families(table: Table) -> tuple[NDArray, NDArray]:
    """A name for each sample's set of first-degree relatives, and whether its label marks it as someone's relative.

    The name is empty if the label does not say whose relative it is.
    """
    persons, ids = people(table), [name.lower() for name in table.text("id")]
    aliases = [{name, re.sub(_SUFFIX, "", name), who.lower()} - {""} for name, who in zip(ids, persons, strict=True)]
    person_of = {alias: person for own, person in zip(aliases, persons, strict=True) for alias in own}
    links = list(_from_poseidon(table, persons, person_of))
    marked, unnamed = np.zeros((2, len(table)), bool)
    for row, label in enumerate(table.labels("group").str.lower()):
        if found := _LABEL.search(label):
            others = list(_named(found[1] or "", person_of))
            marked[row], unnamed[row] = True, not others
            links += [(persons[row], other) for other in others]
    accounts: dict[str, dict[str, str]] = defaultdict(dict)
    for row, text in enumerate(table.labels("family").str.lower()):
        if _CLAUSE.search(text):
            accounts[text] |= dict.fromkeys(aliases[row], persons[row])
    links += [link for text, members in accounts.items() for link in _from_family(text, members)]

    parent: dict[str, str] = {}

    def root(person: str) -> str:
        while person in parent:
            parent[person] = person = parent.get(parent[person], parent[person])
        return person

    for first, second in links:
        if (first := root(first)) != (second := root(second)):
            parent[first] = second
    return np.where(unnamed, "", np.array([root(person) for person in persons], object)), marked
