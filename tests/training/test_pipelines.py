import functools
import gc
import weakref
from dataclasses import replace
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge, SGDClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler, TargetEncoder

from rising_select import RisingModelSelector, RisingSearchCV
from rising_select.execution._job import Job
from rising_select.execution._worker import Worker
from tests.learners.support import (
    N_ROWS,
    TRAIN,
    VALIDATION,
    classes,
    numbers,
    train,
    trainer,
    trainers,
)

TREES = ExtraTreesClassifier(4, random_state=0)


class CountingScaler(StandardScaler):
    fits: ClassVar[list] = []

    def fit(self, X, y=None):
        self.fits.append(len(X))
        return super().fit(X, y)


@pytest.mark.parametrize("sampler", ["random", "model"])
def test_equal_transformers_are_fitted_once_on_training_rows(sampler):
    CountingScaler.fits.clear()
    pipeline = make_pipeline(FunctionTransformer(), CountingScaler(), SGDClassifier())
    space = {
        "functiontransformer__func": [functools.partial(np.round, decimals=n) for n in range(5)],
        "sgdclassifier__alpha": [0.1, 0.2, 0.3],
    }
    search = RisingSearchCV(pipeline, space, sampler=sampler, max_units=1, refit=False)
    assert search.fit(*classes()).n_units_ == 15
    assert CountingScaler.fits == [160] * 5


def test_a_preprocessing_is_freed_with_its_last_user():
    steps = [StandardScaler(), FunctionTransformer(), StandardScaler(), FunctionTransformer(np.abs)]
    fresh = trainers([make_pipeline(step, SGDClassifier()) for step in steps], *classes())
    worker, data, gone = Worker(fresh[0].folds.workload), [], []
    for index, n_alike in enumerate([2, 1, 2, 1]):
        worker.admit(replace(fresh[index].candidate, max_units=1, n_alike=n_alike))
        worker.step(Job(index, 0, to_beat=np.inf))
        data.append(weakref.ref(worker._folds.fold(fresh[index].candidate, 0).X))
        gc.collect()
        gone.append([held() is None for held in data])
    assert gone[2:] == [[False, True, False], [True, True, True, False]]


def test_transformers_that_differ_in_a_function_or_their_output_are_not_shared():
    steps = [
        FunctionTransformer(lambda X: X + 1),
        FunctionTransformer(lambda X: X + 2),
        StandardScaler(),
        StandardScaler().set_output(transform="pandas"),
    ]
    fresh = trainers([make_pipeline(step, TREES) for step in steps], *classes())
    assert len({id(each.folds.fold(each.candidate, 0).X) for each in fresh}) == 4


def assert_equals_plain_fit(pipeline, X, y, take=lambda data, rows: data[rows], **params):
    candidate = trainer(pipeline, X, y, fit_params=params, n_slices=2)
    score = train(candidate)[-1]
    cut = {name: value[TRAIN] for name, value in params.items()}
    plain = clone(pipeline).fit(take(X, TRAIN), take(y, TRAIN), **cut)
    assert score == plain.score(take(X, VALIDATION), take(y, VALIDATION))
    method = "predict_proba" if hasattr(plain, "predict_proba") else "predict"
    pairs = (
        (candidate.best_models()[0], plain),
        (candidate.refit(2), clone(plain).fit(X, y, **params)),
    )
    for ours, theirs in pairs:
        assert type(ours) is type(pipeline)
        np.testing.assert_array_equal(getattr(ours, method)(X), getattr(theirs, method)(X))
    return candidate


def test_nested_pipelines_with_skipped_steps_and_step_parameters():
    inner = Pipeline([("none", None), ("pca", PCA(3)), ("trees", TREES)])
    pipeline = Pipeline([("skip", "passthrough"), ("scale", StandardScaler()), ("inner", inner)])
    weights = np.linspace(0.1, 3, N_ROWS)
    candidate = assert_equals_plain_fit(
        pipeline, *classes(), scale__sample_weight=weights, inner__trees__sample_weight=weights
    )
    assert candidate.best_models()[0].get_params()["inner__trees__n_estimators"] == 4


def test_routed_metadata_reaches_the_steps_that_ask_for_it():
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(
            StandardScaler().set_fit_request(sample_weight="first"),
            clone(TREES).set_fit_request(sample_weight="second"),
        )
        weights = np.linspace(0.1, 3, N_ROWS)
        candidate = trainer(
            pipeline, *classes(), fit_params={"first": weights, "second": 4 - weights}
        )
        train(candidate)
    scaler, trees = candidate.best_models()[0]
    assert scaler.n_samples_seen_ == pytest.approx(weights[TRAIN].sum())
    assert trees[0].tree_.weighted_n_node_samples[0] == pytest.approx((4 - weights[TRAIN]).sum())


def test_a_parameter_for_no_step_is_an_error():
    candidate = trainer(make_pipeline(PCA(), TREES), *classes(), fit_params={"weights": 1})
    with pytest.raises(ValueError, match=r"'weights'.*step__parameter"):
        candidate.step(-np.inf)


