import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.linear_model import Ridge
from sklearn.metrics import ndcg_score
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from rising_select import RisingModelSelector, RisingSearchCV
from rising_select._utils._clone import clone
from rising_select.validation._ndcg import mean_ndcg

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

rng = np.random.default_rng(0)
SIZES = rng.integers(3, 9, 40)
QID = np.repeat(np.arange(40), SIZES)
X = np.c_[rng.normal(size=(len(QID), 3)), QID]
y = np.digitize(X[:, 0] + 0.5 * rng.normal(size=len(QID)), [0, 1])
NATIVE = {"lightgbm": {"group": SIZES}, "xgboost": {"qid": QID}, "catboost": {"group_id": QID}}


def ranker(library):
    module = pytest.importorskip(library)
    if library == "catboost":
        return module.CatBoostRanker(iterations=6, verbose=0, allow_writing_files=False)
    if library == "xgboost":
        return module.XGBRanker(n_estimators=6, n_jobs=1)
    return module.LGBMRanker(n_estimators=6, min_child_samples=3, verbose=-1, n_jobs=1)


def race(candidates, X=X, y=y, options=None, **params):
    options = {"random_state": 0, "error_score": "raise"} | (options or {})
    return RisingModelSelector(candidates, **options).fit(X, y, **params)


@pytest.mark.parametrize("library", NATIVE)
def test_the_winner_is_a_plain_fit_on_all_queries(library):
    selector = race([ranker(library)], **NATIVE[library])
    plain = clone(selector.best_estimator_).fit(X, y, **NATIVE[library])
    np.testing.assert_array_equal(selector.predict(X), plain.predict(X))
    assert selector.score(X, y, **NATIVE[library]) == mean_ndcg(y, plain.predict(X), QID) > 0.8
    assert "ndcg" in selector.summary()


@pytest.mark.filterwarnings("ignore:The groups parameter is ignored", "ignore:cv cuts queries")
@pytest.mark.parametrize("cv", [None, 3, KFold(3, shuffle=True)])
def test_queries_stay_whole_and_any_name_serves_all_rankers(cv):
    def scorer(model, X, y, qid):
        np.testing.assert_array_equal(qid, X[:, 3])
        np.testing.assert_array_equal(np.bincount(qid)[qid], SIZES[qid])
        return mean_ndcg(y, model.predict(X), qid)

    candidates = [*map(ranker, NATIVE), Ridge()]
    candidates[0] = make_pipeline(StandardScaler(), candidates[0])
    named = np.array([f"q{each}" for each in QID])
    ways = [{"group": SIZES}, {"groups": named}, {"lgbmranker__group": SIZES}]
    options = {"cv": cv, "scoring": scorer, "budget": 8}
    curves = [race(candidates, options=options, **way).history_["score"].tolist() for way in ways]
    assert curves[0] == curves[1] == curves[2]


@pytest.mark.parametrize("library", NATIVE)
def test_rows_may_come_in_any_order_and_validation_has_its_own_queries(library):
    order = np.random.default_rng(0).permutation(len(y))
    held = {"X_val": X[:50], "y_val": y[:50], "qid_val": QID[:50]}
    selector = race([ranker(library)], X[order], y[order], qid=QID[order], **held)
    assert selector.best_score_ == selector.score(X[:50], y[:50], qid=QID[:50]) > 0.8


def test_xgboost_takes_a_column_of_queries_and_a_weight_for_each():
    table = pd.DataFrame(X[:, :3]).add_prefix("x").assign(qid=QID)
    weights = np.linspace(1, 3, len(SIZES))
    selector = race([ranker("xgboost")], table, sample_weight=weights)
    plain = clone(selector.best_estimator_).fit(table, y, sample_weight=weights)
    np.testing.assert_array_equal(selector.predict(table), plain.predict(table))


def test_a_fitted_selector_takes_the_queries_as_fit_did():
    def scorer(model, X, y, qid):
        return mean_ndcg(y, model.predict(X), qid)

    selector = race([ranker("lightgbm"), Ridge()], options={"scoring": scorer}, group=SIZES)
    assert selector.score(X, y, group=SIZES) == selector.score(X, y, qid=QID)
    assert all(
        scorer(selector.fit_candidate(i, X, y, group=SIZES), X, y, QID) > 0.8 for i in (0, 1)
    )


def test_a_fold_with_nothing_to_rank_is_left_out():
    with pytest.warns(UserWarning, match="folds are left out"):
        selector = race([ranker("lightgbm")], y=y * (QID < 3), options={"cv": 5}, qid=QID)
    assert 1 <= selector.n_splits_ <= 3


def test_a_search_under_metadata_routing():
    with config_context(enable_metadata_routing=True):
        model = ranker("lightgbm").set_fit_request(group=True)
        search = RisingSearchCV(model, {"num_leaves": [2, 4]}, random_state=0, error_score="raise")
        assert search.fit(X, y, group=SIZES).score(X, y, group=SIZES) > 0.8


@pytest.mark.parametrize(
    ("options", "params", "message"),
    [
        ({}, {}, "needs the queries of X\\."),
        ({}, {"group": QID}, "sizes of the queries"),
        ({}, {"qid": QID[1:]}, "a query for each"),
        ({}, {"qid": QID, "X_val": X, "y_val": y}, "group_val"),
        ({}, {"qid": QID, "pairs": [(0, 1)]}, "pairs"),
        ({"cv": [([0], [1])]}, {"qid": QID}, "cuts every query"),
    ],
)
def test_bad_queries_are_named(options, params, message):
    with pytest.raises(ValueError, match=message):
        race([ranker("lightgbm")], options=options, **params)


def test_the_default_score_is_scikit_learns_ndcg_by_query():
    tied = X[:, 1].round()
    by_query = [ndcg_score([y[q == QID]], [tied[q == QID]]) for q in range(40) if y[q == QID].any()]
    assert mean_ndcg(y, tied, QID) == pytest.approx(np.mean(by_query))
