import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import config_context
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.linear_model import SGDClassifier
from sklearn.metrics import get_scorer
from sklearn.model_selection import GroupKFold, TimeSeriesSplit, cross_val_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from rising_select import RisingModelSelector
from rising_select.validation.splits._plain import make_splits
from tests.estimators.fakes import SEEN, Counter, numbered, rows_seen, scripted


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.integers(1, 30), max_size=5), st.floats(0.05, 0.95), st.integers(0, 99))
def test_a_holdout_parts_the_rows_and_trains_on_every_class(sizes, share, seed):
    y = np.repeat(np.arange(len(sizes) + 1), [20, *sizes])
    [(train, val)] = make_splits(share, y, y, task="classifier", seed=seed, split_params={})
    assert sorted([*train, *val]) == list(range(len(y)))
    assert set(y[train]) == set(y)
    held = np.bincount(y[val], minlength=y.max() + 1)
    assert np.abs(held - np.bincount(y) * len(val) / len(y)).max() <= 1 + len(sizes)


def test_the_default_is_a_stratified_fifth():
    y = np.repeat([0, 1, 2], [50, 30, 20])
    [(_, val)] = make_splits(None, y, y, task="classifier", seed=0, split_params={})
    assert np.bincount(y[val]).tolist() == [10, 6, 4]


def test_a_class_with_one_row_is_trained_on():
    X, y = numbered(30)
    y[7] = 2
    selector = RisingModelSelector([SGDClassifier(max_iter=3)], refit=False).fit(X, y)
    assert selector.classes_.tolist() == [0, 1, 2]


@pytest.mark.parametrize("cv", [TimeSeriesSplit(3), GroupKFold(3)])
def test_the_given_splits_are_used(cv):
    X, y = numbered()
    groups = np.arange(40) // 4 if isinstance(cv, GroupKFold) else None
    selector = RisingModelSelector([scripted(0.5)], cv=cv, refit=False).fit(X, y, groups=groups)
    splits = list(cv.split(X, y, groups))
    assert rows_seen("train") == [set(train) for train, _ in splits]
    assert rows_seen("score") == [set(val) for _, val in splits]
    assert not hasattr(selector, "best_estimator_")
    with pytest.raises(AttributeError, match="refit=True"):
        selector.predict(X)


@pytest.mark.parametrize("cv", [None, 0.3, 3])
def test_groups_stay_on_one_side(cv):
    RisingModelSelector([scripted(0.5)], cv=cv, refit=False).fit(
        *numbered(), groups=np.arange(40) // 4
    )
    assert rows_seen("score")
    for train, val in zip(rows_seen("train"), rows_seen("score"), strict=True):
        assert not {row // 4 for row in train} & {row // 4 for row in val}


def test_x_val_is_scored_and_never_trained_on():
    X, y = numbered()
    RisingModelSelector([scripted(0.5)]).fit(
        X[:30], y[:30], X_val=X[30:], y_val=y[30:], sample_weight_val=np.arange(10)
    )
    assert rows_seen("train") == [set(range(30))]
    assert rows_seen("score") == [set(range(30, 40))]
    assert SEEN[-1][2].tolist() == list(range(10))


def assert_weights_follow_their_rows():
    assert {event for event, _, _ in SEEN} == {"train", "score"}
    for _, rows, weights in SEEN:
        np.testing.assert_array_equal(weights, rows + 1)


@pytest.mark.parametrize("piped", [False, True])
def test_weights_reach_learner_and_scorer(piped):
    model = make_pipeline(FunctionTransformer(), scripted(0.5)) if piped else scripted(0.5)
    RisingModelSelector([model]).fit(*numbered(), sample_weight=list(range(1, 41)))
    assert_weights_follow_their_rows()


def test_weights_reach_a_partial_fit_whose_fit_takes_none():
    class Stepped(Counter):
        def fit(self, X, y):
            return self.partial_fit(X, y)

    RisingModelSelector([Stepped()], budget=2).fit(*numbered(), sample_weight=np.arange(1, 41))
    assert_weights_follow_their_rows()


def test_weights_pass_through_a_transformed_target():
    X, y = numbered()
    inner = make_pipeline(FunctionTransformer(), DummyRegressor())
    selector = RisingModelSelector([TransformedTargetRegressor(inner)])
    assert selector.fit(X, y, sample_weight=1 + 2 * y).predict(X[:1]) == 0.75
    selector = RisingModelSelector({"knn": TransformedTargetRegressor(KNeighborsRegressor())})
    with pytest.warns(UserWarning, match="no sample_weight.*'knn'"):
        selector.fit(X, y, sample_weight=1 + 2 * y)


def test_weights_change_a_named_scorer():
    X, y = numbered()
    always_one = DummyClassifier(strategy="constant", constant=1)
    selector = RisingModelSelector([always_one], scoring="accuracy")
    assert selector.fit(X, y, sample_weight=1 + 2 * y).best_score_ == 0.75


def test_what_takes_no_weights_is_named():
    X, y = numbered()
    selector = RisingModelSelector({"knn": KNeighborsClassifier()}, scoring=lambda m, X, y: 1.0)
    with pytest.warns(UserWarning, match="no sample_weight") as caught:
        selector.fit(X, y, sample_weight=np.ones(40))
    assert "'knn'" in str(caught[0].message)
    assert "unweighted" in str(caught[1].message)


@config_context(enable_metadata_routing=True)
def test_metadata_goes_where_it_is_requested():
    model = scripted(0.5).set_fit_request(sample_weight="w").set_score_request(sample_weight="w")
    selector = RisingModelSelector([model], cv=GroupKFold(2))
    selector.fit(*numbered(), w=np.arange(1, 41), groups=np.arange(40) // 4)
    assert_weights_follow_their_rows()
    with pytest.raises(UnsetMetadataPassedError):
        RisingModelSelector([scripted(0.5)]).fit(*numbered(), sample_weight=np.ones(40))


@config_context(enable_metadata_routing=True)
def test_metadata_is_routed_through_an_outer_loop():
    X, y = numbered()
    model = DummyClassifier().set_fit_request(sample_weight=True)
    scorer = get_scorer("accuracy").set_score_request(sample_weight=True)
    selector = RisingModelSelector([model], scoring=scorer)
    weights = {"sample_weight": 1 + 2 * y}
    # Without a scorer, scikit-learn 1.6 routes nothing to the `score` of a meta-estimator.
    scores = cross_val_score(selector, X, y, cv=2, scoring=scorer, params=weights)
    assert scores.tolist() == [0.75, 0.75]
    assert selector.fit(X, y, **weights).score(X, y, **weights) == 0.75
