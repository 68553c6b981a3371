"""The commands that the README, the tutorial and the Python page show, on a simulated AADR release."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from paleosweep import spatial
from paleosweep.scan import regions
from paleosweep.scan.simulating.files import MISSING, write_geno
from paleosweep.scan.simulating.simulation import spread_over_genome
from tests.commands import paleosweep

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
SAMPLES, SNPS, LCT = 700, 2200, 150


def blocks(page, language=""):
    fenced = re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / page).read_text(), re.S | re.M)
    return [text for kind, text in fenced if kind == language]


def commands(page):
    lines = "".join(blocks(page)).replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("paleosweep ")]


@pytest.fixture
def release(tmp_path):
    random, british = np.random.default_rng(0), np.arange(SAMPLES) < 400
    ids = [f"I{number}.AG" for number in range(SAMPLES)]
    anno = {
        "Genetic ID": ids,
        "Master ID": [name.removesuffix(".AG") for name in ids],
        "Date mean in BP in years before 1950 CE": random.integers(100, np.where(british, 4500, 7000)),
        "Group ID": ["Ignore_England_BA", *["Europe_BA"] * (SAMPLES - 1)],
        "Political Entity": np.where(british, "United Kingdom", "Germany"),
        "Lat.": np.where(british, random.uniform(51, 53, SAMPLES), random.uniform(46, 53, SAMPLES)).round(2),
        "Long.": np.where(british, random.uniform(-3, 0, SAMPLES), random.uniform(3, 30, SAMPLES)).round(2),
    }
    pd.DataFrame(anno).to_csv(tmp_path / "v62.anno", sep="\t", index=False)
    spread = {"allele_age": 7441, "origin": (50, 8), "s": (0.3, 0.1), "sigma_x": 70, "resolution": 2, "allow": "all"}
    calls = 2 * (random.random((SNPS, SAMPLES)) < random.uniform(0.2, 0.8, (SNPS, 1)))
    calls[random.random(calls.shape) < 0.3] = MISSING
    # The file's effect allele, G, is the ancestral one.
    calls[LCT] = 2 - spatial.simulate(tmp_path / "v62.anno", **spread)["genotype"]
    sites = spread_over_genome(SNPS)
    sites.loc[LCT, "id"] = "rs4988235"
    write_geno(tmp_path / "v62.geno", ids, iter([(sites, calls)]))
    (tmp_path / "glist-hg19").write_text("2 {0} {0} MCM6\n".format(sites["pos"][LCT]))
    return tmp_path


def test_the_manual_can_be_followed(release):
    shown = [*commands("README.md"), *commands("docs/tutorial.md")]
    assert {"convert", "inspect", "scan", "report", "locus", "spatial"} <= {arguments[0] for arguments in shown}
    for arguments in shown:
        result = paleosweep(*arguments, cwd=release)
        assert result.returncode == 0, result.stderr
        assert not re.search(r"Warning|Traceback|WARNING:\w", result.stderr)
    for script in blocks("docs/python.md", "python"):
        subprocess.run([sys.executable, "-W", "error::UserWarning", "-c", script], cwd=release, check=True, timeout=300)
    assert regions(release / "britain.zarr")["lead_id"].tolist() == ["rs4988235"]
    assert "near MCM6" in (release / "britain.html").read_text()
    s = spatial.export(release / "spread.zarr", "parameters").query("parameter == 's'").iloc[-1]
    assert s["low"] < 0.1 < s["high"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings], (
                file,
                anchor,
            )
