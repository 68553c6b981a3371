import shutil
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from paleosweep import spatial
from paleosweep.cli import report
from paleosweep.deploy import InputError
from paleosweep.scan import Overview, export, regions, scan
from paleosweep.scan.drawing import genome_plots
from tests import files
from tests.spread import SMALL_MAP, TRUTH, design

SCRIPT, FORMULA, MATHS = "<script>document.title='run'</script>", "=1+1", r"$\frac$"
NAMES = [SCRIPT, FORMULA, MATHS]


def counts(rises, placed=True):
    """300 SNPs ten Mb apart, of which the first few rise by this much."""
    random, generations = np.random.default_rng(0), np.arange(0, 101, 10)
    rise = np.r_[rises, np.zeros(300 - len(rises))]
    frequency = 0.5 + rise[:, None] * (0.5 - generations / 100)
    ids = np.array([*NAMES, *(f"rs{number}" for number in range(3, 300))])
    table = {"id": ids.repeat(11), "generation": np.tile(generations, 300), "n": 60}
    table["count"] = random.binomial(60, frequency).ravel()
    places = {"chrom": (np.arange(300) % 12 + 1).repeat(11), "pos": (10**7 * (1 + np.arange(300) // 12)).repeat(11)}
    return pd.DataFrame(table | (places if placed else {}))


@pytest.fixture(scope="module")
def scanned(cluster, tmp_path_factory):
    def run(table, **options):
        folder = tmp_path_factory.mktemp("report")
        table.to_csv(folder / "counts.csv", index=False)
        scan(folder / "counts.csv", out=folder / "run.zarr", cluster=cluster, **options)
        return folder / "run.zarr"

    return run


@pytest.fixture(scope="module")
def hits(scanned):
    return scanned(counts([0.9, -0.75, 0.8]))


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a store's report, copied away from it. The page must draw every image, fetch nothing and log nothing."""

    @contextmanager
    def open_report(store, **options):
        copy = shutil.move(report(store, out=store.with_suffix(".html"), **options), tmp_path / "copy.html")
        page, noise = browser.new_page(), []
        page.on("console", lambda message: noise.append(message.text))
        page.on("pageerror", noise.append)
        page.on(
            "request", lambda request: request.url.startswith(("data:", copy.as_uri())) or noise.append(request.url)
        )
        page.goto(copy.as_uri())
        assert page.evaluate("document.images.length && [...document.images].every(image => image.naturalWidth > 300)")
        yield page
        assert page.locator("script").count() == 1
        assert noise == []
        page.close()

    return open_report


def column(page, number):
    return page.locator(f".sortable tbody td:nth-child({number})").all_inner_texts()


def test_regions_sort_and_names_stay_text(hits, opened, tmp_path):
    (tmp_path / "genes.bed").write_text("1\t9000000\t11000000\t<b>GENE</b>\n")
    expected = regions(hits)
    with opened(hits, genes=tmp_path / "genes.bed", figures=tmp_path / "figures", format="svg") as page:
        assert page.title() == "Selection scan: run.zarr"
        assert page.locator(".lead").inner_text().startswith("3 regions show selection among 300 fitted SNPs")
        assert column(page, 2) == expected.sort_values("p")["lead_id"].tolist()
        assert sorted(column(page, 2)) == sorted(NAMES)
        assert "<b>GENE</b>" in column(page, 3)
        for heading, order in (("Mean s", True), ("Mean s", False), ("P", True)):
            page.get_by_role("button", name=heading, exact=heading == "P").click()
            key = {"Mean s": "s_mean", "P": "p"}[heading]
            assert column(page, 2) == expected.sort_values(key, ascending=order)["lead_id"].tolist()
        assert "log10 λ = 4.5" in page.locator("main").inner_text()
    saved = {"samples", "manhattan", "qq", "locus-01", "locus-02", "locus-03"}
    assert {path.name for path in (tmp_path / "figures").iterdir()} == {f"{name}.svg" for name in saved}


def test_a_scan_with_no_hits_places_or_control_still_reads(scanned, opened):
    run = scanned(counts([], placed=False), permutations=0)
    with opened(run) as page:
        text = page.locator("main").inner_text()
        assert text.startswith("No region shows selection")
        assert column(page, 1) == export(run, "snps").nsmallest(10, "p")["id"].tolist()
        assert not {"nan", "None", "<NA>", "shuffled"} & set(text.replace(".", " ").split())


def test_samples_and_what_was_dropped_are_shown(cluster, opened, tmp_path):
    genotypes, dates = files.cohort()
    path = files.write_genotypes(tmp_path / "g", "vcf", genotypes, files.sites_for(len(genotypes)))
    table = pd.read_csv(files.write_samples(tmp_path / "s", dates), sep=None, engine="python")
    table.assign(lat=np.linspace(-40, -10, len(table)), lon=np.resize([170, -175], len(table)))[2:].to_csv(
        tmp_path / "s.csv"
    )
    scan(path, samples=tmp_path / "s.csv", out=tmp_path / "run.zarr", cluster=cluster)
    with opened(tmp_path / "run.zarr") as page:
        assert "Left out: not in the sample table\t2" in page.locator("main").inner_text()


def test_the_slider_moves_through_the_spread(cluster, opened, tmp_path):
    design(500).to_csv(tmp_path / "design.csv")
    spatial.simulate(tmp_path / "design.csv", **TRUTH, **SMALL_MAP).to_csv(tmp_path / "data.csv")
    options = {"allele_age": TRUTH["allele_age"], "model": "A", "splits": (), **SMALL_MAP}
    spatial.fit(tmp_path / "data.csv", out=tmp_path / "fit.zarr", cluster=cluster, **options)
    with opened(tmp_path / "fit.zarr") as page:
        estimates = spatial.export(tmp_path / "fit.zarr", "parameters")["estimate"]
        np.testing.assert_allclose(np.array(column(page, 3), float), estimates, rtol=0.005)
        shown = page.locator(".frames img:visible")
        last = shown.get_attribute("src")
        assert shown.get_attribute("alt") == "Present"
        page.get_by_role("slider").fill("0")
        assert shown.get_attribute("alt") == page.locator("output").inner_text() == "12,000 years BP"
        assert shown.get_attribute("src") != last


def test_plots_show_the_scans_own_values(hits):
    overview, snps, (first, second) = Overview(hits), export(hits, "snps"), Figure().subplots(2)
    genome_plots.manhattan(first, overview)
    drawn = np.concatenate([line.get_ydata() for line in first.lines[:2]])
    np.testing.assert_allclose(np.sort(drawn)[-20:], np.sort(snps["neg_log10_p"])[-20:])
    assert [label.get_text() for label in first.get_xticklabels()] == [str(number) for number in range(1, 13)]
    genome_plots.qq(second, overview)
    for line, permutation in zip(second.lines[1:], (1, 0), strict=True):
        strongest = export(hits, "snps", permutation=permutation)["neg_log10_p"].max()
        np.testing.assert_allclose(line.get_xydata()[0], [-np.log10(0.5 / 300), strongest])


@pytest.mark.parametrize(
    ("options", "message"),
    [({"out": "report.pdf"}, "must end in one of .html"), ({"out": "absent/report.html"}, "does not exist")],
)
def test_a_report_that_cannot_be_written_is_refused(hits, options, message):
    with pytest.raises(InputError, match=message):
        report(hits, **options)
