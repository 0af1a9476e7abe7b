"""The lines of a summary on what goes into the model, and on how it predicts."""

from typing import Any

import numpy as np
from sklearn.model_selection import FixedThresholdClassifier

from rising_select._utils._text import count, format_score, one_line

_MOST_NAMES = 50


def how_it_predicts(selector: Any) -> list[str]:
    lines = []
    if (weights := selector.cv_results_.get("weight")) is not None:
        lines.append(
            f"It predicts with an ensemble of {count(int(np.sum(weights > 0)), 'model')}, which "
            f"scores {format_score(selector._ensemble_score)} on the rows that chose its weights."
        )
    if selector._positive_label is not None:
        label = one_line(repr(selector._positive_label), 60)
        lines.append(f"The positive class is {label}, the rarer one.")
    model = getattr(selector, "ensemble_", getattr(selector, "best_estimator_", None))
    if "threshold" in selector.cv_results_ and isinstance(model, FixedThresholdClassifier):
        label = one_line(repr(selector.classes_.tolist()[1]), 60)
        lines.append(f"It predicts {label} from a threshold of {model.threshold:.3g}.")
    return lines


def how_it_read(selector: Any) -> list[str]:
    """How the portfolio read its table: a line for each kind."""
    if selector._table is None:
        return []
    by_kind: dict[str, list[str]] = {}
    for column in selector._table.columns:
        remark = f" ({one_line(column.remark, 20)})" if column.remark else ""
        by_kind.setdefault(column.kind, []).append(one_line(column.name, 60) + remark)
    lines = ["How the columns were read (column_kinds changes it):"]
    for kind, names in by_kind.items():
        rest = f" and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else ""
        lines.append(
            f"  {'dropped' if kind == 'drop' else kind}: {', '.join(names[:_MOST_NAMES])}{rest}"
        )
    return lines
