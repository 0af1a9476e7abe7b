"""A stored score is reused only while the candidate would still earn it."""

import pickle

import pytest
from lightgbm import LGBMClassifier
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from rising_select import RisingModelSelector

X, Y = make_classification(200, 5, random_state=0)
SCRIPT = """
COLUMNS, calls, log = [0, 1], 0, []
def pick(X):
    return X[:, COLUMNS]
def count(X):
    global calls
    calls += 1
    log.append(1)
    return X
"""


def race(candidate, folder):
    return RisingModelSelector([candidate], checkpoint=folder, random_state=0).fit(X[:99], Y[:99])


@pytest.mark.parametrize(
    "model", [LogisticRegression(), RandomForestClassifier(3), LGBMClassifier(verbose=-1)]
)
def test_a_frozen_model_may_be_loaded_again_but_not_retrained(model, tmp_path):
    first = race(FrozenEstimator(model.fit(X[99:], Y[99:])), tmp_path)
    loaded = pickle.loads(pickle.dumps(model))
    assert race(FrozenEstimator(loaded), tmp_path).best_score_ == first.best_score_
    with pytest.raises(ValueError, match="what the frozen models have learnt differs"):
        race(FrozenEstimator(loaded.fit(X[99:], 1 - Y[99:])), tmp_path)


def test_a_scripts_constants_must_stay_and_its_logs_may_grow(tmp_path):
    exec(SCRIPT, script := {"__name__": "__main__"})
    steps = [FunctionTransformer(script[name]) for name in ("pick", "count")]
    model = make_pipeline(*steps, GaussianNB())
    assert race(model, tmp_path).best_score_ == race(model, tmp_path).best_score_
    script["COLUMNS"] = [1, 0]
    with pytest.warns(UserWarning, match=r"global values \['COLUMNS'\]"):
        race(model, tmp_path)


def test_a_frozen_search_that_was_fitted_again_alike_is_the_same(tmp_path):
    search = GridSearchCV(LogisticRegression(), {"C": [1, 2]}, cv=2)
    first, second = (race(FrozenEstimator(search.fit(X[99:], Y[99:])), tmp_path) for _ in range(2))
    assert first.history_["seconds"] == second.history_["seconds"]
