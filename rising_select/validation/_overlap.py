"""How the errors of candidates overlap, and so how low the loss of their mean can go."""

from collections.abc import Collection

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import nnls

from rising_select.validation._validation import Validation

#: It is updated after most units, so it takes a sample of the rows with about so many values.
_MOST_VALUES = 2**15
#: Weights are pulled towards equal ones, as if by so many more rows.
_PRIOR_ROWS = 10
#: A candidate with this multiple of the least loss is left out.
_DIVERGED = 1e8


class Overlap:
    """Its results depend on the predictions that it holds, and not on their order."""

    def __init__(self, validation: Validation) -> None:
        self._validation, self._rows = validation, validation.some_rows(_MOST_VALUES)
        self._errors: dict[int, np.ndarray] = {}
        self._products: dict[int, dict[int, float]] = {}

    def put(self, candidate: int, predicted: np.ndarray) -> None:
        with np.errstate(all="ignore"):
            errors = self._validation.errors(self._rows, predicted[self._rows])
        if not np.isfinite(errors @ errors):
            return
        self._errors[candidate], self._products[candidate] = errors, {}
        for other, theirs in self._errors.items():
            product = float(errors @ theirs)
            self._products[candidate][other] = self._products[other][candidate] = product

    def keep_only(self, candidates: Collection[int]) -> None:
        for other in self._errors.keys() - set(candidates):
            del self._errors[other], self._products[other]

    def best_mean(self) -> tuple[dict[int, float], float]:
        """The weights of the mean with the least loss, and that loss."""
        own = {each: self._products[each][each] for each in sorted(self._errors)}
        if not (least := min(own.values(), default=0.0)):
            return {}, 0.0
        known = [each for each in own if own[each] <= _DIVERGED * least]
        gram = np.array([[self._products[one][other] for other in known] for one in known])
        gram = gram / least + np.eye(len(known)) * _PRIOR_ROWS / len(self._rows)
        factor = np.linalg.cholesky(gram)
        ones = solve_triangular(factor, np.ones(len(known)), lower=True)
        weights = nnls(factor.T, ones, maxiter=100 * len(known))[0]
        weights /= weights.sum()
        found = {
            each: weight for each, weight in zip(known, weights.tolist(), strict=True) if weight
        }
        return found, float(weights @ gram @ weights * least)
