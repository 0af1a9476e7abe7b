import json
import pickle
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.datasets import make_blobs
from sklearn.naive_bayes import GaussianNB

from rising_select import RisingModelSelector, SearchSpace, make_portfolio

pytestmark = pytest.mark.filterwarnings("ignore:The budget ran out")


def fit(X, y, sample_weight=None, **options):
    """Each family trains a unit, and any failure is raised."""
    usual = {"budget": 10, "cv": 0.2, "error_score": "raise", "random_state": 0}
    return RisingModelSelector(**usual | options).fit(X, y, sample_weight=sample_weight)


def families(selector):
    return {name.rpartition("-")[0] for name in selector.cv_results_["name"]}


@pytest.fixture
def table():
    rng, n = np.random.default_rng(0), 240
    days = pd.Series(pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 700, n), "D"))
    table = pd.DataFrame(
        {
            "number": rng.normal(size=n),
            "nullable": pd.array(rng.integers(0, 9, n), dtype="Int64"),
            "flag": rng.random(n) < 0.5,
            "text": rng.choice(["red", "green", "blue"], n),
            "mixed": pd.Series(rng.choice(np.array([1, "a", 2.5], dtype=object), n)),
            "category": pd.Categorical(rng.integers(0, 3, n)),
            "id": [f"row{i}" for i in range(n)],
            "date": days,
            "zoned": days.dt.tz_localize("Asia/Tokyo"),
            "written": days.dt.strftime("%Y-%m-%d"),
            "wait": days - days.min(),
            "empty": np.nan,
        }
    )
    table.loc[3, "number"] = np.inf
    holes = [name for name in table if name != "flag"]
    table.loc[::11, holes] = None
    return table


def test_a_raw_table_is_classified(table):
    y = np.where(table["text"] == "red", "yes", "no")
    selector = fit(table, y, column_kinds={"nullable": "category"})
    assert is_classifier(selector)
    assert selector.score(table, y) == selector.best_estimator_.score(table, y) == 1
    assert selector.feature_names_in_.tolist() == list(table)
    assert {"lightgbm", "catboost", "mlp", "extra-trees"} <= families(selector)
    assert selector.summary().endswith(
        "  number: number, flag\n"
        "  category: nullable, text, mixed, category\n"
        "  dropped: id (an identifier), empty (no values)\n"
        "  date: date, zoned, written\n"
        "  duration: wait"
    )
    unseen = table.assign(text="purple", category=pd.Categorical([7] * len(table)), mixed=None)
    with pytest.warns(UserWarning, match="Column '(text|category)': .* all new"):
        assert selector.predict_proba(unseen).shape == (len(table), 2)


@pytest.mark.parametrize("classes", [2, 3, None])
def test_each_family_fits_plainly_and_names_its_features(table, classes):
    words = np.random.default_rng(0).choice(["red", "fox", "old", "sea", "map"], (len(table), 4))
    X = table.assign(my__note=[" ".join(row) + f" no{i % 20}" for i, row in enumerate(words)])
    y = np.arange(len(X)) % (classes or 1000)
    for name, space in make_portfolio(X, y).items():
        steps = clone(space.estimator)[:-1]
        width = steps.fit_transform(X, y).shape[1]
        names = " ".join(steps.get_feature_names_out())
        assert len(steps.get_feature_names_out()) == width, name
        assert all(column in names for column in ("nullable", "text [", "written [weekday]")), name
        modules = set(re.findall(rb"rising_select\.(\w+)", pickle.dumps(space.estimator)))
        assert modules <= {b"tables", b"models"}, name


