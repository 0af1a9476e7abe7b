import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.tree import DecisionTreeRegressor

from rising_select.models._neighbours import NeighbourLabels
from rising_select.tables.encoding import _table
from rising_select.tables.encoding._categories import Indicators, Ranks
from rising_select.tables.encoding._encoder import TableEncoder
from rising_select.tables.encoding._label_scaler import LabelScaler
from rising_select.tables.encoding._labels import Counts, MeanLabels
from rising_select.tables.encoding._numbers import Numbers
from rising_select.tables.encoding._texts import Topics, Words

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"shop": RNG.choice(list("abc"), 120), "day": RNG.integers(0, 2, 120) / 1})
Y = RNG.normal(size=120)
TEXTS = [" ".join(RNG.choice(["red", "fox", "old", "sea", "map"], n % 5 + 1)) for n in range(120)]


def encoded(parts, X, y=None, later=None, **options):
    encoder = TableEncoder(parts, **options).fit(X, y)
    features = encoder.transform(X if later is None else later)
    features = features.toarray() if sparse.issparse(features) else features
    return pd.DataFrame(features, columns=encoder.get_feature_names_out())


def test_values_get_their_share_of_a_class_and_their_count():
    X = pd.DataFrame({"a": ["x", "x", "x", np.nan], "b": [1.0, 1, 2, np.nan]})
    later = pd.DataFrame({"a": ["x", np.nan, "new"], "b": [1.0, np.nan, 1]})
    parts = [Counts(("a",)), MeanLabels(("a", "b"), classifies=True, n_crosses=3)]
    expected = {
        "a [count]": [3, 1, 0],
        "a [share of 4]": [3 / 8, 3 / 4, 1 / 2],
        "b [share of 4]": [1 / 6, 3 / 4, 1 / 6],
        "a and b [share of 4]": [1 / 6, 3 / 4, 1 / 2],
    }
    found = encoded(parts, X, [0, 0, 4, 4], later)
    pd.testing.assert_frame_equal(found, pd.DataFrame(expected, dtype="float32"))


@pytest.mark.parametrize(("classes", "width"), [("ab", 1), ("abc", 3)])
def test_each_class_gets_a_column(classes, width):
    parts = [MeanLabels(("shop",), classifies=True)]
    assert encoded(parts, TABLE, RNG.choice(list(classes), 120)).shape[1] == width


@pytest.mark.parametrize("most", [None, 3])
def test_rare_and_new_values_share_an_indicator(most):
    X, later = pd.DataFrame({"a": [*"xxxyyz"]}), pd.DataFrame({"a": [*"yzq"]})
    assert encoded([Indicators(("a",), most), Ranks(("a",))], X, later=later).to_dict("list") == {
        "a [is x]": [0, 0, 0],
        "a [is y]": [1, 0, 0],
        "a [is rare]": [0, 1, 1],
        "a [rank]": [1, 2, -1],
    }


