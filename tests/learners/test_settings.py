"""Whatever its settings, a candidate's last unit is its plain fit."""

import copy
import inspect
import random
import warnings

import numpy as np
import pytest
from sklearn import cluster, decomposition, linear_model, neighbors, neural_network
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.metrics import check_scoring
from sklearn.multiclass import OneVsRestClassifier

from rising_select._utils._clone import clone
from rising_select.learners._registry import learner_for
from rising_select.learners.scikit_learn._settings import SAFE
from tests.learners import settings
from tests.learners.boosters.boosting import codes
from tests.learners.support import TRAIN, VALIDATION, numbers, train, trainer

pytestmark = pytest.mark.filterwarnings("ignore")
#: Raise it for a longer search than the suite has time for.
ROUNDS = 1
SKLEARN_FAMILIES = [family for family in SAFE if not family.__name__.startswith(("One", "MultiO"))]


def is_classifier(estimator):
    """By name, since CatBoost's tags raise on settings that clash."""
    name = type(estimator).__name__
    return name.endswith("Classifier") or name in ("Perceptron", "LogisticRegression")


def parameters(family):
    with warnings.catch_warnings(action="ignore"):
        return set(inspect.signature(family.__init__).parameters) - {"self", "kwargs", "args"}


def data_for(estimator, rng):
    X, y = codes(rng.choice([2, 3])) if is_classifier(estimator) else numbers()
    X[:, 5] = np.arange(len(X)) % 4
    y = y if is_classifier(estimator) else np.exp(y / 3)
    return X, np.c_[y, 1 / y] if "MultiTask" in type(estimator).__name__ else y


def response(model, X):
    names = ("decision_function", "predict_proba", "predict", "transform")
    output = getattr(model, next(name for name in names if hasattr(model, name)))(X)
    return output.toarray() if hasattr(output, "toarray") else output


def scorer_for(estimator):
    if is_classifier(estimator) and hasattr(estimator, "predict_proba"):
        return check_scoring(estimator, "neg_log_loss")
    return None if hasattr(estimator, "score") else lambda *_: 0.0


def matches_plain_fit(estimator, X, y, **options):
    """False if the plain fit refuses these settings."""
    try:
        scorer = scorer_for(estimator)
        plain = clone(estimator).fit(X[TRAIN], y[TRAIN])
        score = (scorer or type(plain).score)(plain, X[VALIDATION], y[VALIDATION])
    except Exception:
        return False
    if type(plain).__name__.startswith("SGD"):
        nudged = clone(estimator).fit(X[TRAIN] * (1 + 1e-14), y[TRAIN])
        if not np.allclose(nudged.coef_, plain.coef_, 1e-9, 1e-9):
            return False  # Its steps are so long that they magnify any rounding.
    raced = trainer(estimator, X, y, scorers={"score": scorer}, n_slices=3, **options)
    message = f"{estimator!r} {estimator.get_params()} under {raced.candidate.learner.__name__}"
    assert train(raced)[-1] == pytest.approx(score, rel=1e-6, abs=1e-6), message
    np.testing.assert_allclose(
        response(raced.best_models()[0], X), response(plain, X), 1e-6, 1e-6, err_msg=message
    )
    return True


def check_draws(make, table, *, size):
    """All values in a seeded order, a few at a time; fewer where `fit` refuses them together."""
    rng, n_fitted = random.Random(0), 0
    for _ in range(ROUNDS):
        pairs = [(name, value) for name in sorted(table) for value in table[name]]
        rng.shuffle(pairs)
        groups = [pairs[start : start + size] for start in range(0, len(pairs), size)]
        while groups:
            estimator = make(dict(group := groups.pop()), rng)
            if matches_plain_fit(estimator, *data_for(estimator, rng)):
                n_fitted += len(group)
            elif len(group) > 1:
                groups += [group[::2], group[1::2]]
    assert n_fitted >= 0.3 * ROUNDS * len(pairs)


@pytest.mark.parametrize("family", SAFE)
def test_every_parameter_of_scikit_learn_is_classed(family):
    assert parameters(family) <= SAFE[family].names | SAFE[family].values.keys()
    assert parameters(family) <= {*settings.SKLEARN, *settings.SKLEARN_UNDRAWN.split()}


@pytest.mark.parametrize("family", SKLEARN_FAMILIES)
def test_scikit_learn(family):
    known, name = parameters(family), family.__name__
    # Epochs are shuffled in another order, and SGD's `tol` watches other rows.
    fixed = {"random_state": 0, "max_iter": 6, "n_estimators": 6, "shuffle": False}
    fixed |= {"n_components": 2, "hidden_layer_sizes": (5,), "eta0": 0.01, "alpha": 0.01}
    fixed |= {"early_stopping": False} | ({"solver": "sgd"} if name == "MLPRegressor" else {})
    table = {key: values for key, values in settings.SKLEARN.items() if key in known}
    if name.startswith(("SGD", "Perceptron", "Passive")):
        fixed["tol"] = table.pop("tol") and None
    if "selection" in known:
        fixed["tol"] = 0  # Each call checks it once more, so a slice may stop a little sooner.
    if name.startswith("Gradient"):
        del table["n_iter_no_change"]  # It would take a second holdout.

    def make(drawn, rng):
        return family(**{key: fixed[key] for key in fixed.keys() & known} | drawn)

    check_draws(make, table, size=3)


