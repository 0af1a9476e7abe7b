import io
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.cluster import MiniBatchKMeans
from sklearn.datasets import make_blobs, make_multilabel_classification, make_regression
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import SGDClassifier, SGDRegressor
from sklearn.multioutput import MultiOutputClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks

from rising_select import OnlineRisingSelector, Race
from rising_select.schedulers._registry import SCHEDULERS
from tests.estimators.online.fakes import Recorder, cut, numbered, one_each


def expected_failures(selector):
    reason = "Repeating rows moves the cuts between batches, and SGD depends on their order."
    return {
        f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")
    }


@parametrize_with_checks(
    [
        OnlineRisingSelector([SGDClassifier(), SGDClassifier(alpha=0.01)], batch_size=25),
        OnlineRisingSelector([SGDRegressor(), SGDRegressor(eta0=0.02)], batch_size=25),
    ],
    expected_failed_checks=expected_failures,
)
@pytest.mark.filterwarnings("ignore")
def test_estimator_checks(estimator, check):
    check(estimator)


def test_without_extra_updates_each_batch_is_learned_by_one_candidate_after_any_scoring():
    selector = one_each([Recorder(3), Recorder(1), Recorder(2)])
    selector.fit_stream(numbered(60))
    seen = [model.seen_ for model in selector.estimators_]
    assert sorted(row for rows in seen for row in rows) == list(range(60))
    assert selector.best_estimator_ is selector.estimators_[1]
    assert (selector.best_name_, selector.best_score_) == ("recorder-2", -1)
    assert selector.predict([[99]]).tolist() == [1]
    results = pd.DataFrame(selector.cv_results_)
    assert results["rank_test_score"].tolist() == [3, 1, 2]
    assert results["n_units"].tolist() == [3, 53, 4]


def test_all_train_in_the_opening_and_the_leader_throughout():
    selector = OnlineRisingSelector([Recorder(3), Recorder(1), Recorder(2)])
    seen = [model.seen_ for model in selector.fit_stream(numbered(400)).estimators_]
    assert seen == [list(range(205)), list(range(400)), list(range(205))]


@pytest.mark.parametrize("extra_updates", [0, 1, 7, 50])
@pytest.mark.parametrize("scheduler", ["auto", "round-robin", "red-ucb"])
def test_extra_updates_stay_within_their_allowance(blobs, extra_updates, scheduler):
    alike = [SGDClassifier(alpha=alpha) for alpha in (1e-4, 2e-4, 3e-4, 4e-4)]
    selector = OnlineRisingSelector(
        alike, scheduler=scheduler, extra_updates=extra_updates, batch_size=3, random_state=0
    ).fit(*blobs)
    assert selector.n_updates_ == selector.cv_results_["n_units"].sum()
    assert min(extra_updates, 30) <= selector.n_updates_ - 100 <= extra_updates + 100 / 20


def test_the_serving_candidate_gets_a_head_start():
    selector = one_each([Recorder(3), Recorder(1), Recorder(2)])
    assert selector.fit_stream(numbered(14)).best_estimator_.seen_ == [1, *range(3, 12)]


@pytest.mark.parametrize("options", [{}, {"warm_up": 3}, {"train_all": True}])
def test_the_running_score_is_what_a_caller_of_predict_gets(blobs, pair, options):
    selector = OnlineRisingSelector(pair | {"bayes": GaussianNB()}, random_state=0, **options)
    first, *rest = cut(*blobs, 14)
    selector.partial_fit(*first, classes=[0, 1, 2])
    right = []
    for X, y in rest:
        right.extend(selector.predict(X) == y)
        selector.partial_fit(X, y)
    assert selector.running_score_ == pytest.approx(np.mean(right))


def test_a_resting_candidate_is_scored_on_ten_batches_at_most():
    scored = []

    def closeness(model, X, y):
        scored.append(model.error)
        return -model.error

    selector = one_each([Recorder(1), Recorder(2)], scoring=closeness)
    assert selector.fit_stream(numbered(100)).cv_results_["n_units"].tolist() == [96, 4]
    # Ten after its first batch and after its last, and one for each turn in between.
    assert scored.count(2) <= 10 + 10 + 3
    assert scored.count(1) == 99


