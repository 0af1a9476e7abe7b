"""What the delivered model leans on, and how its predictions compare with the labels."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import narwhals
import numpy as np
from scipy import sparse
from sklearn import metrics
from sklearn.base import is_classifier, is_regressor
from sklearn.calibration import CalibrationDisplay
from sklearn.inspection import permutation_importance

from rising_select._utils._checks import check_count
from rising_select._utils._rows import count_columns, rank_in_class, take
from rising_select._utils._text import one_line
from rising_select.estimators.inputs._data import check_data
from rising_select.plotting._common import (
    AS_TEXT,
    COLORS,
    checked_history,
    metric_name,
    need_matplotlib,
    stream_of,
)
from rising_select.tables._frames import as_frame

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_BARS, _MOST_CLASSES, _MOST_COLUMNS = 15, 20, 1000
_REPEATS = 3


def plot_model(selector: Any, X: Any, y: Any, *, max_rows: int = 500) -> np.ndarray:
    """Draw which columns matter, and how the predictions for these rows meet their labels.

    A column's bar is the score that is lost when its values are shuffled. Beside the bars are a
    confusion matrix and a calibration curve, or predictions and residuals against the labels.

    Parameters
    ----------
    selector : fitted RisingModelSelector or RisingSearchCV
        A classifier or a regressor, with one output.
    X, y
        Rows that `fit` has not seen, with up to 1,000 columns. On its own rows a model looks
        better than it is.
    max_rows : int, default=500
        The rows that are drawn for shuffling. Each column takes three predictions of them.

    Returns
    -------
    array of matplotlib axes
        Three, or two for a classifier without probabilities.
    """
    X, y = _checked(selector, X, y)
    max_rows = check_count("max_rows", max_rows)
    need_matplotlib()
    from matplotlib import pyplot as plt

    names, losses = _importances(selector, X, y, max_rows)
    n_panels = 3 if is_regressor(selector) or hasattr(selector, "predict_proba") else 2
    axes = plt.subplots(1, n_panels, figsize=(4.8 * n_panels, 4.6), layout="constrained")[1]
    _draw_bars(axes[0], names, losses, metric_name(selector))
    labels, predicted = np.ravel(y), np.ravel(selector.predict(X))
    if is_regressor(selector):
        _draw_errors(axes[1:], labels, predicted)
        return axes
    _draw_confusion(axes[1], labels, predicted)
    if n_panels == 3:
        _draw_calibration(axes[2], labels, selector.predict_proba(X), selector.classes_)
    return axes


def _checked(selector: Any, X: Any, y: Any) -> tuple[Any, Any]:
    """The portfolio's rows without those that are no examples, and its labels as it reads them."""
    if stream_of(selector):
        raise TypeError("plot_model is for a selector or a search, and not for a stream.")
    checked_history(selector)
    if not (is_classifier(selector) or is_regressor(selector)) or count_columns(y) > 1:
        raise ValueError("plot_model needs a classifier or a regressor, and a y with one column.")
    data = check_data(X, y, {}, is_raw=selector._is_portfolio)
    if selector._is_portfolio:
        data = selector._read_again(data, selector._predictor())
    X = data.X
    if hasattr(X, "shape") and X.shape[1:2] > (_MOST_COLUMNS,):
        raise ValueError(f"plot_model takes up to {_MOST_COLUMNS:,} columns, got {X.shape[1]:,}.")
    X = X.toarray() if sparse.issparse(X) else X
    X = as_frame(X) if selector._is_portfolio else X if hasattr(X, "columns") else np.asarray(X)
    if len(X.shape) != 2:
        raise ValueError(f"plot_model shuffles a table's columns, but X has the shape {X.shape}.")
    return X, data.y


def _importances(selector: Any, X: Any, y: Any, max_rows: int) -> tuple[list[Any], np.ndarray]:
    """The columns' names, and what each loses on each repeat."""
    order = np.random.default_rng(0).permutation(len(X))
    if is_classifier(selector):  # A ranking cannot be scored without its rare classes.
        codes = np.unique(np.ravel(y)[order], return_inverse=True)[1]
        order = order[np.argsort(rank_in_class(codes)[1], kind="stable")]
    rows = np.sort(order[:max_rows])
    sample, like, names = take(X, rows), X, [f"column {at}" for at in range(X.shape[1])]
    if hasattr(X, "columns"):
        sample = as_frame(sample).reset_index(drop=True)
        names = list(sample.columns)

    def score(selector: Any, X: Any, y: Any) -> float:
        return selector.score(X if isinstance(X, type(like)) else _in_library_of(like, X), y)

    found = permutation_importance(
        selector, sample, take(y, rows), scoring=score, n_repeats=_REPEATS, random_state=0
    )
    return names, found.importances


