import io
import os
import pty
import re
import subprocess
import sys

import openpyxl
import pandas as pd
import pytest
from click.testing import CliRunner

from paleosweep.cli import main
from paleosweep.scan import export, locus, scan
from tests import files
from tests.commands import PALEOSWEEP, paleosweep
from tests.gwas import write_gwas


def invoke(*arguments):
    return CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False)


@pytest.fixture(scope="module")
def run(cluster, tmp_path_factory):
    folder, (genotypes, dates), sites = tmp_path_factory.mktemp("run"), files.cohort(), files.sites_for(200)
    sites.loc[:2, "id"] = "=1+1", 'a"b', "c,d"
    path = files.write_genotypes(folder / "g", "vcf", genotypes, sites)
    scan(
        path, samples=files.write_samples(folder / "s", dates), out=folder / "run.zarr", block_size=64, cluster=cluster
    )
    return folder / "run.zarr"


def test_the_demo_finds_its_sweeps(tmp_path):
    result = paleosweep("demo", "--out", tmp_path)
    assert result.returncode == 0, result.stderr
    assert "Warning" not in result.stderr
    assert "sweep_constant" in (tmp_path / "run.html").read_text()
    assert "The best origin is 48°N 20°E" in (tmp_path / "spread.html").read_text()
    snps = export(tmp_path / "run.zarr", "snps").set_index("id")
    for name in ("sweep_constant", "sweep_fading", "sweep_recent"):
        assert name in result.stdout
        assert snps.p[name] < 1e-6
    assert set(export(tmp_path / "run.zarr", "windows").nsmallest(3, "p").chrom) <= {"2", "9", "17"}


def test_a_terminal_gets_a_progress_bar(tmp_path):
    path, table = files.write_cohort(tmp_path)
    ours, theirs = pty.openpty()
    command = [*PALEOSWEEP, "convert", path, "--samples", table, "--out", tmp_path / "data.zarr"]
    subprocess.run(command, stderr=theirs, env=os.environ | {"TERM": "xterm", "PYTHONUTF8": "1"}, check=True)
    os.close(theirs)
    shown = os.read(ours, 2**16).decode(errors="replace")
    os.close(ours)
    assert "━" in shown
    assert "Dashboard: http://127.0.0.1:" in shown


