"""Time diplo-locus on counts in an .npz file, and save its log-likelihoods [s, SNP] if a second file is named.

It needs NumPy 1, so this runs in an environment of its own.
"""

import sys
import time

import numpy as np
from diplo_locus.likelihood import SelHmm

if __name__ == "__main__":
    data = np.load(sys.argv[1])
    n, d, times = data["n"].astype(int), data["d"].astype(int), np.r_[0, data["times"]]
    start, logliks = time.process_time(), []
    for s in np.linspace(-0.1, 0.1, 21):
        model = SelHmm(10_000, s / 2, s, 1e-9, 1e-9, "uniform", sampleSizesSet=set(n.ravel().tolist()), numStates=501)
        logliks.append(model.computeLogLikelihood(times, n, d))
    print((time.process_time() - start) / len(n))
    if sys.argv[2:]:
        np.save(sys.argv[2], logliks)
