import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.cluster import MiniBatchKMeans
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_blobs, make_multilabel_classification, make_regression
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge, SGDClassifier
from sklearn.model_selection import cross_val_score
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import parametrize_with_checks

from rising_select import RisingModelSelector, RisingSearchCV
from tests.estimators.fakes import Counter


@parametrize_with_checks(
    [
        RisingModelSelector([LogisticRegression(), DecisionTreeClassifier()], budget=6, n_slices=2),
        RisingModelSelector([Ridge(), DecisionTreeRegressor()], budget=6, n_slices=2),
        RisingSearchCV(RandomForestClassifier(4), {"max_depth": [3, 9]}, n_slices=2),
        RisingModelSelector(budget=1),
    ]
)
@pytest.mark.filterwarnings("ignore")
def test_estimator_checks(estimator, check):
    check(estimator)


def test_the_portfolio_is_tagged_for_raw_tables():
    tags = get_tags(RisingModelSelector()).input_tags
    assert (tags.allow_nan, tags.sparse, tags.string) == (True, True, True)
    assert not get_tags(RisingModelSelector([Ridge()])).input_tags.allow_nan


def test_candidates_are_reached_by_name():
    given = {"sgd": SGDClassifier(), "tree": DecisionTreeClassifier()}
    selector = RisingModelSelector(given)
    selector.set_params(sgd__alpha=0.5, tree=RandomForestClassifier(), tree__max_depth=2, budget=9)
    params = clone(selector).get_params()
    assert (params["sgd__alpha"], params["tree__max_depth"], params["budget"]) == (0.5, 2, 9)
    assert isinstance(params["tree"], RandomForestClassifier)
    assert isinstance(given["tree"], DecisionTreeClassifier)


def test_unnamed_candidates_are_named_after_their_model():
    piped = make_pipeline(StandardScaler(), SGDClassifier())
    params = RisingModelSelector([SGDClassifier(), piped, Ridge()]).get_params()
    assert {"sgdclassifier-1", "sgdclassifier-2", "ridge"} <= set(params)


def test_it_works_in_a_pipeline_under_cross_validation(data):
    selector = RisingModelSelector([RandomForestClassifier(8), SGDClassifier(max_iter=5)])
    pipeline = make_pipeline(StandardScaler(), selector.set_params(random_state=0))
    assert is_classifier(pipeline)
    assert cross_val_score(pipeline, *data, cv=3, scoring="accuracy").min() > 0.5


def test_methods_and_attributes_follow_the_winner(data):
    X = pd.DataFrame(data[0]).add_prefix("x")
    y = np.array(["a", "b", "c"])[data[1]]
    weak, strong = SGDClassifier(alpha=1e6, max_iter=2), RandomForestClassifier(10)
    selector = RisingModelSelector([weak, strong], random_state=0).fit(X, y)
    assert not hasattr(selector, "decision_function")
    assert selector.classes_.tolist() == ["a", "b", "c"]
    assert selector.feature_names_in_.tolist() == list(X)
    copy = pickle.loads(pickle.dumps(selector))
    np.testing.assert_array_equal(copy.predict_proba(X), selector.best_estimator_.predict_proba(X))
    assert copy.summary() == selector.summary()


def test_columns_are_known_when_the_winner_keeps_no_record_of_them(data):
    X, y = data
    selector = RisingModelSelector([Counter()], max_units=1).fit(pd.DataFrame(X).add_prefix("x"), y)
    assert selector.feature_names_in_.tolist() == [f"x{column}" for column in range(6)]
    assert selector.fit(X[:, :4], y).n_features_in_ == 4
    assert not hasattr(selector, "feature_names_in_")


def test_the_winner_unpickles_without_this_package(data):
    model = make_pipeline(StandardScaler(), MLPClassifier((4,), max_iter=3))
    winner = RisingModelSelector([model]).fit(*data).best_estimator_
    assert type(winner) is Pipeline
    assert b"rising_select" not in pickle.dumps(winner)


def test_without_a_refit_the_winner_scores_exactly_its_best(data):
    X, y = data
    candidates = [MLPClassifier((8,), max_iter=9), RandomForestClassifier(9)]
    selector = RisingModelSelector(candidates, scoring="neg_log_loss", random_state=0)
    selector.fit(X[:150], y[:150], X_val=X[150:], y_val=y[150:])
    assert selector.score(X[150:], y[150:]) == selector.best_score_


def test_multi_output_regression():
    X, y = make_regression(120, 4, n_targets=3, random_state=0)
    candidates = [
        MLPRegressor(hidden_layer_sizes=(4,), max_iter=3),
        RandomForestRegressor(5),
        Ridge(),
    ]
    selector = RisingModelSelector(candidates, error_score="raise").fit(X, y)
    assert is_regressor(selector)
    assert (selector.best_name_, selector.predict(X).shape) == ("ridge", (120, 3))


def test_multilabel_classification():
    X, y = make_multilabel_classification(120, random_state=0)
    candidates = [MLPClassifier((4,), max_iter=3), RandomForestClassifier(5)]
    selector = RisingModelSelector(candidates, error_score="raise").fit(X, y)
    assert selector.predict(X).shape == y.shape


def test_unsupervised_candidates():
    X, _ = make_blobs(150, centers=4, random_state=0)
    candidates = {f"k{k}": MiniBatchKMeans(k, max_iter=4) for k in (1, 4)}
    selector = RisingModelSelector(candidates, error_score="raise", random_state=0)
    assert selector.fit_transform(X).shape == (150, 4)
    assert selector.score(X) == selector.best_estimator_.score(X)


@pytest.mark.parametrize(
    "convert",
    [
        sparse.csr_matrix,
        sparse.coo_array,
        np.ndarray.tolist,
        pl.DataFrame,
        lambda X: pd.DataFrame(X, index=np.random.default_rng(0).permutation(len(X))),
    ],
)
def test_every_container_gives_the_same_race(data, convert):
    X, y = data
    selector = RisingModelSelector([RandomForestClassifier(5)], random_state=0)
    expected = selector.fit(X, y).history_["score"].tolist()
    shuffled_y = pd.Series(y, index=np.arange(len(y))[::-1])
    assert selector.fit(convert(X), shuffled_y).history_["score"].tolist() == expected


def test_text_and_named_columns_arrive_intact():
    table = pd.DataFrame({"text": ["red fish", "blue bird"] * 20, "size": pd.Categorical([1] * 40)})
    y = ["fish", "bird"] * 20
    columns = make_column_transformer((TfidfVectorizer(), "text"), (OneHotEncoder(), ["size"]))
    for X, first in [(table, columns), (list(table["text"]), TfidfVectorizer())]:
        selector = RisingModelSelector([make_pipeline(first, SGDClassifier(max_iter=5))])
        assert selector.fit(X, y).predict(X).tolist() == y


def test_optional_packages_load_on_first_use():
    code = (
        "import sys; from rising_select import RisingModelSelector, RisingSearchCV, Race;"
        "print(*{'optuna', 'dask', 'matplotlib', 'lightgbm', 'torch'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
