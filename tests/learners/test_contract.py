"""What every family promises, through the interface that the race drives."""

import pickle
import random
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble, linear_model
from sklearn.base import clone, is_classifier
from sklearn.compose import TransformedTargetRegressor
from sklearn.metrics import get_scorer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from rising_select import models
from rising_select._utils._pipeline import trained_step
from rising_select.learners._registry import BUILT_IN, learner_for
from rising_select.training._candidate_trainer import Trainer
from rising_select.training._folds import Folds
from tests.learners.support import VALIDATION, classes, moved, numbers, train, trainer, trainers

SEED = {"random_state": 0}
SIX = {"n_estimators": 6, **SEED}


def optional(library, name, **params):
    return lambda: getattr(pytest.importorskip(library), name)(**params)


def network():
    torch, skorch = pytest.importorskip("torch"), pytest.importorskip("skorch")
    layer = {"module__in_features": 6, "module__out_features": 1}
    return skorch.NeuralNetRegressor(torch.nn.Linear, **layer, max_epochs=4, verbose=0)


FAMILIES = {
    "MLPLearner": [
        MLPClassifier((8,), max_iter=5, early_stopping=True, **SEED),
        MLPRegressor(hidden_layer_sizes=(8,), max_iter=5, solver="sgd", **SEED),
        make_pipeline(
            StandardScaler(),
            TransformedTargetRegressor(
                MLPRegressor(hidden_layer_sizes=(8,), max_iter=5, **SEED),
                transformer=StandardScaler(),
            ),
        ),
    ],
    "SGDLearner": [
        linear_model.SGDClassifier(max_iter=5, class_weight="balanced", **SEED),
        make_pipeline(StandardScaler(), linear_model.SGDRegressor(max_iter=5, **SEED)),
        linear_model.Perceptron(max_iter=5, early_stopping=True),
    ],
    "ForestLearner": [
        ensemble.RandomForestClassifier(class_weight="balanced", **SIX),
        ensemble.ExtraTreesRegressor(**SIX),
    ],
    "BaggingLearner": [ensemble.BaggingClassifier(**SIX), ensemble.BaggingRegressor(**SIX)],
    "GradientBoostingLearner": [
        ensemble.GradientBoostingClassifier(subsample=0.7, **SIX),
        ensemble.GradientBoostingRegressor(loss="huber", **SIX),
    ],
    "PartialFitLearner": [OneVsRestClassifier(linear_model.SGDClassifier(max_iter=4, **SEED))],
    "EnsembleLearner": [ensemble.BaggingRegressor(linear_model.Ridge(copy_X=False), **SIX)],
    "IterationLearner": [
        linear_model.LogisticRegression(solver="newton-cg", max_iter=8, tol=0),
        linear_model.ElasticNet(0.001, max_iter=4, tol=0, copy_X=False),
    ],
    "RestartLearner": [
        linear_model.LogisticRegression(max_iter=8),
        linear_model.SGDClassifier(max_iter=9, average=True, **SEED),
        MLPClassifier((8,), solver="lbfgs", max_iter=12, **SEED),
    ],
    "SampleLearner": [SVC(), KNeighborsClassifier(), GaussianNB()],
    "HistBoostingLearner": [ensemble.HistGradientBoostingClassifier(max_iter=6, **SEED)],
    "LightGBMLearner": [optional("lightgbm", "LGBMClassifier", verbose=-1, **SIX)],
    "RestartedBooster": [
        optional(
            "lightgbm", "LGBMRegressor", boosting_type="dart", n_estimators=8, verbose=-1, **SEED
        )
    ],
    "XGBoostLearner": [optional("xgboost", "XGBRegressor", **SIX)],
    "CatBoostLearner": [
        optional("catboost", "CatBoostRegressor", verbose=0, allow_writing_files=False, **SIX)
    ],
    "SkorchLearner": [network],
    "NetworkLearner": [
        models.NetworkClassifier(max_iter=200, width=8, **SEED),
        models.NetworkRegressor(max_iter=200, width=8, **SEED),
    ],
    "KernelLearner": [
        models.KernelClassifier(max_iter=4, **SEED),
        models.KernelRegressor(max_iter=4, **SEED),
    ],
}
CASES = [(name, e) for name, estimators in FAMILIES.items() for e in estimators]


