"""Refusing a batch that does not belong to its stream, before any learner sees it."""

from typing import Any

import numpy as np

from rising_select.estimators.online._batches import Batch
from rising_select.estimators.online._stream import Stream


def check_fits_stream(batch: Batch, stream: Stream) -> None:
    task, classes = stream.judge.task, stream.judge.classes
    if batch.y is None and task in ("classifier", "regressor"):
        raise ValueError(
            "OnlineRisingSelector requires y to be passed, but the target y is None. If the "
            "batches of fit_stream are tables, name the label's column with target=."
        )
    # A trained learner checks a table by its names, and some allow spare columns. An untrained
    # one would take any columns, and then fail on the right ones.
    if not hasattr(batch.X, "columns") or stream.untrained():
        _check_columns(batch.columns, stream.columns)
        _check_width(batch.X, stream.learners[stream.best].model)
    if task == "classifier":
        _check_labels(batch.y, classes)
    if batch.sample_weight is not None:
        living = [learner for learner in stream.learners if not learner.is_retired]
        if unable := [learner.name for learner in living if not learner.takes_weights]:
            raise ValueError(
                f"The partial_fit of these candidates takes no sample_weight: {unable}. "
                "Leave out the weights or the candidates."
            )


def _check_columns(columns: list[Any] | None, first: list[Any] | None) -> None:
    if columns is not None and first is not None and columns != first:
        raise ValueError(
            f"The batch has the columns {columns}, but the first batch had {first}. "
            "Give every batch the same columns, in the same order."
        )


def _check_width(X: Any, model: Any) -> None:
    shape: tuple[int, ...] = getattr(X, "shape", ())
    expected = getattr(model, "n_features_in_", None)
    if isinstance(X, list | tuple) and isinstance(X[0], list | tuple | np.ndarray):
        shape = len(X), len(X[0])
    if len(shape) == 2 and expected not in (None, shape[1]):
        raise ValueError(
            f"X has {shape[1]} features, but OnlineRisingSelector is expecting {expected} "
            "features as input."
        )


def _check_labels(y: Any, classes: Any) -> None:
    if classes is None:
        raise ValueError(
            "classes must be passed on the first call to partial_fit, since a batch may lack "
            "some: partial_fit(X, y, classes=[...])."
        )
    one_output = isinstance(y, np.ndarray) and y.size == len(y) and isinstance(classes, np.ndarray)
    if one_output and (new := set(y.ravel().tolist()).difference(classes.tolist())):
        raise ValueError(
            f"The batch has the labels {sorted(new, key=str)[:10]}, which are not among the "
            f"classes {classes.tolist()}. Learners cannot add a class later, so start again "
            "with every label in classes=."
        )


def check_same_classes(given: Any, known: Any) -> None:
    if known is not None and _listed(given) != _listed(known):
        raise ValueError(
            f"classes={_listed(given)} differs from the classes that the stream began with, "
            f"{_listed(known)}. They cannot change, so start again with every label."
        )


def _listed(classes: Any) -> list[Any]:
    return [each.tolist() for each in classes] if isinstance(classes, list) else classes.tolist()
