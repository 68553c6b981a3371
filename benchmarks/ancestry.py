"""Scans of populations whose ancestry changes, and `locus` under dominance and uncertain dates.

python -m benchmarks.ancestry [sources] [coalescent] [cost] [million] [dominance] [dates] [--workers N]
"""

import shutil
import time
from dataclasses import replace
from pathlib import Path

import msprime
import numpy as np
import pandas as pd
import xarray
from scipy.special import expit

from benchmarks.calibration import rates
from benchmarks.common import measure, show
from benchmarks.designs import british, coalescent_calls
from benchmarks.parts import run_parts
from paleosweep.deploy import Cluster
from paleosweep.scan import export, fit, locus, regions, scan, simulate
from paleosweep.scan.simulating.files import write_geno
from tests.admixture import Admixed, write_misdated
from tests.commands import PALEOSWEEP
from tests.files import sample_ids

ADJUSTMENTS = {"plain": {}, "proportions": {"covariates": "farmer,steppe"}, "--pcs 10": {"pcs": 10}}
ALPHA, BATCH = 1e-3, 2000


def scanned(folder: Path, cluster: Cluster, **options: object) -> tuple[Path, dict]:
    shutil.rmtree(run := folder / "run.zarr", ignore_errors=True)
    return run, scan(folder / "g.geno", samples=folder / "g.tsv", out=run, cluster=cluster, **options).attrs["summary"]