def test_a_table_saved_as_text_gives_the_same_race(table):
    X = table[["number", "nullable", "flag", "text", "date"]].replace(np.inf, 0)
    X["number"] = X["number"].round(3)
    y = (X["number"].fillna(0) + X["date"].dt.day_of_week.fillna(0)).round(3)
    saved = X.astype("string").assign(date=X["date"].dt.strftime("%d.%m.%Y")).fillna("?")
    saved["text"] = saved["text"].str.upper()
    clean, spelt = fit(X, y), fit(pl.from_pandas(saved), y.map("{:.3f}".format))
    np.testing.assert_allclose(spelt.history_["score"], clean.history_["score"])
    assert clean.best_score_ > 0.8
    np.testing.assert_allclose(spelt.predict(X), clean.predict(saved))
    assert spelt.score(saved, y.map(str)) == pytest.approx(clean.score(X, y))


def test_free_text_informs():
    rng = np.random.default_rng(0)
    words = rng.choice([f"{a}{b}" for a in "abcdef" for b in "ghijkl"], (300, 8))
    y = (words == "ag").any(axis=1) | (words == "bh").any(axis=1)
    X = pd.DataFrame({"note": [" ".join(row) for row in words]})
    assert fit(X[:200], y[:200], budget=25).score(X[200:], y[200:]) > 0.95


def test_pairs_of_categories_inform():
    rng = np.random.default_rng(0)
    shop, day = rng.integers(0, 12, (2, 1500))
    X, y = (
        pd.DataFrame({"shop": [f"s{n}" for n in shop], "day": day}),
        rng.random((12, 12))[shop, day] > 0.5,
    )
    pairs = {"pairs": make_portfolio(X, y)["lightgbm-pairs"]}
    selector = fit(X, y, estimators=pairs, budget=3, scoring="roc_auc")
    assert selector.best_score_ > 0.99
    assert len(selector.predict(pd.DataFrame({"shop": ["new", None], "day": [np.nan, 77]}))) == 2


def test_ratios_of_numbers_inform():
    X = np.exp(np.random.default_rng(0).normal(size=(400, 4)) * 3)
    y, portfolio = X[:, 0] > X[:, 1], make_portfolio(X, X[:, 0] > X[:, 1])
    pairs, plain = (portfolio[name].estimator.fit(X, y) for name in ("lightgbm-pairs", "lightgbm"))
    close = np.array([[1.2, 1, 1, 1], [1, 1.2, 1, 1]]) * np.geomspace(0.1, 10, 20)[:, None, None]
    close, truth = close.reshape(-1, 4), [True, False] * 20
    assert pairs.score(close, truth) > 0.9 > plain.score(close, truth)


def test_a_checkpoint_of_another_process_resumes_on_workers(table, tmp_path):
    X, y = table[["number", "text", "written", "category"]], table["flag"]
    selector = RisingModelSelector(budget=9, cv=0.2, ensemble=True, checkpoint=tmp_path / "race")
    script = (
        "import pickle, sys; selector, *data = pickle.load(sys.stdin.buffer); selector.fit(*data)"
    )
    subprocess.run([sys.executable, "-c", script], input=pickle.dumps([selector, X, y]), check=True)
    stored = (tmp_path / "race" / "rising-select.history.jsonl").read_text().splitlines()[1:]
    selector.set_params(budget=11, n_jobs=2).fit(X, y)
    assert selector.history_["seconds"][:-2].tolist() == [
        json.loads(line)["seconds"] for line in stored
    ]


def test_the_handed_out_portfolio_is_the_one_that_races(table):
    X, y = table[["number", "text"]], table["flag"]
    portfolio = make_portfolio(X, y)
    assert all(isinstance(space, SearchSpace) for space in portfolio.values())
    options = {"cv": None, "budget": 2}
    built_in, given = fit(X, y, **options), fit(X, y, estimators=portfolio, **options)
    assert built_in.history_["score"].tolist() == given.history_["score"].tolist()
    assert built_in.n_splits_ == 5
    spelt = X.assign(number=X["number"].map("${}".format).mask(~np.isfinite(X["number"])))
    np.testing.assert_allclose(given.predict_proba(spelt), built_in.predict_proba(X))

    edited = RisingModelSelector({"linear": portfolio["linear"]}, budget=1)
    edited = clone(edited).set_params(linear__estimator__model__C=7).fit(X, y)
    assert edited.best_params_["model__C"] == edited.best_estimator_[-1].C == 7
    with pytest.raises(ValueError, match="give column_kinds to make_portfolio"):
        fit(X, y, estimators=portfolio, column_kinds={"text": "drop"})