@pytest.fixture(params=CASES, ids=[name for name, _ in CASES])
def case(request):
    name, estimator = request.param
    estimator = clone(estimator) if hasattr(estimator, "fit") else estimator()
    assert learner_for(trained_step(estimator).last, {}).__name__ == name
    if name == "SkorchLearner":
        X, y = numbers()
        return estimator, X.astype("float32"), y.astype("float32")[:, None]
    X, y = classes() if is_classifier(estimator) else numbers()
    return estimator, pd.DataFrame(X).add_prefix("x"), y


def rows(data, chosen):
    return data.iloc[chosen] if hasattr(data, "iloc") else data[chosen]


def test_every_built_in_family_is_covered():
    # A single fit has no second unit; test_samples.py covers it.
    assert {name for _, _, name in BUILT_IN} <= {*FAMILIES, "SingleFitLearner"}


def test_the_kept_model_is_plain_and_scores_what_was_reported(case):
    estimator, X, y = case
    candidate = trainer(estimator, X, y, n_slices=4)
    kept = train(candidate, 2)[-1]
    candidate.step(np.inf)
    blob = pickle.dumps(candidate.best_models()[0])
    assert b"rising_select.learners" not in blob
    assert (b"rising_select" in blob) == (type(estimator).__name__ in models.__all__)
    model = pickle.loads(blob)
    assert type(model) is type(estimator)
    if hasattr(X, "columns") and not type(model).__name__.startswith("CatBoost"):
        assert list(model.feature_names_in_) == list(X.columns)
    assert model.score(rows(X, VALIDATION), y[VALIDATION]) == kept


def test_a_curve_is_the_same_interleaved_pickled_or_replayed(case):
    estimator, X, y = case
    scoring = None if is_classifier(estimator) else "neg_mean_absolute_error"
    alone = train(trainer(estimator, X, y, scoring=scoring, n_slices=4), 3)
    first, second = trainers([estimator, clone(estimator)], X, y, scoring=scoring, n_slices=4)
    assert [train(t, 1)[0] for _ in range(2) for t in (first, second)][1::2] == alone[:2]

    replayed = Trainer(Folds(second.folds.workload), second.candidate)
    replayed.replay(2, 2)
    for resumed in [replayed] + ([moved(first)] if first.dump() else []):
        assert resumed.step(np.inf).score == alone[2]
        model = resumed.best_models()[0]
        score = get_scorer(scoring) or (lambda model, X, y: model.score(X, y))
        assert score(model, rows(X, VALIDATION), y[VALIDATION]) == alone[1]


def test_a_refit_is_the_same_on_a_fresh_trainer_and_touches_nothing(case):
    estimator, X, y = case
    before = pickle.dumps((estimator, np.asarray(X), y, np.random.get_state(), random.getstate()))  # noqa: NPY002
    filters = list(warnings.filters)
    raced = trainer(estimator, X, y, n_slices=4)
    train(raced, 2)
    model, fresh = raced.refit(2), trainer(estimator, X, y, n_slices=4).refit(2)
    assert type(model) is type(estimator)
    np.testing.assert_array_equal(model.predict(X), fresh.predict(X))
    after = pickle.dumps((estimator, np.asarray(X), y, np.random.get_state(), random.getstate()))  # noqa: NPY002
    assert after == before
    assert warnings.filters == filters


def test_all_planned_units_run_on_several_folds(case):
    estimator, X, y = case
    splits = [(np.arange(90), np.arange(90, 140)), (np.arange(140), np.arange(140, 200))]
    candidate = trainer(estimator, X, y, splits=splits, n_slices=3)
    n_units = candidate.candidate.full_units
    assert 2 <= n_units <= 5
    for _ in range(n_units):
        result = candidate.step(-np.inf)
        assert result.score == pytest.approx(np.mean(result.scores["score"]))
        assert len(result.scores["score"]) == 2
        assert result.refit_seconds > 0
    assert result.next_seconds is None
