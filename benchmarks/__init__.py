"""Speed and statistical validation. Importing this gives the process a worker's one compute thread."""

import os

USER_ENVIRONMENT = dict(os.environ)
os.environ["OPENBLAS_NUM_THREADS"] = "1"

from paleosweep.deploy import jax_environment  # noqa: E402

os.environ.update(jax_environment())