def test_folds_train_on_every_class_and_leave_a_model():
    X, y = make_blobs(100, centers=2, random_state=0)
    y[:3] = 2, 3, 3
    selector = fit(X, y, cv=None, budget=4, refit=False, scoring="neg_log_loss")
    assert selector.n_splits_ == 5
    assert selector.classes_.tolist() == [0, 1, 2, 3]


def test_many_classes_get_no_boosters():
    X, y = make_blobs(600, 20, centers=150, random_state=0)
    selector = fit(X, y, budget=6, scoring="accuracy")
    assert families(selector) == {"linear", "kernel", "mlp", "mlp-smooth", "extra-trees"}
    assert selector.best_score_ > 0.95


def test_a_wide_table_gets_models_of_a_few_columns():
    X = np.random.default_rng(0).normal(size=(300, 1000))
    y = X[:, 7] + X[:, 8] > 0
    pipeline = make_portfolio(X, y)["linear-selected"].estimator.fit(X, y)
    assert {"x7", "x8"} < set(names := pipeline[:-1].get_feature_names_out())
    assert len(names) == 100


def test_a_plain_install_lacks_only_catboost(table, monkeypatch):
    X, y = table[["number", "text", "category"]], table["flag"]
    full = families(fit(X, y))
    monkeypatch.setitem(sys.modules, "catboost", None)
    assert full - families(fit(X, y, budget=9)) == {"catboost"}


CODES = np.arange(120) % 4
ONE_HOT = np.eye(4)[CODES]


@pytest.mark.parametrize(
    "X",
    [
        sparse.lil_matrix(ONE_HOT, dtype=np.float32),
        sparse.csr_array(ONE_HOT, dtype=np.int64),
        sparse.coo_array(ONE_HOT, dtype=bool),
        sparse.csc_matrix(np.where(np.arange(120)[:, None] == 5, np.nan, ONE_HOT)),
        pd.get_dummies(CODES, sparse=True),
    ],
    ids=["lil", "integers", "booleans", "missing", "frame"],
)
def test_sparse_input_of_any_sort(X):
    assert fit(X, sparse.csr_matrix(CODES[:, None] % 2)).score(X, CODES % 2) > 0.99


@pytest.mark.parametrize(
    ("scoring", "y", "is_kind"),
    [
        ("neg_mean_poisson_deviance", np.arange(80) % 4 + 1, is_regressor),
        ("r2", (np.arange(80) % 4).astype(str), is_regressor),
        ("f1_macro", np.arange(80) % 40, is_classifier),
        ("neg_log_loss", np.arange(80) % 40, is_classifier),
    ],
)
@pytest.mark.filterwarnings("ignore:The number of unique classes", "ignore:.* is ill-defined")
def test_the_metric_decides_the_task(scoring, y, is_kind):
    assert is_kind(RisingModelSelector(scoring=scoring))
    assert is_kind(fit(np.arange(80.0)[:, None], y, scoring=scoring, budget=1).best_estimator_)


@pytest.mark.parametrize(
    ("scoring", "y", "message"),
    [
        ("r2", ["a", "b"] * 20, "asks for a regression, but y holds labels"),
        ("accuracy", np.arange(40) / 3, "asks for classes, but y is continuous"),
        (None, ["?", *map(str, np.arange(39) / 3)], "contains '\\?', which is NaN, in row 0"),
    ],
)
def test_labels_that_do_not_suit_are_named(scoring, y, message):
    with pytest.raises(ValueError, match=message):
        fit(np.ones((40, 1)), y, scoring=scoring)


