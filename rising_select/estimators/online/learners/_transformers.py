"""Training a Pipeline's transformers one batch at a time."""

from collections import UserList
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.utils import _safe_indexing  # Despite its name, it is in the documented API.

from rising_select._utils._clone import clone
from rising_select._utils._inspect import tags_of
from rising_select.estimators.online._batches import Batch


class NeedsAllRows(ValueError):
    """A transformer learns from data, but cannot do so in batches."""

    def __init__(self, transformer: Any) -> None:
        super().__init__(
            f"{type(transformer).__name__} learns from the data and has no partial_fit, so it "
            "cannot follow a stream. Use a stateless transformer (such as HashingVectorizer) or "
            "one with partial_fit (such as StandardScaler), or fit it beforehand and wrap it in "
            "sklearn.frozen.FrozenEstimator."
        )


# When these are fitted, they read only their settings and the width of X.
_NEEDS_NO_ROWS = {
    "GaussianRandomProjection": lambda t: t.n_components != "auto",
    "HashingVectorizer": lambda t: True,
    "FeatureHasher": lambda t: True,
    "OneHotEncoder": lambda t: _has_fixed_categories(t),
    "OrdinalEncoder": lambda t: _has_fixed_categories(t),
    "PolynomialFeatures": lambda t: True,
    "RBFSampler": lambda t: t.gamma != "scale",
    "SimpleImputer": lambda t: (
        t.strategy == "constant" and t.keep_empty_features and not t.add_indicator
    ),
    "SkewedChi2Sampler": lambda t: True,
    "SparseRandomProjection": lambda t: t.n_components != "auto",
}


def _has_fixed_categories(encoder: Any) -> bool:
    groups_rare = encoder.min_frequency is not None or encoder.max_categories is not None
    return not isinstance(encoder.categories, str) and not groups_rare


def advance(steps: list[Any], X: Any, y: Any, *, first: bool) -> Any:
    """Train each transformer on the batch, and return what comes out of the last."""
    for step in steps:
        if not _is_placeholder(step):
            _train(step, X, y, first=first)
            X = step.transform(X)
    return X


def _is_placeholder(step: Any) -> bool:
    return step is None or isinstance(step, str)


def _parts(transformer: Any) -> list[Any] | None:
    """The transformers that a composite one is made of."""
    if isinstance(transformer, Pipeline):
        return [step for _, step in transformer.steps]
    if isinstance(transformer, FeatureUnion):
        return [part for _, part in transformer.transformer_list]
    if isinstance(transformer, ColumnTransformer):
        return [part for _, part, _ in transformer.transformers] + [transformer.remainder]
    return None


def _known_to_stream(transformer: Any) -> bool:
    """True if it can follow a stream, False if only a fit will tell. Raises if it cannot."""
    if _is_placeholder(transformer) or isinstance(transformer, FrozenEstimator):
        return True
    if (parts := _parts(transformer)) is not None:
        return all([_known_to_stream(part) for part in parts])  # noqa: C419
    if hasattr(transformer, "partial_fit") or not tags_of(transformer).requires_fit:
        return True
    if not type(transformer).__module__.startswith("sklearn."):
        return False
    if _NEEDS_NO_ROWS.get(type(transformer).__name__, lambda t: False)(transformer):
        return True
    raise NeedsAllRows(transformer)


def check_can_stream(steps: list[Any], sample: Batch) -> None:
    """Raise `NeedsAllRows` if a step cannot. Where only a fit will tell, copies try `sample`."""
    if all([_known_to_stream(step) for step in steps]):  # noqa: C419
        return
    try:
        copies = [clone(step) for step in steps if not _is_placeholder(step)]
        advance(copies, sample.X, sample.y, first=True)
    except NeedsAllRows:
        raise
    except Exception:
        return  # Training meets this again, and reports it as the candidate's failure.


def _train(transformer: Any, X: Any, y: Any, *, first: bool) -> None:
    if isinstance(transformer, FrozenEstimator) or _is_placeholder(transformer):
        return
    if isinstance(transformer, ColumnTransformer):
        (_begin_columns if first else _update_columns)(transformer, X, y)
    elif isinstance(transformer, Pipeline):
        advance(_parts(transformer) or [], X, y, first=first)
    elif isinstance(transformer, FeatureUnion):
        for part in _parts(transformer) or []:
            _train(part, X, y, first=first)
    elif hasattr(transformer, "partial_fit"):
        transformer.partial_fit(X, y)
    elif first:
        before = _state(transformer)
        transformer.fit(X, y)
        if not _known_to_stream(transformer) and _state(transformer) != before:
            raise NeedsAllRows(transformer)


def _state(transformer: Any) -> str:
    """What a transformer holds, apart from the shape of its input."""
    harmless = ("n_features_in_", "feature_names_in_")
    held = vars(transformer).items()
    return repr({k: v for k, v in held if k not in harmless and not isinstance(v, bool)})


def _begin_columns(columns: ColumnTransformer, X: Any, y: Any) -> None:
    """Its own fit resolves the columns and starts the parts. Unknown parts are then tried."""
    columns.fit(X, y)
    given = {name: part for name, part, _ in columns.transformers}
    for name, _, selection in _fitted_parts(columns):
        part = given.get(name, columns.remainder)
        if _selects_any(selection) and not _known_to_stream(part):
            _train(clone(part), _safe_indexing(X, selection, axis=1), y, first=True)


def _update_columns(columns: ColumnTransformer, X: Any, y: Any) -> None:
    for _, part, selection in _fitted_parts(columns):
        if not _is_placeholder(part) and _selects_any(selection):
            _train(part, _safe_indexing(X, selection, axis=1), y, first=False)


def _fitted_parts(columns: ColumnTransformer) -> list[tuple[str, Any, Any]]:
    """scikit-learn 1.6 keeps the remainder's columns in a list that warns when it is read."""
    return [
        (name, part, selection.data if isinstance(selection, UserList) else selection)
        for name, part, selection in columns.transformers_
    ]


def _selects_any(selection: Any) -> bool:
    chosen = np.asarray(selection)
    return bool(chosen.any() if chosen.dtype == bool else chosen.size)
