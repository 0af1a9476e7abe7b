import sys
from itertools import pairwise

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matplotlib import pyplot as plt
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from scipy.stats import loguniform, uniform
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.dummy import DummyRegressor
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge, RidgeClassifier

from rising_select import RisingModelSelector, RisingSearchCV, SearchSpace
from rising_select.plotting import (
    plot_best_score,
    plot_learning_curves,
    plot_model,
    plot_settings,
    plot_timeline,
)
from tests.callbacks.races import fit, selector

each_plot = pytest.mark.parametrize("plot", [plot_learning_curves, plot_timeline, plot_best_score])


@pytest.fixture
def ax():
    figure = Figure()
    FigureCanvasAgg(figure)
    return figure.subplots()


@pytest.fixture(scope="module")
def race():
    return fit(selector({"bad": ["no good"], "low": [0.3, 0.4], "top": [0.2, 0.9, 0.7]}))


@pytest.fixture(scope="module")
def crowd():
    curves = {f"c{i}": [0.5 + i / 1000, 0.6 + i / 1000] for i in range(99)}
    return fit(selector(curves | {"diverged": [-1e9, -1e12]}))


def star(ax):
    (line,) = (line for line in ax.lines if line.get_marker() == "*")
    return line.get_xydata().tolist()


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_learning_curves_mark_the_winner_at_its_best_unit(race, ax):
    assert plot_learning_curves(race, ax) is ax
    assert ax.lines[0].get_xydata().tolist() == [[1, 0.2], [2, 0.9], [3, 0.7]]
    assert star(ax) == [[2, 0.9]]
    assert legend(ax) == ["winner: top (0.9000)", "low (0.4000)"]


def test_the_timeline_puts_each_unit_in_its_candidates_row(race, ax):
    assert plot_timeline(race, ax=ax) is ax
    assert [label.get_text() for label in ax.get_yticklabels()] == ["winner: top", "low", "bad"]
    starts = [[path.vertices[:, 0].min() for path in row.get_paths()] for row in ax.collections]
    assert starts == [[2, 4, 5], [1, 3], [0]]
    assert ax.lines[0].get_xydata().tolist() == [[0.5, 2]]


def test_the_best_score_never_falls(race, ax):
    assert plot_best_score(race, ax) is ax
    np.testing.assert_array_equal(ax.lines[0].get_ydata(), [np.nan, 0.3, 0.3, 0.4, 0.9, 0.9])
    assert star(ax) == [[5, 0.9]]


def test_the_best_score_is_not_credited_to_a_winner_that_refit_chose(ax):
    plot_best_score(fit(selector({"top": [0.9], "chosen": [0.5]}, refit=lambda _: 1)), ax)
    assert legend(ax) == ["best score: top (0.9000)"]


def test_two_races_can_be_compared_against_the_clock(race, crowd, ax):
    plot_best_score(crowd, ax, x="seconds")
    plot_best_score(race, ax, x="seconds")
    np.testing.assert_array_equal(ax.lines[0].get_xdata(), crowd.history_["elapsed"])
    assert legend(ax) == ["winner: c98 (0.6980)", "winner: top (0.9000)"]
    assert ax.get_ylim()[1] > 0.9


def test_a_crowd_gets_a_short_legend_and_a_scale_that_ignores_divergence(crowd, ax):
    plot_learning_curves(crowd, ax)
    assert legend(ax)[5:] == ["95 others"]
    assert 0.4 < ax.get_ylim()[0] < 0.5
    assert "cut off" in ax.get_ylabel()


def test_a_crowds_row_names_do_not_overlap(crowd, ax):
    plot_timeline(crowd, ax).figure.canvas.draw()
    boxes = [label.get_window_extent() for label in ax.get_yticklabels()]
    assert len(boxes) >= 10
    assert not any(upper.overlaps(lower) for upper, lower in pairwise(boxes))


