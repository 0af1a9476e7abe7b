import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import SGDClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from rising_select._utils._digest import digest, exact_digest
from tests.execution.support import X


def scaled_by(factor):
    return lambda value: factor * value


def test_digests_follow_the_content_and_not_the_layout():
    frame = pd.DataFrame({"a": [1.0, np.nan], "b": ["u", None], "c": pd.Categorical(["v", "w"])})
    assert digest(X) == digest(np.asfortranarray(X))
    assert digest(sparse.csr_matrix(X)) == digest(sparse.csc_array(X))
    assert digest(frame) == digest(frame.copy())
    assert digest(scaled_by(2)) == digest(scaled_by(2))
    assert digest(np.random.RandomState(0)) == digest(np.random.RandomState(0))
    distinct = [
        *(X, X.reshape(8, 200), X.astype("f4"), sparse.csr_matrix(X), sparse.csr_matrix(2 * X)),
        *(frame, frame.assign(b=["u", "v"]), frame.rename(columns={"a": "z"})),
        *(["ab", "c"], ["a", "bc"], {"a": 1}, {"a": 2}, {1, 2}, {1, 3}),
        *(scaled_by(2), scaled_by(3), lambda value: value + 1, lambda value: value - 1),
        *(np.log, np.exp, np.mean, np.median, SGDClassifier(), SGDClassifier(alpha=1)),
        *(np.random.RandomState(0), np.random.RandomState(1)),
    ]
    assert len(set(map(digest, distinct))) == len(distinct)


def test_a_deeply_nested_setting_changes_the_digest():
    def nested(alpha):
        model = SGDClassifier(alpha=alpha)
        for _ in range(5):
            model = make_pipeline(model)
        return model

    loop = []
    loop.append(loop)
    assert len({digest(nested(1)), digest(nested(2)), digest(loop)}) == 3


class Forgetful(StandardScaler):
    def __getstate__(self):
        return {}


@pytest.mark.parametrize(
    "pair",
    [
        [FrozenEstimator(StandardScaler().fit(X + shift)) for shift in (0, 1)],
        [FunctionTransformer(scaled_by([factor])) for factor in (2, 3)],
        [StandardScaler(), StandardScaler().set_output(transform="pandas")],
        [np.ma.masked_array([1, 2], mask) for mask in ([0, 1], [1, 0])],
        [Forgetful(with_mean=each) for each in (False, True)],
        [type("Twin", (StandardScaler,), {})() for _ in range(2)],
    ],
)
def test_an_exact_digest_tells_apart_what_only_looks_alike(pair):
    assert exact_digest(pair[0]) != exact_digest(pair[1])
    assert exact_digest(StandardScaler()) == exact_digest(StandardScaler())


@pytest.mark.parametrize(
    "convert",
    [
        lambda s: s,
        lambda s: s.dt.date,
        lambda s: s.astype("category"),
        lambda s: s.dt.tz_localize(None).dt.to_period("D"),
    ],
)
def test_a_column_of_dates_is_not_hashed_cell_by_cell(convert, monkeypatch):
    days = convert(pd.Series(pd.date_range("2020", periods=50, tz="UTC")))
    monkeypatch.setattr("rising_select._utils._digest._object_members", None)
    assert (
        digest(days.to_frame()) == digest(days.copy().to_frame()) != digest(days[::-1].to_frame())
    )
