"""Call the package's filter on one series, with the binomial coefficients that it leaves out."""

import jax
import jax.numpy as jnp
import numpy as np
from scipy import stats

from paleosweep.scan.kernel import bmws

_forward = jax.jit(bmws.forward, static_argnames="spikes")


def loglik(n, d, s, chromosomes, a, b, spikes=True):
    """`a` and `b` may list several components, which then have equal weights."""
    a, b = (jnp.asarray(np.reshape(x, (-1, 1)), float) for x in (a, b))
    s, chromosomes = (jnp.asarray(np.broadcast_to(x, len(n) - 1), float) for x in (s, chromosomes))
    series = bmws.Series(jnp.asarray(n, float)[:, None], jnp.asarray(d, float)[:, None], chromosomes, np.arange(len(n)))
    prior = bmws.Mixture(a, b, jnp.full_like(a, -np.log(len(a))))
    saturated = stats.binom.logpmf(d, n, d / np.maximum(n, 1)).sum()
    return float(_forward(s[:, None], prior, series, spikes=spikes).loglik[0]) + saturated
