"""Choosing a `PooledClassifier`, which is how the portfolio blends classifiers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.metrics import accuracy_score

from rising_select.models._pooled import logs_of, pooled
from rising_select.models._weighing import weigh_logits
from rising_select.validation._blend import Blend, Blender

#: Weights lean towards equal ones, and their sum towards 1, as if by about so many more rows.
_PRIOR_ROWS, _PRIOR_ROWS_OF_SUM = 80, 5
#: More members, or lighter ones, only slow predictions down.
_MOST_MEMBERS, _LEAST_SHARE = 8, 0.04
_MOST_VALUES = 2**16
#: Powers of the classes' rarity by which `predict` may favour them.
_FAVOURS = (0.5, 1.0)


def pool(blender: Blender, candidates: Sequence[int]) -> Blend:
    """Weights on the logarithms of probabilities, and then their calibration, by log loss."""
    validation = blender.validation
    rows = validation.some_rows(_MOST_VALUES)
    rows = rows[validation.truth[rows] >= 0]  # No candidate knows a class that only X_val has.
    truth, row_weights = validation.truth[rows], validation.weights[rows]
    logs = np.array([logs_of(blender.predictions(each)[rows]) for each in candidates])
    np.nan_to_num(logs, copy=False)
    losses = -np.average(logs[:, np.arange(len(rows)), truth], axis=1, weights=row_weights)
    targets = np.eye(len(validation.classes))[truth]
    least = max(losses.min(), 1e-3)

    def weighed(places: np.ndarray) -> np.ndarray:
        equal = np.full(len(places), 1 / len(places))
        weights = weigh_logits(logs[places], targets, row_weights, equal, _PRIOR_ROWS * least)[0]
        return np.maximum(weights, 1e-9) / np.maximum(weights, 1e-9).sum()

    weights = weighed(np.arange(len(candidates)))
    places = np.argsort(-weights, kind="stable")[:_MOST_MEMBERS]
    places = places[weights[places] >= _LEAST_SHARE]
    weights = weighed(places)
    mean, pull = np.tensordot(weights, logs[places], 1), _PRIOR_ROWS_OF_SUM * least
    sharpness, offsets = weigh_logits(mean[None], targets, row_weights, np.ones(1), pull)
    shares = {candidates[places[at]]: float(weights[at]) for at in np.argsort(-weights)}
    options: dict[str, Any] = {"sharpness": float(sharpness[0]), "offsets": offsets}
    chances = pooled(map(blender.predictions, shares), list(shares.values()), **options)
    blends = [blender.judged(shares, chances, options)]
    if _may_prize_rare_classes(blender):
        sizes = row_weights @ targets + row_weights.mean()
        for power in _FAVOURS:
            blends.append(blender.judged(shares, chances, options | {"favour": sizes**-power}))
    return max(blends, key=lambda each: each.score)


def _may_prize_rare_classes(blender: Blender) -> bool:
    """A metric on labels may, such as balanced accuracy. A tuned threshold sees to that."""
    scorer = blender.validation.steering
    is_on_labels = scorer.methods == ("predict",) and scorer.metric is not accuracy_score
    return is_on_labels and not blender.tunes_threshold and len(blender.validation.classes) > 2
