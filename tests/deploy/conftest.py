from types import SimpleNamespace

import pytest
import xarray

from paleosweep.deploy import open_store
from paleosweep.scan import scan, simulate_cohort


def _scan(cluster, folder, snps, components):
    """A scan's arguments, and a check that a store has its undisturbed result."""
    simulate_cohort(folder / "g", snps=snps)
    options = {"samples": folder / "g.tsv", "block_size": 512, "components": components, "permutations": 0}
    expected = scan(folder / "g.geno", out=folder / "run.zarr", cluster=cluster, **options)
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    return SimpleNamespace(
        arguments=["scan", folder / "g.geno", *flags],
        check=lambda store: xarray.testing.assert_identical(open_store(store), expected),
    )


@pytest.fixture(scope="session")
def long_scan(cluster, tmp_path_factory):
    """With enough blocks to interrupt."""
    return _scan(cluster, tmp_path_factory.mktemp("long"), 30_000, 5)


@pytest.fixture(scope="session")
def short_scan(cluster, tmp_path_factory):
    return _scan(cluster, tmp_path_factory.mktemp("short"), 2000, 1)
