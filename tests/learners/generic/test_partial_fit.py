import warnings

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.cluster import MiniBatchKMeans
from sklearn.datasets import make_multilabel_classification
from sklearn.linear_model import SGDClassifier, SGDRegressor
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier, MultiOutputRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.neural_network._stochastic_optimizers import AdamOptimizer
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.validation import has_fit_parameter

from rising_select.learners._registry import learner_for
from tests.learners.support import (
    N_ROWS,
    TRAIN,
    VALIDATION,
    classes,
    moved,
    numbers,
    train,
    trainer,
)

ROW_NUMBERS = np.arange(N_ROWS)[:, None]
SORTED_LABELS = np.arange(N_ROWS) // 60


class Scripted(ClassifierMixin, BaseEstimator):
    """Records what it is given, and scores by a script, in which None is an error."""

    def __init__(self, scores=(0.5,), max_iter=5):
        self.scores = scores
        self.max_iter = max_iter

    def fit(self, X, y, sample_weight=None):
        return self.partial_fit(X, y, np.unique(y), sample_weight)

    def partial_fit(self, X, y, classes=None, sample_weight=None):
        self.calls_ = [*getattr(self, "calls_", []), (X[:, 0].tolist(), classes, sample_weight)]
        self.noise_ = np.random.rand()  # noqa: NPY002
        if self.score(X, y) is None:
            raise FloatingPointError("diverged")
        return self

    def score(self, X, y, sample_weight=None):
        return self.scores[min(len(self.calls_), len(self.scores)) - 1]


def test_each_epoch_holds_every_training_row_in_a_new_order():
    candidate = trainer(Scripted(), ROW_NUMBERS, SORTED_LABELS)
    assert train(candidate) == [0.5] * 5
    epochs = [rows for rows, _, _ in candidate.best_models()[0].calls_]
    assert all(sorted(rows) == TRAIN.tolist() for rows in epochs)
    assert len({tuple(rows) for rows in epochs}) == 5


def test_batches_carry_their_weights_and_all_classes():
    weights = {"sample_weight": np.arange(N_ROWS) + 0.5}
    candidate = trainer(
        Scripted(max_iter=2), ROW_NUMBERS, SORTED_LABELS, batch_size=50, fit_params=weights
    )
    train(candidate)
    calls = candidate.best_models()[0].calls_
    assert [len(rows) for rows, _, _ in calls] == [50, 50, 50, 10] * 2
    assert sorted(row for rows, _, _ in calls[4:] for row in rows) == TRAIN.tolist()
    for rows, labels, weight in calls:
        assert labels.tolist() == [0, 1, 2]
        assert (weight - 0.5).tolist() == rows


def test_the_best_unit_survives_worse_ones_and_a_failure():
    candidate = trainer(Scripted((0.6, 0.8, 0.9, 0.7, None)), ROW_NUMBERS, SORTED_LABELS)
    best = -np.inf
    for _ in range(4):
        best = max(best, candidate.step(best).score)
    with pytest.raises(FloatingPointError, match="diverged"):
        candidate.step(best)
    assert candidate.dump() is None
    assert (candidate.n_units, candidate.best_models()[0].max_iter) == (4, 3)
    assert [sorted(rows) for rows, _, _ in candidate.refit(3).calls_] == [list(range(N_ROWS))] * 3


def test_a_late_riser_is_not_called_converged():
    script = (0.5,) * 40 + (0.9,)
    assert train(trainer(Scripted(script, 41), ROW_NUMBERS, SORTED_LABELS)) == list(script)


