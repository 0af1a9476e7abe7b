"""The default score of rankers, whose own `score` methods differ or are missing."""

from typing import Any

import numpy as np

from rising_select._utils._rows import count_rows

#: `group` holds the sizes of consecutive queries, and the others a query for each row.
NAMES = ("group", "qid", "group_id", "groups")


def query_of_each_row(X: Any, given: dict[str, Any], suffix: str = "") -> np.ndarray:
    """Whole numbers that rise in the order in which the queries first appear."""
    name = next((name + suffix for name in NAMES if given.get(name + suffix) is not None), None)
    if name is None and "qid" not in getattr(X, "columns", ()):
        raise ValueError(
            f"A ranker needs the queries of X{suffix}. Give their sizes as group{suffix}, or one "
            f"for each row as qid{suffix}."
        )
    ids, n_rows = np.asarray(X["qid"] if name is None else given[name]), count_rows(X)
    if name == f"group{suffix}":
        is_sizes = ids.ndim == 1 and ids.dtype.kind in "iuf" and (ids >= 0).all()
        if not is_sizes or ids.astype(int).sum() != n_rows:
            raise ValueError(
                f"{name} must hold the sizes of the queries, which add up to the {n_rows} rows of "
                f"X{suffix}. Give a query for each row as qid{suffix}."
            )
        return np.repeat(np.arange(len(ids)), ids.astype(int))
    if ids.shape != (n_rows,) or any(each is None or each != each for each in set(ids.tolist())):
        raise ValueError(f"{name or 'qid'} must hold a query for each of the {n_rows} rows.")
    if ids.dtype.kind in "iu" and (ids[1:] >= ids[:-1]).all():
        return ids
    _, firsts, codes = np.unique(ids, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(firsts))[codes]


def ndcg(
    estimator: Any, X: Any, y: Any, *, qid: Any = None, sample_weight: Any = None, **queries: Any
) -> float:
    """The mean of scikit-learn's `ndcg_score` over the queries that have a relevant row."""
    ids = query_of_each_row(X, queries | {"qid": qid})
    return mean_ndcg(y, estimator.predict(X), ids, sample_weight)


def mean_ndcg(y: Any, predicted: Any, qid: np.ndarray, sample_weight: Any = None) -> float:
    gains, codes = np.asarray(y, float).ravel(), np.unique(qid, return_inverse=True)[1]
    if gains.min() < 0:
        raise ValueError("NDCG needs labels of 0 or more. Shift y, or give scoring.")
    reached, ideal = (_dcg(gains, np.ravel(by), codes) for by in (predicted, gains))
    if not (counted := ideal > 0).any():
        raise ValueError("No query has a label above 0, so NDCG is undefined.")
    weights = np.ones(len(codes)) if sample_weight is None else np.asarray(sample_weight, float)
    if len(weights) == len(codes):
        weights = np.bincount(codes, weights) / np.bincount(codes)
    return float(np.average(reached[counted] / ideal[counted], weights=weights[counted]))


def _dcg(gains: np.ndarray, scores: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """By query. Tied rows share their gains, or the order of the table would count."""
    order = np.lexsort((-scores, codes))
    gains, scores, codes = gains[order], scores[order], codes[order]
    rank = np.arange(len(codes)) - np.searchsorted(codes, codes)
    ties = np.cumsum(np.r_[False, (np.diff(codes) != 0) | (np.diff(scores) != 0)])
    shared = (np.bincount(ties, gains) / np.bincount(ties))[ties]
    return np.bincount(codes, shared / np.log2(rank + 2))
