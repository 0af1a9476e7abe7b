import subprocess
import sys

import cloudpickle
import numpy as np
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from rising_select.learners import Learner, Profile, _registry, register_learner
from tests.learners.support import numbers, train, trainer


@pytest.fixture
def counting(monkeypatch):
    monkeypatch.setattr(_registry, "_registered", [])

    @register_learner
    class Counting(Learner):
        @classmethod
        def supports(cls, estimator):
            return isinstance(estimator, DummyRegressor)

        @classmethod
        def count_units(cls, estimator, sizing):
            return 4

        def step(self):
            self.estimator.set_params(constant=self.estimator.constant + 1)
            self.estimator.fit(self.fold.X, self.fold.y)

    estimator = make_pipeline(StandardScaler(), DummyRegressor(strategy="constant", constant=0))
    return trainer(estimator, numbers()[0], np.full(200, 3), scoring="neg_mean_absolute_error")


def test_a_registered_learner_trains_the_last_step(counting):
    assert train(counting) == [-2, -1, 0, -1]
    assert counting.refit(3)[-1].constant == 3


def test_it_reaches_a_process_that_never_registered_it_and_no_booster_is_imported(counting):
    script = """
import pickle, sys
from rising_select.learners._registry import learner_for
trainer = pickle.load(sys.stdin.buffer)
learner_for(trainer.candidate.estimator[-1], {})
print(trainer.step(0).score, {"lightgbm", "xgboost", "torch"} & {*sys.modules})
"""
    done = subprocess.run(
        [sys.executable, "-c", script], input=cloudpickle.dumps(counting), capture_output=True
    )
    assert done.stdout.strip() == b"-2.0 set()", done.stderr


@pytest.mark.parametrize(
    ("value", "message"),
    [(DummyRegressor, "subclass of Learner"), (Learner, "defines count_units, step, supports")],
)
def test_what_is_not_a_complete_learner_is_refused(value, message):
    with pytest.raises(TypeError, match=message):
        register_learner(value)


def test_a_learner_may_declare_its_profile_in_place_of_a_count(monkeypatch):
    monkeypatch.setattr(_registry, "_registered", [])

    @register_learner
    class Declaring(Learner):
        @classmethod
        def supports(cls, estimator):
            return True

        @classmethod
        def declare(cls, estimator, sizing, fit_params):
            return Profile(n_units=3, members=(1, 2, 4))

        def step(self):
            self.estimator.fit(self.fold.X, self.fold.y)

        def weigh_model(self):
            return self.estimator, 1000

    raced = trainer(DummyRegressor(), *numbers())
    assert (raced.candidate.members, len(train(raced))) == ((1, 2, 4), 3)
    assert raced._costs()["model_size"] == 1000


def test_a_learner_that_ignores_weights_is_passed_over_when_there_are_some(counting):
    weights, registered = {"sample_weight": np.ones(200)}, _registry._registered[0]
    assert _registry.learner_for(DummyRegressor(), {}) is registered
    assert _registry.learner_for(DummyRegressor(), weights) is not registered

    @register_learner
    class Weighing(registered):
        def step(self):
            self.estimator.fit(self.fold.X, self.fold.y, **self.fold.fit_params)

    assert _registry.learner_for(DummyRegressor(), weights) is Weighing


def test_an_error_in_counting_units_fails_the_candidate(counting):
    @register_learner
    class Miscounting(_registry._registered[0]):
        @classmethod
        def count_units(cls, estimator, sizing):
            return estimator.n_steps

    with pytest.raises(ValueError, match=r"could not be counted.*n_steps"):
        trainer(DummyRegressor(constant=0), numbers()[0], np.full(200, 3)).step(0)
