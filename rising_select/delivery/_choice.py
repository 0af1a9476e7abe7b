"""Which way of delivering a selector's arguments ask for."""

from typing import Any

from rising_select._utils._rows import count_columns
from rising_select.delivery._base import Delivery, NoModel
from rising_select.delivery._ensemble import Ensemble
from rising_select.delivery._refit import Refit
from rising_select.delivery._snapshot import Snapshot


def check_can_average(estimators: list[Any], y: Any, task: str | None) -> None:
    if task not in ("classifier", "regressor") or count_columns(y) > 1:
        raise ValueError("ensemble=True needs classifiers or regressors, and a y with one column.")
    if task == "classifier" and not any(hasattr(each, "predict_proba") for each in estimators):
        raise ValueError(
            "ensemble=True averages probabilities, but no candidate has predict_proba. Choose "
            "settings that have it, or wrap them in CalibratedClassifierCV."
        )


def choose_delivery(
    selector: Any, task: str | None, n_splits: int, *, tunes_threshold: bool
) -> Delivery:
    """`n_splits` is 0 where the user gave the validation rows."""
    if selector.refit and n_splits:
        # Weights, a threshold or the user's choice rest on the model of the best unit.
        is_bound = selector.ensemble or tunes_threshold or callable(selector.refit)
        single: Delivery = Refit(may_go_further=not is_bound)
    elif n_splits <= 1 or selector.cv is None:  # Folds of our choice must not cost a model.
        single = Snapshot()
    elif selector.ensemble:
        raise ValueError("ensemble=True with several folds needs refit=True.")
    else:
        single = NoModel()
    return Ensemble(single, task) if selector.ensemble else single
