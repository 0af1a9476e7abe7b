import pickle

import numpy as np
import pytest
from scipy import sparse
from scipy.special import softmax
from sklearn.base import clone
from sklearn.datasets import make_friedman1, make_multilabel_classification
from sklearn.metrics import log_loss
from sklearn.utils.estimator_checks import parametrize_with_checks

from rising_select import models
from rising_select.models import _kernel
from rising_select.models._layers import Layers, first_weights
from rising_select.models._weighing import weigh_logits
from rising_select.models.gaussian._covariance import Covariance
from rising_select.models.gaussian._metric import Metric

SEED = {"random_state": 0}
REGRESSORS = [models.KernelRegressor(**SEED), models.NetworkRegressor(**SEED)]
CLASSIFIERS = [models.KernelClassifier(**SEED), models.NetworkClassifier(**SEED)]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@parametrize_with_checks(
    [
        models.KernelClassifier(max_iter=1),
        models.KernelRegressor(max_iter=1),
        models.NetworkClassifier(max_iter=100, width=16),
        models.NetworkRegressor(max_iter=100, width=16),
    ]
)
@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("model", REGRESSORS)
@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-9, 0), (1e6, 1e12)])
def test_a_curved_function_is_learnt_among_noise_at_any_scale(model, scale, offset):
    X, y = make_friedman1(900, 10, noise=0.3, **SEED)
    X, y = scale * X + offset, scale * y + offset
    assert clone(model).fit(X[:600], y[:600]).score(X[600:], y[600:]) > 0.93


def test_the_kernel_finds_a_step_in_a_range(rng):
    X = rng.uniform(size=(900, 5))
    y = np.tanh(30 * (X[:, 0] - 0.3)) + 0.1 * rng.normal(size=900)
    metric = models.KernelRegressor(**SEED).fit(X, y)._function.metric
    assert metric.scales.argmax() == 0
    assert metric.lengths[0].argmax() == 2


def test_parts_predict_as_well_as_the_whole(monkeypatch):
    X, y = make_friedman1(1000, 5, noise=0.3, **SEED)
    model = models.KernelRegressor(max_iter=1, **SEED)
    whole = model.fit(X[:700], y[:700]).score(X[700:], y[700:])
    monkeypatch.setattr(_kernel, "_BATCHES_IN_A_PART", 2)
    assert isinstance(model.fit(X[:700], y[:700])._function.tree, _kernel.Cut)
    assert model.score(X[700:], y[700:]) > whole - 0.02


@pytest.mark.parametrize("model", [*CLASSIFIERS, *REGRESSORS])
def test_a_row_does_not_depend_on_its_batch_or_a_pickle(model, rng):
    X = rng.normal(size=(1700, 4)).astype(np.float32)
    model = clone(model).set_params(max_iter=1).fit(X, X[:, 0] * X[:, 1] > 0)
    method = "predict_proba" if hasattr(model, "classes_") else "predict"
    again = getattr(pickle.loads(pickle.dumps(model)), method)
    singly = np.concatenate([again(row[None]) for row in X[:30]])
    np.testing.assert_allclose(singly, getattr(model, method)(X)[:30], atol=1e-6)


@pytest.mark.parametrize("model", [*CLASSIFIERS, *REGRESSORS])
def test_constant_columns_and_one_label_are_no_error(model):
    model = clone(model).set_params(max_iter=2).fit(np.ones((20, 2)), np.full(20, 3))
    np.testing.assert_allclose(model.predict(np.ones((1, 2))), 3, atol=0.5)


@pytest.mark.parametrize("model", CLASSIFIERS)
def test_weights_move_the_probabilities(model, rng):
    X, y = rng.integers(0, 3, (600, 2)), rng.integers(0, 2, 600)
    chances = clone(model).fit(X, y, sample_weight=1 + 8 * y).predict_proba(X)
    assert chances[:, 1].mean() == pytest.approx(0.9, abs=0.07)


@pytest.mark.parametrize("tie", ["groups", "times"])
def test_near_copies_make_the_kernels_calibration_no_surer(tie, rng):
    cases, labels = rng.normal(size=(300, 3)), rng.integers(0, 2, 300)
    rows = np.arange(150).repeat(3)
    X = cases[rows] + 0.01 * rng.normal(size=(450, 3))

    def loss(**ties):
        model = models.KernelClassifier(max_iter=2, **SEED).fit(X, labels[rows], **ties)
        return log_loss(labels[150:], model.predict_proba(cases[150:]))

    assert loss(**{tie: rows}) < loss() - 0.03


