"""Store samples of what users keep: pickles and checkpoints.

Run it once for each release that changes their state, with that release installed:

    python -m tests.stored.make

The samples of an earlier release are never written again.
"""

import pickle
import warnings
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
from scipy.stats import loguniform
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import Ridge, SGDClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rising_select
from rising_select import (
    OnlineRisingSelector,
    Race,
    RisingModelSelector,
    RisingSearchCV,
    SearchSpace,
)
from rising_select.callbacks import Callback, JSONLinesLog, StopAtScore, StopWhenNoImprovement
from rising_select.simulation import Bandit, GaussianNoise, simulate

X = np.arange(40.0).reshape(-1, 1)
Y = np.arange(40) // 20
ROWS = (np.arange(240).reshape(60, 4) ** 2 % 17) / 16
LABELS = (ROWS[:, 0] + ROWS[:, 2] > ROWS[:, 1] + 0.4).astype(int)
TABLE = pd.DataFrame(ROWS).add_prefix("x")
SCHEDULERS = [
    *("auto", "online", "round-robin", "red-ucb", "r-less-ucb", "successive-halving"),
    *("successive-rejects", "r-ucbe", "rising-elimination", "decaying-greedy"),
]
STREAMS = [{}, {"scoring": "f1"}, {"train_all": True}, {"scheduler": "round-robin", "budget": 30}]
CHECKPOINT_UNITS = 12


class Keeper(Callback):
    def on_start(self, progress):
        self.seen = []

    def on_unit(self, event, progress):
        self.seen.append((event, progress))

    on_retire = on_unit


def play(race, n_units):
    """The arms of the next units of a race."""
    arms = []
    while len(arms) < n_units and (arm := race.ask()) is not None:
        race.tell(arm, 0.5 + 0.1 * arm - 0.1 * (arm + 1) / (race.pulls[arm] + 1), seconds=1)
        arms.append(arm)
    return arms


def feed(selector, starts):
    for start in starts:
        selector.partial_fit(ROWS[start : start + 5], LABELS[start : start + 5], classes=[0, 1])
    return selector


def stream(options):
    return OnlineRisingSelector([GaussianNB(), GaussianNB(var_smoothing=1)], **options)


def checkpointed(folder, budget):
    """Races by name, as (selector, data, fit parameters)."""
    options = {"budget": budget, "random_state": 0}
    linear = make_pipeline(StandardScaler(), SGDClassifier(max_iter=20, tol=None))
    space = {"sgdclassifier__alpha": loguniform(1e-4, 1), "sgdclassifier__penalty": ["l1", "l2"]}
    mixed = {"trees": ExtraTreesClassifier(20), "linear": linear}
    weighted = {"sample_weight": 1.0 + np.arange(60) % 3}
    metrics = {"scoring": ["accuracy", "f1"], "refit": "f1", "cv": 3}
    races = {
        "search": (RisingSearchCV(linear, space, **options), ROWS, {}),
        "folds": (RisingModelSelector(mixed, **metrics, **options), TABLE, weighted),
        "portfolio": (RisingModelSelector(**options), TABLE, {}),
    }
    for name, (selector, _, _) in races.items():
        selector.set_params(checkpoint=folder / name)
    return races


def raw_table():
    days = pd.Timestamp("2020-01-13") + pd.to_timedelta(np.arange(60) * 9, "D")
    return TABLE.assign(
        price=[f"${1000 + 900 * each:,.2f}" for each in ROWS[:, 1]],
        day=days.strftime("%d/%m/%Y"),
        city=["Oslo", "Lima", None] * 20,
        note=[f"order {i} came {'late again' if i % 2 else 'on time'}" for i in range(60)],
    )


def warm_search(budget):
    space = {"alpha": loguniform(1e-4, 1)}
    linear = SGDClassifier(max_iter=20, tol=None)
    return RisingSearchCV(linear, space, budget=budget, warm_start=True, random_state=0)


