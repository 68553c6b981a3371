import numpy as np
import pandas as pd
import pytest

from paleosweep.deploy import InputError
from paleosweep.scan import scan, simulate, tune
from paleosweep.scan.simulating.design import choose_design
from tests import files


@pytest.mark.parametrize("dominance", [0, 0.5, 1, 2])
def test_a_huge_population_follows_genotype_fitnesses(dominance):
    found = simulate(snps=1, s=[0.2, -0.1], dominance=dominance, ne=1e10, initial_freq=0.3, generations=20)
    expected = [0.3]
    for s in np.repeat([0.2, -0.1], 10):
        f = expected[-1]
        adults = np.array([(1 - f) ** 2, 2 * f * (1 - f) * (1 + dominance * s), f * f * (1 + s)])
        expected.append(adults @ [0, 0.5, 1] / adults.sum())
    np.testing.assert_allclose(found["frequency"][0], expected, atol=2e-4)


def test_drift_and_sampling_have_the_variance_of_theory():
    found = simulate(snps=20_000, ne=[1000, 50], initial_freq=0.4, generations=20, sample_size=30)
    kept = np.cumprod(1 - 1 / np.repeat([2000, 100], 10))
    np.testing.assert_allclose(found["frequency"].var("snp")[1:], 0.24 * (1 - kept), rtol=0.04)
    assert (found["count"][:, -1] / 30).var().item() == pytest.approx(0.24 * (1 - kept[-1] * 29 / 30), rel=0.04)


def test_a_history_can_be_epochs_a_file_or_a_function(tmp_path):
    (tmp_path / "s.csv").write_text("Generation;S\n50;0,02\n0;-0,01\n")
    for s in ([0.02, -0.01], tmp_path / "s.csv", lambda generation: np.where(generation >= 50, 0.02, -0.01)):
        found = simulate(snps=10, s=s, selected=2)
        assert found["s"].sel(generation=[99, 50, 49, 0]).values.tolist() == [0.02, 0.02, -0.01, -0.01]
        assert found["s_mean"].values == pytest.approx(0.005 * np.isin(np.arange(10), [2, 7]))


@pytest.mark.parametrize("name", ["c.csv.gz", "g.vcf", "g.geno"])
def test_every_format_is_scanned_on_the_users_own_design(cluster, tmp_path, name):
    design = files.write_samples(tmp_path / "design.tsv", 290 * (np.arange(500) % 5), ploidy=1 + (np.arange(500) < 250))
    truth = simulate(out=tmp_path / name, design=design, snps=200, s=0.06, selected=100, missing=0.2, initial_freq=0.3)
    samples = {"samples": tmp_path / "g.samples.tsv"} if name.startswith("g") else {}
    run = scan(tmp_path / name, out=tmp_path / "run", permutations=0, cluster=cluster, **samples)
    assert run["sample_size"].mean("snp").values == pytest.approx([120] * 5, rel=0.02)
    assert pd.Series(run["s_mean"]).groupby(truth["selected"].values).mean().tolist() == pytest.approx(
        [0, 0.06], abs=0.006
    )
    assert np.corrcoef(run["count"][:, -1] / run["sample_size"][:, -1], truth["final_freq"])[0, 1] > 0.9
    assert pd.read_csv(tmp_path / f"{name[0]}.truth.tsv", sep="\t").id.tolist() == run["id"].values.tolist()
    np.testing.assert_array_equal(choose_design(tmp_path / "run").sample_size, run["sample_size"])


@pytest.mark.parametrize(
    "text",
    [
        "date_bp,n\n60,3\n0,4\n58,2\n",
        "id,generation,n,count\na,2,5,1\na,0,4,1\n",
        "5 1\n0 0\n4 1\n",
        "id,date_bp,ploidy\na,60,2\nb,60,2\nc,70,1\nd,0,2\ne,-50,2\nf,,2\n",
    ],
)
def test_every_kind_of_design_file(tmp_path, text):
    (tmp_path / "design.txt").write_text(text)
    design = choose_design(tmp_path / "design.txt")
    assert (design.generations.tolist(), design.sample_size.tolist()) == ([2, 0], [[5, 4]])


def test_only_an_earlier_simulation_is_overwritten(tmp_path):
    (tmp_path / "real.snp").write_text("precious")
    with pytest.raises(InputError, match=r"real\.snp exists"):
        simulate(out=tmp_path / "real.geno", snps=5)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]
    texts = [simulate(out=tmp_path / "c.tsv", snps=5, seed=x) and (tmp_path / "c.tsv").read_text() for x in (0, 1, 0)]
    assert texts[0] == texts[2] != texts[1]


def test_tuning_smooths_a_constant_more_than_a_reversal():
    options = {"generations": 40, "sample_size": 500, "replicates": 300, "log10_lambda": [1, 2, 3, 4, 6]}
    steady, turning = (tune(s=s, **options) for s in (0.04, [0.08, -0.08]))
    assert steady.attrs["recommended"] == 6
    assert turning.attrs["recommended"] <= 3
    stiff = turning.isel(scenario=0, log10_lambda=-1)
    assert stiff["bias"].item() == pytest.approx(0.08, rel=0.03)
    assert stiff["power"] < 0.1 < 0.8 < turning["power"].max()
    # The slope of a regression on five samples of 500, with drift, at a typical heterozygosity.
    assert steady["sd"][0, -1].item() == pytest.approx(2 * np.sqrt((1 / 500 / 1000 + 1 / 800_000) / 0.19), rel=0.2)
    assert tune(s=0, alpha=0.2, **options)["power"][0, 2:].values == pytest.approx([0.2] * 3, abs=0.07)
