"""The score to expect on new rows, and the one that takes no model."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from rising_select._utils._isolation import guarded

#: Standard errors on each side of a 90% interval.
_WIDTH = 1.645
_DRAWS, _MOST_CURVES = 100, 100
#: The rule of three: what none of n rows showed may still happen to 3 in n.
_UNSEEN = 3
#: An ensemble mixes its luckiest member with others, and so has about this share of that luck.
_SHARE_OF_A_MEAN = 0.5


class ExpectedScore(NamedTuple):
    """The score to expect on new rows, and a 90% interval for it."""

    value: float
    low: float
    high: float


def expected_score(
    score: float, luck: float, error: float, perfect: float, *, is_mean: bool
) -> ExpectedScore:
    """From a validation score, the `luck_of_the_best`, and the score's standard error."""
    reach = _WIDTH * math.hypot(error, luck)
    value = score - (_SHARE_OF_A_MEAN if is_mean else 1.0) * luck
    return ExpectedScore(value, score - luck - reach, min(value + reach, perfect))


def standard_error(noise: float, lead: float, n_rows: int) -> float:
    """With doubt about what no row showed, since a perfect score has no noise.

    `lead` is over the baseline, and NaN if there is none.
    """
    return math.hypot(noise, np.nan_to_num(_UNSEEN * lead / n_rows))


def luck_of_the_best(curves: Sequence[np.ndarray], gap_noise: float) -> float:
    """By how much the highest of all units' scores should exceed that model's true score.

    `gap_noise` is the standard error of a gap between two leaders.
    Scores with some noise added are independent of those with the same noise taken away. So the
    first choose a unit and the second score it, as two halves of the rows would.
    """
    order = np.argsort([-curve.max() for curve in curves], kind="stable")[:_MOST_CURVES]
    spread = gap_noise / math.sqrt(2)
    if not spread > 0:
        return 0.0
    rng, walks = np.random.default_rng(0), []
    for curve in (curves[at] for at in order):
        # A unit has most of the luck of those before it.
        steps = rng.standard_normal((_DRAWS // 2, len(curve)))
        walks.append(steps.cumsum(axis=1) / np.sqrt(np.arange(1, len(curve) + 1)))
    scores, added = np.concatenate([curves[at] for at in order]), spread * np.hstack(walks)
    added = np.vstack([added, -added])
    chosen = (scores + added).argmax(axis=1)
    honest = np.mean(scores[chosen] - added[np.arange(len(added)), chosen])
    return max(float(scores.max() - honest), 0.0)


def best_constant_score(validation: Any) -> float:
    """NaN where no constant prediction can be scored."""
    scores, n_rows = [], validation.n_rows
    # The labels may be anything, and a scorer may refuse a constant or ask a model for more.
    with suppress(Exception), guarded(Warning):
        for constant in _constants(validation):
            rows = {method: np.repeat([each], n_rows, axis=0) for method, each in constant.items()}
            with suppress(Exception):
                scores.append(validation.score(rows))
    return max(filter(math.isfinite, scores), default=math.nan)


def _constants(validation: Any) -> Iterator[dict[str, Any]]:
    """What each method gives for any row, for the constants that may be best."""
    truth, weights, classes = validation.truth, validation.weights, validation.classes
    if validation.source.task == "regressor":
        yield {"predict": np.apply_along_axis(validation.loss.best_constant, 0, truth, weights)}
        yield {"predict": np.median(truth, axis=0)}
    elif classes is not None:
        shares = np.bincount(truth + 1, weights, len(classes) + 1)[1:]
        shares = shares / shares.sum()
        margins = shares[1] if len(classes) == 2 else shares
        on_labels = validation.steering.methods[:1] in ((), ("predict",))
        commonest, *others = np.argsort(-shares, kind="stable").astype(np.int32)
        for label in [commonest, *others[-1:]] if on_labels else [commonest]:
            yield {"predict": label, "predict_proba": shares, "decision_function": margins}
    elif validation.source.task == "classifier":
        shares = np.average(truth, axis=0, weights=weights)
        for least in (0.0, 0.5):
            yield {"predict": (shares > least).astype(int), "predict_proba": shares}
