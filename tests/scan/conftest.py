import pytest

from paleosweep.scan import scan, simulate


@pytest.fixture(scope="session")
def genome(cluster, tmp_path_factory):
    """A scan with a background: 8,000 unlinked SNPs, of which 8 are under selection that stops half-way."""
    folder = tmp_path_factory.mktemp("genome")
    options = {"generations": 40, "sample_size": 400, "s": [0.16, 0], "selected": 8, "initial_freq": 0.3}
    simulate(out=folder / "counts.tsv", snps=8000, **options)
    scan(folder / "counts.tsv", out=folder / "run.zarr", log10_lambda=3, block_size=3000, cluster=cluster)
    return folder / "run.zarr"