@each_plot
def test_names_stay_text(plot, ax):
    names = [r"$\nosuch{$ <b>", r"_hidden $\nosuch$"]
    plot(fit(selector({names[0]: [0.9], names[1]: [0.1]})), ax).figure.canvas.draw()
    shown = legend(ax) if ax.get_legend() else [text.get_text() for text in ax.get_yticklabels()]
    assert names[0] in shown[0]
    assert plot is plot_best_score or names[1] in shown[1]


@each_plot
def test_one_unit_is_drawn_in_a_new_figure(plot):
    from matplotlib import pyplot as plt

    ax = plot(fit(selector({"only": [0.0]})))
    ax.figure.canvas.draw()
    plt.close(ax.figure)
    assert ax.has_data()


@each_plot
def test_mistakes_are_explained(plot, race, ax, monkeypatch):
    with pytest.raises(NotFittedError, match="that is fitted"):
        plot(selector({"a": [0.5]}))
    with pytest.raises(TypeError, match="this dict holds no race"):
        plot(race.history_)
    with pytest.raises(TypeError, match="one matplotlib Axes, got Figure"):
        plot(race, ax.figure)
    monkeypatch.setitem(sys.modules, "matplotlib.axes", None)
    with pytest.raises(ImportError, match="pip install matplotlib"):
        plot(race)


def test_an_unknown_axis_is_refused(race):
    with pytest.raises(ValueError, match="x must be 'units' or 'seconds', got 'time'"):
        plot_timeline(race, x="time")


@pytest.mark.parametrize(
    "plot", [plot_learning_curves, plot_timeline, plot_best_score, plot_settings]
)
def test_the_axis_names_the_metric(plot, ax):
    candidates = [DummyRegressor(strategy=each) for each in ("mean", "median")]
    named = fit(RisingModelSelector(candidates, scoring="neg_mean_absolute_error"))
    plot(named, ax=ax)
    assert "neg_mean_absolute_error" in ax.get_ylabel()


class Knobs(RegressorMixin, BaseEstimator):
    def __init__(self, a=1.0, b=None):
        self.a, self.b = a, b

    def fit(self, X, y):
        self.fitted_ = True
        return self

    def score(self, X, y):
        return self.a


def ticks(ax):
    ax.figure.canvas.draw()
    return [text.get_text() for text in ax.get_xticklabels()]


def dots(ax):
    return sorted(xy for each in ax.collections for xy in each.get_offsets().tolist())


@pytest.mark.parametrize(
    ("values", "scale"),
    [(loguniform(1e-4, 1), "log"), (uniform(), "linear"), ([0, 1e-3, 1e-2, 1], "symlog")],
)
def test_a_setting_gets_the_scale_that_its_values_call_for(values, scale, ax):
    space = {"a": values, "b": ["same"]}
    search = fit(RisingSearchCV(Knobs(), space, n_iter=12, random_state=0))
    assert list(plot_settings(search, ax=ax)) == [ax]
    assert (ax.get_xlabel(), ax.get_xscale()) == ("a", scale)
    assert dots(ax) == sorted([a, a] for a in search.cv_results_["param_a"])
    assert star(ax) == [[search.best_score_] * 2]


def test_any_value_is_a_category_and_defaults_count(ax):
    values = [None, (8, 8), Ridge(2), r"$\nosuch$", 10, 2, True, np.tanh]
    listed = fit(RisingModelSelector([Knobs(a, b) for a, b in enumerate(values)]))
    plot_settings(listed, settings=["b"], ax=ax)
    shown = ticks(ax)
    assert shown[:2] == ["2", "10"]
    assert set(shown[2:]) == {"None", "(8, 8)", "Ridge(alpha=2)", r"$\nosuch$", "True", "tanh"}
    assert star(ax) == [[shown.index("tanh"), 7]]


def test_none_stands_beside_many_numbers(ax):
    listed = fit(RisingModelSelector([Knobs(1, b) for b in [None, *range(1, 20)]]))
    plot_settings(listed, ax=ax)
    assert ticks(ax)[-1] == "None"
    assert star(ax)[0][0] == ax.get_xticks()[-1] > 19