@pytest.mark.filterwarnings("ignore::FutureWarning")  # TargetEncoder's seed, since 1.9
def test_a_frame_with_a_shuffled_index_and_an_encoder_that_uses_y():
    X, y = classes()
    index = np.random.default_rng(0).permutation(N_ROWS)
    frame = pd.DataFrame({"size": X[:, 0], "kind": pd.Categorical(X[:, 1] > 0)}, index=index)
    columns = make_column_transformer(
        (TargetEncoder(random_state=0), ["kind"]), remainder="passthrough"
    )
    candidate = assert_equals_plain_fit(
        make_pipeline(columns, TREES),
        frame,
        pd.Series(y, index=index),
        take=lambda data, rows: data.iloc[rows],
    )
    assert candidate.best_models()[0].feature_names_in_.tolist() == ["size", "kind"]


def test_polars():
    pl = pytest.importorskip("polars")
    X, y = classes()
    frame, labels = pl.DataFrame(X, schema=list("uvwxyz")), pl.Series(y.tolist())
    model = assert_equals_plain_fit(TREES, frame, labels).best_models()[0]
    # Older scikit-learn finds no names in newer polars.
    plain = clone(TREES).fit(frame, labels)
    np.testing.assert_equal(*(getattr(m, "feature_names_in_", None) for m in (model, plain)))


def test_lists_of_texts():
    X, y = classes()
    texts = [" ".join(f"w{column}_{round(v)}" for column, v in enumerate(row)) for row in X]
    assert_equals_plain_fit(
        make_pipeline(TfidfVectorizer(), TREES),
        texts,
        y.tolist(),
        take=lambda data, rows: [data[row] for row in rows],
    )


def test_a_regressor_races_inside_a_transformation_of_its_targets():
    X, y = numbers()
    inner = make_pipeline(StandardScaler(), ExtraTreesRegressor(4, random_state=0))
    wrapper = TransformedTargetRegressor(inner, func=np.arcsinh, inverse_func=np.sinh)
    weights = {
        "transformedtargetregressor__extratreesregressor__sample_weight": np.linspace(1, 2, N_ROWS)
    }
    candidate = assert_equals_plain_fit(make_pipeline(PCA(), wrapper), X, y, **weights)
    assert candidate.refit(1)[-1].regressor[-1].n_estimators == 2


@pytest.mark.parametrize("given_validation", [False, True])
@pytest.mark.parametrize(
    "estimator", [Ridge(copy_X=False), make_pipeline(StandardScaler(copy=False), Ridge())]
)
def test_steps_that_work_in_place_corrupt_no_data(estimator, given_validation):
    X, y = numbers()
    X += 5
    original = X.copy()
    options = {"splits": [], "X_val": X[:40], "y_val": y[:40]} if given_validation else {}
    scorers = {"score": lambda model, X, y: model.score(X, y)}
    first, second = trainers([estimator, clone(estimator)], X, y, scorers=scorers, **options)
    assert train(first) == train(second)
    first.refit(1)
    np.testing.assert_array_equal(X, original)


@pytest.mark.parametrize(
    ("time_budget", "n_features", "rows_trained"), [(None, 3, 5 * 200), (60, 2, 5 * 160 + 2 * 200)]
)
def test_a_network_is_not_continued_on_features_that_changed(time_budget, n_features, rows_trained):
    _, y = classes()
    X = np.arange(N_ROWS)[:, None] // 80
    pipeline = make_pipeline(OneHotEncoder(handle_unknown="ignore"), MLPClassifier((3,)))
    model = trainer(pipeline, X, y, time_budget=time_budget).refit(5)
    assert (model[-1].n_features_in_, model[-1].t_) == (n_features, rows_trained)
    assert len(model.predict(X)) == N_ROWS


def test_a_network_is_continued_behind_a_scaler_refitted_on_all_rows():
    model = trainer(make_pipeline(StandardScaler(), MLPClassifier((3,))), *classes()).refit(5)
    assert (model[0].n_samples_seen_, model[1].t_) == (200, 5 * 160 + 2 * 200)


@pytest.mark.parametrize("output", ["default", "pandas"])
def test_a_continued_network_gets_no_target_encodings_that_leak(output):
    ids, y = np.arange(N_ROWS)[:, None], np.random.default_rng(0).random(N_ROWS) > 0.5
    encoder = TargetEncoder().set_output(transform=output)
    network = MLPClassifier((8,), learning_rate_init=0.1, batch_size=8, random_state=0)
    pipeline = make_pipeline(encoder, network)
    model = trainer(pipeline, ids, y, time_budget=60).refit(10)
    assert len(model[0].categories_[0]) == len(TRAIN)
    assert model[-1].loss_ > 0.5


def test_pipelines_that_begin_alike_share_their_first_steps():
    def scores(lasts):
        pipelines = [make_pipeline(CountingScaler(), *last, Ridge()) for last in lasts]
        selector = RisingModelSelector(pipelines, n_slices=1, refit=False, random_state=0)
        return selector.fit(*numbers()).cv_results_["mean_test_score"].tolist()

    lasts = [[FunctionTransformer(lambda X: np.square(X, out=X))], [PCA(1)], []]
    alone = [scores([last])[0] for last in lasts]
    CountingScaler.fits.clear()
    assert scores(lasts) == alone
    assert CountingScaler.fits == [160]
