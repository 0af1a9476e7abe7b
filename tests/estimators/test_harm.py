"""What a race must leave as it found it."""

import pickle
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import RandomForestClassifier, VotingClassifier
from sklearn.feature_selection import SelectFromModel
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from rising_select import OnlineRisingSelector, RisingModelSelector
from tests.learners.boosters.boosting import codes

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
X, y = codes(2)


@pytest.mark.parametrize(
    "wrap", [lambda e: e, lambda e: make_pipeline(StandardScaler(), e), OneVsRestClassifier]
)
@pytest.mark.parametrize(
    "model",
    [SGDClassifier(), GaussianNB(), MLPClassifier((3,), max_iter=3), RandomForestClassifier(3)],
)
def test_a_frozen_model_is_never_trained(model, wrap):
    before = pickle.dumps(model.fit(X, 1 - y))
    selector = RisingModelSelector([wrap(FrozenEstimator(model))], error_score="raise").fit(X, y)
    assert pickle.dumps(model) == before
    assert selector.n_units_ == 1 or wrap is OneVsRestClassifier


def test_a_frozen_model_competes_on_a_stream_without_learning():
    old = LogisticRegression().fit(X, y)
    sgd = SGDClassifier().fit(X, 1 - y)
    before = pickle.dumps((old, sgd))
    candidates = {"old": FrozenEstimator(old), "wrong": FrozenEstimator(sgd)}
    assert OnlineRisingSelector(candidates, random_state=0).fit(X, y).best_name_ == "old"
    with pytest.raises(ValueError, match="frozen model inside"):
        OnlineRisingSelector([OneVsRestClassifier(FrozenEstimator(sgd))]).fit(X, y)
    assert pickle.dumps((old, sgd)) == before


@pytest.mark.parametrize("way", ["setting", "fit parameter", "nested", "transformer"])
def test_catboost_snapshots_are_neither_loaded_nor_overwritten(way, tmp_path):
    catboost = pytest.importorskip("catboost")
    saving = {"save_snapshot": True, "snapshot_file": str(file := tmp_path / "snapshot")}
    usual = {"iterations": 4, "verbose": 0, "train_dir": str(tmp_path), "thread_count": 1}
    catboost.CatBoostClassifier(**usual, **saving).fit(X, 1 - y)
    before = file.read_bytes()
    given, passed = ({}, saving) if way == "fit parameter" else (saving, {})
    candidates = [catboost.CatBoostClassifier(depth=n, **usual, **given) for n in (2, 3)]
    if way == "nested":
        candidates = [VotingClassifier([("cat", each)]) for each in candidates]
    if way == "transformer":
        candidates = [make_pipeline(SelectFromModel(each), GaussianNB()) for each in candidates]
    selector = RisingModelSelector(candidates, error_score="raise", random_state=0)
    assert selector.fit(X, y, **passed).score(X, y) > 0.6
    assert file.read_bytes() == before


def test_fits_that_overlap_keep_the_filters_and_their_own_warnings():
    first_in, second_in, first_out = (threading.Event() for _ in range(3))

    class Waiting(ClassifierMixin, BaseEstimator):
        __module__ = "sklearn.waiting"  # so that it needs no turn at the global generators

        def __init__(self, is_first):
            self.is_first = is_first

        def fit(self, X, y):
            (first_in if self.is_first else second_in).set()
            assert (second_in if self.is_first else first_out).wait(20)
            self.classes_ = np.unique(y)
            return self

        def predict(self, X):
            return np.zeros(len(X), int)

    def fit(is_first):
        assert is_first or first_in.wait(20)
        candidates = [Waiting(is_first), LogisticRegression(C=-1)]
        RisingModelSelector(candidates, random_state=0).fit(X, y)
        first_out.set()

    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        before = list(warnings.filters)
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(fit, [True, False]))
        assert warnings.filters == before
    assert sum("'logisticregression'" in str(each.message) for each in seen) == 2
