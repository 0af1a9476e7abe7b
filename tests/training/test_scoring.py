import numpy as np
import pytest
from sklearn import metrics
from sklearn.ensemble import ExtraTreesClassifier, GradientBoostingClassifier
from sklearn.linear_model import SGDClassifier, SGDRegressor
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from rising_select.validation import _metrics
from tests.learners.support import (
    N_ROWS,
    VALIDATION,
    classes,
    numbers,
    train,
    trainer,
)

WEIGHTS = np.linspace(0.1, 3, N_ROWS)
CLASSIFIERS = [
    MLPClassifier((5,), random_state=0),
    SGDClassifier(loss="modified_huber", random_state=0),
    ExtraTreesClassifier(3, random_state=0),
    GradientBoostingClassifier(n_estimators=3, random_state=0),
    SGDClassifier(loss="log_loss", random_state=0),
]
FIRST_CLASS_PRECISION = metrics.make_scorer(
    metrics.average_precision_score,
    response_method=("decision_function", "predict_proba"),
    pos_label="a",
)


def assert_scores_as_public(estimator, X, y, scorings, weighted):
    scorers = {str(i): metrics.get_scorer(scoring) for i, scoring in enumerate(scorings)}
    candidate = trainer(estimator, X, y, scorers=scorers, metric="0")
    if weighted:
        params = {name: {"sample_weight": WEIGHTS} for name in scorers}
        candidate.folds.workload.score_params.update(params)
    params = {"sample_weight": WEIGHTS[VALIDATION]} if weighted else {}
    for _ in range(3):
        scores = candidate.step(-np.inf).scores
        model = candidate.best_models()[0]
        assert scores == {
            name: (scorer(model, X[VALIDATION], y[VALIDATION], **params),)
            for name, scorer in scorers.items()
        }


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("estimator", CLASSIFIERS)
@pytest.mark.parametrize(
    ("n_classes", "scorings"),
    [
        (2, ["accuracy", "neg_log_loss", "roc_auc", FIRST_CLASS_PRECISION]),
        (3, ["accuracy", "neg_log_loss", "balanced_accuracy"]),
        (3, ["f1_macro", "f1_micro", "recall_weighted", "matthews_corrcoef"]),
    ],
)
def test_classification_scores_equal_the_public_ones(estimator, n_classes, scorings, weighted):
    assert_scores_as_public(estimator, *classes(n_classes), scorings, weighted)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_regression_scores_equal_the_public_ones(dtype, weighted):
    X, y = numbers()
    errors = ["mean_squared", "root_mean_squared", "mean_absolute", "median_absolute"]
    scorings = ["r2", *(f"neg_{name}_error" for name in errors)]
    assert_scores_as_public(SGDRegressor(), X.astype(dtype), y.astype(dtype), scorings, weighted)


@pytest.mark.parametrize(
    ("scoring", "estimator", "data"),
    [
        (None, CLASSIFIERS[0], classes(3)),
        (None, SGDRegressor(), numbers()),
        ("neg_log_loss", CLASSIFIERS[0], classes(3)),
        ("neg_log_loss", CLASSIFIERS[0], classes(2)),
        ("roc_auc", CLASSIFIERS[2], classes(2)),
    ],
)
def test_common_metrics_call_the_public_scorer_only_once(scoring, estimator, data, monkeypatch):
    scorer_type, calls = type(metrics.get_scorer("r2")), []
    call = scorer_type.__call__
    monkeypatch.setattr(scorer_type, "__call__", lambda *args: calls.append(1) or call(*args))
    train(trainer(estimator, *data, scoring=scoring), 3)
    assert len(calls) == 1


def test_a_quick_metric_that_disagrees_with_the_public_one_is_not_used(monkeypatch):
    monkeypatch.setitem(_metrics.BY_CODE, metrics.accuracy_score, lambda *_: -1)
    assert min(train(trainer(CLASSIFIERS[0], *classes()), 3)) > 0


def test_a_callable_gets_the_whole_pipeline_the_raw_rows_and_their_weights():
    X, y = classes()

    def scorer(model, X_val, y_val, sample_weight):
        assert type(model) is Pipeline
        np.testing.assert_array_equal(X_val, X[VALIDATION])
        return {"weight": sample_weight.sum(), "accuracy": model.score(X_val, y_val)}

    pipeline = make_pipeline(StandardScaler(), CLASSIFIERS[2])
    options = {"scoring": scorer, "score_params": {"sample_weight": WEIGHTS}, "metric": "accuracy"}
    result = trainer(pipeline, X, y, **options).step(-np.inf)
    assert result.scores["weight"] == (WEIGHTS[VALIDATION].sum(),)
    assert result.score == train(trainer(pipeline, X, y), 1)[0]


@pytest.mark.parametrize(
    ("result", "message"), [("good", "must return a number"), ({"a": 1}, r"\['a'\].*Set refit")]
)
def test_a_useless_result_is_explained(result, message):
    with pytest.raises(ValueError, match=message):
        trainer(SGDClassifier(), *classes(), scoring=lambda *_: result).step(-np.inf)


@pytest.mark.parametrize("rare_row", [0, N_ROWS - 1])
def test_log_loss_on_a_fold_that_lacks_a_class(rare_row):
    X, y = classes(2)
    y[rare_row] = "c"
    candidate = trainer(CLASSIFIERS[0], X, y, scoring="neg_log_loss")
    score = train(candidate, 2)[-1]
    proba = candidate.best_models()[0].predict_proba(X[VALIDATION])
    proba = np.pad(proba, [(0, 0), (0, 3 - proba.shape[1])])
    assert score == pytest.approx(-metrics.log_loss(y[VALIDATION], proba, labels=list("abc")))


def test_validation_columns_in_another_order_are_refused():
    frame = pytest.importorskip("pandas").DataFrame(classes()[0]).add_prefix("x")
    y = classes()[1]
    candidate = trainer(SGDClassifier(), frame, y, splits=[], X_val=frame.iloc[:, ::-1], y_val=y)
    with pytest.raises(ValueError, match="feature names"):
        candidate.step(-np.inf)
