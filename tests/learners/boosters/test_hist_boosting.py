import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from rising_select.learners.boosters import _hist_boosting_internals as internals
from tests.learners.boosters.boosting import WEIGHTS, check_interleaved, check_steps, table
from tests.learners.support import classes, numbers, train, trainer

SMALL = {"max_iter": 8, "max_depth": 2, "min_samples_leaf": 5, "random_state": 0}


def classifier(**params):
    return HistGradientBoostingClassifier(**SMALL | params)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "params",
    [{}, {"max_features": 0.5}, {"class_weight": "balanced"}, {"warm_start": True, "max_bins": 9}],
)
def test_units_add_up_to_a_plain_fit(params, n_classes):
    estimator = classifier(**params)
    model = check_steps(estimator, *classes(n_classes), fit_params={"sample_weight": WEIGHTS})
    assert model.n_iter_ == 4
    assert model.get_params() == estimator.get_params() | {"max_iter": 4, "early_stopping": False}


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error", "poisson"])
def test_regression(loss):
    X, y = numbers()
    check_steps(HistGradientBoostingRegressor(loss=loss, **SMALL), X, abs(y))


@pytest.mark.parametrize("scoring", [None, "roc_auc", "neg_log_loss"])
def test_scorers_on_categories_and_missing_values(scoring):
    estimator = classifier(monotonic_cst={"x2": 1}, interaction_cst="pairwise")
    assert check_steps(estimator, *table(), scoring=scoring).is_categorical_[-1]


@pytest.mark.parametrize("early_stopping", ["auto", True])
def test_no_second_holdout_is_taken(early_stopping):
    X = np.random.default_rng(0).normal(size=(10_100, 1))
    y = X[:, 0] > 0
    stepped = trainer(classifier(early_stopping=early_stopping), X, y, splits=[], X_val=X, y_val=y)
    train(stepped, 2)
    plain = classifier(early_stopping=False, max_iter=2).fit(X, y)
    for model in (stepped.best_models()[0], stepped.refit(2)):
        assert_array_equal(model.predict_proba(X), plain.predict_proba(X))


def test_candidates_share_bins_only_where_they_would_make_the_same():
    settings = [{}, {"random_state": 1, "max_features": 0.5}, {"max_bins": 5}]
    learners = check_interleaved([classifier(**s) for s in settings], *classes(2))
    bins = [learner._live._bins for learner in learners]
    assert [bins.index(each) for each in bins] == [0, 0, 2]


def test_a_scikit_learn_with_other_internals_gets_the_slow_path(monkeypatch):
    monkeypatch.setattr(internals, "_SET_BY_PREPROCESSING", ())
    monkeypatch.setattr(internals, "work_as_expected", internals.work_as_expected.__wrapped__)
    assert check_steps(classifier(), *classes(2), live=False).n_iter_ == 4


def test_the_best_model_survives_an_interrupted_round(monkeypatch):
    from sklearn.ensemble._hist_gradient_boosting.grower import TreeGrower

    def interrupt(self):
        raise KeyboardInterrupt

    X, y = classes(2)
    stepped = trainer(classifier(), X, y)
    train(stepped, 2)
    before = stepped.best_models()[0].predict_proba(X)
    monkeypatch.setattr(TreeGrower, "grow", interrupt)
    with pytest.raises(KeyboardInterrupt):
        stepped.step(0)
    assert_array_equal(stepped.best_models()[0].predict_proba(X), before)