def test_a_script_needs_no_main_guard_and_may_be_called_scan(tmp_path):
    files.write_cohort(tmp_path)
    script = (
        "from paleosweep.scan import scan\nprint(scan('cohort.geno', samples='samples.tsv', out='run').sizes['snp'])"
    )
    (tmp_path / "scan.py").write_text(script)
    result = subprocess.run([sys.executable, "scan.py"], cwd=tmp_path, capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("200\n", "")


@pytest.mark.parametrize("table", ["snps", "trajectories", "windows"])
def test_export_matches_the_python_api(run, tmp_path, table):
    expected, printed = export(run, table), invoke("export", run, table).stdout
    for name in ("t.tsv.gz", "t.parquet"):
        invoke("export", run, table, "--out", tmp_path / name)
    read = [pd.read_csv(x, sep="\t", dtype={"chrom": str}) for x in (io.StringIO(printed), tmp_path / "t.tsv.gz")]
    assert len(expected)
    for found in (*read, pd.read_parquet(tmp_path / "t.parquet")):
        pd.testing.assert_frame_equal(found, expected, check_dtype=False)


def test_export_of_named_snps(run):
    lines = invoke("export", run, "snps", "--snp", "rs150", "--snp", "rs9").stdout.splitlines()
    assert [line.split("\t")[2] for line in lines] == ["id", "rs9", "rs150"]


def test_bmws_tables_have_no_header(run):
    rows = [line.split("\t") for line in invoke("export", run, "bmws-traj", "--snp", "rs9").stdout.splitlines()]
    assert [(row[2], len(row)) for row in rows] == [("rs9", 9 + 40)]


def test_locus_writes_tables_and_a_figure_for_each_twelve_snps(run, tmp_path):
    ids = export(run, "snps").dropna(subset="p").id[:13].tolist()
    assert invoke("locus", run, *ids, "--out", tmp_path / "o", "--replicates", 50, "--format", "svg").exit_code == 0
    assert {path.name for path in (tmp_path / "o").iterdir()} == {
        *("summary.tsv", "trajectories.tsv", "locus.svg", "locus-2.svg")
    }
    expected, table = locus(run, ids, replicates=50), pd.read_csv(tmp_path / "o/trajectories.tsv", sep="\t")
    assert table.set_index(["id", "generation"]).freq_high[ids[3], 7] == pytest.approx(
        expected["freq_high"].sel(id=ids[3], generation=7).item()
    )
    assert pd.read_csv(tmp_path / "o/summary.tsv", sep="\t").id.tolist() == ids


def test_tune_polygenic_and_compare_print_tables_and_draw_figures(run, tmp_path):
    snps = export(run, "snps")
    gwas = write_gwas(tmp_path / r"$\bad$.tsv", snps, 4 + snps.pos / 1000)
    commands = {
        "rmse": ["tune", "--design", run, "--s", "0.05,0", "--replicates", 50, "--log10-lambda", "3,5"],
        "p_correlation": ["polygenic", run, gwas, "--distance", 10, "--snps-out", tmp_path / "snps.csv"],
        "other_mean": ["compare", run, gwas],
    }
    for column, command in commands.items():
        result = invoke(*command, "--figure", tmp_path / f"{column}.png")
        assert pd.read_csv(io.StringIO(result.stdout), sep="\t")[column].notna().all()
        assert (tmp_path / f"{column}.png").read_bytes().startswith(b"\x89PNG")
    assert len(pd.read_csv(tmp_path / "snps.csv")) == snps.p.count()


def test_names_stay_text_in_spreadsheets(run, tmp_path):
    for name in ("t.csv", "t.xlsx"):
        invoke("export", run, "snps", "--out", tmp_path / name)
    assert pd.read_csv(tmp_path / "t.csv").id[:3].tolist() == ["'=1+1", 'a"b', "c,d"]
    cell = openpyxl.load_workbook(tmp_path / "t.xlsx").active["C2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("scan cohort.geno --out o", "give --samples"),
        ("scan absent.vcf --out o", "does not exist"),
        ("scan cohort.geno --samples absent --out o", "absent: No such file"),
        ("scan cohort.snp --samples samples.tsv --out o", "--samples is for genotypes"),
        ("scan cohort.geno cohort.geno --samples samples.tsv --out o", "given twice"),
        ("scan . --out o", "neither a store"),
        ("scan cohort.geno --samples samples.tsv --out o --ne 0", "--ne must be"),
        ("scan cohort.geno --samples samples.tsv --out o --min-maf nan", "--min-maf must be"),
        ("scan cohort.geno --samples samples.tsv --out o --generation-time 0.01", "sample S4 .* the limit"),
        ("scan cohort.geno --samples samples.tsv --out o --jobs 3", "--jobs needs --cluster"),
        ("scan cohort.geno --samples samples.tsv --out samples.tsv", "not a paleosweep store"),
        ("convert cohort.geno --samples samples.tsv --out RUN", "holds scan"),
        ("export RUN snps --out t.pdf", "must end in"),
        ("export RUN snps --snp rs0", "no SNP named rs0"),
        ("export RUN snps --permutation 2", "no permutation 2"),
        ("export RUN snps --genes g", "for the regions table alone"),
        ("export RUN origins --alpha 0.1", "no option but --out"),
        ("regions RUN --alpha 2", "--alpha must be"),
        ("regions RUN --genes absent", "absent: No such file"),
        ("calibrate RUN --background genome", "needs 500 fitted SNPs"),
        ("calibrate RUN --exclude absent.bed", "BED file that exists"),
        ("locus RUN rs0 --out o", "no SNP named rs0"),
        ("locus RUN rs9 --out o --replicates 1", "--replicates must be"),
        ("polygenic RUN absent", "absent: No such file"),
        ("polygenic RUN samples.tsv --figure f.bmp", "must end in"),
        ("polygenic RUN samples.tsv --column beta=size", "no column 'size'"),
        ("compare RUN samples.tsv", "none of the scan's fitted SNPs"),
        ("simulate --out o.pdf", "must end in"),
        ("simulate --out o.tsv --s nan", "--s must be"),
        ("simulate --out o.tsv --s -0.6 --dominance 2", "no fitness"),
        ("simulate --out o.tsv --design samples.tsv --generations 5", "regular design"),
        ("simulate --out samples.tsv", "not from a simulation"),
        ("tune --initial-freq 0", "hardly any simulated SNP passes"),
        ("tune --log10-lambda 3,11", "--log10-lambda must be"),
        ("status o", "does not exist"),
    ],
)
def test_mistakes_get_one_line(run, tmp_path, monkeypatch, arguments, message):
    files.write_cohort(tmp_path)
    monkeypatch.chdir(tmp_path)
    before, result = set(tmp_path.iterdir()), invoke(*arguments.replace("RUN", str(run)).split())
    assert result.exit_code == 1
    assert re.fullmatch(f"Error: .*{message}.*\n", result.stderr)
    assert set(tmp_path.iterdir()) == before
