import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from river import (
    cluster,
    compose,
    ensemble,
    feature_extraction,
    linear_model,
    multiclass,
    naive_bayes,
    neighbors,
    preprocessing,
    stats,
    tree,
)
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.naive_bayes import GaussianNB

from rising_select import OnlineRisingSelector, RisingModelSelector
from tests.estimators.online.fakes import flipping

X, Y = flipping(1, rows=300)[0]
TABLE = pd.DataFrame(X, columns=[*"abc"])


def logistic():
    return preprocessing.StandardScaler() | linear_model.LogisticRegression()


def test_a_model_learns_as_it_does_in_river_and_comes_back_as_rivers():
    given, by_hand = logistic(), logistic()
    for row, label in zip(TABLE.to_dict("records"), Y, strict=True):
        by_hand.learn_one(row, label)
    selector = OnlineRisingSelector([given]).fit(TABLE, np.where(Y, "yes", "no"))
    assert selector.best_name_ == "logisticregression"
    assert selector.best_estimator_[-1].weights == by_hand[-1].weights
    assert b"rising_select" not in pickle.dumps(selector.best_estimator_)
    assert not given[-1].weights
    assert selector.predict(TABLE.assign(a=[9, -9] * 150))[:2].tolist() == ["yes", "no"]


@pytest.mark.parametrize(
    "container",
    [
        np.array,
        np.ndarray.tolist,
        sparse.csr_matrix,
        pl.DataFrame,
        lambda X: pd.DataFrame(X).to_dict("records"),
    ],
    ids=["array", "list", "sparse", "polars", "dicts"],
)
def test_any_table(container):
    pool = [logistic(), tree.HoeffdingTreeClassifier()]
    selector = OnlineRisingSelector(pool, scoring="roc_auc").fit(container(X), Y)
    assert selector.score(container(X), Y) > 0.95
    np.testing.assert_allclose(selector.predict_proba(container(X)).sum(axis=1), 1)


def test_both_libraries_in_one_race_through_a_change():
    pool = {"theirs": naive_bayes.GaussianNB(), "scikit": GaussianNB(var_smoothing=1e3)}
    selector = clone(OnlineRisingSelector(pool))
    assert is_classifier(selector)
    selector.fit_stream(flipping(60, lambda batch: batch >= 40))
    assert selector.best_name_ == "theirs"
    assert selector.cv_results_["n_restarts"][0] == 1
    assert pickle.loads(pickle.dumps(selector)).score(X, ~Y) > 0.9


def test_a_trained_model_goes_on_from_where_it_is():
    trained = OnlineRisingSelector([naive_bayes.GaussianNB()]).fit(X, Y).best_estimator_
    selector = OnlineRisingSelector([trained]).partial_fit(X[:1], Y[:1], classes=[False, True])
    assert selector.score(X, Y) > 0.9


def test_texts_and_categories():
    words = feature_extraction.BagOfWords() | naive_bayes.MultinomialNB()
    selector = OnlineRisingSelector([words]).fit(["fine good", "dull bad"] * 20, ["+", "-"] * 20)
    assert selector.predict(["good", "bad"]).tolist() == ["+", "-"]
    kinds = compose.Select("kind") | preprocessing.OneHotEncoder() | linear_model.LinearRegression()
    table = TABLE.assign(kind=np.where(Y, "up", "down"))
    assert OnlineRisingSelector([kinds]).fit(table, 5.0 * Y).score(table, 5.0 * Y) > 0.95


@pytest.mark.parametrize("imputes", [False, True])
def test_missing_cells_do_not_spoil_the_weights(imputes):
    model = logistic()
    if imputes:
        model = preprocessing.StatImputer(("b", stats.Mean())) | model
    gappy = TABLE.assign(b=TABLE["b"].mask(TABLE["c"] > 1))
    assert OnlineRisingSelector([model]).fit(gappy, Y).score(gappy, Y) > 0.9


@pytest.mark.parametrize("place", ["first", "union", "bagging", "wrapper"])
def test_a_nested_imputer_gets_its_own_gaps_and_no_others(place):
    fill = preprocessing.StatImputer(("b", stats.Mean()))
    model = {
        "first": fill | logistic(),
        "union": ((compose.Select("a", "b") | fill) + compose.Discard("a", "b")) | logistic(),
        "bagging": ensemble.BaggingClassifier(fill | logistic(), 2, seed=0),
        "wrapper": multiclass.OneVsRestClassifier(fill | logistic()),
    }[place]
    gappy = TABLE.assign(b=TABLE["b"].mask(TABLE["c"] > 1), c=TABLE["c"].mask(TABLE["c"] < -1))
    selector = OnlineRisingSelector([model]).fit(gappy, Y)
    assert selector.score(gappy, Y) > 0.9
    assert not selector.cv_results_["n_skipped"].any()


def test_probabilities_are_offered_only_where_they_work():
    pairs = multiclass.OneVsOneClassifier(logistic())
    for model in (pairs, preprocessing.StandardScaler() | pairs):
        assert not hasattr(OnlineRisingSelector([model]), "predict_proba")
        assert not hasattr(OnlineRisingSelector([model]).fit(X, Y), "predict_proba")
    assert OnlineRisingSelector([logistic()]).fit(X, Y).predict_proba(X).shape == (300, 2)


def test_late_labels_for_a_model_without_probabilities():
    vote = ensemble.VotingClassifier([logistic(), naive_bayes.GaussianNB()])
    selector = OnlineRisingSelector([vote], scoring="accuracy").partial_fit(X, Y, [False, True])
    right = selector.predict(X, ids=range(300)) == Y
    assert selector.partial_fit(X, Y, ids=range(300)).running_score_ == right.mean()


def test_a_dict_with_text_for_a_number_is_not_learned_while_rows_are_pooled():
    selector = OnlineRisingSelector(
        [neighbors.KNNClassifier(engine=neighbors.LazySearch(window_size=50))], scoring="f1"
    ).fit(TABLE[:42].to_dict("records"), Y[:42])
    with pytest.raises(ValueError, match="refused"):
        selector.partial_fit([{"a": "n/a", "b": 0.0, "c": 0.0}], [True])
    assert selector.score(TABLE.to_dict("records"), Y) > 0.7


def test_weights():
    selector = OnlineRisingSelector([linear_model.LogisticRegression()])
    noise = np.arange(300) % 3 > 0
    selector.fit(X, Y ^ noise, sample_weight=np.where(noise, 1e-6, 1))
    assert selector.score(X, Y) > 0.9
    with pytest.raises(ValueError, match="takes no sample_weight"):
        OnlineRisingSelector([naive_bayes.GaussianNB()]).fit(X, Y, sample_weight=np.ones(300))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (TABLE.rename(columns=str.upper), "feature names"),
        (TABLE * np.inf, "column 'a' holds"),
        ({"a": 1.0, "b": 1.0, "c": 1.0}, "list of dicts"),
    ],
)
def test_rows_that_would_be_misread(rows, message):
    selector = OnlineRisingSelector([logistic()]).fit(TABLE, Y)
    with pytest.raises(ValueError, match=message):
        selector.predict(rows)


def test_models_that_do_not_suit(blobs):
    with pytest.warns(FitFailedWarning, match="OneVsRestClassifier"):
        OnlineRisingSelector([logistic(), GaussianNB()]).fit(*blobs)
    with pytest.raises(ValueError, match=r"'kmeans'.*neither a classifier nor a regressor"):
        OnlineRisingSelector([cluster.KMeans()]).fit(X)
    with pytest.raises(ValueError, match="race in OnlineRisingSelector"):
        RisingModelSelector([logistic()]).fit(X, Y)