@pytest.mark.parametrize("extra_updates", ["auto", 0])
def test_a_slow_starter_is_found(extra_updates):
    def curve(model, X, y):
        n = len(model.seen_)
        return 0.6 if model.error else 0.9 * n / (n + 30)

    pool = [Recorder(1), Recorder(0)]
    selector = OnlineRisingSelector(pool, scoring=curve, extra_updates=extra_updates)
    assert selector.fit_stream(numbered(400)).best_index_ == 1
    assert selector.best_estimator_.seen_[-50:] == list(range(350, 400))


def test_fewer_batches_than_candidates():
    selector = one_each({"first": Recorder(2), "second": Recorder(1)})
    with pytest.warns(UserWarning, match=r"never tried: \['second'\]"):
        selector.fit([[0.0]], [0.0])
    assert selector.predict([[9]]).tolist() == [2]


@pytest.mark.parametrize(
    ("options", "scheduler"),
    [({"scheduler": "red-ucb"}, "red-ucb"), ({"train_all": True}, "r-less-ucb")],
)
def test_the_scheduler_is_followed(blobs, pair, options, scheduler):
    selector = OnlineRisingSelector(pair, batch_size=5, random_state=0, **options)
    history = selector.fit(*blobs).history_
    race = Race(2, scheduler=scheduler)
    for candidate, score in zip(history["candidate"], history["score"], strict=True):
        assert race.ask() == candidate
        race.tell(candidate, score)
    assert selector.best_name_ == "strong"


def test_train_all_trains_everyone_and_takes_scores_of_any_size():
    selector = OnlineRisingSelector([Recorder(3000), Recorder(1000)], train_all=True)
    selector.fit_stream(numbered(40))
    assert [model.seen_ for model in selector.estimators_] == [list(range(40))] * 2
    assert selector.best_index_ == 1


def test_warm_up_shares_the_first_batches():
    selector = one_each([Recorder(3), Recorder(1)], warm_up=10).fit_stream(numbered(40))
    assert [model.seen_ for model in selector.estimators_] == [list(range(10)), list(range(40))]


@pytest.mark.parametrize("name", SCHEDULERS)
def test_every_scheduler_goes_on_past_its_budget(name):
    def closeness(model, X, y):
        return 1 - model.error

    pool = [Recorder(0.9), Recorder(0.1), Recorder(0.5)]
    selector = one_each(pool, scheduler=name, scoring=closeness, budget=20)
    assert selector.fit_stream(numbered(50)).history_["candidate"][29:].tolist() == [1] * 18


def test_a_scheduler_that_needs_a_horizon_asks_for_it_unless_the_length_is_known():
    selector = OnlineRisingSelector([Recorder(2), Recorder(1)], scheduler="successive-halving")
    with pytest.raises(ValueError, match="Give budget="):
        selector.fit_stream(iter(numbered(20)))
    assert selector.fit(np.arange(200.0)[:, None], np.zeros(200)).best_index_ == 1


@pytest.mark.parametrize("options", [{}, {"train_all": True}, {"scoring": "f1_macro"}])
def test_fit_equals_a_loop_that_is_pickled_at_every_batch(blobs, pair, options):
    whole = OnlineRisingSelector(pair, batch_size=10, random_state=0, **options).fit(*blobs)
    looped = clone(whole)
    for X, y in cut(*blobs, 10):
        looped = pickle.loads(pickle.dumps(looped.partial_fit(X, y, classes=[2, 0, 1])))
    np.testing.assert_equal(looped.history_, whole.history_)
    np.testing.assert_equal(looped.predict_proba(blobs[0]), whole.predict_proba(blobs[0]))
    assert not hasattr(pair["strong"], "coef_")


def test_fit_stream_restarts_unless_told_to_go_on():
    selector = OnlineRisingSelector([Recorder()]).fit_stream(numbered(5))
    assert selector.fit_stream(numbered(8, 5), reset=False).n_batches_ == 8
    assert selector.fit_stream(numbered(3)).n_batches_ == 3


def test_batches_are_read_one_at_a_time():
    selector = OnlineRisingSelector([Recorder()])

    def batches():
        for number, batch in enumerate(numbered(5)):
            assert getattr(selector, "n_batches_", 0) == number
            yield batch

    assert selector.fit_stream(batches()).n_batches_ == 5


