"""The command line of a benchmark whose parts can be run apart."""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

from paleosweep.deploy import Cluster, open_cluster


def run_parts(description: str | None, *parts: Callable[[Path, Cluster], None]) -> None:
    """Each is given a scratch folder and the cluster."""
    named, parser = {part.__name__: part for part in parts}, argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", default=list(named))
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    with open_cluster(workers=arguments.workers) as cluster:
        for name in arguments.parts:
            with tempfile.TemporaryDirectory() as scratch:
                named[name](Path(scratch), cluster)
