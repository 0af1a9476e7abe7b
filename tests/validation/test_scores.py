"""A reported score is the right value of its metric, and the delivered model gets it."""

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier, CatBoostRegressor
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.tree import DecisionTreeClassifier

from rising_select import OnlineRisingSelector, RisingModelSelector

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.DataConversionWarning",
    "ignore::sklearn.exceptions.UndefinedMetricWarning",
    "ignore:y_pred contains classes|A single label was found|The validation rows hold a single",
    "ignore:The y_p.* values do not sum to one",
)
RNG = np.random.default_rng(0)
CODES = np.resize([0, 1, 2, 1, 0, 0], 180)
X = RNG.normal(size=(180, 2)) + CODES[:, None]
TRAIN, HELD = np.arange(120), np.arange(120, 180)
LABELS = [
    [0, 1, 2],
    [1, 2, 3],
    ["b", "c", "d"],
    ["10", "5", "7"],
    np.int8([-100, 100, 120]),
    [1.0, 2.0, 5.0],
]
CONTAINERS = [np.asarray, list, pd.Series, lambda y: pd.Series(y, dtype="category"), pd.DataFrame]


class Shuffled(ClassifierMixin, BaseEstimator):
    """Has its classes in the reverse order, and answers in `dtype`."""

    def __init__(self, dtype=np.float64):
        self.dtype = dtype

    def fit(self, X, y):
        self.model_ = LogisticRegression().fit(X, np.ravel(y))
        self.classes_ = self.model_.classes_[::-1]
        return self

    def predict_proba(self, X):
        return self.model_.predict_proba(X)[:, ::-1].astype(self.dtype)

    def decision_function(self, X):
        margins = self.model_.decision_function(X).astype(self.dtype)
        return -margins if margins.ndim == 1 else margins[:, ::-1]

    def predict(self, X):
        return self.model_.predict(X)


def race(candidates, y, held=HELD, contain=np.asarray, X=X, **options):
    selector = RisingModelSelector(candidates, n_slices=1, error_score="raise", **options)
    return selector.fit(X[TRAIN], contain(y[TRAIN]), X_val=X[held], y_val=contain(y[held]))


def by_hand(name, codes, chances, positive):
    """From positions in the sorted classes."""
    if name == "neg_log_loss":
        return np.log(chances[np.arange(len(codes)), codes]).mean()
    if name == "neg_brier_score":
        return -np.mean((chances[:, 1] - codes) ** 2)
    if name == "accuracy":
        return np.mean(chances.argmax(axis=1) == codes)
    if name == "average_precision":
        return metrics.average_precision_score(codes == positive, chances[:, positive])
    present = [1] if name == "roc_auc" else np.unique(codes)
    return np.mean([metrics.roc_auc_score(codes == each, chances[:, each]) for each in present])


@settings(max_examples=120, derandomize=True, deadline=None)
@given(st.data())
def test_whatever_the_labels_the_class_order_and_the_classes_that_are_lacking(data):
    draw = lambda *values: data.draw(st.sampled_from(values))  # noqa: E731
    n_classes, contain = draw(2, 3), draw(*CONTAINERS)
    labels, codes = np.array(draw(*LABELS))[:n_classes], CODES % n_classes
    if n_classes == 2:
        name = draw("neg_log_loss", "neg_brier_score", "accuracy", "roc_auc", "average_precision")
    else:
        name = draw("neg_log_loss", "accuracy", "roc_auc_ovr")
    lacking = None if name in ("roc_auc", "average_precision") else draw(None, 0, 1)
    held, y = HELD[codes[HELD] != lacking], labels[codes]
    model = draw(LogisticRegression(), Shuffled(), Shuffled(np.float32))
    selector = race([model], y, held, contain, scoring=name, ensemble=draw(False, True))

    chances = LogisticRegression().fit(X[TRAIN], codes[TRAIN]).predict_proba(X[held])
    positive = labels.tolist().index(1) if 1 in labels.tolist() else 1  # or else the rarer
    expected = pytest.approx(by_hand(name, codes[held], chances, positive), abs=1e-5)
    assert selector.best_score_ == expected
    assert selector.score(X[held], contain(y[held])) == expected
    assert selector.classes_.tolist() == labels.tolist()
    np.testing.assert_allclose(selector.predict_proba(X[held]), chances, atol=1e-5)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int16, bool])
@pytest.mark.parametrize("name", ["mean_squared_error", "mean_absolute_error", "r2"])
def test_whole_numbers_do_not_overflow(dtype, name):
    y = np.array([0, 120, 60])[CODES].astype(dtype)
    scoring = name if name == "r2" else f"neg_{name}"
    candidates = [KNeighborsClassifier(1), DecisionTreeClassifier(max_depth=1)]
    exact = X * 0 + CODES[:, None]  # so that the first has no error, which no overflow spoils
    selector = race(candidates, y, X=exact, scoring=scoring)
    predicted = clone(candidates[1]).fit(exact[TRAIN], y[TRAIN]).predict(exact[HELD])
    metric = metrics.r2_score if name == "r2" else getattr(metrics, name)
    expected = metric(y[HELD].astype(float), predicted.astype(float))
    assert abs(selector.cv_results_["mean_test_score"][1]) == pytest.approx(abs(expected))


