import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from tests.tables.reading import as_read, learn, read


@pytest.mark.parametrize(
    "values",
    [
        ["1.2.10", "1.3.11", "2.1.12"],
        ["March", "May", "June"],
        ["May 12", "Jun 13", "Jul 14"],
        ["1", "2", "3+"],
        ["1st", "2nd", "3rd"],
        ["N12", "N13", "N14"],
        ["1.5 mil", "900", "2 mil", "800"],
        ["1A", "1B", "2A", "2B"],
        pd.array(["a", "b", "a"], pd.ArrowDtype(pa.string_view())),
        ["1-2", "3-4", "5-6"],
        ["1 kg", "2 l", "3 m"],
        [f"{row}{seat}" for row in range(1, 30) for seat in "ABCDEF"] * 2,
        pd.Categorical([1, 2, 3]),
        [[1, 2], [3], [1, 2]],
    ],
    ids=lambda values: str(values[0]),
)
def test_codes_stay_categories(values):
    assert learn(values).kinds_ == {"c": "category"}


def test_categories_are_the_same_however_they_were_loaded():
    reader = learn(pd.Categorical([1, 2, 7]))
    np.testing.assert_equal(read(reader, [1.0, np.nan, 7.0]), read(reader, ["1", "?", "007"]))
    assert read(reader, [-2.0, 1.5, True]) == read(reader, ["-2", "1.50", 1])
    forms = ["Zo\u00eb K", "Zoe\u0308  k", " \uff3ao\u00eb\u00a0K", "\ufeffZOË K", "Zoë K".encode()]
    assert as_read([*forms, "Ann"]) == [*["zoë k"] * 5, "ann"]


@pytest.mark.parametrize("values", [["*", "**", "***"], ["--", "-", "+"], ["None", None, "Some"]])
def test_values_that_look_like_none_stay_apart(values):
    assert len(set(as_read(values))) == 3


def test_letter_case_counts_only_where_it_tells_codes_apart():
    rng = np.random.default_rng(0)
    letters, noise = rng.choice(list("aAbB"), 200), rng.integers(0, 2, 200)
    assert set(read(learn(letters, y=noise), letters)) == {"a", "b"}
    assert set(read(learn(letters, y=np.isin(letters, ["a", "b"])), letters)) == set("aAbB")
    genes = rng.choice(["AA", "Aa", "aa"], 200)
    assert read(learn(genes, y=noise), genes) == genes.tolist()


def test_another_coding_is_refused_and_a_new_value_is_not():
    reader = learn(["male", "female"] * 2)
    with pytest.raises(ValueError, match="Column 'c' has 'm', and no value that it had in fit"):
        read(reader, ["m", "f"] * 10)
    with pytest.warns(UserWarning, match="Column 'c': its values are all new"):
        assert read(reader, ["Other"] * 20) == ["other"] * 20
    assert read(learn(["male", "female"], "category"), ["m", "f"] * 10) == ["m", "f"] * 10
    assert read(learn(["Jan", "Jan", "Feb", "Feb"]), ["Mar", "Apr"] * 10) == ["mar", "apr"] * 10
    with pytest.warns(UserWarning, match="all new"):
        assert read(learn(["P1", "P2"] * 2), ["P3", "P4"] * 10) == ["p3", "p4"] * 10


@pytest.mark.parametrize("twins", [("3.1", "3.10"), ("007", "7"), ("250.0", "250.00")])
def test_equal_numbers_stay_apart_only_if_their_labels_differ(twins):
    values = [*twins, "other", "other"] * 30
    assert len(set(read(learn(values, "category", [0, 1, 0, 1] * 30), twins))) == 2
    assert len(set(read(learn(values, "category", [0, 0, 1, 1] * 30), twins))) == 1