def null_rates(run: Path, summary: dict, differentiation: pd.Series) -> dict[str, object]:
    """Over the SNPs of `differentiation`, which are neutral."""
    p = export(run, "snps")["p"][differentiation.index].dropna()
    most = differentiation[p.index].nlargest(len(p) // 20).index
    found = {"SNPs": len(p)} | rates(p) | {"most differentiated 5%, 0.01": rates(p[most])["0.01"]}
    return found | {"mean s": export(run, "snps")["s_mean"][p.index].mean(), "problems": summary["problems"]}


def logistic_z(cohort: Admixed, called: np.ndarray, effect: np.ndarray) -> np.ndarray:
    """Wald's z for the date, in each SNP's regression on date and ancestry."""
    x = np.c_[cohort.times / cohort.times[-1] - 0.5, np.ones(len(cohort.times)), cohort.ancestry[:, 1:]].astype("f4")
    products, weights = (x[:, :, None] * x[:, None]).reshape(len(x), -1), np.zeros((len(called), 4), "f4")
    for _ in range(7):
        chance = expit(weights @ x.T) * called
        inverse = np.linalg.inv(((chance * (1 - chance)) @ products).reshape(-1, 4, 4) + 1e-3 * np.eye(4))
        weights += np.einsum("skl,sl->sk", inverse, (effect - chance) @ x)
    return weights[:, 0] / np.sqrt(inverse[:, 0, 0])


def selection(random: np.random.Generator, kind: str, transitions: int) -> np.ndarray:
    """[transition, SNP], with |s| from 0.005 to 0.03. A changing s reverses, or starts or stops part-way."""
    strength = random.uniform(0.005, 0.03, BATCH) * random.choice([-1, 1], BATCH) * (kind != "neutral")
    progress, switch = np.linspace(0, 1, transitions)[:, None], random.uniform(0.25, 0.75, BATCH)
    shapes = [np.cos(np.pi * progress), progress > switch, progress < switch]
    return strength * (np.choose(np.arange(BATCH) % 3, shapes) if kind == "changing" else 1 + 0 * progress)


def power(statistic: pd.Series, kind: pd.Series) -> pd.Series:
    """At the threshold that the neutral SNPs set, since drift inflates the regression's own P-values."""
    return (statistic > statistic[kind == "neutral"].quantile(1 - ALPHA)).groupby(kind).mean().drop("neutral")


def _scan_sources(folder: Path, cluster: Cluster, ne: int, neutral_batches: int = 60) -> None:
    cohort, random, truths = replace(Admixed.of(), ne=ne), np.random.default_rng(0), []

    def batch(kind: str) -> tuple[np.ndarray, np.ndarray]:
        s = selection(random, kind, cohort.times[-1])
        called, effect, differentiation = cohort.alleles(random, BATCH, s)
        z = np.abs(logistic_z(cohort, called, effect))
        truths.append(pd.DataFrame({"kind": kind, "s": s.mean(axis=0), "differentiation": differentiation, "z": z}))
        return called, effect

    kinds = ["neutral"] * neutral_batches + ["constant", "changing"] * 2
    cohort.write(folder, BATCH * len(kinds), map(batch, kinds))
    truth, errors, powers = pd.concat(truths, ignore_index=True), [], []
    neutral = truth["kind"] == "neutral"
    for name, options in ADJUSTMENTS.items():
        run, summary = scanned(folder, cluster, permutations=int(name == "proportions"), **options)
        errors.append({"scan": name} | null_rates(run, summary, truth["differentiation"][neutral]))
        if name == "proportions":
            errors.append({"scan": "shuffled"} | rates(export(run, "snps", permutation=1)["p"]))
        snps = truth.join(export(run, "snps")).dropna(subset="p")
        constant = snps[snps["kind"] == "constant"]
        bias = (constant["s_mean"] * np.sign(constant["s"])).sum() / constant["s"].abs().sum() - 1
        nominal = (snps["p"] < ALPHA).groupby(snps["kind"]).mean().drop("neutral").add_suffix(", nominal P")
        powers.append({"test": name, **power(snps["neg_log10_p"], snps["kind"]), **nominal, "bias in mean s": bias})
    powers.append({"test": "logistic regression", **power(snps["z"], snps["kind"])})
    show(f"Three sources of N = {ne:,}: neutral SNPs below each P, over the nominal rate", pd.DataFrame(errors))
    show(f"Power at a false-positive rate of {ALPHA:g}", pd.DataFrame(powers))


def sources(folder: Path, cluster: Cluster) -> None:
    for ne in (5000, 10_000):
        _scan_sources(folder, cluster, ne)


def _admixture_history(cohort: Admixed) -> tuple[msprime.Demography, np.ndarray]:
    """Eight demes, each founded by its own mix of the sources and later joined by more. Also each sample's deme."""
    demography, random = msprime.Demography(), np.random.default_rng(0)
    for name in ("forager", "farmer", "steppe", "root", *(f"deme{number}" for number in range(8))):
        demography.add_population(name=name, initial_size=10_000)
    demes = random.integers(8, size=len(cohort.times))
    ago, cohort.ancestry = cohort.times[-1] - cohort.times, np.tile([1.0, 0, 0], (len(demes), 1))
    for deme in range(8):
        demography.add_mass_migration(280, source=f"deme{deme}", dest="forager", proportion=1)
        for source, when, share in (
            (1, random.integers(225, 260), (0.5, 0.95)),
            (2, random.integers(140, 170), (0.1, 0.7)),
        ):
            share, later = random.uniform(*share), (demes == deme) & (ago < when)
            demography.add_mass_migration(when - 0.5, source=f"deme{deme}", dest=source, proportion=share)
            cohort.ancestry[later] += share * (np.eye(3)[source] - cohort.ancestry[later])
    demography.add_population_split(1500, derived=["forager", "farmer", "steppe"], ancestral="root")
    demography.sort_events()
    return demography, demes


def coalescent(folder: Path, cluster: Cluster, chromosomes: int = 66) -> None:
    cohort, random, differentiation = Admixed.of(), np.random.default_rng(0), []
    demography, demes = _admixture_history(cohort)
    ago = cohort.times[-1] - cohort.times
    samples = [msprime.SampleSet(1, f"deme{deme}", time, 1) for deme, time in zip(demes, ago, strict=True)]
    samples += [msprime.SampleSet(200, source, 280, 1) for source in range(3)]

    def chromosome(number: int) -> tuple[pd.DataFrame, np.ndarray]:
        sites, calls = coalescent_calls(random, samples, number % 22 + 1, 3_000_000, demography)
        panels = np.ma.masked_equal(calls[:, len(ago) :].reshape(len(calls), 3, -1), 3).mean(axis=2).data / 2
        mean = panels.mean(axis=1)
        differentiation.extend(panels.var(axis=1) / np.maximum(mean * (1 - mean), 1e-9))
        return sites.assign(pos=sites["pos"] + number // 22 * 20_000_000), calls[:, : len(ago)]

    write_geno(folder / "g.geno", sample_ids(len(ago)), map(chromosome, range(chromosomes)))
    cohort.write_samples(folder)
    rows = []
    for name, options in ADJUSTMENTS.items():
        run, summary = scanned(folder, cluster, permutations=0, **options)
        rows.append(
            {"scan": name} | null_rates(run, summary, pd.Series(differentiation)) | {"regions": len(regions(run))}
        )
    show("msprime admixture with linkage: neutral SNPs below each P, over the nominal rate", pd.DataFrame(rows))


def _timed_scan(folder: Path, covariates: int, *options: object) -> dict[str, float]:
    shutil.rmtree(run := folder / "run.zarr", ignore_errors=True)
    names = ["farmer", "steppe", *(f"noise{number}" for number in range(8))][:covariates]
    adjusted = ["--covariates", ",".join(names)] if names else []
    return measure(*PALEOSWEEP, "scan", folder / "data.zarr", "--out", run, *adjusted, *options)._asdict()


def _converted(folder: Path, cohort: Admixed, batches: int, distinct: int) -> None:
    random = np.random.default_rng(0)
    made = [cohort.alleles(random, BATCH)[:2] for _ in range(distinct)]
    cohort.write(folder, batches * BATCH, (made[number % distinct] for number in range(batches)))
    measure(*PALEOSWEEP, "convert", folder / "g.geno", "--samples", folder / "g.tsv", "--out", folder / "data.zarr")


def cost(folder: Path, _: Cluster) -> None:
    cohort, fits, scans = Admixed.of(), [], {}
    called, effect, _ = cohort.alleles(np.random.default_rng(0), 4000)
    common = np.abs(effect.sum(axis=1) / called.sum(axis=1) - 0.5) < 0.4
    for covariates in (0, 2, 10) * 5:
        n, d, sums = cohort.counts(called[common], effect[common], max(covariates, 1))
        start = time.process_time()
        fit(n, d, cohort.generations, covariates=sums if covariates else None)
        fits.append({"covariates": covariates, "fit_us_per_snp": 1e6 * (time.process_time() - start) / len(n)})
    _converted(folder, cohort, 50, 10)
    # The first round compiles.
    for covariates in (0, 2, 10) * 2:
        scans[covariates] = _timed_scan(folder, covariates, "--permutations", 0, "--workers", 1)
    table = pd.DataFrame(fits).groupby("covariates").median().join(pd.DataFrame(scans).T)
    show("The fit alone, and a scan of 100,000 SNPs by 3,000 samples on one core", table.reset_index())


def million(folder: Path, _: Cluster, batches: int = 500) -> None:
    _converted(folder, Admixed.of(samples=10_000), batches, 5)
    rows = [{"covariates": number} | _timed_scan(folder, number, "--workers", 2) for number in (2, 10)]
    show(f"{batches * BATCH:,} SNPs by 10,000 samples on two cores, with the shuffled control", pd.DataFrame(rows))


def _followed(run: Path, **options: object) -> xarray.Dataset:
    return locus(run, export(run, "snps").dropna(subset="p")["id"], **options)


def dominance(folder: Path, cluster: Cluster, snps: int = 50) -> None:
    rows = []
    for h, s, initial in ((1, 0.06, 0.05), (0.5, 0.06, 0.05)):
        simulate(
            out=folder / "c.tsv", snps=snps, s=s, dominance=h, initial_freq=initial, generations=150, sample_size=200
        )
        scan(folder / "c.tsv", out=(run := folder / f"{h}.zarr"), permutations=0, cluster=cluster)
        for assumed in dict.fromkeys((0.5, h, "fit")):
            found = _followed(run, dominance=assumed, replicates=200)
            first, last = found["s"][:, [1, -1]].mean("id").to_numpy()
            held = (found["dominance_low"] <= h) & (found["dominance_high"] >= h)
            shares = {"p_change < 0.05": (found["p_change"] < 0.05).mean().item(), "band holds h": held.mean().item()}
            described = {"h": h, "s": s, "--dominance": assumed, "mean h": found["dominance"].mean().item()}
            rows.append(described | {"first s": first, "last s": last} | shares)
    show(f"{snps} alleles under constant selection", pd.DataFrame(rows))


def dates(folder: Path, cluster: Cluster, snps: int = 100) -> None:
    design, rows = british(), []
    generations = np.repeat(design.generations, design.sample_size[0])
    for copies, s in ((1, 0.04), (6, 0.06)):
        write_misdated(folder, np.repeat(generations, copies), snps, s, date_sd=300)
        run, _ = scanned(folder, cluster, permutations=0)
        for date_sd in (0, None):
            found = _followed(run, date_sd=date_sd)
            low, high = found["s_mean_low"], found["s_mean_high"]
            described = {"samples": copies * len(generations), "s": s, "dates": "exact" if date_sd == 0 else "date_sd"}
            rows.append(
                described | {"held": ((low < s) & (s < high)).mean().item(), "width": (high - low).mean().item()}
            )
    show(f"Share of {snps} bands that hold the true mean s, with dates wrong by 300 years", pd.DataFrame(rows))


if __name__ == "__main__":
    run_parts(__doc__, sources, coalescent, cost, million, dominance, dates)
