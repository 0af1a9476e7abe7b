from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import BaggingClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KernelDensity, KNeighborsClassifier
from sklearn.svm import SVC

from rising_select import RisingModelSelector
from tests.learners.support import (
    N_ROWS,
    TRAIN,
    VALIDATION,
    classes,
    train,
    trainer,
)


class Remembers(ClassifierMixin, BaseEstimator):
    def fit(self, X, y, sample_weight=None):
        self.rows_, self.classes_, self.weights_ = X[:, 0].tolist(), np.unique(y), sample_weight
        X[:] = -1
        return self

    def score(self, X, y):
        return len(self.rows_)


def test_samples_are_nested_cover_the_classes_and_end_with_all_rows():
    X, y = np.arange(N_ROWS)[:, None], np.arange(N_ROWS) % 2
    y[77] = 2
    candidate = trainer(Remembers(), X, y, fit_params={"sample_weight": np.arange(N_ROWS)})
    samples = []
    for _ in range(3):
        train(candidate, 1)
        model = candidate.best_models()[0]
        assert (model.classes_.tolist(), model.weights_.tolist()) == ([0, 1, 2], model.rows_)
        samples.append(set(model.rows_))
    assert [len(sample) for sample in samples] == [27, 54, 160]
    assert all(small < large for small, large in pairwise(samples))
    assert candidate.refit(1).rows_ == X[:, 0].tolist() == list(range(N_ROWS))


@pytest.mark.parametrize(("n_slices", "n_units"), [(1, 1), (2, 2), (50, 3)])
def test_n_slices_limits_the_samples(n_slices, n_units):
    assert trainer(SVC(), *classes(), n_slices=n_slices).candidate.full_units == n_units


@pytest.mark.parametrize(
    "estimator", [KNeighborsClassifier(100), CalibratedClassifierCV(GaussianNB(), cv=25)]
)
def test_samples_that_are_too_small_are_skipped(estimator):
    X, y = classes()
    plain = estimator.fit(X[TRAIN], y[TRAIN]).score(X[VALIDATION], y[VALIDATION])
    assert train(trainer(estimator, X, y)) == [plain]
    replayed = trainer(estimator, X, y)
    replayed.replay(1, 1)
    assert replayed.best_models()[0].score(X[VALIDATION], y[VALIDATION]) == plain


def test_an_error_on_all_rows_is_raised():
    with pytest.raises(ValueError, match="n_samples_fit = 160"):
        trainer(KNeighborsClassifier(161), *classes()).step(-np.inf)


def test_naive_bayes_counts_no_row_twice():
    candidate = trainer(GaussianNB(), *classes(), batch_size=10)
    train(candidate)
    assert candidate.best_models()[0].class_count_.sum() == len(TRAIN)


def test_a_density_needs_no_targets():
    X, _ = classes()
    plain = KernelDensity().fit(X[TRAIN]).score(X[VALIDATION])
    assert train(trainer(KernelDensity(), X, None))[-1] == plain


@pytest.mark.parametrize("container", [np.asarray, np.ndarray.tolist, pd.DataFrame])
def test_a_precomputed_kernel_is_cut_by_rows_and_columns(container):
    X, y = classes()
    candidate = trainer(SVC(kernel="precomputed"), container(X @ X.T), y)
    linear = SVC(kernel="linear").fit(X[TRAIN], y[TRAIN])
    assert train(candidate) == [linear.score(X[VALIDATION], y[VALIDATION])]
    assert candidate.refit(1).shape_fit_ == (N_ROWS, N_ROWS)


def test_a_pretrained_model_is_one_unit():
    # Its library is what tells, and its weights are too large for a test to fetch.
    pretrained = type("TabICLClassifier", (BaggingClassifier,), {"__module__": "tabicl"})
    X = np.random.default_rng(0).normal(size=(300, 2))
    selector = RisingModelSelector([pretrained(n_estimators=8)]).fit(X, X[:, 0] > 0)
    assert (selector.n_units_, len(selector.best_estimator_.estimators_)) == (1, 8)
