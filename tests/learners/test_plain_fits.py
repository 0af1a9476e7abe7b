"""What fits in a plain `fit` fits as a candidate."""

import pickle

import lightgbm
import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import ExtraTreesClassifier, StackingClassifier
from sklearn.feature_selection import SelectFromModel
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.model_selection import TunedThresholdClassifierCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from rising_select import RisingModelSelector, RisingSearchCV
from tests.learners.support import classes

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning", "ignore:X does not have valid feature names"
)
X, Y = classes(2)
RATES = np.geomspace(0.3, 0.01, 40).tolist()


def race(candidate, **params):
    selector = RisingModelSelector([candidate], scoring="neg_log_loss", error_score="raise")
    return selector.set_params(random_state=0).fit(X, Y, **params)


def test_a_schedule_with_a_rate_for_each_tree():
    selector = race(
        lightgbm.LGBMClassifier(n_estimators=40, verbose=-1),
        callbacks=[lightgbm.reset_parameter(learning_rate=RATES)],
    )
    size = selector.best_estimator_.n_estimators
    plain = lightgbm.LGBMClassifier(**selector.best_estimator_.get_params())
    plain.fit(X, Y, callbacks=[lightgbm.reset_parameter(learning_rate=RATES[:size])])
    np.testing.assert_array_equal(selector.predict_proba(X), plain.predict_proba(X))
    assert selector.n_units_ > 3


def insist(env):
    if env.end_iteration != 40:
        raise ValueError("This needs all the rounds.")


class Insisting(LogisticRegression):
    def fit(self, X, y):
        if self.max_iter < 100:
            raise ValueError("This needs all the iterations.")
        return super().fit(X, y)


@pytest.mark.parametrize(
    ("candidate", "params", "size"),
    [
        (lightgbm.LGBMClassifier(n_estimators=40, verbose=-1), {"callbacks": [insist]}, 40),
        (Insisting(), {}, 100),
    ],
)
def test_what_refuses_a_shorter_fit_gets_the_full_one(candidate, params, size):
    selector = race(candidate, **params)
    assert (selector.n_units_, *selector.best_size_.values()) == (1, size)
    assert hasattr(selector, "refit_time_")


class OnTop(ClassifierMixin, BaseEstimator):
    """Learns from the chances of a model that it never fits."""

    def __init__(self, base):
        self.base = base

    def fit(self, X, y):
        self.top_ = GaussianNB().fit(self.base.predict_proba(X), y)
        self.classes_ = self.top_.classes_
        return self

    def predict_proba(self, X):
        return self.top_.predict_proba(self.base.predict_proba(X))


WRAPPERS = [
    lambda base: make_pipeline(SelectFromModel(base, prefit=True), GaussianNB()),
    lambda base: StackingClassifier([("base", base)], cv="prefit"),
    lambda base: TunedThresholdClassifierCV(base, cv="prefit", refit=False),
    OnTop,
]


@pytest.mark.parametrize("wrap", WRAPPERS)
def test_a_wrapper_keeps_the_model_that_is_already_fitted(wrap):
    base = ExtraTreesClassifier(5, max_depth=2).fit(X[:50], Y[:50])
    before = pickle.dumps(base)
    selector = race(wrap(base))
    np.testing.assert_allclose(selector.predict_proba(X), wrap(base).fit(X, Y).predict_proba(X))
    assert pickle.dumps(base) == before


def test_a_search_leaves_it_alone_too():
    base = ExtraTreesClassifier(5).fit(X[:50], Y[:50])
    space = {"selectfrommodel__estimator__n_jobs": [1], "gaussiannb__var_smoothing": [0.1, 1]}
    assert RisingSearchCV(WRAPPERS[0](base), space, error_score="raise").fit(X, Y).score(X, Y) > 0.5
    assert base.n_jobs is None


def test_a_model_that_would_go_on_learning_is_reset_and_the_remedy_is_named():
    base = SGDClassifier(loss="log_loss", warm_start=True).fit(X, Y)
    with pytest.raises(ValueError, match="FrozenEstimator"):
        RisingModelSelector([OnTop(base)], scoring="neg_log_loss").fit(X, Y)


class FitsOnce(ClassifierMixin, BaseEstimator):
    def __init__(self, base):
        self.base = base

    def fit(self, X, y):
        if not hasattr(self.base, "classes_"):
            self.base.fit(X, y)
        self.classes_ = self.base.classes_
        return self

    def predict(self, X):
        return self.base.predict(X)


def test_what_a_wrapper_fitted_itself_never_leaks_into_the_race():
    noise = np.random.default_rng(0).integers(2, size=len(X))
    tried = FitsOnce(ExtraTreesClassifier(5)).fit(X, noise)
    assert RisingModelSelector([tried], random_state=0).fit(X, noise).best_score_ < 0.8
