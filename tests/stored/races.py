"""Races that an earlier release stores when this runs with it on the path, and today's resumes.

python -m tests.stored.races FOLDER
"""

import pickle
import sys
import warnings
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
from catboost import CatBoostClassifier
from scipy.stats import loguniform
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import SGDClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier

import rising_select
from rising_select import OnlineRisingSelector, RisingModelSelector, RisingSearchCV

RNG = np.random.default_rng(0)
ROWS = RNG.normal(size=(150, 3))
LABELS = np.where(ROWS[:, 0] + ROWS[:, 1] + RNG.normal(0, 0.5, 150) > 0, "yes", "no")
TABLE = pd.DataFrame(ROWS).add_prefix("x").assign(city=["Oslo", "Lima", None] * 50)
DATED = TABLE.assign(
    price=[f"${1500 + 100 * each:,.2f}" for each in ROWS[:, 1]],
    day=RNG.permutation(pd.date_range("2020", periods=150, tz="UTC")),
)
UNITS = 16
AMOUNTS = [f"${value:,.2f}" for value in 3000 + 500 * ROWS.sum(axis=1)]


def later_tables():
    """As a table was saved for `fit`, and then in other spellings."""
    days = pd.Timestamp("2041-06-01") + pd.to_timedelta((3e5 * ROWS[:, 2]).round(), "min")
    waits = pd.to_timedelta((600 + 100 * ROWS[:, 1]).round(), "min")
    saved = pd.DataFrame(
        {
            "id": range(150),
            "price": [f"{value:.2f} €".replace(".", ",") for value in 9 + ROWS[:, 0]],
            "weight": [f"{value:.1f} kg" for value in 9 + ROWS[:, 1]],
            "views": [f"{value:.1f}{'KM'[at % 2]}" for at, value in enumerate(9 + ROWS[:, 1])],
            "day": days.strftime("%d/%m/%y %H:%M EST"),
            "wait": (pd.Timestamp(0) + waits).strftime("%H:%M"),
            "city": ["Oslo", "Zoë", None] * 50,
            "shop": pd.Categorical(np.arange(150) % 4),
            "paid": ["yes", "no"] * 75,
        }
    )
    clean = saved.assign(price=(9 + ROWS[:, 0]).round(2), day=days, wait=waits, paid=True)
    return [saved, clean.drop(columns="id"), saved.iloc[:1, ::-1], saved.assign(price="8.5")]


def own(**options):
    candidates = {
        "net": MLPClassifier((4,), max_iter=40, learning_rate_init=0.02),
        "trees": ExtraTreesClassifier(20, max_depth=2),
    }
    return RisingModelSelector(candidates, scoring="roc_auc", random_state=0, **options)


def unsafe(**options):
    """0.1.0 stepped the first by the epoch, and later releases fit it afresh."""
    candidates = {
        "averaged": SGDClassifier(average=True, max_iter=30, tol=None),
        "stump": ExtraTreesClassifier(30, max_depth=1, min_impurity_decrease=9),
    }
    return RisingModelSelector(candidates, scheduler="round-robin", random_state=0, **options)


def reordered(**options):
    """Earlier releases scored it on the probability of the wrong class."""
    quiet = {"verbose": 0, "allow_writing_files": False}
    candidates = [CatBoostClassifier(4, class_names=["yes", "no"], **quiet), GaussianNB()]
    return RisingModelSelector(candidates, scoring="roc_auc", random_state=0, **options)


def search(**options):
    space = {"alpha": loguniform(1e-4, 1)}
    return RisingSearchCV(SGDClassifier(max_iter=20, tol=None), space, random_state=0, **options)


def portfolio(**options):
    return RisingModelSelector(max_units=2, scoring="neg_log_loss", random_state=0, **options)


def objective(trial):
    limit = trial.suggest_float("limit", 0, 1)
    for step in range(1, 6):
        yield limit - 1 / step


def study(folder):
    options = {"study_name": "stored", "direction": "maximize", "load_if_exists": True}
    return optuna.create_study(storage=f"sqlite:///{folder}/study.db", **options)


FLIPPED = np.unique(LABELS)[::-1][np.unique(LABELS, return_inverse=True)[1]]


def shown(selector):
    """What a user sees of a stream."""
    names = ("history_", "best_name_", "best_score_", "running_score_", "n_batches_")
    if hasattr(selector, "changes_"):
        names += ("changes_", "n_updates_", "n_waiting_")
    seen = {name: getattr(selector, name) for name in names}
    return seen | {"n_units": selector.cv_results_["n_units"], "said": selector.predict(ROWS)}


def streams():
    """The later release's are stopped just after a change, and wait for labels."""
    for options in ({}, {"scoring": "roc_auc"}, {"train_all": True}, {"scheduler": "red-ucb"}):
        selector = OnlineRisingSelector([GaussianNB(), SGDClassifier()], random_state=0, **options)
        for labels in [LABELS] * 20 + [FLIPPED] * 5:
            selector.partial_fit(ROWS, labels, classes=np.unique(LABELS))
        if rising_select.__version__ != "0.1.0":
            selector.predict(ROWS, ids=range(len(LABELS)))
        yield selector, shown(selector)


def main(folder):
    warnings.simplefilter("ignore")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    fitted = {
        make.__name__: make(budget=UNITS, checkpoint=folder / make.__name__).fit(ROWS, LABELS)
        for make in (own, unsafe, reordered, search)
    }
    kept = {"checkpoint": folder / "portfolio"}
    if rising_select.__version__ == "0.1.0":
        fitted["portfolio"] = portfolio(budget=UNITS, **kept).fit(TABLE, LABELS)
    else:
        fitted["portfolio"] = portfolio(budget=3 * UNITS, **kept).fit(DATED, LABELS)
        fitted["folded"] = portfolio(budget=2, cv=2, checkpoint=folder / "folded").fit(ROWS, LABELS)
        warm = portfolio(budget=UNITS, warm_start=True, ensemble=True)
        fitted["warm"] = warm.fit(TABLE, LABELS)
        spelt = RisingModelSelector(budget=8, cv=0.2, random_state=0)
        spelt.fit(later_tables()[0], AMOUNTS)
        sample = spelt, [spelt.predict(each) for each in later_tables()]
        (folder / "spelt.pickle").write_bytes(pickle.dumps(sample))
    for name, selector in fitted.items():
        X = pd.DataFrame(DATED) if selector.n_features_in_ > 4 else TABLE
        X = ROWS if selector.n_features_in_ == 3 else X
        method = "predict_proba" if hasattr(selector, "predict_proba") else "decision_function"
        sample = selector, X, method, getattr(selector, method)(X)
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(sample))
    (folder / "streams.pickle").write_bytes(pickle.dumps(list(streams())))
    rising_select.optimize(study(folder), objective, budget=20, max_steps=5)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
