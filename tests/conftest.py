import os
from pathlib import Path

import hypothesis
import pytest

from paleosweep.deploy import jax_environment, open_cluster

# The kernel's tests then run the same machine code as a worker.
os.environ.update(jax_environment())
hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).parents[2] / "shared"
    if not (folder / "reference").is_dir():
        pytest.skip("the public data and reference fits are not in ../shared")
    return folder


@pytest.fixture(scope="session")
def cluster():
    with open_cluster(workers=2) as opened:
        yield opened
