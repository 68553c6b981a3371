from types import SimpleNamespace

import pytest
import xarray

from paleosweep.deploy import open_store
from paleosweep.scan import scan, simulate_cohort


@pytest.fixture(scope="session")
def long_scan(cluster, tmp_path_factory):
    """A scan with enough blocks to interrupt: its arguments, and a check that a store has its undisturbed result."""
    folder = tmp_path_factory.mktemp("long")
    simulate_cohort(folder / "g", snps=30_000)
    options = {"samples": folder / "g.tsv", "block_size": 512, "components": 5, "permutations": 0}
    expected = scan(folder / "g.geno", out=folder / "run.zarr", cluster=cluster, **options)
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    return SimpleNamespace(
        arguments=["scan", folder / "g.geno", *flags],
        check=lambda store: xarray.testing.assert_identical(open_store(store), expected),
    )