def newer_pickles():
    """Of what 0.1.0 did not have."""
    study = optuna.create_study(sampler=rising_select.RisingSampler(0))
    study.optimize(lambda trial: trial.suggest_float("x", 0, 1), n_trials=15)
    family = {
        "linear": SearchSpace(SGDClassifier(loss="log_loss"), {"alpha": loguniform(1e-4, 1)}),
        "bayes": GaussianNB(),
    }
    options = {"scoring": "f1", "tune_threshold": True, "ensemble": True, "random_state": 0}
    return {
        "warm": warm_search(20).fit(ROWS, LABELS),
        "ensemble": RisingModelSelector(family, budget=20, **options).fit(ROWS, LABELS),
        "raw": RisingModelSelector(budget=3, random_state=0).fit(raw_table(), LABELS),
        "sampled": study,
    }


def amounts():
    """Enough rows for every family, and labels skewed enough for the `-log` forms."""
    table = pd.concat([raw_table()] * 4, ignore_index=True).assign(x3=np.cos(np.arange(240)))
    return table, np.exp(4 * table["x0"] * table["x2"] + 2 * table["x3"])


def close_search():
    space = {"alpha": loguniform(1e-3, 1)}
    options = {"n_candidates": 4, "time_budget": 600, "warm_start": True, "random_state": 0}
    return RisingSearchCV(Ridge(), space, **options)


def newest_pickles():
    """Of what 0.2.0 did not have. Models are stored with what they predicted."""
    table, y = amounts()
    portfolio = rising_select.make_portfolio(table, y)
    del portfolio["catboost"]  # It is optional.
    options = {"max_units": 1, "cv": 3, "random_state": 0}
    served = RisingModelSelector(portfolio, budget=4, **options).fit(table, y)
    families = {}
    for name, space in portfolio.items():
        alone = RisingModelSelector({name: space}, budget=1, ensemble=False, **options)
        model = alone.fit(table, y).best_estimator_
        families[name] = model, model.predict(table)
    return {
        "served": (served, served.predict(table), served.predict_interval(table)),
        "families": families,
        "checked": close_search().fit(ROWS, LABELS),
    }


def pickles():
    keeper = Keeper()
    callbacks = [StopAtScore(2), StopWhenNoImprovement(50), keeper]
    selector = RisingModelSelector([GaussianNB()], callbacks=callbacks, random_state=0).fit(X, Y)
    selector.callbacks.remove(keeper)
    races = {name: Race(4, budget=60, max_units=30, scheduler=name) for name in SCHEDULERS}
    races["timed"] = Race(4, time_budget=60)
    for race in races.values():
        play(race, 25)
    bandit = Bandit([[0.1, 0.5], [0.2, 0.3]], 10, noise=GaussianNoise(0.1))
    search = RisingSearchCV(GaussianNB(), {"var_smoothing": [1e-9]}, random_state=0)
    return {
        "selector": selector,
        "search": search.fit(X, Y),
        "unfitted": RisingSearchCV(GaussianNB(), {"var_smoothing": [1e-9]}, callbacks=[]),
        "portfolio": RisingModelSelector(budget=2, random_state=0).fit(TABLE, LABELS),
        "streams": [feed(stream(options), range(0, 30, 5)) for options in STREAMS],
        "races": races,
        "events": keeper.seen,
        "log": JSONLinesLog("race.jsonl"),
        "study": optuna.create_study(pruner=rising_select.RisingPruner(20, n_warmup_steps=2)),
        "simulation": (bandit, simulate(bandit, "round-robin", random_state=0)),
    }


def main():
    warnings.simplefilter("ignore")
    folder = Path(__file__).with_name(rising_select.__version__)
    folder.mkdir()
    for name, sample in (pickles() | newer_pickles() | newest_pickles()).items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(sample, protocol=5))
    for selector, data, params in checkpointed(folder, CHECKPOINT_UNITS).values():
        selector.fit(data, LABELS, **params)
        (selector.checkpoint / "rising-select.lock").unlink()
        for model in sorted(selector.checkpoint.glob("*.model"))[1:]:  # they are only a cache
            model.unlink()


if __name__ == "__main__":
    main()
