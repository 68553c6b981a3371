import numpy as np
import pandas as pd
import pytest
from scipy import stats

from paleosweep.deploy import InputError
from paleosweep.scan import compare, export, polygenic, trait_snps
from paleosweep.scan.follow_up.gwas import read_gwas
from paleosweep.scan.follow_up.matching import Matcher
from paleosweep.scan.follow_up.traits import correlation_test, prune
from tests.gwas import LAYOUTS, gwas_table, write_gwas


@pytest.fixture(scope="module")
def snps(genome):
    return export(genome, "snps")


@pytest.fixture(scope="module")
def z(snps):
    """A trait whose effects go with s."""
    return 3 * np.random.default_rng(0).normal(size=len(snps)) + 50 * snps.s_mean.clip(-0.02, 0.02).to_numpy(float)


@pytest.fixture(scope="module")
def expected(genome, snps, z, tmp_path_factory):
    return polygenic(genome, write_gwas(tmp_path_factory.mktemp("gwas") / "trait.tsv", snps, z))


def test_a_planted_trait_is_found_and_a_null_one_is_not(genome, snps, z, tmp_path):
    null = np.random.default_rng(1).permutation(z)
    paths = [
        write_gwas(tmp_path / name, snps, x) for name, x in {"a.tsv.gz": z, "b.tsv": null, "c.txt": z / 99}.items()
    ]
    found, chosen = polygenic(genome, paths).set_index("trait"), 2 * stats.norm.sf(abs(z)) < 1e-4
    assert found.snps.to_dict() == {"a": chosen.sum(), "b": chosen.sum(), "c": 0}
    assert (found.r["a"], found.p_correlation["a"]) == pytest.approx(
        stats.pearsonr(z[chosen], snps.s_mean[chosen]), rel=1e-4
    )
    assert found.p["a"] < 1e-6 < 0.01 < found.p["b"]
    assert np.isnan(found.p["c"])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_agrees_whichever_alleles_it_reports(genome, snps, z, expected, tmp_path, layout):
    path = write_gwas(tmp_path / "trait.tsv", snps, z, layout, swap=np.arange(len(z)) % 3 == 0)
    pd.testing.assert_frame_equal(polygenic(genome, path), expected)


@pytest.mark.parametrize("form", ["named", "saige", "ids", "other strand", "spreadsheet", "european", "padded"])
def test_files_as_people_save_them(genome, snps, z, expected, tmp_path, form):
    table, path, columns = gwas_table(snps, z)[abs(z) > 3.5][::-1], tmp_path / "trait.txt", None
    if form == "named":
        columns = {"beta": "Size of effect", "effect_allele": "A2", "other_allele": "A1"}
        table.rename(columns=columns).to_csv(path, index=False)
    elif form == "saige":
        names = {"effect_allele": "Allele2", "other_allele": "Allele1", "effect_allele_frequency": "AF_Allele2"}
        table.rename(columns=names).to_csv(path, index=False)
    elif form == "ids":
        table.drop(columns=["chromosome", "base_pair_location", "other_allele"]).to_csv(path, index=False)
    elif form == "other strand":
        table.replace({"A": "t", "G": "c"}).to_csv(path, index=False)
    elif form == "spreadsheet":
        table.to_excel(path := tmp_path / "trait.xlsx", index=False, startrow=2)
    elif form == "european":
        path.write_text(f"Table 1\r\n\r\n{table.to_csv(index=False, sep=';', decimal=',')};;\r\n", "utf-8-sig")
    else:
        path.write_text(table.rename(columns=str.upper).to_string(index=False, float_format="{:.12g}".format))
    pd.testing.assert_frame_equal(polygenic(genome, path, columns=columns), expected)


def test_rare_doubtful_and_covariate_rows_are_left_out(genome, snps, tmp_path):
    plink, neale = (gwas_table(snps[:4], np.full(4, 5.0), layout) for layout in ("plink2", "neale"))
    plink.loc[0, "TEST"], plink.loc[1, "A1_FREQ"], plink.loc[2, "P"] = "AGE", 0.97, np.nan
    neale.loc[0, "low_confidence_variant"], neale.loc[1, "minor_AF"], neale.loc[2, "beta"] = "true", 0.03, np.nan
    for table in (plink, neale):
        table.to_csv(tmp_path / "t", sep="\t", index=False, na_rep="NA")
        assert trait_snps(genome, tmp_path / "t").id.tolist() == ["snp4"]


@pytest.mark.parametrize(("strand", "signs"), [("AG", {"a": -1, "b": -1}), ("TC", {"a": -1})])
def test_palindromic_snps_are_used_only_on_our_strand(tmp_path, strand, signs):
    ours = pd.DataFrame(
        {"id": ["a", "b"], "chrom": "1", "pos": [1, 2], "other_allele": "A", "effect_allele": ["G", "T"]}
    )
    (tmp_path / "t").write_text(f"snp a1 a2 beta p\na {strand[0]} {strand[1]} 1 0.1\nb A T 1 0.1\n")
    assert read_gwas(tmp_path / "t", Matcher(ours)).set_index("id").beta.to_dict() == signs


@pytest.mark.parametrize(("layout", "moved"), [("ssf", 0.5), ("plink2", 1), ("neale", 1), ("neale", 0.998)])
def test_another_build_is_an_error(genome, snps, z, tmp_path, layout, moved):
    lifted = snps.assign(pos=snps.pos + 137 * (np.arange(len(z)) < moved * len(z)))
    with pytest.raises(InputError, match="another genome build"):
        polygenic(genome, write_gwas(tmp_path / "t", lifted, z, layout))


