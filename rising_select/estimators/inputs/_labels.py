"""What the labels mean for the metric: the positive class, and a tuned threshold."""

import inspect
from typing import Any

import numpy as np
from sklearn import metrics

from rising_select._utils._compat import is_on_labels, metric_of, scorer_parts, with_option
from rising_select._utils._rows import encode
from rising_select.estimators.inputs._scorers import Scorers
from rising_select.validation._rows import single_output_classes

#: The first needs no other threshold, and the others are best at one that ignores a class.
_NOT_WORTH_TUNING = (metrics.accuracy_score, metrics.precision_score, metrics.recall_score)


def two_classes(y: Any, task: str | None) -> np.ndarray | None:
    classes = single_output_classes(y, task)
    return classes if classes is not None and len(classes) == 2 else None


def with_positive_label(scorers: Scorers, y: Any, task: str | None) -> tuple[Scorers, Any]:
    """Scorers that would look for the label 1 in vain get the rarer class; and that class."""
    lacking = [name for name, scorer in scorers.items() if _needs_positive_label(scorer)]
    if not lacking or (classes := two_classes(y, task)) is None or 1 in classes.tolist():
        return scorers, None
    positive = classes.tolist()[int(encode(y, classes).mean() <= 0.5)]
    told = {name: with_option(scorers[name], pos_label=positive) for name in lacking}
    return scorers | told, positive


def tunes_threshold(asked: Any, scorer: Any, y: Any, task: str | None, *, portfolio: bool) -> bool:
    """What `tune_threshold` comes to for the steering scorer."""
    if isinstance(asked, str) and asked == "auto":
        is_worth = is_on_labels(scorer) and metric_of(scorer) not in _NOT_WORTH_TUNING
        return portfolio and is_worth and two_classes(y, task) is not None
    if not isinstance(asked, bool | np.bool_):
        raise ValueError(f"tune_threshold must be True, False or 'auto', got {asked!r}.")
    if asked and two_classes(y, task) is None:
        raise ValueError("tune_threshold=True needs classifiers, and a y with two classes.")
    if asked and scorer is not None and not is_on_labels(scorer):
        raise ValueError(
            f"tune_threshold=True needs a metric on labels, such as 'f1' or one from make_scorer, "
            f"but the race is steered by {scorer!r}."
        )
    return bool(asked)


def _needs_positive_label(scorer: Any) -> bool:
    parts = scorer_parts(scorer)
    if parts is None or parts.options.get("pos_label") is not None:
        return False
    is_binary = parts.options.get("average", "binary") == "binary"
    return is_binary and "pos_label" in inspect.signature(parts.metric).parameters
