import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks

from rising_select.tables._arithmetic import Arithmetic
from rising_select.tables._category_encoder import CategoryEncoder
from rising_select.tables._range_scaler import RangeScaler

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"shop": RNG.choice(list("abc"), 120), "day": RNG.integers(0, 2, 120) / 1})
Y = RNG.normal(size=120)


def test_values_get_their_mean_label_and_count():
    X = pd.DataFrame({"a": ["x", "x", "x", np.nan], "b": [1.0, 1, 2, np.nan]})
    encoder = CategoryEncoder(["a", "b"], ["a"], n_crosses=3).fit(X, [0, 0, 4, 4])
    later = encoder.transform(pd.DataFrame({"a": ["x", np.nan, "new"], "b": [1.0, np.nan, 1]}))
    assert list(later) == list(encoder.get_feature_names_out())
    assert later.iloc[:, 2:].to_dict("list") == {
        "a [count]": [3, 1, 0],
        "a [mean label]": [1.5, 3, 2],
        "b [mean label]": [2 / 3, 3, 2 / 3],
        "a and b [mean label]": [2 / 3, 3, 2],
    }


@pytest.mark.parametrize(("classes", "width"), [("ab", 1), ("abc", 3)])
def test_each_class_gets_a_column(classes, width):
    encoder = CategoryEncoder(["shop"], classifies=True)
    assert encoder.fit_transform(TABLE, RNG.choice(list(classes), 120)).shape[1] == 2 + width


GROUPS, TIMES = RNG.permutation(120) // 4, RNG.permutation(120) // 2


@pytest.mark.parametrize(
    ("ties", "hidden"),
    [
        ({}, lambda row: np.arange(120) == row),
        ({"groups": GROUPS.astype(str)}, lambda row: GROUPS[row] == GROUPS),
        ({"times": TIMES}, lambda row: TIMES[row] <= TIMES),
        (
            {"times": TIMES, "groups": TIMES // 3},
            lambda row: TIMES[row] // 3 <= TIMES // 3,
        ),
    ],
    ids=["plain", "groups", "times", "both"],
)
def test_a_row_is_encoded_without_the_labels_that_it_may_not_see(ties, hidden):
    encoder = CategoryEncoder(["shop", "day"], n_crosses=1, random_state=0)
    usual = encoder.fit_transform(TABLE, Y, **ties).iloc[:, 2:]
    for row in np.flatnonzero(TIMES > 10)[:10]:
        other = encoder.fit_transform(TABLE, Y + 100 * hidden(row), **ties).iloc[:, 2:]
        assert other.iloc[row].tolist() == usual.iloc[row].tolist()
        assert not other.equals(usual) or "times" in ties
    assert usual.nunique().min() > 5


@pytest.mark.parametrize(("scale", "offset"), [(1e-12, 0), (1e45, 0), (1, 1.7e12)])
def test_trees_tell_the_values_of_any_scale_apart(scale, offset):
    X = RangeScaler().fit_transform(np.column_stack([scale * Y + offset]))
    assert DecisionTreeRegressor().fit(X, Y).score(X, Y) > 0.999


def test_usual_columns_stay_as_they_are():
    X = np.column_stack([Y, 1000 * Y, Y > 0, 2000 + 20 * Y])
    np.testing.assert_array_equal(RangeScaler().fit_transform(X), X)


def test_arithmetic_names_what_it_adds():
    X = pd.DataFrame({"price": [6.0, 8, 9, np.nan], "area": [2.0, 0, 3, 1], "flag": [0, 1, 0, 1]})
    step = Arithmetic().set_output(transform="pandas")
    expected = X.assign(
        **{f"price {sign} area": X.eval(f"price {sign} area") for sign in "+-*/"}
    ).replace(np.inf, np.nan)
    pd.testing.assert_frame_equal(step.fit_transform(X), expected.astype("float32"))


def test_each_fold_draws_its_own_pairs():
    X = RNG.normal(size=(120, 20))

    def drawn(rows):
        return Arithmetic(10, random_state=0).fit(X[rows], Y[rows]).get_feature_names_out().tolist()

    assert drawn(slice(100)) == drawn(slice(100)) != drawn(slice(20, None))


@parametrize_with_checks([Arithmetic(random_state=0)])
@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks_of_the_arithmetic(estimator, check):
    check(estimator)
