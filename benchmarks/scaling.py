"""How time, memory and the number of files grow with workers, SNPs and samples, and what a block costs the driver.

python -m benchmarks.scaling
"""

import shutil
import tempfile
import time
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks.common import british_cohort, measure, show
from paleosweep.deploy import Block, block_tasks, claim, open_cluster, run_stage, status
from tests.commands import PALEOSWEEP


def sizes(folder: Path) -> None:
    rows = []
    for snps, samples, workers in (
        (1_150_000, 627, (1, 2)),
        (11_500_000, 627, ()),
        (115_000, 10_000, ()),
        (460_000, 10_000, ()),
    ):
        work = Path(tempfile.mkdtemp(dir=folder))
        geno, table = british_cohort(work / "g", snps, samples)
        commands = {("convert", 2, work / "data"): ["convert", geno, "--samples", table]}
        commands |= {("scan and shuffle", n, work / f"both{n}"): ["scan", work / "data"] for n in workers}
        commands["scan", 2, work / "run"] = ["scan", work / "data", "--permutations=0"]
        for (name, count, out), command in commands.items():
            cost = measure(*PALEOSWEEP, *command, "--out", out, f"--workers={count}")
            stored = [path.stat().st_size for path in out.rglob("*") if path.is_file()]
            rows.append(
                (name, snps, samples, count, *cost, status(out)["stages"][0]["blocks"], len(stored), sum(stored) / 1e6)
            )
        shutil.rmtree(work)
    columns = ["command", "SNPs", "samples", "workers", *cost._fields, "blocks", "files", "MB"]
    show("Sizes", pd.DataFrame(rows, columns=columns))


def block_cost(folder: Path, blocks: int = 3000) -> None:
    with open_cluster(workers=2) as cluster, claim(folder / "empty", "empty", "", {}) as output:
        cluster.run("start", [int, int])
        start = time.process_time()
        run_stage(cluster, output, "nothing", block_tasks([partial(Block, {})] * blocks))
        print(f"\nDriver and scheduler CPU per block: {1e3 * (time.process_time() - start) / blocks:.2f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        block_cost(Path(scratch))
        sizes(Path(scratch))