@pytest.mark.parametrize(
    "y",
    [
        ["a", float("nan"), "b"],
        ("a", None, "b"),
        [["a"], [float("nan")], ["b"]],
        [1, np.float32("nan"), "b"],
        pd.Categorical(["a", None, "b"]),
        pd.array([1, None, 0], dtype="Int64"),
        pd.array([True, None, False], dtype="boolean"),
        pd.Series(["a", pd.NaT, "b"]),
        pd.to_datetime(["2020", None, "2021"]),
        pl.Series(["a", None, "b"]),
        np.ma.masked_equal([1, 9, 0], 9),
    ],
    ids=lambda y: type(y).__name__,
)
def test_a_missing_label_is_refused(y):
    for estimators in None, [GaussianNB()]:
        with pytest.raises(ValueError, match="y contains NaN"):
            RisingModelSelector(estimators).fit(np.ones((3, 1)), y)


@pytest.mark.parametrize(
    "y",
    [
        ["250.01", "401.9"] * 40,
        [f"{i % 40:03}" for i in range(80)],
        pl.Series([f"{i % 40}.5" for i in range(80)], dtype=pl.Categorical),
        np.array([True, False] * 40, dtype=object),
    ],
    ids=["few", "padded", "categorical", "objects"],
)
@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_codes_that_look_like_numbers_are_classes(y):
    assert set(fit(np.arange(80.0)[:, None], y, budget=1).classes_) == set(y)


def test_categories_are_encoded_under_metadata_routing(table):
    with config_context(enable_metadata_routing=True):
        selector = fit(table[["text"]], table["text"] == "red", sample_weight=np.ones(len(table)))
    assert selector.best_score_ == 1


@pytest.mark.parametrize("output", ["pandas", "polars"])
def test_the_global_output_setting_changes_nothing(table, output):
    X = table[["number", "text", "date"]].rename(columns={"number": 0})
    X["note"] = [f"a note on thing {i % 50}" for i in range(len(X))]
    usual = fit(X, table["flag"], scoring="neg_log_loss")
    with config_context(transform_output=output):
        other = fit(X, table["flag"], scoring="neg_log_loss")
        np.testing.assert_allclose(other.predict_proba(X), usual.predict_proba(X))
    np.testing.assert_allclose(other.history_["score"], usual.history_["score"])


def test_an_own_scorer_sees_the_table_as_given():
    X, seen = pd.DataFrame({"price": [f"${i}" for i in range(40)]}), []

    def scoring(model, X, y):
        seen.extend(X["price"])
        return model.score(X, y)

    assert fit(X, np.arange(40) > 20, scoring=scoring, budget=1).score(X, np.arange(40) > 20) > 0.9
    assert set(seen) == set(X["price"])


def test_column_names_stay_text_in_html():
    selector = fit(pd.DataFrame({"<b>x</b>": np.arange(40)}), np.arange(40) % 2, budget=1)
    assert "number: &lt;b&gt;x&lt;/b&gt;" in selector._repr_html_()


def test_task_overrides_the_guess(data):
    assert is_classifier(RisingModelSelector(task="classification"))
    selector = fit(*data, task="regression", budget=1)
    assert is_regressor(selector)
    assert not hasattr(selector, "predict_proba")


def test_sparse_and_multi_output_data_get_the_models_that_take_them(data):
    X = data[0]
    selector = fit(sparse.csr_matrix(X), X[:, :2])
    assert selector.predict(sparse.csr_matrix(X)).shape == (200, 2)


@pytest.mark.parametrize("routing", [False, True])
def test_weights_reach_the_portfolio(routing):
    X, y = np.random.default_rng(0).normal(size=(100, 2)), np.arange(100) % 2
    with config_context(enable_metadata_routing=routing):
        selector = fit(X, y, sample_weight=1 + 999 * y)
    assert selector.predict(X).mean() > 0.9 < selector.best_score_


def test_the_portfolio_needs_a_target_and_a_table():
    with pytest.raises(ValueError, match="requires y"):
        RisingModelSelector().fit([[1], [2]])
    with pytest.raises(ValueError, match="rows and columns"):
        RisingModelSelector().fit(["a text", "another"], [0, 1])