def _in_library_of(like: Any, frame: Any) -> Any:
    backend = narwhals.get_native_namespace(like)
    return narwhals.from_arrow(frame, backend=backend).to_native()


def _draw_bars(ax: Axes, names: list[Any], losses: np.ndarray, metric: str) -> None:
    shown = np.argsort(-losses.mean(axis=1), kind="stable")[:_MOST_BARS]
    places = np.arange(len(shown))
    ax.barh(places, losses[shown].mean(axis=1), xerr=losses[shown].std(axis=1), color=COLORS[1])
    ax.set_yticks(places, [one_line(names[at], 28) for at in shown], **AS_TEXT)
    ax.invert_yaxis()
    ax.locator_params(axis="x", nbins=5)
    ax.set_xlabel(f"{metric} lost when shuffled", **AS_TEXT)
    some = f" ({len(shown)} of {len(names):,})" if len(shown) < len(names) else ""
    ax.set_title(f"Columns that matter{some}")


def _draw_errors(axes: np.ndarray, labels: np.ndarray, predicted: np.ndarray) -> None:
    from matplotlib.ticker import MaxNLocator

    kinds = {"actual_vs_predicted": "Labels and predictions", "residual_vs_predicted": "Errors"}
    dots = {"s": 10, "alpha": 0.4, "color": COLORS[1]}
    for ax, (kind, title) in zip(axes, kinds.items(), strict=True):
        metrics.PredictionErrorDisplay.from_predictions(
            labels, predicted, kind=kind, random_state=0, ax=ax, scatter_kwargs=dots
        )
        ax.set_title(title)
        ax.xaxis.set_major_locator(MaxNLocator(5))
        ax.yaxis.set_major_locator(MaxNLocator(5))


def _draw_confusion(ax: Axes, labels: np.ndarray, predicted: np.ndarray) -> None:
    classes, codes = np.unique(np.concatenate([labels, predicted]), return_inverse=True)
    kept = np.sort(np.argsort(-np.bincount(codes), kind="stable")[:_MOST_CLASSES])
    counts = metrics.confusion_matrix(*np.split(codes, 2), labels=kept)
    metrics.ConfusionMatrixDisplay(counts).plot(
        ax=ax, cmap="Blues", colorbar=False, include_values=len(kept) <= 10, values_format="d"
    )
    names, places = [one_line(each, 16) for each in classes[kept]], range(len(kept))
    ax.set_xticks(places, names, rotation=90 if len(kept) > 3 else 0, **AS_TEXT)
    ax.set_yticks(places, names, **AS_TEXT)
    some = f" ({len(kept)} of {len(classes):,} classes)" if len(kept) < len(classes) else ""
    ax.set_title(f"Labels and predictions{some}")


def _draw_calibration(ax: Axes, labels: np.ndarray, chances: np.ndarray, classes: Any) -> None:
    """Of the second class, or with more than two, of the likeliest."""
    is_binary = len(classes) == 2
    chosen = np.ones(len(labels), int) if is_binary else chances.argmax(axis=1)
    stated = chances[np.arange(len(labels)), chosen].clip(0, 1)
    n_bins = int(np.clip(len(labels) // 50, 2, 10))
    display = CalibrationDisplay.from_predictions(
        (labels == classes[chosen]).astype(int),
        stated,
        n_bins=n_bins,
        strategy="quantile",
        pos_label=1,
        ax=ax,
        color=COLORS[1],
    )
    display.ax_.get_legend().remove()
    which = one_line(repr(classes.tolist()[1]), 24) if is_binary else "the likeliest class"
    ax.set_xlabel(f"Predicted chance of {which}", **AS_TEXT)
    ax.set_ylabel("Share of rows that have it")
    ax.set_title("Calibration")