def test_each_family_is_shown_against_the_settings_that_it_has():
    from matplotlib import pyplot as plt

    spaces = {
        "knobs": SearchSpace(Knobs(), {"a": [2, 3]}),
        "_ridge": SearchSpace(Ridge(), {"alpha": [0.1, 10]}),
        "dummy": DummyRegressor(),
    }
    a, alpha = axes = plot_settings(fit(RisingModelSelector(spaces, random_state=0)))
    a.figure.canvas.draw()
    plt.close(a.figure)
    assert [(each.get_xlabel(), len(dots(each))) for each in axes] == [("a", 3), ("alpha", 3)]
    assert (star(a), list(alpha.lines)) == ([[3, 3]], [])
    assert "_ridge" in [text.get_text() for text in a.figure.legends[0].get_texts()]


def test_mistakes_about_settings_are_explained(race, ax):
    with pytest.raises(ValueError, match=r"'depth'.*'curve', 'max_iter'"):
        plot_settings(race, settings=["depth"])
    with pytest.raises(ValueError, match="2 settings need as many axes, got 1"):
        plot_settings(race, ax=ax)
    with pytest.raises(NotFittedError, match="that is fitted"):
        plot_settings(selector({"a": [0.5]}))


RNG = np.random.default_rng(0)
FLATS = pd.DataFrame({"noise": RNG.normal(size=300), r"$\area$": RNG.uniform(1, 9, 300)})
AREA = FLATS.iloc[:, 1].to_numpy() + RNG.normal(size=300) / 5


@pytest.fixture
def _no_window():
    plt.switch_backend("agg")
    yield
    plt.close("all")


@pytest.mark.usefixtures("_no_window")
@pytest.mark.filterwarnings("ignore:The budget ran out", "ignore:.*still improving")
@pytest.mark.parametrize(
    ("candidates", "X", "y", "titles"),
    [
        (None, FLATS.astype(str), AREA, ["Errors"]),
        (None, FLATS.to_dict("records"), np.where(AREA > 5, r"$\big$", "small"), ["Calibration"]),
        (None, FLATS, (AREA // 3).astype(int).astype(str), ["Calibration"]),
        ([RidgeClassifier()], pl.from_pandas(FLATS), AREA > 5, []),
        ([Ridge()], pa.table(FLATS), AREA, ["Errors"]),
        ([Ridge()], FLATS.to_numpy(), AREA, ["Errors"]),
    ],
)
def test_the_model_is_drawn_by_the_users_own_columns(candidates, X, y, titles):
    fitted = RisingModelSelector(candidates, budget=2, n_slices=2, cv=0.3, random_state=0).fit(X, y)
    axes = plot_model(fitted, X, y, max_rows=100)
    axes[0].figure.canvas.draw()
    assert [each.get_title() for each in axes[1:]] == ["Labels and predictions", *titles]
    first = "column 1" if isinstance(X, np.ndarray) else FLATS.columns[1]
    assert axes[0].get_yticklabels()[0].get_text() == first
    matters, does_not = (bar.get_width() for bar in axes[0].patches)
    assert matters > 0.3 > 0.05 > abs(does_not)


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [(np.ones((20, 1001)), AREA[:20], "1,000 columns"), (FLATS, FLATS, "one column")],
)
def test_a_model_that_cannot_be_drawn_is_refused(X, y, message):
    with pytest.raises(ValueError, match=message):
        plot_model(RisingModelSelector([DummyRegressor()]).fit(X, y), X, y)


@pytest.mark.usefixtures("_no_window")
@pytest.mark.filterwarnings("ignore:The budget ran out", "ignore:.*still improving")
def test_the_portfolios_settings_begin_with_its_families():
    fitted = RisingModelSelector(budget=3, cv=0.3, random_state=0).fit(FLATS, AREA)
    (panel,) = plot_settings(fitted)
    names = {each.get_text() for each in panel.get_xticklabels()}
    assert names == {name.removesuffix("-0") for name in fitted.history_["name"]}
