"""What the headers of AADR, Poseidon, bmws, stepadna and home-made sample tables mean."""

import re
from collections.abc import Sequence
from functools import lru_cache

# Each of our columns, and patterns for the plain names that stand for it, best first.
KNOWN = {
    "id": ["id", "genetic_?id(_.*)?", "version_?id", "poseidon_id", "instance_id", "sample(_?id|_?name)?", "iid|name"],
    "individual": ["individual(_?id)?", "master_?id", "person", "alternative_ids"],
    "date_sd": ["(aadr_)?(date|age)_?(bp_)?(sd|std)(_bp)?", "date_standard_deviation.*"],
    "lat": ["lat", "latitude(_n|_deg.*)?"],
    "lon": ["lon", "long|lng|longitude(_e|_deg.*)?"],
    "country": ["country", "political_entity"],
    "group": ["group", "group_?(id|name|label)", "population|pop(_?id)?"],
    "ploidy": ["ploidy", "genotype_ploidy"],
    "sex": ["sex", "(molecular|genetic)_sex"],
    # Only to rank samples by, so either will do.
    "snps_or_depth": ["coverage", "snps_hit.*1240k.*", "snps_hit.*", "nr_snps", "(1240k_|mean_)?coverage_on.*"],
    "assessment": ["(aadr_)?assessment", "assessment_(?!warning).*"],
    "data_type": ["data_type", "(aadr_)?data_?source", "capture_type"],
    "family": ["family", "family_(id_and|relations).*", "aadr_(kinship|family_relations)"],
}
DATES = ("date", "date_start", "date_stop")

ERAS = {"bcad": "ce", "bcece": "ce", "bce": "bce", "bc": "bce", "ce": "ce", "ad": "ce", "ybp": "bp", "bp": "bp"}
ERAS |= {"beforepresent": "bp", "ago": "bp"}
_BOUNDS = dict.fromkeys(["start", "from", "earliest", "oldest", "max", "upper", "high"], "date_start")
_BOUNDS |= dict.fromkeys(["stop", "end", "to", "latest", "youngest", "min", "lower", "low"], "date_stop")
_NOUNS = {"date", "age", "year", "years", "yr", "yrs", "time", "cal", "ybp"}
_FILLERS = {"aadr", "average", "before", "calibrated", "full", "in", "mean", "median", "mid", "midpoint", "of", "range"}
_FILLERS |= {"sample", "954", "95"}
_WORD = re.compile("|".join(sorted({*ERAS, *_BOUNDS, *_NOUNS, *_FILLERS}, key=len, reverse=True)))


def _date_words(name: str) -> list[str]:
    """The words of a header that speaks of a date and of nothing else, such as a laboratory or thousands of years."""
    # What AADR and others write after the unit only explains it.
    letters = re.sub(r"bp_(in_years_before|oxcal|defined_as|years_before).*", "bp", name).replace("_", "")
    words = _WORD.findall(letters)
    return words if "".join(words) == letters and (_NOUNS & set(words) or words == ["bp"]) else []


def era(name: str) -> str | None:
    """The scale that a date's header states: bp, ce or bce."""
    return next((ERAS[word] for word in _date_words(name) if word in ERAS), None)


def is_age(name: str) -> bool:
    return "age" in _date_words(name)


def _date_rank(name: str) -> int:
    if name == "date_bp" or name.startswith("date_bc_ad_"):
        return int(name != "date_bp")
    return {"bp": 2, "ce": 3, "bce": 3}.get(era(name) or "", 4 if name == "age" else 5 if is_age(name) else 6)


@lru_cache(4096)
def _meaning(name: str) -> tuple[str, int] | None:
    """Which of our columns a header could be, and its rank among those that could."""
    for column, patterns in KNOWN.items():
        for rank, pattern in enumerate(patterns):
            if re.fullmatch(pattern, name):
                return column, rank
    if words := _date_words(name):
        return next((_BOUNDS[word] for word in words if word in _BOUNDS), "date"), _date_rank(name)
    return None


def recognise(names: Sequence[str]) -> dict[str, list[str]]:
    """For each of our columns that a header row has, the names that fit it best."""
    meanings = {name: meaning for name in names if (meaning := _meaning(name))}
    best = dict(sorted(meanings.values(), reverse=True))
    # A range that states its scale beats a single date that is less plain, such as a year of publication.
    if {"date_start", "date_stop"} <= best.keys() and best.get("date", 0) > max(best["date_start"], best["date_stop"]):
        del best["date"]
    return {column: [name for name in meanings if meanings[name] == (column, rank)] for column, rank in best.items()}