def test_positions_that_match_only_by_chance_are_told_by_their_alleles(genome, snps, z, tmp_path):
    others = snps.assign(effect_allele=np.resize(list("GCT"), len(z)))
    with pytest.raises(InputError, match=r"another genome build.* alleles agree at only"):
        polygenic(genome, write_gwas(tmp_path / "t", others, z, "neale"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("snp a1 p\nsnp1 A 0.1\n", "no column for beta"),
        ("a1 beta p\nA 1 0.1\n", "no known columns that name SNPs"),
        ("snp a1 beta p\nsnp1 A big 0.1\n", "beta that is not a number"),
        ("snp a1 beta p\nsnp1 A 1 7.3\n", "p of 7.3"),
        ("snp a1 beta p\nsnp1 A 1 0.1\nsnp2 A\n", "cannot be read"),
        ("snp a1 beta p\n", "none of the scan's fitted SNPs"),
    ],
)
def test_bad_files(genome, tmp_path, text, message):
    (tmp_path / "t").write_text(text)
    with pytest.raises(InputError, match=message):
        polygenic(genome, tmp_path / "t")


@pytest.mark.parametrize(
    ("name", "site", "beta"),
    [
        ("0000123.tsv", ("1", 869388, "A", "G"), [0.016619]),
        # It is marked as of low confidence.
        ("neale_ukb_2rows.tsv", ("1", 15791, "C", "T"), []),
        ("plink2_5rows.glm.linear", ("7", 127741848, "T", "C"), [0.0243852]),
        ("gwas_plink_result.tsv.gz", ("1", 904165, "G", "A"), [-0.0908897]),
    ],
)
def test_public_files(shared, name, site, beta):
    ours = pd.DataFrame([site], columns=["chrom", "pos", "other_allele", "effect_allele"]).assign(id="x")
    assert read_gwas(shared / "data/gwas" / name, Matcher(ours)).beta.tolist() == beta


def test_pruning_matches_a_plain_loop():
    random = np.random.default_rng(0)
    columns = {"chrom": random.choice(["1", "2"], 300), "pos": random.integers(0, 200, 300), "beta": 1}
    table = left = pd.DataFrame(columns | {"neg_log10_p": random.random(300)})
    kept = []
    while len(left):
        kept.append(left.neg_log10_p.idxmax())
        left = left[(left.chrom != left.chrom[kept[-1]]) | (abs(left.pos - left.pos[kept[-1]]) > 5)]
    assert prune(table, 5).index.tolist() == sorted(kept)


def test_the_jackknife_is_uniform_where_linked_snps_fool_the_correlation_test():
    random, block = np.random.default_rng(0), np.repeat(np.arange(60), 5)
    draws = random.normal(size=(1000, 2, 60))[..., block] + random.normal(size=(1000, 2, 300)) / 2
    tests = pd.DataFrame([correlation_test(x, y, block) for x, y in draws])
    assert stats.kstest(tests.p, "uniform").pvalue > 0.01
    assert (tests.p_correlation < 0.05).mean() > 0.2


def test_another_scan_is_averaged_in_our_windows(genome, snps, z, tmp_path):
    other = pd.DataFrame({"CHR": "chr" + snps.chrom, "POS": snps.pos, "SDS": z})[np.arange(len(z)) % 3 > 0]
    other.to_csv(tmp_path / "sds.csv", index=False)
    found = compare(genome, tmp_path / "sds.csv")
    pd.testing.assert_frame_equal(found.iloc[:, :7], export(genome, "windows"))
    for window in found.iloc[::97].itertuples():
        own = other[(f"chr{window.chrom}" == other.CHR) & other.POS.between(window.start, window.end)]
        assert (window.other_snps, window.other_mean) == (len(own), pytest.approx((own.SDS**2).mean()))
        assert window.other_percentile == pytest.approx(stats.percentileofscore(found.other_mean, window.other_mean))
    assert set(found.lead_id[found.significant]) == set(export(genome, "regions").lead_id)
    np.testing.assert_allclose(compare(genome, genome, statistic="s_rms").other_mean, found.s_rms, rtol=1e-5)
    other.assign(POS=other.POS + 1).to_csv(tmp_path / "sds.csv", index=False)
    with pytest.raises(InputError, match="another genome build"):
        compare(genome, tmp_path / "sds.csv")


def test_another_scan_may_have_windows_of_its_own_or_places_for_names(genome, snps, tmp_path):
    (tmp_path / "t").write_text("CHROM BIN_START BIN_END FST\n2 1 50000000 0.1\n2 30000000 90000000 0.3\n")
    found = compare(genome, tmp_path / "t")
    own, value = (
        snps[snps.chrom == "2"],
        lambda pos: np.select([pos < 3e7, pos <= 5e7, pos <= 9e7], [0.1, 0.2, 0.3], np.nan),
    )
    for window in found[found.chrom == "2"].itertuples():
        expected = pd.Series(value(own.pos[own.pos.between(window.start, window.end)].to_numpy())).mean()
        assert window.other_mean == pytest.approx(expected, nan_ok=True)
    assert found.other_mean[found.chrom != "2"].isna().all()
    pd.DataFrame({"ID": snps.chrom + "_" + snps.pos.astype(str) + "_rs1", "MLR": snps.lr}).to_csv(tmp_path / "t")
    np.testing.assert_allclose(compare(genome, tmp_path / "t").other_mean, compare(genome, genome).other_mean)
