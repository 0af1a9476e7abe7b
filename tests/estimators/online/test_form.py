import itertools

import numpy as np
import pandas as pd
import polars as pl
import pytest
from river import linear_model
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.linear_model import SGDClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from rising_select import OnlineRisingSelector
from tests.estimators.online.fakes import flipping

FORMS = {
    "array": np.array,
    "single": np.float32,
    "whole": np.int64,
    "list": np.ndarray.tolist,
    "sparse single": lambda X: sparse.csr_matrix(X, dtype=np.float32),
    "pandas": lambda X: pd.DataFrame(X, columns=[*"abc"]),
    "pandas single": lambda X: pd.DataFrame(X, columns=[*"abc"], dtype=np.float32),
    "polars single": lambda X: pl.DataFrame(np.float32(X), schema=[*"abc"]),
}
BATCHES = [(np.round(3 * X), y) for X, y in flipping(8, rows=12)]


@pytest.mark.parametrize(("first", "then"), itertools.permutations(FORMS, 2))
def test_a_stream_may_change_its_container_and_its_precision(first, then):
    pool = [SGDClassifier(), MLPClassifier((3,)), linear_model.LogisticRegression()]
    selector = OnlineRisingSelector(pool, scoring="f1", random_state=0)
    for number, (X, y) in enumerate(BATCHES):
        selector.partial_fit(FORMS[then if number % 2 else first](X), y, classes=[False, True])
    assert selector.cv_results_["n_units"].tolist() == [8, 8, 8]
    assert len(selector.estimators_[2].weights) == 3
    for method in (selector.predict, lambda X: selector.score(X, y)):
        np.testing.assert_array_equal(method(FORMS[then](X)), method(FORMS[first](X)))


def test_an_array_of_objects_follows_a_table_with_categories():
    columns = make_column_transformer(
        (OneHotEncoder(categories=[["no", "yes"]]), ["kind"]), remainder="passthrough"
    )
    selector = OnlineRisingSelector([make_pipeline(columns, SGDClassifier())], random_state=0)
    for number, (X, y) in enumerate(BATCHES):
        table = pd.DataFrame({"size": X[:, 1] / 9, "kind": np.where(y, "yes", "no")})
        selector.partial_fit(table.to_numpy() if number % 2 else table, y, classes=[False, True])
    assert selector.score(table.to_numpy(), y) == 1


def test_tables_after_an_array_must_agree_with_each_other():
    selector = OnlineRisingSelector([SGDClassifier()]).fit(*BATCHES[0])
    table, y = FORMS["pandas"](BATCHES[1][0]), BATCHES[1][1]
    selector.partial_fit(table, y)
    with pytest.raises(ValueError, match=r"columns \['c', 'b', 'a'\]"):
        selector.predict(table[[*"cba"]])


@pytest.mark.filterwarnings("ignore:A column-vector")
@pytest.mark.parametrize("odd", [0, 1])
def test_dicts_and_columns_of_labels_mix_with_tables_and_vectors(odd):
    selector = OnlineRisingSelector([linear_model.LogisticRegression()], scoring="f1")
    for number, (X, y) in enumerate(BATCHES):
        table = FORMS["pandas"](X)
        batch = (table.to_dict("records"), y[:, None]) if number % 2 == odd else (table, y)
        selector.partial_fit(*batch, classes=[False, True])
    assert min(selector.running_score_, *selector.history_["score"]) > 0.7