def test_chunks_of_a_csv_file(blobs, pair):
    table = pd.DataFrame(blobs[0]).add_prefix("x").assign(kind=np.array([*"abc"])[blobs[1]])
    chunks = pd.read_csv(io.StringIO(table.to_csv(index=False)), chunksize=2)
    selector = OnlineRisingSelector(pair, random_state=0).fit_stream(chunks, target="kind")
    assert selector.classes_.tolist() == [*"abc"]
    assert selector.feature_names_in_.tolist() == ["x0", "x1", "x2", "x3"]
    assert selector.score(table.drop(columns="kind"), table["kind"]) > 0.9


def test_polars_slices_and_empty_batches(blobs, pair):
    table = pl.DataFrame(blobs[0]).with_columns(kind=blobs[1])
    slices = [table[:0], *table.iter_slices(10)]
    selector = OnlineRisingSelector(pair, scoring="f1_macro", random_state=0)
    assert selector.fit_stream(slices, target="kind").n_batches_ == 30
    assert selector.best_name_ == "strong"


def test_rows_sorted_by_class(blobs):
    X, y = (part[np.argsort(blobs[1])] for part in blobs)
    selector = OnlineRisingSelector([MLPClassifier(4, early_stopping=True)]).fit(X, y)
    assert selector.classes_.tolist() == [0, 1, 2]
    assert selector.n_batches_ == 38


def test_one_row_regression_with_a_learner_that_diverges():
    X, y = make_regression(400, n_features=3, noise=1, random_state=0)
    pool = [SGDRegressor(learning_rate="constant", eta0=rate) for rate in (5, 1e-5, 0.05)]
    selector = OnlineRisingSelector(pool, batch_size=1, random_state=0).fit(X, y)
    assert selector.cv_results_["n_units"][2] > 300
    assert selector.score(X, y) > 0.99


def test_several_outputs():
    X, y = make_multilabel_classification(80, n_classes=3, random_state=0)
    for pool in (
        [MLPClassifier(4), MultiOutputClassifier(SGDClassifier())],
        [MLPRegressor(hidden_layer_sizes=4)],
    ):
        selector = OnlineRisingSelector(pool, random_state=0).fit(X, y)
        assert selector.predict(X).shape == y.shape
        assert len(selector.history_["score"]) == 9 * len(pool)


def test_no_labels(blobs):
    pool = [MiniBatchKMeans(1, n_init=1), MiniBatchKMeans(3, n_init=1)]
    selector = OnlineRisingSelector(pool, batch_size=20, random_state=0).fit(blobs[0])
    assert selector.transform(blobs[0]).shape == (300, 3)


def test_nothing_is_kept_for_every_batch():
    network = MLPRegressor(hidden_layer_sizes=2)
    selector = OnlineRisingSelector([network], max_history=5).fit_stream(numbered(120))
    assert len(selector.history_["batch"]) == 5
    assert len(selector.best_estimator_.loss_curve_) == 100


def test_before_the_first_batch():
    selector = OnlineRisingSelector({"bayes": GaussianNB()}).set_params(bayes__var_smoothing=1)
    assert clone(selector).get_params()["bayes__var_smoothing"] == 1
    assert not hasattr(selector, "best_estimator_")
    with pytest.raises(NotFittedError):
        selector.predict([[0]])


@pytest.mark.parametrize("order", [np.arange(600), np.r_[0:600:2, 1:600:2], np.r_[599, 0:599]])
def test_fit_learns_every_class_of_rows_that_are_sorted_by_class(order):
    X, y = make_blobs(600, centers=[[0, 4], [4, 0], [-4, -4]], shuffle=False, random_state=0)
    selector = OnlineRisingSelector([SGDClassifier()], random_state=0).fit(X[order], y[order])
    assert selector.score(X, y) > 0.95


def test_fit_on_mixed_rows_draws_as_much_from_a_generator_as_partial_fit():
    X, y = make_blobs(60, random_state=0)
    whole, batched = np.random.RandomState(0), np.random.RandomState(0)
    OnlineRisingSelector([GaussianNB()], random_state=whole).fit(X, y)
    OnlineRisingSelector([GaussianNB()], random_state=batched).partial_fit(X, y, classes=[0, 1, 2])
    assert whole.random_sample() == batched.random_sample()