def booster_maker(module, stem, fixed, rename=lambda name, rng: name):
    def make(drawn, rng):
        kinds = [getattr(module, stem + kind) for kind in ("Classifier", "Regressor")]
        fitting = [kind for kind in kinds if stem != "CatBoost" or drawn.keys() <= parameters(kind)]
        if not fitting:
            return make(dict(list(drawn.items())[1:]), rng)
        return rng.choice(fitting)(**fixed | {rename(k, rng): v for k, v in drawn.items()})

    return make


def test_lightgbm():
    lightgbm = pytest.importorskip("lightgbm")
    aliases = lightgbm.basic._ConfigAliases._get_all_param_aliases()
    own = parameters(lightgbm.LGBMModel) - {name for names in aliases.values() for name in names}
    assert {*aliases, *own} <= {*settings.LIGHTGBM, *settings.LIGHTGBM_UNDRAWN.split()}
    fixed = {"n_estimators": 6, "verbose": -1, "n_jobs": 1, "random_state": 0}

    def rename(name, rng):
        return rng.choice(sorted(aliases.get(name, [name])))

    check_draws(booster_maker(lightgbm, "LGBM", fixed, rename), settings.LIGHTGBM, size=3)


def test_xgboost():
    xgboost = pytest.importorskip("xgboost")
    classed = {*settings.XGBOOST, *settings.XGBOOST_UNDRAWN.split()}
    assert parameters(xgboost.XGBModel) | parameters(xgboost.XGBClassifier) <= classed
    fixed = {"n_estimators": 6, "n_jobs": 1, "random_state": 0, "seed_per_iteration": True}
    check_draws(booster_maker(xgboost, "XGB", fixed), settings.XGBOOST, size=3)


def test_catboost():
    catboost = pytest.importorskip("catboost")
    known = parameters(catboost.CatBoostClassifier) | parameters(catboost.CatBoostRegressor)
    assert known <= {*settings.CATBOOST, *settings.CATBOOST_UNDRAWN.split()}
    fixed = {"iterations": 6, "depth": 3, "verbose": 0, "allow_writing_files": False}
    fixed |= {"thread_count": 1, "random_state": 0}
    check_draws(booster_maker(catboost, "CatBoost", fixed), settings.CATBOOST, size=2)


@pytest.mark.parametrize(
    "estimator",
    [
        cluster.MiniBatchKMeans(4, n_init=5, init="random", max_iter=9, random_state=0),
        decomposition.MiniBatchDictionaryLearning(3, max_iter=4, random_state=0),
        neural_network.BernoulliRBM(3, n_iter=4, random_state=0),
        neighbors.NeighborhoodComponentsAnalysis(max_iter=9, random_state=0),
        linear_model.HuberRegressor(max_iter=9),
        OneVsRestClassifier(linear_model.SGDClassifier(average=True, max_iter=9, random_state=0)),
        OneVsRestClassifier(linear_model.SGDClassifier(tol=10.0, random_state=0)),
    ],
)
def test_a_class_without_safe_settings_restarts(estimator):
    assert learner_for(estimator, {}).__name__ == "RestartLearner"
    assert matches_plain_fit(estimator, *codes())


def test_a_falling_rate_is_not_cut_into_batches():
    network = neural_network.MLPClassifier(
        (5,), solver="sgd", learning_rate="invscaling", max_iter=4, random_state=0
    )
    assert matches_plain_fit(network, *codes(), batch_size=30)


def test_arguments_of_fit_act_as_in_a_plain_fit_and_stay_as_they_were():
    X, y = numbers()
    start = np.full(6, 9.0)
    for model, params in [
        (linear_model.SGDRegressor(random_state=0), {"coef_init": start}),
        (GradientBoostingRegressor(random_state=0), {"monitor": lambda stage, *_: stage >= 4}),
    ]:
        train(raced := trainer(model, X, y, fit_params=params))
        assert (start == 9).all()
        plain = clone(model).fit(X[TRAIN], y[TRAIN], **copy.deepcopy(params))
        np.testing.assert_array_equal(raced.best_models()[0].predict(X), plain.predict(X))


def test_a_parameter_that_nobody_has_classed_is_slow_only_when_set(monkeypatch):
    family = linear_model.SGDRegressor
    monkeypatch.setattr(SAFE[family], "names", SAFE[family].names - {"power_t"})
    assert learner_for(family(), {}).__name__ == "SGDLearner"
    assert learner_for(family(power_t=0.1), {}).__name__ == "RestartLearner"


def test_a_restarted_solver_ends_where_its_plain_fit_does():
    X, y = codes()
    raced = trainer(linear_model.LogisticRegression(max_iter=10_000), X, y)
    assert len(train(raced)) < raced.candidate.full_units
    plain = linear_model.LogisticRegression(max_iter=10_000).fit(X[TRAIN], y[TRAIN])
    np.testing.assert_array_equal(raced.best_models()[0].coef_, plain.coef_)