GROUPS, TIMES = RNG.permutation(120) // 4, RNG.permutation(120) // 2
TIES = pytest.mark.parametrize(
    ("ties", "hidden"),
    [
        ({}, lambda row: np.arange(120) == row),
        ({"groups": GROUPS.astype(str)}, lambda row: GROUPS[row] == GROUPS),
        ({"times": TIMES}, lambda row: TIMES[row] <= TIMES),
        ({"times": TIMES, "groups": TIMES // 3}, lambda row: TIMES[row] // 3 <= TIMES // 3),
    ],
    ids=["plain", "groups", "times", "both"],
)


@TIES
def test_a_row_is_encoded_without_the_labels_that_it_may_not_see(ties, hidden):
    encoder = TableEncoder([MeanLabels(("shop", "day"), n_crosses=1)], random_state=0)

    def in_units(y):
        """Undoes the one scale of all rows, by what a new value and a known one get."""
        features = encoder.fit_transform(TABLE, y, **ties)[:, 0]
        new, known = encoder.transform(pd.DataFrame({"shop": ["?", "a"], "day": 0.0}))[:, 0]
        own = y[TABLE["shop"] == "a"]
        lead = (own.sum() + y.mean()) / (len(own) + 1) - y.mean()
        return y.mean() + (features - new) * lead / (known - new)

    usual = in_units(Y)
    for row in np.flatnonzero(TIMES > 10)[:10]:
        other = in_units(Y + 100 * hidden(row))
        assert other[row] == pytest.approx(usual[row], abs=0.01)
        assert np.abs(other - usual).max() > 0.5 or "times" in ties


@TIES
def test_a_rows_neighbours_are_those_that_it_may_see(ties, hidden):
    X = RNG.normal(size=(120, 1))
    features = NeighbourLabels(random_state=0).fit_transform(X, Y, **ties)
    scaled = (Y - Y.mean()) / Y.std()
    for row in np.flatnonzero(TIMES > 10):
        offsets = np.where(hidden(row), np.nan, X[:, 0] - X[row, 0])
        sides = [np.where(sign * offsets > 0, sign * offsets, np.inf).argmin() for sign in (1, -1)]
        assert np.abs(scaled[sides] - features[row, 5]).min() < 1e-5


@pytest.mark.parametrize(("scale", "offset"), [(1e-12, 0), (1e45, 0), (1, 1.7e12)])
def test_trees_tell_the_values_of_any_scale_apart(scale, offset):
    X = TableEncoder().fit_transform(np.column_stack([scale * Y + offset]))
    assert DecisionTreeRegressor().fit(X, Y).score(X, Y) > 0.999


def test_usual_columns_stay_as_they_are():
    X = np.column_stack([Y, 1000 * Y, Y > 0, 2000 + 20 * Y])
    np.testing.assert_array_equal(TableEncoder().fit_transform(X), X.astype(np.float32))


@pytest.mark.parametrize("zone", [None, "UTC"])
def test_a_date_has_the_parts_that_pandas_gives_it(zone):
    seconds = pd.Series(RNG.uniform(-3e9, 3e9, 120).round()).mask(Y > 2)
    dates = pd.to_datetime(seconds, unit="s").dt.tz_localize(zone)
    found, parts = encoded([Numbers()], dates.to_frame("at")), dates.dt
    expected = [seconds, parts.year, parts.month, parts.day, parts.hour, parts.day_of_week + 1]
    np.testing.assert_allclose(found, np.column_stack([*expected, parts.day_of_year]), rtol=1e-6)


def test_scaled_numbers_are_filled_bounded_and_in_order():
    X = pd.DataFrame({"a": np.r_[np.sort(Y), 1e9, np.nan]})
    found = encoded([Numbers("squashed", n_knots=4)], X)
    assert found["a"][:-1].is_monotonic_increasing
    assert found["a"].iloc[-2:].tolist() == pytest.approx([3, 0], abs=0.02)
    assert found["a [missing]"].to_numpy().nonzero()[0].tolist() == [121]
    np.testing.assert_allclose(found.filter(like="knot").sum(axis=1), 1, rtol=1e-6)


def test_arithmetic_names_what_it_adds():
    X = pd.DataFrame({"price": [6.0, 8, 9, np.nan], "area": [2.0, 0, 3, 1], "flag": [0, 1, 0, 1]})
    expected = X.assign(
        **{f"price {sign} area": X.eval(f"price {sign} area") for sign in "+-*/"}
    ).replace(np.inf, np.nan)
    pd.testing.assert_frame_equal(encoded([Numbers(n_operations=9)], X), expected.astype("float32"))


def test_each_fold_draws_its_own_pairs():
    X = RNG.normal(size=(120, 20))

    def drawn(rows):
        return list(encoded([Numbers(n_operations=10)], X[rows], Y[rows], random_state=0))

    assert drawn(slice(100)) == drawn(slice(100)) != drawn(slice(20, None))


def test_words_have_scikit_learns_weights():
    found = encoded([Words("t", 99, length=1.0, has_pairs=True)], pd.DataFrame({"t": TEXTS}))
    theirs = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True).fit(TEXTS)
    names = [f"t [has {word!r}]" for word in theirs.get_feature_names_out()]
    np.testing.assert_allclose(found[names], theirs.transform(TEXTS).toarray(), atol=1e-6)


@pytest.mark.parametrize(("texts", "variance"), [(TEXTS, 1), (["", ""], 0), (["?", "!"], 0)])
def test_topics_have_a_fixed_number_and_variance(texts, variance):
    found = encoded([Topics("t", 99, n_topics=8)], pd.DataFrame({"t": texts}))
    assert found.shape[1] == 8
    assert found.var(ddof=0).sum() == pytest.approx(variance, abs=1e-4)


@pytest.mark.parametrize("width", [2, 6])
def test_a_width_cuts_or_pads(width):
    found = encoded([Numbers(), Indicators(("shop",))], TABLE, width=width)
    assert found.shape[1] == width
    assert found["day"].tolist() == TABLE["day"].tolist()


@pytest.mark.parametrize("form", ["standard", "relative", "positive", "log", "log1p"])
@pytest.mark.parametrize("scale", [1e-9, 1, 1e12])
def test_labels_come_back_as_they_were(form, scale):
    y = scale * np.exp(Y)[:, None]
    scaler = LabelScaler(form).fit(y)
    np.testing.assert_allclose(scaler.inverse_transform(np.float32(scaler.transform(y))), y, 1e-4)
    if form not in ("standard", "relative"):
        wild = scaler.inverse_transform([[-1e9], [1e9]])
        assert np.isfinite(wild).all()
        assert wild[0] > 0 or (form, wild[0]) == ("log1p", 0)


@pytest.mark.parametrize("numbers", [Numbers(), Numbers("squashed", 3), Numbers(n_operations=4)])
@pytest.mark.parametrize("most", [None, 3])
def test_many_rows_are_encoded_in_batches_to_the_same_features(numbers, most, monkeypatch):
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(120), "D")
    X = TABLE.assign(price=np.append(Y[1:], np.nan), weight=Y**2, sold=days)
    parts = [numbers, Indicators(("shop",), most)]
    at_once = encoded(parts, X, Y, random_state=0)
    monkeypatch.setattr(_table, "_CELLS_AT_ONCE", 1)
    monkeypatch.setattr(_table, "_FEWEST_ROWS", 17)
    pd.testing.assert_frame_equal(encoded(parts, X, Y, random_state=0), at_once)
