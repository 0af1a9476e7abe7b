"""What follows a fit: its loss, its error bars, its speed, and a new fit on more rows.

    python -m benchmarks.production MEASURE [FOLDER] --seconds 12 --folds 0 1 2

FOLDER has a CSV file for each table, with the label in `target`, and each row's test fold in `fold`
if it has folds of its own.
"""

import argparse
import pickle
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import lightgbm
import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder
from threadpoolctl import threadpool_limits

from benchmarks.raw_tables import error_of, task_of
from benchmarks.tables import Table, load_tables
from rising_select import RisingModelSelector

SCORING = {
    "binary": "roc_auc",
    "multiclass": "neg_log_loss",
    "regression": "neg_root_mean_squared_error",
}
COVERAGE, QUANTILE, MOST_ROWS_OF_SMALL = 0.9, 0.9, 5000
Figures = dict[str, float] | None


class Split(NamedTuple):
    X: pd.DataFrame
    y: pd.Series
    X_test: pd.DataFrame
    y_test: pd.Series
    task: str
    seconds: float
    fold: int

    def selector(self, **options: Any) -> RisingModelSelector:
        usual = {"scoring": SCORING[self.task], "time_budget": self.seconds}
        return RisingModelSelector(**usual | options, random_state=self.fold)

    def by_hand(self, **settings: Any) -> Any:
        encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
        strings = encoder, make_column_selector(dtype_exclude="number")
        kind = lightgbm.LGBMRegressor if self.task == "regression" else lightgbm.LGBMClassifier
        booster = kind(n_estimators=300, n_jobs=1, verbose=-1, **settings)
        steps = make_column_transformer(strings, remainder="passthrough"), booster
        return make_pipeline(*steps).fit(self.X, self.y)

    def error(self, model: Any) -> float:
        predict = model.predict if self.task == "regression" else model.predict_proba
        return error_of(self.task, self.y_test, np.unique(self.y), predict(self.X_test))


def split_of(table: Table, task: str, seconds: float, fold: int) -> Split:
    X, y = table.X.copy(), table.y
    folds = X.pop("fold") if "fold" in X else np.random.default_rng(0).permutation(len(X)) % 3
    is_test = folds == fold
    return Split(X[~is_test], y[~is_test], X[is_test], y[is_test], task, seconds, fold)


def quantile(split: Split) -> Figures:
    if split.task != "regression":
        return None
    scoring = metrics.make_scorer(
        metrics.mean_pinball_loss, alpha=QUANTILE, greater_is_better=False
    )
    ours = split.selector(scoring=scoring).fit(split.X, split.y)
    theirs = split.by_hand(objective="quantile", alpha=QUANTILE)
    losses = [scoring(model, split.X_test, split.y_test) for model in (ours, theirs)]
    covered = np.mean(split.y_test <= ours.predict(split.X_test))
    return {"loss over LightGBM's": losses[0] / losses[1], "labels below": covered}


def expected(split: Split) -> Figures:
    if split.task != "binary" or len(split.y) > MOST_ROWS_OF_SMALL:
        return None
    selector = split.selector().fit(split.X, split.y)
    score, (value, low, high) = selector.score(split.X_test, split.y_test), selector.expected_score_
    return {
        "expected - test": value - score,
        "validation - test": selector._ensemble_score - score,
        "half width": (high - low) / 2,
    }


def noise(split: Split) -> Figures:
    if len(split.y) > MOST_ROWS_OF_SMALL:
        return None
    shuffled = np.random.default_rng(split.fold).permutation(split.y)
    selector = split.selector().fit(split.X, shuffled)
    return {"reaches the baseline": selector.expected_score_.low <= selector.baseline_score_}


def interval_score(y: np.ndarray, low: Any, high: Any) -> float:
    missed = np.maximum(low - y, 0) + np.maximum(y - high, 0)
    return float(np.mean(high - low + 2 / (1 - COVERAGE) * missed))


def intervals(split: Split) -> Figures:
    """The best constant interval is chosen on the test rows, and need not be centred."""
    if split.task != "regression":
        return None
    selector, y = split.selector().fit(split.X, split.y), split.y_test.to_numpy()
    low, high = selector.predict_interval(split.X_test, COVERAGE).T
    errors = y - selector.predict(split.X_test)
    constant = interval_score(
        errors, *np.quantile(errors, [0.5 - COVERAGE / 2, 0.5 + COVERAGE / 2])
    )
    return {
        "covered": np.mean((low <= y) & (y <= high)),
        "score over a constant's": interval_score(y, low, high) / constant,
    }


def seconds_to_predict(model: Any, X: pd.DataFrame, n_rows: int) -> float:
    timings = []
    for start in range(21 if n_rows < 1000 else 1):
        rows = X.iloc[np.arange(start, start + n_rows) % len(X)]
        began = time.perf_counter()
        model.predict(rows)
        timings.append(time.perf_counter() - began)
    return float(np.median(timings))


def serving(split: Split, sizes: tuple[int, ...] = (1, 100, 100_000)) -> Figures:
    selector, mark = split.selector().fit(split.X, split.y), split.by_hand()
    figures = {"MB": len(pickle.dumps(selector)) / 1e6}
    for size in sizes:
        usual = seconds_to_predict(mark, split.X_test, size)
        figures[f"{size:,}: ms by hand"] = 1000 * usual
        for name, model in {"winner": selector.best_estimator_, "ensemble": selector}.items():
            figures[f"{size:,}: {name}"] = seconds_to_predict(model, split.X_test, size) / usual
    return figures


def retraining(split: Split) -> Figures:
    """The earlier race has three quarters of the rows, and six times the seconds."""
    old = np.random.default_rng(split.fold).random(len(split.y)) < 0.75
    earlier = split.selector(time_budget=6 * split.seconds).fit(split.X[old], split.y[old])
    error = split.error(split.selector().fit(split.X, split.y, start_from=earlier))
    afresh = (split.selector(time_budget=n * split.seconds).fit(split.X, split.y) for n in (1, 4))
    as_long, longer = map(split.error, afresh)
    return {"error over afresh": error / as_long, "over afresh in 4 times as long": error / longer}


MEASURES: dict[str, Callable[[Split], Figures]] = {
    each.__name__: each for each in (quantile, expected, noise, intervals, serving, retraining)
}


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("measure", choices=list(MEASURES))
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--seconds", type=float, default=12.0)
    parser.add_argument("--folds", type=int, nargs="+", default=[0])
    parser.add_argument("--tables", nargs="+", default=[""], help="the starts of their names")
    args = parser.parse_args(argv)

    tasks, runs = {}, []
    if args.folder is not None and (args.folder / "published.csv").exists():
        tasks = pd.read_csv(args.folder / "published.csv").groupby("table")["task"].first()
    for table in load_tables(args.folder, without=["published"]):
        task = tasks.get(table.name) or task_of(table.y)
        for fold in args.folds if table.name.startswith(tuple(args.tables)) else ():
            with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
                figures = MEASURES[args.measure](split_of(table, task, args.seconds, fold))
            runs += [{"table": table.name} | figures] if figures else []
    if not runs:
        raise SystemExit(f"No table suits the measure {args.measure!r}.")
    means = pd.DataFrame(runs).groupby("table").mean()
    print(pd.concat([means, means.agg(["mean", "median"])]).round(4).to_string())


if __name__ == "__main__":
    main()
