"""A fold's data checked and converted once, for the fast paths of scikit-learn's own models."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from rising_select._utils._rows import count_rows, encode
from rising_select.learners._base import Fold

#: Options of `check_array` for the training and the validation rows.
FORMATS: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "gradient": (
        {"dtype": [np.float64, np.float32], "order": "C", "accept_sparse": "csr"},
        {"accept_sparse": "csr"},
    ),
    "trees": (
        {"dtype": np.float32, "accept_sparse": "csc", "ensure_all_finite": "allow-nan"},
        {"dtype": np.float32, "accept_sparse": "csr", "ensure_all_finite": "allow-nan"},
    ),
    "as given": (
        {"dtype": None, "accept_sparse": ["csr", "csc"], "ensure_all_finite": False},
        {"dtype": None, "accept_sparse": ["csr", "csc"], "ensure_all_finite": False},
    ),
}


@dataclass(frozen=True)
class Arrays:
    X: Any
    X_val: Any
    #: `feature_names_in_`, if the columns had names.
    names: dict[str, np.ndarray]


def arrays(fold: Fold, estimator: Any, form: str) -> Arrays:
    def build() -> Arrays:
        # It takes the feature names, and its class names the estimator in errors.
        probe = type(type(estimator).__name__, (BaseEstimator,), {})()
        training, validation = FORMATS[form]
        X, X_val = validate_data(probe, fold.X, **training), fold.X_val
        if fold.y is None:
            raise ValueError(f"{type(estimator).__name__} requires y to be passed, but it is None.")
        check_consistent_length(X, fold.y)
        if X_val is not None:
            X_val = validate_data(probe, X_val, reset=False, **validation)
        return Arrays(X, X_val, {k: v for k, v in vars(probe).items() if k == "feature_names_in_"})

    return fold.shared(("arrays", form), build)


def class_codes(fold: Fold) -> np.ndarray:
    """Positions in `fold.classes`, which compare and sort much faster than strings do."""

    def build() -> np.ndarray:
        y = column_or_1d(fold.y, warn=True)
        check_classification_targets(y)
        return encode(y, np.asarray(fold.classes))

    return fold.shared("class codes", build)


def real_targets(fold: Fold) -> np.ndarray:
    return fold.shared(
        "real targets",
        lambda: check_array(fold.y, dtype=np.float64, order="C", ensure_2d=False, input_name="y"),
    )


def weights(fold: Fold, dtype: Any, rows: np.ndarray | slice = slice(None)) -> np.ndarray | None:
    """The weights of some rows, or None if none were given."""
    given = fold.fit_params.get("sample_weight")
    if given is None:
        return None
    if np.ndim(given) == 0:
        return np.broadcast_to(given, count_rows(fold.y))[rows].astype(dtype)
    if len(given) != count_rows(fold.y):
        raise ValueError(f"sample_weight needs one value per row, but it has {len(given)}.")
    return np.asarray(given)[rows].astype(dtype)
