import numpy as np
import pandas as pd
import pytest
from sklearn.base import is_classifier
from sklearn.datasets import load_digits, load_iris, make_blobs

from rising_select import RisingModelSelector, make_portfolio

pytestmark = pytest.mark.filterwarnings("ignore:The budget ran out", "ignore:.*still improving")
RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(300, 3)), columns=list("abc"))
SIGNAL = (X["a"] + RNG.normal(0, 0.2, 300)).to_numpy()
WORDS = np.where(SIGNAL > 0, "yes", "no")


def fit(y, X=X, **options):
    usual = {"budget": 3, "cv": 0.2, "n_slices": 16, "error_score": "raise", "random_state": 0}
    return RisingModelSelector(**usual | options).fit(X, y)


@pytest.mark.parametrize("words", [("no", "yes"), ("n", "y"), ("not sure", "café")])
def test_letter_case_and_spaces_make_no_class(words):
    clean = np.array(words)[(SIGNAL > 0) * 1]
    forms = [str, str, str, str.upper, str.title, " {} ".format, "{}\u00a0".format]
    spelt = [forms[at % 7](each) for at, each in enumerate(clean.tolist())]
    selector, usual = fit(spelt), fit(clean)
    assert selector.predict(X).tolist() == usual.predict(X).tolist()
    assert usual.score(X, spelt) == selector.score(X, np.char.upper(clean)) == usual.score(X, clean)
    assert usual.fit_candidate(0, X, spelt).classes_.tolist() == sorted(words)
    validated = RisingModelSelector(budget=1, ensemble=False).fit(X, clean, X_val=X, y_val=spelt)
    assert validated.best_score_ == validated.score(X, clean)


def test_letters_in_both_cases_are_classes_apart():
    with pytest.warns(UserWarning, match="y has the classes '[aA]' and '[aA]'"):
        assert fit(np.resize(list("aAb"), 300)).classes_.tolist() == ["A", "a", "b"]


@pytest.mark.parametrize("hole", ["N/A", " ", "null", "?", "NA", "-", "Missing", "#N/A"])
@pytest.mark.parametrize("labels", [WORDS, SIGNAL.astype(str)], ids=["classes", "numbers"])
def test_a_word_for_no_label_is_refused(hole, labels):
    with pytest.raises(ValueError, match=r"y contains '.*', which is NaN, in row 7"):
        fit([hole if row == 7 else each for row, each in enumerate(labels)])


@pytest.mark.parametrize(
    "classes",
    [["NA", "EMEA", "APAC"], ["present", "missing"], ["+", "-"], ["None", "Minor", "unknown"]],
)
def test_classes_that_look_like_none_are_kept(classes):
    assert set(fit(RNG.choice(classes, 300), budget=1).classes_) == set(classes)


@pytest.mark.parametrize(
    ("dtype", "kind"),
    [("boolean", "b"), ("Int64", "i"), ("bool[pyarrow]", "b"), ("category", "b"), (object, "b")],
)
def test_labels_come_back_in_their_kind(dtype, kind):
    assert fit(pd.Series(SIGNAL > 0).astype(dtype), budget=1).predict(X).dtype.kind == kind


SECONDS = (3000 + 600 * SIGNAL).round()


@pytest.mark.parametrize(
    ("spelt", "note"),
    [
        (pd.to_timedelta(SECONDS, "s"), "in seconds"),
        ([f"{s // 3600:.0f}:{s % 3600 // 60:02.0f}:{s % 60:02.0f}" for s in SECONDS], "in seconds"),
        (pd.to_datetime(SECONDS, unit="s"), "in seconds since 1970"),
        ([f"${each:,.2f}" for each in SECONDS], "in $"),
        ([f"{each:.2f} €".replace(".", ",") for each in SECONDS], "in €"),
        (pd.array(SECONDS, "Float64"), None),
    ],
)
def test_quantities_are_regressed_however_they_are_written(spelt, note):
    selector, usual = fit(spelt), fit(SECONDS)
    np.testing.assert_allclose(selector.predict(X), usual.predict(X))
    assert selector.score(X, spelt) == pytest.approx(usual.score(X, SECONDS))
    assert (f"y is regressed {note}." in selector.summary()) == bool(note)


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (10, 1.7e9), (1e40, 0)])
def test_the_scale_of_the_labels_does_not_matter(scale, offset):
    usual, odd = (
        fit(y, budget=7, scheduler="round-robin") for y in (SIGNAL, SIGNAL * scale + offset)
    )
    np.testing.assert_allclose(odd.history_["score"], usual.history_["score"], atol=0.05)


