"""The log-likelihood of an origin and parameters, with its gradient and Fisher information."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .likelihood import Likelihood
from .parameters import NAMES
from .problem import Problem
from .solver import Solver

# A difference costs only a vector lane, and in float64 this one gives about six digits.
_DIFFERENCE = 1e-7
_NUISANCE = NAMES.index("error_rate")


class Score(NamedTuple):
    loglik: float
    gradient: NDArray
    information: NDArray


class Objective:
    def __init__(self, problem: Problem) -> None:
        self.parameters, self.likelihood = problem.parameters, Likelihood(problem.data)
        data = self.likelihood.data
        self._solver = Solver(problem.grid, problem.periods, problem.allele_age, problem.steps, data.cell, data.date_bp)
        self._nuisances = [index for index, free in enumerate(self.parameters.free) if free.columns[0] >= _NUISANCE]

    def frequencies(self, origin: int, x: NDArray) -> tuple[NDArray, NDArray]:
        """For x [set, parameter]: p [set, row], and the error rate and overdispersion [set, 2]."""
        tables = self.parameters.table(x)
        return self._solver.solve(origin, tables[..., :_NUISANCE]), tables[:, 0, _NUISANCE:]

    def logliks(self, origin: int, x: NDArray) -> NDArray:
        sets = zip(*self.frequencies(origin, x), strict=True)
        return self.likelihood.constant + np.array([self.likelihood.terms(p, *rest).loglik.sum() for p, rest in sets])

    def score(self, origin: int, x: NDArray) -> Score:
        p, nuisances = self.frequencies(origin, np.vstack([x, x + _DIFFERENCE * np.eye(len(x))]))
        terms = self.likelihood.terms(p[0], *nuisances[0])
        per_q = 1 / (_DIFFERENCE * terms.q * (1 - terms.q))
        jacobian = (p[1:] - p[0]) * ((1 - 2 * nuisances[0, 0] * self.likelihood.error_share) * per_q)
        gradient, direct = jacobian @ terms.score, np.zeros(len(x))
        for index in self._nuisances:
            moved = self.likelihood.terms(p[0], *nuisances[index + 1])
            scores, jacobian[index] = (moved.loglik - terms.loglik) / _DIFFERENCE, (moved.q - terms.q) * per_q
            # What does not act through q is informed by the spread of the rows' scores.
            gradient[index], direct[index] = scores.sum(), ((scores - jacobian[index] * terms.score) ** 2).sum()
        information = (jacobian * np.maximum(terms.information, 0)) @ jacobian.T + np.diag(direct)
        return Score(self.likelihood.constant + terms.loglik.sum(), gradient, information)
