"""What fifty scored units cost, as a multiple of one plain fit.

python -m benchmarks.stepping [--data FOLDER --table adult] [--families NAME ...]
"""

import argparse
import gc
import statistics
import time
import warnings
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import StandardScaler, scale
from threadpoolctl import threadpool_limits

from benchmarks.tables import load_tables
from rising_select import RisingModelSelector
from rising_select._utils._checks import draw_seed
from rising_select._utils._clone import clone
from rising_select.validation.splits._plain import make_splits

N_UNITS = 50
#: With more than two classes, a round of boosting is a tree for each.
MOST_ROUNDS_OF_MANY_CLASSES = 100

#: Module, start of the class's name, and settings. Stopping rules are off, so that both sides
#: train equally far.
FAMILIES: dict[str, tuple[str, str, dict[str, Any]]] = {
    "lightgbm": ("lightgbm", "LGBM", {"n_estimators": 500, "n_jobs": 1, "verbose": -1}),
    "xgboost": ("xgboost", "XGB", {"n_estimators": 500, "n_jobs": 1}),
    "catboost": (
        "catboost",
        "CatBoost",
        {"iterations": 500, "thread_count": 1, "verbose": 0, "allow_writing_files": False},
    ),
    "hist-boosting": (
        "sklearn.ensemble",
        "HistGradientBoosting",
        {"max_iter": 200, "early_stopping": False},
    ),
    "gradient-boosting": ("sklearn.ensemble", "GradientBoosting", {"n_estimators": 50}),
    "forest": ("sklearn.ensemble", "RandomForest", {"n_estimators": 100}),
    "extra-trees": ("sklearn.ensemble", "ExtraTrees", {"n_estimators": 100}),
    "sgd": ("sklearn.linear_model", "SGD", {"max_iter": 50, "tol": None}),
    "mlp": (
        "sklearn.neural_network",
        "MLP",
        {"hidden_layer_sizes": (32,), "max_iter": 50, "n_iter_no_change": 50},
    ),
    "skorch": (
        "skorch",
        "NeuralNet",
        {"max_epochs": 50, "batch_size": 512, "train_split": None, "verbose": 0},
    ),
}
SIZES = ("n_estimators", "iterations", "max_iter", "max_epochs")


def installed(families: list[str]) -> list[str]:
    return [name for name in families if find_spec(FAMILIES[name][0])]


def has_classes(y: np.ndarray) -> bool:
    return y.dtype.kind == "i"


def build(family: str, X: np.ndarray, y: np.ndarray, seed: int, most: int = 500) -> Any:
    """A model of no more than `most` rounds, trees or epochs."""
    module, name, params = FAMILIES[family]
    kind = getattr(import_module(module), name + ("Classifier" if has_classes(y) else "Regressor"))
    if has_classes(y) and y.max() > 1:
        most = min(most, MOST_ROUNDS_OF_MANY_CLASSES)
    params = params | {size: min(params[size], most) for size in SIZES if size in params}
    if family == "sgd" and has_classes(y):
        params["loss"] = "log_loss"
    if family != "skorch":
        return kind(**params, random_state=seed)
    from torch import nn

    n_outputs, loss = (y.max() + 1, nn.CrossEntropyLoss) if has_classes(y) else (1, nn.MSELoss)
    layers = nn.Sequential(nn.Linear(X.shape[1], 32), nn.ReLU(), nn.Linear(32, n_outputs))
    return kind(layers, criterion=loss, **params)


def as_taken_by(family: str, X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if family != "skorch":
        return X, y
    return X.astype(np.float32), y if has_classes(y) else y.astype(np.float32)[:, None]


def training_rows(X: np.ndarray, y: np.ndarray, seed: int) -> np.ndarray:
    """Those that a selector with this seed trains on."""
    task = "classifier" if has_classes(y) else "regressor"
    return make_splits(None, X, y, task=task, seed=draw_seed(seed), split_params={})[0][0]


def race(estimator: Any, X: np.ndarray, y: np.ndarray, seed: int, scoring: str | None) -> int:
    """Train a lone candidate to its end, and count its units."""
    selector = RisingModelSelector(
        [estimator], budget=N_UNITS, scoring=scoring, refit=False, random_state=seed
    )
    if selector.fit(X, y).cv_results_["status"][0] != "finished":
        raise RuntimeError("The candidate stopped early, so the two sides cannot be compared.")
    return len(selector.history_["unit"])


def cpu_seconds(function: Callable[..., Any], *args: Any) -> float:
    gc.collect()  # or one side would pay for the other's garbage
    started = time.process_time()
    function(*args)
    return time.process_time() - started


def measure(
    estimator: Any, X: np.ndarray, y: np.ndarray, seed: int, scoring: str | None = None
) -> tuple[float, float]:
    """Seconds of one plain fit on the training rows, and of the same training in scored units."""
    train = training_rows(X, y, seed)
    plain = cpu_seconds(clone(estimator).fit, X[train], y[train])
    return plain, cpu_seconds(race, estimator, X, y, seed, scoring)


def warm_up(family: str, X: np.ndarray, y: np.ndarray) -> None:
    """Load all that either side imports on first use."""
    measure(build(family, X, y, 0, most=2), X[:2000], y[:2000], 0)


def load(folder: str | None, name: str) -> tuple[np.ndarray, np.ndarray]:
    if folder is None:
        return make_classification(30_000, 20, n_informative=10, flip_y=0.1, random_state=0)
    tables = {table.name: table for table in load_tables(folder)}
    if name not in tables:
        raise SystemExit(f"Choose a --table among {sorted(tables)}.")
    table = tables[name]
    X = StandardScaler().fit_transform(table.numeric())
    if table.task == "regression":
        return X, scale(table.y)
    return X, np.unique(table.y, return_inverse=True)[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="a folder of tables; by default, synthetic rows")
    parser.add_argument("--table", default="adult")
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--scoring", help="a scorer's name; by default, each model's own score")
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    table = load(args.data, args.table)
    warnings.simplefilter("ignore", ConvergenceWarning)

    print(f"| Family | Plain fit (s) | {N_UNITS} units (s) | Ratio | Range |")
    print("|---|---:|---:|---:|---:|")
    for family in installed(args.families):
        X, y = as_taken_by(family, *table)
        warm_up(family, X, y)  # before the limit, which covers loaded libraries
        with threadpool_limits(1):
            runs = [
                measure(build(family, X, y, seed), X, y, seed, args.scoring)
                for seed in range(args.seeds)
            ]
        plain, stepped = (statistics.median(column) for column in zip(*runs, strict=True))
        ratios = [after / before for before, after in runs]
        ratio, spread = statistics.median(ratios), f"{min(ratios):.2f}–{max(ratios):.2f}"
        print(f"| {family} | {plain:.2f} | {stepped:.2f} | {ratio:.2f} | {spread} |", flush=True)


if __name__ == "__main__":
    main()
