import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import HashingVectorizer, TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.kernel_approximation import RBFSampler
from sklearn.linear_model import SGDClassifier
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import (
    FunctionTransformer,
    Normalizer,
    OneHotEncoder,
    PolynomialFeatures,
    StandardScaler,
)

from rising_select import OnlineRisingSelector


class Doubler(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return 2 * X


class Centrer(Doubler):
    def fit(self, X, y=None):
        self.mean_ = X.mean(axis=0)
        return self


def streamed(transformer, X, y, **options):
    pipeline = Pipeline([("first", transformer), ("last", SGDClassifier())])
    return OnlineRisingSelector([pipeline], batch_size=30, random_state=0, **options).fit(X, y)


@pytest.mark.parametrize(
    ("wrap", "find"),
    [
        (lambda scaler: scaler, lambda step: step),
        (lambda scaler: make_pipeline("passthrough", scaler), lambda step: step[-1]),
        (lambda s: make_union(s, Normalizer()), lambda step: step.transformer_list[0][1]),
        (
            lambda s: make_column_transformer((s, [0, 1, 2, 3]), (StandardScaler(), [])),
            lambda step: step.transformers_[0][1],
        ),
    ],
)
def test_a_transformer_with_partial_fit_sees_each_row_once(blobs, wrap, find):
    X = blobs[0] + 5
    scaler = find(streamed(wrap(StandardScaler(copy=False)), X, blobs[1]).best_estimator_[0])
    assert scaler.n_samples_seen_ == 300
    np.testing.assert_allclose(scaler.mean_, 5)
    np.testing.assert_array_equal(X, blobs[0] + 5)


@pytest.mark.parametrize(
    "stateless",
    [
        "passthrough",
        FunctionTransformer(np.tanh),
        PolynomialFeatures(),
        RBFSampler(gamma=0.2),
        Doubler(),
        make_column_transformer((Doubler(), [0, 1]), remainder="passthrough"),
    ],
)
def test_stateless_transformers(blobs, stateless):
    assert streamed(stateless, *blobs).score(*blobs) > 0.9


def test_a_frozen_transformer_stays_as_it_is(blobs):
    scaler = StandardScaler().fit(blobs[0][:7])
    assert streamed(FrozenEstimator(scaler), *blobs).score(*blobs) > 0.9
    assert scaler.n_samples_seen_ == 7


@pytest.mark.parametrize("container", [list, pd.Series, np.array])
def test_text(container):
    texts, y = container(["fine good film", "dull bad film"] * 60), ["yes", "no"] * 60
    selector = streamed(HashingVectorizer(n_features=64), texts, y, scoring="roc_auc")
    assert selector.predict(["good", "bad"]).tolist() == ["yes", "no"]
    assert selector.best_score_ == 1


def test_columns_by_name(blobs):
    table = pd.DataFrame({"size": blobs[0][:, 0], "kind": np.array([*"abc"])[blobs[1]]})
    columns = make_column_transformer(
        (StandardScaler(), ["size"]), (OneHotEncoder(categories=[[*"abc"]]), ["kind"])
    )
    assert streamed(columns, table, blobs[1], scoring="f1_macro").score(table, blobs[1]) == 1


@pytest.mark.parametrize(
    ("transformer", "culprit"),
    [
        (PCA(), "PCA"),
        (TfidfVectorizer(), "TfidfVectorizer"),
        (Centrer(), "Centrer"),
        (make_union(Normalizer(), PCA()), "PCA"),
        (make_column_transformer((OneHotEncoder(), [0])), "OneHotEncoder"),
        (make_column_transformer((Centrer(), [0])), "Centrer"),
    ],
)
def test_a_transformer_that_needs_all_rows_is_named(blobs, transformer, culprit):
    with pytest.raises(
        ValueError, match=f"^Candidate 'sgdclassifier': {culprit} .*FrozenEstimator"
    ):
        streamed(transformer, *blobs)