RANKS = SIGNAL.argsort().argsort()
BLOBS = make_blobs(600, 5, centers=40, random_state=0)


@pytest.mark.parametrize(
    ("X", "y", "word"),
    [
        (X, RNG.poisson(np.exp(1.5 + 0.5 * SIGNAL)), "regressed"),
        (X, RNG.poisson(np.exp(0.4 * SIGNAL)).astype(str), "regressed"),
        (X, RNG.poisson(8, 300), "regressed"),
        (X, RANKS * 26 // 300, "regressed"),
        (X, RANKS * 5 // 300, "classified"),
        (X, RNG.integers(0, 12, 300), "classified"),
        (*load_iris(return_X_y=True), "classified"),
        (*load_digits(return_X_y=True), "classified"),
        (*BLOBS, "classified"),
    ],
)
def test_whole_numbers_go_by_the_evidence_and_the_summary_says_so(X, y, word):
    selector = fit(y, X, budget=1)
    assert is_classifier(selector) == (word == "classified")
    assert f"y is {word}, since" in selector.summary()


@pytest.mark.parametrize(
    ("y", "classifies"),
    [
        (["a", "b", "c"], True),
        ([True, False], True),
        ([0.0, 1.0] * 5, True),
        (["36 months", "60 months"] * 5, True),
        ([0.5, 1.0] * 5, False),
        (list(range(100)), False),
        (np.array([0.5, 1, 2], dtype=object), False),
        (np.column_stack([SIGNAL > 0, SIGNAL > 1]) * 1, True),
    ],
)
def test_the_task_of_plain_labels(y, classifies):
    assert is_classifier(make_portfolio(X[: len(y)], y)["extra-trees"].estimator) == classifies


def test_several_outputs_are_each_read():
    y = pd.DataFrame({"cost": SECONDS, "size": X["b"] + SIGNAL})
    spelt = y.assign(cost=y["cost"].map("${:,.0f}".format))
    np.testing.assert_allclose(fit(spelt).predict(X), fit(y).predict(X))


def test_a_word_among_numbers_is_no_class_unless_the_task_says_so():
    counts = ["TBD", *RNG.poisson(9, 299).astype(str)]
    with pytest.raises(ValueError, match="y has 'TBD' among its numbers"):
        fit(counts)
    assert "TBD" in fit(counts, task="classification", budget=1).classes_
    with pytest.raises(ValueError, match="y contains 'TBD', which is NaN, in row 0"):
        fit(["TBD", *SIGNAL[1:]])


def test_a_guess_at_the_unit_of_the_labels_is_named():
    with pytest.warns(UserWarning, match="y is read as h:mm"):
        fit([f"{s // 600:.0f}:{s % 60:02.0f}" for s in SECONDS], budget=1)


def test_codes_that_differ_in_their_zeros_are_classes():
    codes = np.select([SIGNAL > 0.5, SIGNAL > -0.5], ["250.0", "250.00"], "V45")
    with pytest.warns(UserWarning, match="If they are one"):
        assert fit(codes).classes_.tolist() == ["250.0", "250.00", "V45"]


def test_a_score_on_unseen_classes_points_to_the_folds():
    rows, labels = load_iris(return_X_y=True)
    with pytest.warns(UserWarning, match="task='classification'"):
        assert fit(labels[:100], rows[:100]).score(rows[100:], labels[100:]) == 0
