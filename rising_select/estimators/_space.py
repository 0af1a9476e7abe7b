"""An estimator with the settings to tune it over."""

import copy
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.model_selection import ParameterGrid

from rising_select._utils._clone import clone
from rising_select.validation.splits._plain import FEWEST_FOLDS

#: Without a budget, a space is worth this many candidates.
DEFAULT_CANDIDATES = 30
#: Ten gain little over five, so they need time for many more.
_USUAL_FOLDS, _MOST_FOLDS, _AMPLE = 5, 10, 20
#: Without a time budget, there are as many folds as in this many seconds.
_USUAL_SECONDS = 7
#: A longer budget buys no more folds. On many rows a holdout does as well, in far less memory.
_MOST_SECONDS = 50
#: A lone booster takes rows this many times as fast as all families on folds do.
_THIN_PACE = 25


@dataclass(repr=False, eq=False)
class SearchSpace(BaseEstimator):
    """An entry of a selector's `estimators` that is tuned during the race.

    Its candidates are named after it: `boost-0`, `boost-1` and so on. The first has the
    estimator's own settings, and the later ones are proposed from the race so far.

    Parameters
    ----------
    estimator : estimator
        What the settings are applied to.
    param_distributions : dict or list of dicts
        As in `RisingSearchCV`.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from sklearn.ensemble import ExtraTreesClassifier
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from rising_select import RisingModelSelector
    >>> trees = SearchSpace(ExtraTreesClassifier(30, max_depth=1), {"max_depth": [1, 12]})
    >>> selector = RisingModelSelector({"trees": trees, "bayes": GaussianNB()}, random_state=0)
    >>> selector.fit(*load_digits(return_X_y=True)).best_name_
    'trees-1'
    """

    estimator: Any
    param_distributions: Any


@dataclass(frozen=True, repr=False, eq=False)
class Origin:
    """What a race needs to know of the data that a space of the portfolio was made for."""

    #: The `Layout` of its columns.
    table: Any
    folds_per_second: float
    #: How its labels were read.
    target: Any = None
    #: Validation rows.
    enough_to_score: float = math.inf

    def share_to_train(self, time_budget: float | None) -> float:
        """With more rows, preparing them would leave a booster too few rounds."""
        return _THIN_PACE * self.folds_per_second * (time_budget or math.inf)

    def n_folds(self, time_budget: float | None) -> int:
        """One holdout of a small table is too noisy to choose by."""
        affordable = int(self.folds_per_second * min(time_budget or _USUAL_SECONDS, _MOST_SECONDS))
        if affordable < FEWEST_FOLDS:
            return 1
        return _MOST_FOLDS if affordable >= _AMPLE else min(affordable, _USUAL_FOLDS)


@dataclass(repr=False, eq=False)
class PortfolioSpace(SearchSpace):
    """A space from `make_portfolio`. It races as it does in the built-in portfolio."""

    origin: Origin


def with_settings(estimator: Any, settings: dict[str, Any]) -> Any:
    # A drawn step is copied, or the settings drawn for it would land on the user's object.
    return clone(estimator).set_params(**copy.deepcopy(settings))


def swaps_in(branch: Mapping[str, Any]) -> ParameterGrid:
    """Every choice among those of a space's values that are estimators."""
    return ParameterGrid(
        {
            name: values
            for name, values in branch.items()
            if isinstance(values, list | tuple) and any(hasattr(value, "fit") for value in values)
        }
    )


def variants(entry: Any) -> list[Any]:
    """An estimator, or a space's with each swap of its steps, which decide tags and routing."""
    if not isinstance(entry, SearchSpace):
        return [entry]
    from rising_select.samplers._space import branches_of

    try:
        swaps = [swap for each in branches_of(entry.param_distributions) for swap in swaps_in(each)]
        return [with_settings(entry.estimator, swap) if swap else entry.estimator for swap in swaps]
    except (AttributeError, TypeError, ValueError):  # `fit` says what is wrong.
        return [entry.estimator]