def test_draws_from_the_global_generator_depend_only_on_the_seed():
    def noise(seed):
        candidate = trainer(Scripted(), ROW_NUMBERS, SORTED_LABELS, seed=seed)
        drawn = []
        for _ in range(2):
            np.random.rand()  # noqa: NPY002
            train(candidate, 1)
            drawn.append(candidate.best_models()[0].noise_)
        return drawn

    assert noise(0) == noise(0) != noise(1)
    assert len(set(noise(0))) == 2


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("container", [np.asarray, np.float32, sparse.csr_array])
@pytest.mark.parametrize(
    ("estimator", "data"),
    [
        (SGDClassifier(loss="log_loss", class_weight={"a": 3}), classes(3)),
        (SGDClassifier(), classes(3)),
        (SGDClassifier(penalty=None), classes(2)),
        (SGDRegressor(), numbers()),
        (MLPClassifier((5,)), classes(3)),
        (MLPClassifier((5,), solver="sgd", learning_rate="invscaling"), classes(2)),
        (MLPRegressor(hidden_layer_sizes=(5,)), numbers(2)),
    ],
)
def test_fast_paths_equal_public_partial_fit(estimator, data, container, weighted):
    X, y = container(data[0]), data[1]
    estimator = clone(estimator).set_params(shuffle=False, random_state=0)
    weighted = weighted and has_fit_parameter(estimator, "sample_weight")
    params = {"sample_weight": np.linspace(0.5, 2, N_ROWS)} if weighted else {}
    candidate = trainer(estimator, X, y, fit_params=params)
    score = train(candidate, 3)[-1]
    params = {name: value[TRAIN] for name, value in params.items()}
    if y.dtype == object:
        params["classes"] = np.unique(y)
    for _ in range(3):
        estimator.partial_fit(X[TRAIN], y[TRAIN], **params)
    weights = [
        getattr(m, "coefs_", None) or [m.coef_] for m in (candidate.best_models()[0], estimator)
    ]
    np.testing.assert_array_equal(weights[0][0], weights[1][0])
    assert score == estimator.score(X[VALIDATION], y[VALIDATION])


@pytest.mark.parametrize("estimator", [MLPClassifier((5,), random_state=0), SGDClassifier()])
def test_small_batches_of_sorted_rows_all_train(estimator):
    X, y = classes()
    order = np.r_[np.argsort(y[TRAIN]), VALIDATION]
    candidate = trainer(estimator, X[order], y[order], batch_size=2)
    assert len(train(candidate, 81)) == 81
    model = candidate.best_models()[0]
    assert (model.classes_.tolist(), model.max_iter) == (["a", "b", "c"], 2)
    assert model.t_ in (162, 163)  # SGD counts from 1.


def test_a_seeded_network_gets_a_new_shuffle_each_epoch(monkeypatch):
    batches, backprop = [], MLPClassifier._backprop

    def recording(self, X, *args):
        batches.append(X.tobytes())
        return backprop(self, X, *args)

    monkeypatch.setattr(MLPClassifier, "_backprop", recording)
    candidate = trainer(MLPClassifier((5,), random_state=0), *classes())
    train(candidate, 4)
    assert len(set(batches)) == 4
    assert candidate.best_models()[0].random_state == 0
    assert candidate.best_models()[0]._optimizer.t == 4


