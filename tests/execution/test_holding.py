"""Waiting candidates stay within a cap on memory, which changes no result."""

import gc
import weakref
from collections import Counter

import numpy as np
import pytest
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from xgboost import XGBClassifier

from rising_select.execution import _holding
from tests.execution.support import After, Climber, X, fit, mixed, read_diary, story, y

MEGABYTE = 2**20
ALIVE = weakref.WeakSet()


class Ballast(np.ndarray):
    __hash__ = object.__hash__


def ballast():
    ALIVE.add(made := np.zeros(MEGABYTE, np.uint8).view(Ballast))
    return made


def grow(model):
    model.ballast_ = ballast()


class HeavyStep(FunctionTransformer):
    def fit(self, X, y=None):
        self.ballast_ = ballast()
        return super().fit(X, y)


def cap(monkeypatch, n_bytes):
    monkeypatch.setattr(_holding, "MOST_BYTES", n_bytes)
    monkeypatch.setattr(_holding, "DATA_COPIES", 0)


@pytest.mark.parametrize("on_disk", [0, 30_000, 2**30])
def test_a_race_is_the_same_with_no_room_at_all(monkeypatch, on_disk):
    boosters = [
        LGBMClassifier(n_estimators=6, subsample=0.5, subsample_freq=1, verbose=-1),
        XGBClassifier(n_estimators=6, subsample=0.5),
        CatBoostClassifier(iterations=6),
        HistGradientBoostingClassifier(max_iter=6),
    ]
    options = {"budget": 36, "scheduler": "round-robin", "refit": False, "scoring": "roc_auc"}
    candidates = [*mixed(), *boosters]
    roomy = fit(candidates, (X, y), **options)
    cap(monkeypatch, 0)
    monkeypatch.setattr(_holding, "MOST_BYTES_ON_DISK", on_disk)
    tight = fit(candidates, (X, y), **options)
    assert story(tight) == story(roomy)
    np.testing.assert_array_equal(tight.predict(X), roomy.predict(X))


@pytest.mark.parametrize(
    "build",
    [
        lambda n: Climber(1 - n / 100, mishap=grow),
        lambda n: make_pipeline(HeavyStep(inv_kw_args={"n": n}), Climber(1 - n / 100)),
    ],
    ids=["models", "preprocessings"],
)
def test_what_waits_is_capped(monkeypatch, build):
    cap(monkeypatch, 5 * MEGABYTE)
    held = []

    def count():
        gc.collect()
        held.append(len(ALIVE))

    fit([build(n) for n in range(30)], budget=30, callbacks=After(30, count))
    assert 3 <= held[0] <= 8


def test_a_candidate_that_keeps_coming_back_is_replayed_only_once(monkeypatch, tmp_path):
    cap(monkeypatch, 0)
    monkeypatch.setattr(_holding, "_BYTES_PER_SECOND", 1e-9)
    climber = Climber(diary=tmp_path / "diary")
    candidates = [clone(climber).set_params(level=level) for level in (9, 2, 1)]
    fit(candidates, budget=30, scheduler="round-robin", refit=False)
    assert Counter(level for level, _ in read_diary(tmp_path / "diary")) == {9: 10, 2: 11, 1: 11}


class HeavyRidge(Ridge):
    def fit(self, X, y):
        grow(self)
        return super().fit(X, y)


@pytest.mark.parametrize(("megabytes", "fewest", "most"), [(5, 5, 8), (40, 24, 35)])
def test_an_ensemble_holds_those_that_may_join_and_few_others(monkeypatch, megabytes, fewest, most):
    cap(monkeypatch, megabytes * MEGABYTE)
    held = []

    def count():
        gc.collect()
        held.append(len(ALIVE))

    candidates = [HeavyRidge(1 + n) for n in range(50)]
    fit(candidates, (X, X[:, 0]), n_slices=1, ensemble=True, callbacks=After(50, count))
    assert fewest <= held[0] <= most
