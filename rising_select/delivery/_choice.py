"""Which way of delivering a selector's arguments ask for."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rising_select._utils._rows import count_columns, find_classes
from rising_select.delivery._bag import Bag, suits_a_bag
from rising_select.delivery._base import Delivery, NoModel
from rising_select.delivery._cross_check import CrossCheckedRefit
from rising_select.delivery._ensemble import Ensemble
from rising_select.delivery._refit import Refit
from rising_select.delivery._snapshot import Snapshot
from rising_select.validation.splits._plain import Split


def why_not_average(
    estimators: list[Any], y: Any, task: str | None, *, is_ours: bool
) -> str | None:
    if task not in ("classifier", "regressor"):
        return "ensemble=True needs classifiers or regressors."
    if task == "classifier" and count_columns(y) > 1 and not (is_ours and _are_flags(y)):
        return (
            "ensemble=True takes several outputs of classes only for the portfolio, and only if "
            "each holds both 0 and 1 and nothing else."
        )
    if task == "classifier" and not any(hasattr(each, "predict_proba") for each in estimators):
        return (
            "ensemble=True averages probabilities, but no candidate has predict_proba. Choose "
            "settings that have it, or wrap them in CalibratedClassifierCV."
        )
    return None


def _are_flags(y: Any) -> bool:
    return all(each.tolist() == [0, 1] for each in find_classes(y) or [np.array([])])


def single_delivery(
    selector: Any,
    n_splits: int,
    refit_adds: float | None,
    *,
    is_bound: bool,
    further_folds: Callable[[], list[Split]] | None = None,
) -> Delivery:
    """`n_splits` is 0 where the user gave the validation rows.

    It `is_bound` to the model of the best unit if weights or a threshold rest on that.
    """
    if selector.refit and n_splits:
        is_free = not is_bound and not callable(selector.refit)
        if is_free and further_folds is not None:
            return CrossCheckedRefit(further_folds)
        return Refit(may_go_further=is_free, adds=refit_adds)
    if n_splits <= 1 or selector.cv is None:  # Folds of our choice must not cost a model.
        return Snapshot()
    return NoModel()


def ensemble_delivery(
    selector: Any,
    task: str | None,
    splits: Sequence[Any],
    n_rows: int,
    refit_adds: float | None,
    *,
    is_ours: bool,
    steers: bool,
    spares_bulk: bool,
) -> Delivery:
    """Own candidates are bagged only where the user wants no refit."""
    single = single_delivery(selector, len(splits), refit_adds, is_bound=True)
    bags = (is_ours or not selector.refit) and suits_a_bag(splits, n_rows)
    if isinstance(single, NoModel):
        if not bags:
            raise ValueError(
                "ensemble=True with these folds needs refit=True. Without a refit it averages "
                "the folds' models, which takes at least 3 folds, most of which train on each row."
            )
        single = Snapshot()
    return Ensemble(
        single,
        Bag(is_ours=is_ours) if bags else None,
        task,
        is_ours=is_ours,
        steers=steers,
        spares_bulk=spares_bulk,
    )
