import json
import pickle

import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.exceptions import FitFailedWarning, NotFittedError
from sklearn.linear_model import SGDClassifier
from sklearn.naive_bayes import GaussianNB

from rising_select import OnlineRisingSelector, plotting
from rising_select.callbacks import Callback, JSONLinesLog, StopAtScore, StopWhenNoImprovement
from tests.estimators.online.fakes import Recorder, flipping, numbered

ODD_NAME = "<b>$x^$</b>"
POOL = {ODD_NAME: GaussianNB(), "guess": SGDClassifier(alpha=1e3, penalty="l1")}
BATCHES = flipping(300, lambda batch: batch >= 200)
PLOTS = [plotting.plot_learning_curves, plotting.plot_timeline, plotting.plot_best_score]


@pytest.fixture(scope="module")
def changed():
    return OnlineRisingSelector(POOL, max_history=20, random_state=0).fit_stream(BATCHES)


class Diary(Callback):
    def __init__(self):
        self.lines = []

    def on_start(self, progress):
        self.lines.append("start")

    def on_retire(self, event, progress):
        self.lines.append(f"{event.name} {event.status}")

    def on_change(self, event, progress):
        self.lines.append(f"{event.cause} at {event.batch}")

    def on_end(self, progress):
        self.lines.append(f"{progress.stop_reason} after {progress.n_units}")


def test_the_summary(changed):
    lines = changed.summary().splitlines()
    assert lines[0] == f"Serving: {ODD_NAME}, recent accuracy {changed.best_score_:.4f}."
    assert lines[1].endswith(f"Running accuracy: {changed.running_score_:.4f} on 5,980 rows.")
    assert lines[4].split() == [
        "1",
        ODD_NAME,
        f"{changed.best_score_:.4f}",
        *["300", "0", "1", "serving"],
    ]
    assert lines[-1] == f"Batch 203: the scores moved while {ODD_NAME} served."
    html = changed._repr_mimebundle_()["text/html"]
    assert "&lt;b&gt;" in html
    assert "<b>" not in html


@pytest.mark.parametrize("plot", PLOTS)
def test_plots_mark_a_change_that_the_history_has_dropped(changed, plot):
    figure = Figure()
    ax = plot(changed, figure.subplots())
    assert [line.get_xdata()[0] for line in ax.lines if line.get_gid() == "change"] == [203]
    assert ax.get_xlim()[0] <= 4 < 300 <= ax.get_xlim()[1]
    figure.draw_without_rendering()


def test_the_served_scores_are_drawn(changed):
    batches, scores = plotting.plot_best_score(changed, Figure().subplots()).lines[0].get_data()
    assert batches[scores.argmin()] == 204
    assert scores.mean() == pytest.approx(changed.running_score_, abs=0.002)


@pytest.mark.parametrize("plot", PLOTS)
def test_plots_of_a_stream_that_has_hardly_begun(plot):
    selector = OnlineRisingSelector(POOL)
    with pytest.raises(NotFittedError):
        plot(selector)
    assert plot(selector.fit_stream(BATCHES[:1]), Figure().subplots()).get_xlabel() == "Batch"
    assert "No change was noticed." in selector.summary()


def test_what_a_stream_cannot_show(changed):
    with pytest.raises(ValueError, match="against its batches"):
        plotting.plot_timeline(changed, x="seconds")
    with pytest.raises(TypeError, match="tunes no settings"):
        plotting.plot_settings(changed)


def test_callbacks_see_every_unit_and_the_change(tmp_path):
    diary, log = Diary(), tmp_path / "stream.jsonl"
    selector = OnlineRisingSelector(POOL, callbacks=[diary, JSONLinesLog(log)], random_state=0)
    n_units = selector.fit_stream(BATCHES).cv_results_["n_units"].sum()
    assert diary.lines == ["start", "scores at 203", f"finished after {n_units}"]
    lines = [json.loads(line) for line in log.read_text().splitlines()]
    scores = [line["score"] for line in lines if line["event"] == "unit"]
    assert scores[:2] == [None, None]
    assert scores[2:] == selector.history_["score"].tolist()
    assert [line["batch"] for line in lines if line["event"] == "change"] == [203]


def test_partial_fit_is_one_run_until_it_is_loaded_or_refitted():
    selector = OnlineRisingSelector([Recorder()], callbacks=Diary())
    for batch in numbered(3):
        selector.partial_fit(*batch)
    with pytest.raises(ValueError, match="requires y"):
        selector.partial_fit([[9.0]])
    loaded = pickle.loads(pickle.dumps(selector)).partial_fit(*numbered(4)[3])
    assert loaded.callbacks.lines == ["start", "start"]
    selector.fit_stream(numbered(2))
    assert selector.callbacks.lines == ["start", "finished after 3", "start", "finished after 2"]


def test_a_retired_learner_and_an_error_reach_callbacks():
    pool = {"first": Recorder(fails_after=2), "second": Recorder(fails_after=4)}
    selector = OnlineRisingSelector(pool, callbacks=Diary())
    with pytest.warns(FitFailedWarning), pytest.raises(ValueError, match="worn out"):
        selector.fit_stream(numbered(9))
    assert selector.callbacks.lines == ["start", "first failed", "error after 6"]


@pytest.mark.parametrize(
    ("callback", "n_batches"), [(StopAtScore(-1), 205), (StopWhenNoImprovement(15), 220)]
)
def test_stop_rules_wait_for_the_opening_and_leave_the_rest_unread(callback, n_batches):
    batches = iter(numbered(299))
    selector = OnlineRisingSelector([Recorder(1)], callbacks=callback).fit_stream(batches)
    assert (selector.n_batches_, selector.stop_reason_) == (n_batches, "callback")
    np.testing.assert_array_equal(next(batches)[0], [[n_batches]])