def test_ctrl_c_inside_a_network_is_raised_and_the_kept_model_stays(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    X, y = classes()
    candidate = trainer(MLPClassifier((5,), random_state=0), X, y)
    kept = train(candidate, 2)[-1]
    monkeypatch.setattr(AdamOptimizer, "update_params", interrupt)
    for action in (lambda: candidate.step(-np.inf), lambda: candidate.refit(2)):
        with warnings.catch_warnings(action="ignore"), pytest.raises(KeyboardInterrupt):
            action()
    assert candidate.dump() is None
    assert candidate.best_models()[0].score(X[VALIDATION], y[VALIDATION]) == kept


def test_balanced_class_weights_come_from_the_training_rows():
    X, y = classes()
    y[:60] = "a"
    weights = compute_class_weight("balanced", classes=np.unique(y), y=y[TRAIN])
    explicit = SGDClassifier(class_weight=dict(zip("abc", weights, strict=True)), random_state=0)
    balanced = SGDClassifier(class_weight="balanced", random_state=0)
    curves = [train(trainer(e, X, y, scoring="f1_macro"), 4) for e in (explicit, balanced)]
    assert curves[0] == curves[1]


@pytest.mark.parametrize("learning_rate", ["constant", "adaptive"])
def test_a_network_stops_where_its_own_fit_does(learning_rate):
    X, y = classes()
    network = MLPClassifier(
        (5,), solver="sgd", learning_rate=learning_rate, shuffle=False, tol=0.01, random_state=0
    )
    assert len(train(trainer(network, X, y))) == network.fit(X[TRAIN], y[TRAIN]).n_iter_ < 200


def test_sgd_stops_by_its_tolerance_and_never_without_one():
    X, y = numbers()
    assert len(train(trainer(SGDRegressor(random_state=0), X, y))) < 40
    assert len(train(trainer(SGDRegressor(max_iter=40, tol=None), X, y))) == 40


@pytest.mark.parametrize(
    ("estimator", "n_units"),
    [
        (MLPClassifier((5,), max_iter=3), 3),
        (MultiOutputClassifier(SGDClassifier(max_iter=3, early_stopping=True)), 3),
        (MultiOutputRegressor(SGDRegressor(max_iter=3)), 3),
        (OneVsRestClassifier(SGDClassifier(max_iter=3, tol=None)), 1),  # partial_fit refuses it
    ],
)
def test_several_labels_a_row(estimator, n_units):
    X, y = make_multilabel_classification(N_ROWS, 5, n_classes=3, length=5, random_state=0)
    candidate = trainer(estimator, X, y)
    scores = train(candidate)
    assert len(scores) == n_units
    assert candidate.best_models()[0].score(X[VALIDATION], y[VALIDATION]) == scores[-1]
    assert candidate.refit(n_units).predict(X).shape == y.shape


def test_clustering_needs_no_targets_and_labels_all_rows():
    X, _ = classes()
    candidate = trainer(MiniBatchKMeans(3, batch_size=40, max_iter=3, random_state=0), X, None)
    assert train(candidate)[-1] == candidate.best_models()[0].score(X[VALIDATION])
    assert candidate.best_models()[0].n_steps_ == 12
    model = candidate.refit(2)
    np.testing.assert_array_equal(model.labels_, model.predict(X))


def test_a_subclass_is_trained_through_the_methods_it_replaces():
    class OwnFit(SGDClassifier):
        def fit(self, X, y):
            return super().fit(-X, y)

    class OwnPredict(MLPClassifier):
        def predict(self, X):
            return np.full(len(X), "z")

    assert learner_for(OwnFit(), {}).__name__ == "SampleLearner"
    assert train(trainer(OwnPredict(), *classes()), 2) == [0, 0]


def test_a_continued_refit_adds_two_fifths_of_the_epochs_on_all_rows():
    candidate = trainer(MLPClassifier((5,), random_state=0), *classes())
    train(candidate, 10)
    model = candidate.refit(10)
    assert candidate.candidate.continues
    assert (model.max_iter, len(model.loss_curve_), model.t_) == (14, 14, 10 * 160 + 4 * 200)
    assert candidate.best_models()[0].t_ == 10 * 160


def test_a_continued_refit_ends_with_the_mean_of_its_epochs():
    X, y = classes()
    candidate = trainer(MLPClassifier((5,), shuffle=False, random_state=0), X, y)
    train(candidate, 10)
    plain = candidate.best_models()[0]
    after_each = [plain.partial_fit(X, y).coefs_[0].copy() for _ in range(4)]
    np.testing.assert_allclose(candidate.refit(10).coefs_[0], np.mean(after_each, axis=0))


def test_a_dump_holds_no_rows():
    X = np.random.default_rng(0).normal(size=(N_ROWS, 6))
    candidate = trainer(SGDClassifier(), X, SORTED_LABELS, batch_size=30)
    train(candidate, 2)
    blob = candidate.dump()
    assert not any(row.tobytes() in blob for row in X)
    loaded = moved(candidate)
    assert train(loaded, 9) == train(candidate, 9)


def test_large_data_under_a_time_budget_starts_with_part_of_an_epoch():
    n_rows = 200_000
    X, y = np.arange(n_rows + 10)[:, None], np.arange(n_rows + 10) % 2
    splits = [(np.arange(n_rows), np.arange(n_rows, n_rows + 10))]
    candidate = trainer(Scripted(max_iter=1), X, y, splits=splits, time_budget=2)
    assert candidate.candidate.full_units == 7
    candidate.replay(7, 7)
    sizes = [len(rows) for rows, _, _ in candidate.best_models()[0].calls_]
    assert sizes == [6250, 6250, 12500, 25000, 50000, 50000, 50000]


@pytest.mark.parametrize("estimator", [MLPClassifier((5,), random_state=0), SGDClassifier()])
def test_batches_without_any_weight_do_not_fail(estimator):
    if not has_fit_parameter(estimator, "sample_weight"):
        pytest.skip("Networks take weights from scikit-learn 1.7.")
    weights = {"sample_weight": np.arange(N_ROWS) % 40 == 0}
    assert np.isfinite(
        train(trainer(estimator, *classes(), batch_size=2, fit_params=weights), 9)
    ).all()
