"""Test error of the built-in portfolio over AutoGluon's, at the same time limit on one thread.

    python -m benchmarks.raw_tables [FOLDER] --run ours ours-ensemble
    OTHER_PYTHON -m benchmarks.raw_tables [FOLDER] --run autogluon autogluon-bagged

AutoGluon needs an environment of its own. Each run is a file under --out, and is not run again.
Every call ends with a report of the runs that are there.
"""

import argparse
import json
import pickle
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

from benchmarks.tables import Table, load_tables

MOST_ROWS, MOST_TEST_ROWS = 20_000, 10_000
METRICS = {"binary": "roc_auc", "multiclass": "log_loss", "regression": "root_mean_squared_error"}
#: Added to both errors, so that a table which everyone solves does not rule the mean.
FLOORS = {"binary": 0.005, "multiclass": 0.02, "regression": 0.0}
#: What predicts, and the bytes that it takes to store.
Ready = tuple[Callable[[pd.DataFrame], Any], int]


def ours(task: str, X: Any, y: Any, seconds: float, seed: int, **options: Any) -> Any:
    from rising_select import RisingModelSelector

    selector = RisingModelSelector(
        time_budget=seconds,
        task="regression" if task == "regression" else "classification",
        scoring=("" if task == "binary" else "neg_") + METRICS[task],
        random_state=seed,
        **options,
    ).fit(X, y)

    def ready() -> Ready:
        model = getattr(selector, "ensemble_", selector.best_estimator_)
        predict = selector.predict if task == "regression" else selector.predict_proba
        return predict, len(pickle.dumps(model))

    return ready


def autogluon(task: str, X: Any, y: Any, seconds: float, seed: int, *, presets: str) -> Any:
    from autogluon.tabular import TabularPredictor

    folder = tempfile.TemporaryDirectory()
    predictor = TabularPredictor(
        "target", problem_type=task, eval_metric=METRICS[task], path=folder.name, verbosity=0
    )
    limits = {"time_limit": seconds, "num_cpus": 1, "num_gpus": 0}
    predictor.fit(X.assign(target=y), presets=presets, raise_on_no_models_fitted=False, **limits)
    if not predictor.model_names():
        return None

    def ready() -> Ready:
        """Only the models that predict, and those in memory, as one would deploy them."""
        predictor.delete_models(models_to_keep="best", dry_run=False)
        predictor.save_space()
        predictor.persist()
        size = sum(path.stat().st_size for path in Path(folder.name).rglob("*") if path.is_file())
        if task == "regression":
            return predictor.predict, size
        return (lambda X: predictor.predict_proba(X).sort_index(axis=1)), size

    return ready


OURS = {"ours": partial(ours, ensemble=False), "ours-ensemble": partial(ours, ensemble=True)}
RIVALS = {
    "autogluon": partial(autogluon, presets="medium_quality"),
    "autogluon-bagged": partial(autogluon, presets="best_quality_v150"),
}


def task_of(y: pd.Series) -> str:
    if pd.api.types.is_numeric_dtype(y) and y.nunique() > 10:
        return "regression"
    return "binary" if y.nunique() == 2 else "multiclass"


def error_of(task: str, y: pd.Series, classes: np.ndarray, predicted: Any) -> float:
    if task == "regression":
        return metrics.root_mean_squared_error(y, predicted)
    if task == "binary":
        return 1 - metrics.roc_auc_score(y == classes[1], np.asarray(predicted)[:, 1])
    chance_of_truth = (np.asarray(predicted, float) * (y.to_numpy()[:, None] == classes)).sum(1)
    return -np.log(chance_of_truth.clip(1e-6)).mean()


def measure(method: str, table: Table, seconds: float, seed: int) -> dict[str, Any]:
    task = task_of(table.y)
    strata = None if task == "regression" else table.y
    X, X_test, y, y_test = train_test_split(
        table.X, table.y, test_size=0.3, random_state=seed, stratify=strata
    )
    X, y = X.head(MOST_ROWS), y.head(MOST_ROWS)
    X_test, y_test = X_test.head(MOST_TEST_ROWS), y_test.head(MOST_TEST_ROWS)
    began = time.perf_counter()
    ready = (OURS | RIVALS)[method](task, X, y, seconds, seed)
    result = {"task": task, "seconds": time.perf_counter() - began}
    if ready is None:  # no model in time
        return result | {"error": np.nan}
    predict, size = ready()
    began = time.perf_counter()
    predicted = predict(X_test)
    result |= {"predict_seconds": time.perf_counter() - began, "megabytes": size / 1e6}
    return result | {"error": float(error_of(task, y_test, np.unique(y), predicted))}


def report(runs: pd.DataFrame) -> None:
    """Geometric means, against the preset that does better where both have a model."""
    runs = runs.assign(log=np.log(runs["error"] + runs["task"].map(FLOORS)))
    logs = runs.pivot_table("log", ["table", "seed"], "method")
    if (rivals := logs.filter(RIVALS).dropna()).size:
        rival = rivals.mean().idxmin()
        ratios = logs.sub(logs[rival], axis=0).drop(columns=rival).groupby("table").mean()
        ratios.loc["all"] = ratios.mean()
        print(f"Error over that of {rival}\n{np.exp(ratios).round(3).to_string()}\n")
    costs = {"seconds": ["mean", "max"], "predict_seconds": "median", "megabytes": "median"}
    print(runs.groupby("method").agg(costs).round(2).to_string())


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", help="CSV files with a column 'target'")
    parser.add_argument("--run", nargs="*", choices=list(OURS | RIVALS), default=list(OURS))
    parser.add_argument("--seconds", type=float, default=20.0)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--out", type=Path, default=Path("bench-results/raw-tables"))
    args = parser.parse_args(argv)

    tables, runs = load_tables(args.folder), []
    for seed in range(args.seeds):
        for table in tables:
            for method in OURS | RIVALS:
                path = args.out / method / f"{table.name}-{args.seconds:g}s-{seed}.json"
                if method in args.run and not path.exists():
                    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
                        result = measure(method, table, args.seconds, seed)
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_text(json.dumps(result))
                if path.exists():
                    key = {"method": method, "table": table.name, "seed": seed}
                    runs.append(key | json.loads(path.read_text()))
    if not runs:
        raise SystemExit(f"{args.out} holds no runs of {args.seconds:g} seconds on these tables.")
    report(pd.DataFrame(runs))


if __name__ == "__main__":
    main()
