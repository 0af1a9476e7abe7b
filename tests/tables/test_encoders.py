import numpy as np
import pandas as pd
import pytest
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks

from rising_select.models._calibrated import CalibratedClassifier
from rising_select.tables._category_encoder import CategoryEncoder
from rising_select.tables._range_scaler import RangeScaler

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"shop": RNG.choice(list("abc"), 120), "day": RNG.integers(0, 2, 120) / 1})
Y = RNG.normal(size=120)


def test_values_get_their_mean_label_and_count():
    X = pd.DataFrame({"a": ["x", "x", "x", np.nan], "b": [1.0, 1, 2, np.nan]})
    encoder = CategoryEncoder(["a", ("a", "b")], ["a"]).fit(X, [0, 0, 4, 4])
    later = encoder.transform(pd.DataFrame({"a": ["x", np.nan, "new"], "b": [1.0, np.nan, 1]}))
    assert list(later) == list(encoder.get_feature_names_out())
    assert later.iloc[:, 2:].to_dict("list") == {
        "a [count]": [3, 1, 0],
        "a [mean label]": [1.5, 3, 2],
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
    encoder = CategoryEncoder(["shop", ("shop", "day")], random_state=0)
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


@parametrize_with_checks(
    [CalibratedClassifier(SVC(), random_state=0)],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{form}_data": "SVC fails it too"
        for form in ("dense", "sparse")
    },
)
@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks_of_the_calibration(estimator, check):
    check(estimator)


def test_copies_make_a_calibration_no_surer():
    X, y = RNG.normal(size=(100, 20)), RNG.integers(0, 2, 100)
    rows = np.arange(100).repeat(3)

    def sureness(**ties):
        model = CalibratedClassifier(SVC(C=9), random_state=0).fit(X[rows], y[rows], **ties)
        return model.calibrator_.coef_[0, 0]

    assert 2 * sureness(groups=rows) < sureness()
