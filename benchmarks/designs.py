"""The sampling designs that the statistical benchmarks simulate on."""

import numpy as np

from benchmarks.common import SHARED
from paleosweep.scan import Options
from paleosweep.scan.design import Design, choose_design
from paleosweep.scan.directions import find_directions
from paleosweep.scan.options import DEFAULT_NE
from paleosweep.scan.store import Model


def british() -> Design:
    return choose_design(SHARED / "data/counts/Britain_LCT.txt")


def model_for(design: Design) -> Model:
    """That of a scan with default settings."""
    ne, options = np.full(len(design.transitions), float(DEFAULT_NE)), Options()
    directions = find_directions(design.sample_size.mean(axis=0), design.generations, ne, options.log10_lambda)
    return Model(design.generations, ne, options, directions)
