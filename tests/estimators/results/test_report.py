from html.parser import HTMLParser

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.naive_bayes import GaussianNB

from rising_select import RisingModelSelector, RisingSearchCV
from rising_select.callbacks import StopAtScore
from rising_select.estimators.results._report import report
from rising_select.estimators.results._verdict import budget_verdict
from tests.callbacks.races import Scripted, fit, selector

RISING = [0.1 * unit for unit in range(1, 10)]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


def rows(summary):
    return [" ".join(line.split()) for line in summary.split("\n\n")[1].splitlines()[1:]]


def test_the_board_is_ranked_and_says_why_each_stopped():
    curves = {"bad": ["no good", 0], "low": [0.01] * 9, "short": [0.15], "top": RISING}
    summary = fit(selector(curves, budget=8, error_score=5)).summary()
    assert "\nWinner: top, validation score 0.3000." in summary
    assert "8 units on 4 candidates, and ended because the unit budget ran out" in summary
    expected = [
        ("1 top 0.3000 3/9 3 ", "paused: budget spent"),
        ("2 short 0.1500 1/1 1 ", "finished: at its last unit"),
        ("3 low 0.0100 3/9 1 ", "paused: behind the leader"),
        ("4 bad - 1/2 - ", "failed: see below"),
    ]
    *table, failure = rows(summary)
    assert failure == "bad failed: RuntimeError: no good"
    for row, (start, end) in zip(table, expected, strict=True):
        assert row.startswith(start)
        assert row.endswith(end)


@pytest.mark.parametrize(
    ("curve", "budget", "verdict"),
    [
        (RISING, 5, "still improving, so more budget would probably help"),
        (RISING, 9, "still improving at its last unit"),
        (RISING, 1, "too few to tell"),
        ([0.5], 1, "needed only one unit"),
        (
            [0.1, 0.5, 0.4, 0.4, 0.4, 0.4],
            5,
            "no longer clearly improving, so more budget is unlikely",
        ),
        ([0.1, 0.5, "no good", 0.9], 4, "failed after its best unit"),
    ],
)
def test_the_verdict_on_more_budget(curve, budget, verdict):
    assert verdict in fit(selector({"a": curve}, budget=budget)).summary()


@pytest.mark.parametrize(
    ("noise", "verdict"),
    [
        (0.01, "The lead of 0.05 over b is larger than validation noise (standard error 0.01)."),
        (0.03, "The lead of 0.05 over b is within validation noise (standard error 0.03)."),
        (0.2, "(standard error 0.2); 2 candidates are too close to call."),
        (0.2, "These cannot be told apart from the winner: b, c."),
        (None, "The lead of 0.05 over b cannot be judged"),
    ],
)
def test_the_lead_is_held_against_two_standard_errors(noise, verdict):
    fitted = fit(selector({"a": [0.9], "b": [0.85], "c": [0.6]}))
    fitted.cv_results_["noise"] = np.full(3, noise, float)
    assert verdict in fitted.summary()


def test_a_clear_lead_and_a_tie_on_real_models_with_several_metrics():
    X, y = make_classification(300, flip_y=0.1, random_state=0)
    options = {"scoring": ["f1", "accuracy"], "refit": "accuracy", "random_state": 0}
    models = {"bayes": GaussianNB(), "dummy": DummyClassifier()}
    clear = RisingModelSelector(models, **options).fit(X, y).summary()
    assert "validation accuracy" in clear
    assert "larger than validation noise" in clear
    twins = {"one": DummyClassifier(), "two": DummyClassifier()}
    assert "ties with two" in RisingModelSelector(twins, **options).fit(X, y).summary()


def test_untried_candidates_are_pointed_out():
    fitted = fit(selector({"a": [0.9], "b": [0.1]}, callbacks=StopAtScore(0.5)))
    assert "untried: stopped by a callback" in fitted.summary()
    assert "1 candidate never got a unit" in fitted.summary()


def test_a_long_board_keeps_its_top_and_its_failures():
    fitted = fit(selector({f"c{i}": [score] for i, score in enumerate([*np.arange(99), "oops"])}))
    *shown, rest, _ = rows(fitted.summary())
    assert [row.split()[1] for row in shown] == [f"c{i}" for i in (*range(98, 78, -1), 99)]
    assert rest.startswith("... and 79 more (79 finished)")
    assert Page(report(fitted).html()).tags.count("tr") == 22


def test_a_search_shows_its_settings():
    search = RisingSearchCV(Scripted(), {"curve": [(0.25,), (0.75,)]}, n_candidates=2)
    assert rows(fit(search).summary())[0].endswith("curve=(0.75,)")


def test_names_and_errors_stay_text_in_a_notebook():
    name, error = "<marquee>$a$ & b", "<blink>no good</blink>"
    fitted = fit(selector({name: [0.5], "other": [error]}))
    for html in (fitted._repr_html_(), fitted._repr_mimebundle_()["text/html"]):
        page = Page(html)
        assert not {"marquee", "blink"} & set(page.tags)
        assert f"Winner: {name}" in page.text
        assert error in page.text


@pytest.mark.parametrize(
    ("later", "state"),
    [([0.8, 0.7, 0.6], "is getting worse"), ([0.8, 0.85, 0.84], "has levelled off")],
)
def test_a_winner_past_its_best_is_described_as_it_is(later, state):
    history = {"candidate": [0] * 5, "score": [0.5, 0.9, *later]}
    assert state in budget_verdict(history, ["paused"], [999], winner=0, is_open=False).reason
