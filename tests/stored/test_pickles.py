"""What an earlier release pickled still opens and works."""

import pickle
from pathlib import Path

import numpy as np
import pytest
import sklearn
from sklearn.base import clone

from rising_select import Race
from rising_select._upgrade._names import MOVED
from rising_select.callbacks import UnitEvent
from rising_select.plotting import plot_settings
from tests.stored import make
from tests.stored.make import LABELS, ROWS, TABLE, X, Y

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


RELEASES = ["0.1.0", "0.2.0", "0.3.0"]
since_second = pytest.mark.parametrize("release", RELEASES[1:])
since_third = pytest.mark.parametrize("release", RELEASES[2:])


@pytest.fixture(params=RELEASES)
def release(request):
    return request.param


@pytest.fixture
def load(release):
    folder = Path(__file__).with_name(release)
    return lambda name: pickle.loads((folder / f"{name}.pickle").read_bytes())


@pytest.mark.parametrize("name", ["selector", "search"])
def test_a_selector_predicts_reports_and_fits_again(load, name):
    selector = load(name)
    assert selector.score(X, Y) == 1
    assert selector.best_size_ == {}
    assert selector.get_params()["return_train_score"] is False
    assert selector.get_params().get("param_grid") is None
    assert selector.best_name_ in selector.summary()
    assert clone(selector).fit(X, Y).best_score_ == selector.best_score_
    assert selector.fit(X, Y).score(X, Y) == 1


def test_several_objects_in_one_pickle():
    stored = pickle.loads(Path(__file__).with_name("0.1.0.pickle").read_bytes())
    assert stored["selector"].score(X, Y) == stored["search"].score(X, Y) == 1
    assert stored["online"].partial_fit(X, Y).n_batches_ == 3
    assert len(make.play(stored["race"], 99)) == 5


def test_an_unfitted_search_fits(load):
    assert load("unfitted").fit(X, Y).score(X, Y) == 1


@pytest.mark.skipif(sklearn.__version__.startswith("1.6"), reason="pickled by a later scikit-learn")
def test_the_portfolio_predicts(load):
    assert load("portfolio").score(TABLE, LABELS) > 0.7


@pytest.mark.parametrize("place", range(len(make.STREAMS)))
def test_a_stream_keeps_its_models_and_goes_on(load, place):
    stored = load("streams")[place]
    assert stored.n_batches_ == 6
    assert stored.best_name_ in stored.summary()
    make.feed(stored, range(25, 60, 5))
    assert (stored.n_batches_, stored.history_["batch"][-1] > 6) == (13, True)
    seen = [model.class_count_.sum() for model in stored.estimators_]
    assert seen == (5 * stored.cv_results_["n_units"]).tolist()
    assert clone(stored).fit(ROWS, LABELS).n_batches_ == 8


def test_a_stream_with_a_named_scheduler_goes_on_as_if_never_stored(load):
    whole = make.feed(make.stream(make.STREAMS[-1]), range(0, 60, 5))
    stored = make.feed(load("streams")[-1], range(30, 60, 5))
    np.testing.assert_equal(stored.history_, whole.history_)


def test_a_stored_stream_follows_a_change(load):
    stored = make.feed(load("streams")[0], [*range(0, 60, 5)] * 8)
    stored = pickle.loads(pickle.dumps(stored))
    stored.fit_stream([(ROWS, 1 - LABELS)] * 20, reset=False)
    assert len(stored.changes_["batch"]) == 1
    assert stored.score(ROWS, 1 - LABELS) > 0.7


def test_races_go_on_as_if_never_stored(load):
    for name, stored in load("races").items():
        later = make.play(stored, 99)
        assert stored.pulls.sum() == 60
        if name not in ("auto", "timed"):  # the default scheduler may improve
            assert later == make.play(Race(4, budget=60, max_units=30, scheduler=name), 99)[25:]


def test_what_callbacks_kept(load, release):
    (unit, progress), (retired, _) = load("events")
    assert unit == UnitEvent(candidate=0, name="gaussiannb", unit=1, score=1, seconds=unit.seconds)
    assert unit.scores == ({} if release == "0.1.0" else {"score": (1,)})
    assert (progress.best_score, retired.status) == (1, "finished")
    assert load("log").path == "race.jsonl"


def test_a_study_and_a_simulation(load):
    trial = load("study").ask()
    trial.report(np.nan, 5)
    assert trial.should_prune()
    bandit, run = load("simulation")
    np.testing.assert_array_equal(bandit.regret(run.arms), run.regret)


@since_second
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_warm_search_goes_on(load):
    stored = load("warm")
    scores = stored.history_["score"].tolist()
    assert stored.set_params(budget=30).fit(ROWS, LABELS).n_units_ == 30
    assert stored.history_["score"][:20].tolist() == scores


@since_second
def test_an_ensemble_predicts_and_trains_a_runner_up(load):
    stored = load("ensemble")
    assert stored.score(ROWS, LABELS) > 0.7
    assert "threshold" in stored.summary()
    assert stored.fit_candidate("bayes", ROWS, LABELS).score(ROWS, LABELS) > 0.7


@since_second
def test_a_raw_table_is_read_as_it_was(load):
    stored = load("raw")
    assert stored.score(make.raw_table(), LABELS) > 0.7
    assert "day" in stored.summary()


@since_second
def test_a_study_with_our_sampler_goes_on(load):
    study = load("sampled")
    study.optimize(lambda trial: trial.suggest_float("x", 0, 1), n_trials=2)
    assert len({trial.value for trial in study.trials}) == 17


@since_third
def test_a_served_ensemble_gives_the_same_numbers_and_intervals(load):
    stored, predicted, intervals = load("served")
    table, _ = make.amounts()
    np.testing.assert_allclose(stored.predict(table), predicted, rtol=1e-4)
    np.testing.assert_allclose(stored.predict_interval(table), intervals, rtol=1e-4)
    assert stored.expected_score_.low < stored.expected_score_.value
    assert "Expected" in stored.summary()


@since_third
def test_each_family_gives_the_same_numbers(load):
    families = load("families")
    assert {"mlp", "kernel", "lightgbm-neighbours", "lightgbm-log"} <= families.keys()
    for name, (model, predicted) in families.items():
        found = model.predict(make.amounts()[0])
        np.testing.assert_allclose(found, predicted, rtol=1e-4, atol=1e-3, err_msg=name)


@since_third
def test_a_cross_checked_search_keeps_its_winner(load):
    stored = load("checked")
    winner, scores = stored.best_name_, stored.cv_results_["cross_check_score"]
    assert stored.fit(ROWS, LABELS).best_name_ == winner
    np.testing.assert_array_equal(stored.cv_results_["cross_check_score"], scores)


def test_every_alias_leads_to_a_class():
    for old, (_, *names) in MOVED.items():
        for name in names:
            found = pickle.loads(f"crising_select.{old}\n{name.split()[0]}\n.".encode())
            assert found.__name__ == name.split()[-1]


@pytest.mark.parametrize("release", RELEASES[:1])
def test_a_plot_of_settings_that_never_vary_is_refused(load):
    with pytest.raises(ValueError, match="No setting varies"):
        plot_settings(load("search"))