class Steps(ClassifierMixin, BaseEstimator):
    """Its chances are neighbouring 32-bit numbers, with none between them."""

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X):
        low = np.float32(0.25)
        chance = np.where(X[:, 0] > 0.5, np.nextafter(low, np.float32(1)), low)
        return np.column_stack([1 - chance, chance])

    def predict(self, X):
        return self.classes_[np.zeros(len(X), int)]


@pytest.mark.parametrize("ensemble", [False, True])
@pytest.mark.parametrize(
    "model",
    [
        Steps(),
        Shuffled(np.float32),
        CatBoostClassifier(9, class_weights={"b": 2, "a": 1}, verbose=0, allow_writing_files=False),
    ],
)
def test_a_threshold_gives_the_delivered_model_its_score(model, ensemble):
    y = np.where(X[:, 0] > 0.5, "b", "a")
    scoring = metrics.make_scorer(metrics.f1_score, pos_label="b")
    selector = race([model], y, scoring=scoring, tune_threshold=True, ensemble=ensemble)
    assert selector.best_score_ > 0.9
    assert scoring(selector.best_estimator_, X[HELD], y[HELD]) == selector.best_score_
    assert scoring(selector, X[HELD], y[HELD]) == pytest.approx(selector.best_score_)


@pytest.mark.parametrize("scoring", ["neg_log_loss", "roc_auc"])
def test_scikit_learns_scorers_read_the_selector_right(scoring):
    y = np.array(["5", "10"])[CODES % 2]
    selector = race(
        [CatBoostClassifier(9, verbose=0, allow_writing_files=False)], y, scoring=scoring
    )
    assert selector.best_estimator_.classes_.tolist() == ["5", "10"]
    assert metrics.get_scorer(scoring)(selector, X[HELD], y[HELD]) == pytest.approx(
        selector.best_score_
    )


@pytest.mark.parametrize("contain", [pd.DataFrame, lambda y: y[:, None]])
def test_an_ensemble_of_regressors_on_a_column(contain):
    y = np.sign(X[:, 0] - 1) + X[:, 1]
    booster = CatBoostRegressor(3, verbose=0, allow_writing_files=False)
    candidates = [LinearRegression(), KNeighborsRegressor(30), booster]
    selector = race(candidates, y, contain=contain, ensemble=True, random_state=0)
    assert len(selector.ensemble_.estimators_) > 1
    assert selector.score(X[HELD], contain(y[HELD])) == pytest.approx(selector._ensemble_score)


def test_a_class_that_only_the_validation_rows_have():
    y = np.where(np.arange(180) == 179, 9, CODES)
    selector = race([GaussianNB(), LogisticRegression()], y, scoring="neg_log_loss", ensemble=True)
    chances = np.pad(selector.predict_proba(X[HELD]), [(0, 0), (0, 1)])
    expected = pytest.approx(-metrics.log_loss(y[HELD], chances))
    assert selector._ensemble_score == expected
    assert selector.score(X[HELD], y[HELD]) == expected


def test_a_function_of_the_users_gets_the_classes_in_order():
    def second_class(model, X, y):
        return metrics.roc_auc_score(y, model.predict_proba(X)[:, 1])

    y = CODES > 0
    selector = race([Shuffled()], y, scoring=second_class)
    assert selector.best_score_ == selector.score(X[HELD], y[HELD]) > 0.7


def test_catboosts_own_score_on_a_column():
    y = (CODES > 0).astype(int)[:, None]
    selector = race([CatBoostClassifier(5, verbose=0, allow_writing_files=False)], y)
    assert selector.score(X[HELD], y[HELD]) == selector.best_score_


def test_unsigned_labels_do_not_wrap_around():
    y = CODES.astype(np.uint8)
    selector = race([DummyClassifier(strategy="constant", constant=1)], y, scoring="neg_max_error")
    assert selector.best_score_ == selector.score(X[HELD], y[HELD]) == -1


@pytest.mark.parametrize("labels", [[0, 1], [1, 2], ["ok", "fraud"]])
def test_brier_on_a_streams_batch_of_one_class(labels):
    is_rare = np.arange(180) < 30
    rows, y = X + 9 * is_rare[:, None], np.array(labels)[is_rare.astype(int)]
    selector = OnlineRisingSelector([GaussianNB()], scoring="neg_brier_score", batch_size=60)
    assert selector.fit(rows, y).running_score_ == pytest.approx(0, abs=1e-3)
    selector.set_params(detect_changes=False)  # or such batches wait for the other class
    assert selector.fit(rows, y).history_["score"] == pytest.approx([0, 0], abs=1e-3)
    assert selector.score(rows[HELD], y[HELD]) == pytest.approx(0, abs=1e-3)


def test_labels_beyond_the_signed_integers_stay_what_they_are():
    y = np.array([5, 2**63 + 4096], np.uint64)[(CODES > 0).astype(int)]
    selector = race([GaussianNB()], y, scoring="accuracy")
    right = np.mean(selector.predict(X[HELD]) == y[HELD])
    assert selector.best_score_ == selector.score(X[HELD], y[HELD]) == right > 0.6