def test_the_network_takes_sparse_rows_and_several_labels():
    X, y = make_multilabel_classification(400, n_classes=3, length=200, **SEED)
    model = models.NetworkClassifier(**SEED).fit(sparse.csr_matrix(X[:300] / 10), y[:300])
    assert np.mean(model.predict(X[300:] / 10) == y[300:]) > 0.85


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (models.NetworkRegressor(width=0), "width == 0, must be >= 1"),
        (models.KernelRegressor(pooling=-1), "pooling == -1, must be >= 0"),
    ],
)
def test_a_bad_setting_is_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit([[0], [1]], [0, 1])


def slope(loss, values, direction, step):
    return (loss(values + step * direction) - loss(values - step * direction)) / (2 * step)


@pytest.mark.parametrize("link", ["identity", "softmax", "sigmoid"])
def test_the_networks_gradient_is_that_of_its_loss(link, rng):
    X, targets = rng.normal(size=(20, 3)), np.eye(2)[rng.integers(0, 2, 20)]
    weights = {k: v.astype(float) for k, v in first_weights([3, 5, 5, 2], 2, 2.0, rng).items()}

    def loss(name, values):
        found = Layers(weights | {name: values}, np.array([0, 2]), 2, link)(X)
        if link == "identity":
            return np.sum((found - targets) ** 2) / 2 / len(X)
        absent = (1 - targets) * np.log(1 - found) if link == "sigmoid" else 0
        return -np.sum(targets * np.log(found) + absent) / len(X)

    gradient = Layers(weights, np.array([0, 2]), 2, link).gradient(X, targets)
    assert gradient.keys() == weights.keys()
    for name, values in weights.items():
        way = rng.normal(size=values.shape)
        measured = slope(lambda each: loss(name, each), values, way, 1e-3)  # noqa: B023
        assert np.vdot(gradient[name], way) == pytest.approx(measured, rel=0.01, abs=1e-6), name


def test_the_kernels_gradient_is_that_of_its_likelihood(rng):
    X, targets, weights = rng.normal(size=(40, 2)), rng.normal(size=(40, 2)), rng.uniform(1, 2, 40)
    first, logs = Metric.first(X, np.array([1])), 0.3 * rng.normal(size=2 + 8 + 4)

    def parts(logs):
        return first.stretched(logs[:2], logs[2:-4]), Covariance(*np.exp(logs[-4:]).tolist())

    def loss(logs):
        metric, covariance = parts(logs)
        factor = covariance.factor(metric.points(X), weights).astype(float)
        return np.sum(np.linalg.solve(factor, targets) ** 2) / 4 + np.log(factor.diagonal()).sum()

    metric, covariance = parts(logs)
    by_point, by_log = covariance.gradient(metric.points(X), targets, weights)
    gradient = np.append(metric.gradient(X, metric.points(X), by_point), by_log)
    measured = [slope(loss, logs, way, 0.01) for way in np.eye(len(logs))]
    np.testing.assert_allclose(gradient, measured, atol=0.03)


def test_weights_on_logits_find_the_true_mixture(rng):
    logits = rng.normal(size=(3, 5000, 3))
    chances = softmax(2 * logits[0] + 0.5 * logits[1] + [1, 0, -1], axis=1)
    classes = (chances.cumsum(axis=1) < rng.random((5000, 1))).sum(axis=1)
    weights, offsets = weigh_logits(logits, np.eye(3)[classes], np.ones(5000), np.ones(3), 0.1)
    np.testing.assert_allclose([weights, offsets], [[2, 0.5, 0], [1, 0, -1]], atol=0.12)


def test_a_network_of_dense_rows_predicts_for_sparse_ones():
    X, y = make_friedman1(200, **SEED)
    model = models.NetworkRegressor(max_iter=50, **SEED).fit(X, y)
    np.testing.assert_allclose(model.predict(sparse.csr_matrix(X)), model.predict(X))


@pytest.mark.parametrize("model", CLASSIFIERS)
@pytest.mark.parametrize("n_columns", [2, 3, 5])
def test_a_few_rows_that_recur_get_their_shares(model, n_columns, rng):
    X = rng.integers(0, 2, (2000, n_columns))
    y = rng.random(2000) < np.where(X[:, 0], 0.85, 0.15)
    assert log_loss(y, clone(model).fit(X, y).predict_proba(X)) < 0.48
