"""What fifty scored units cost, as a multiple of one plain fit.

python -m benchmarks.stepping [--data FOLDER --table adult] [--families NAME ...]
"""

import argparse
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
from sklearn.metrics import get_scorer
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from benchmarks.tables import load_tables
from rising_select._utils._clone import clone
from rising_select.training._candidate import Candidate
from rising_select.training._folds import Folds
from rising_select.training._trainer import Trainer
from rising_select.training._workload import Workload

N_UNITS = 50
TARGET = 1.5
SHORTEST_JUDGED = 0.5  # seconds

#: Module, class and settings. Stopping rules are off, so that both sides train equally far.
FAMILIES: dict[str, tuple[str, str, dict[str, Any]]] = {
    "lightgbm": ("lightgbm", "LGBMClassifier", {"n_estimators": 500, "n_jobs": 1, "verbose": -1}),
    "xgboost": ("xgboost", "XGBClassifier", {"n_estimators": 500, "n_jobs": 1}),
    "catboost": (
        "catboost",
        "CatBoostClassifier",
        {"iterations": 500, "thread_count": 1, "verbose": 0, "allow_writing_files": False},
    ),
    "hist-boosting": (
        "sklearn.ensemble",
        "HistGradientBoostingClassifier",
        {"max_iter": 200, "early_stopping": False},
    ),
    "gradient-boosting": ("sklearn.ensemble", "GradientBoostingClassifier", {"n_estimators": 50}),
    "forest": ("sklearn.ensemble", "RandomForestClassifier", {"n_estimators": 100}),
    "sgd": (
        "sklearn.linear_model",
        "SGDClassifier",
        {"loss": "log_loss", "max_iter": 50, "tol": None},
    ),
    "mlp": (
        "sklearn.neural_network",
        "MLPClassifier",
        {"hidden_layer_sizes": (32,), "max_iter": 50, "n_iter_no_change": 50},
    ),
    "skorch": ("skorch", "NeuralNetClassifier", {"max_epochs": 50, "batch_size": 512}),
}


def installed(families: list[str]) -> list[str]:
    return [name for name in families if find_spec(FAMILIES[name][0])]


def build(family: str, X: np.ndarray, y: np.ndarray, seed: int) -> Any:
    module, name, params = FAMILIES[family]
    kind = getattr(import_module(module), name)
    if family != "skorch":
        return kind(**params, random_state=seed)
    from torch import nn

    layers = nn.Sequential(nn.Linear(X.shape[1], 32), nn.ReLU(), nn.Linear(32, y.max() + 1))
    return kind(layers, criterion=nn.CrossEntropyLoss, train_split=None, verbose=0, **params)


def holdout(n_rows: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    order = np.random.default_rng(seed).permutation(n_rows)
    return np.sort(order[n_rows // 5 :]), np.sort(order[: n_rows // 5])


def trainers_of(
    estimators: list[Any], X: np.ndarray, y: np.ndarray, seed: int, scoring: str | None = None
) -> list[Trainer]:
    workload = Workload(
        task="classifier",
        X=X,
        y=y,
        splits=[holdout(len(y), seed)],
        scorers={"score": get_scorer(scoring)},
        score_params={},
        n_slices=N_UNITS,
        seed=seed,
    )
    folds = Folds(workload)
    return [
        Trainer(folds, Candidate.plan(workload, i, str(i), each, {}))
        for i, each in enumerate(estimators)
    ]


def step_through(trainer: Trainer) -> None:
    """All that a race does for one candidate: split, train, score, keep and hand back the best."""
    best = -np.inf
    for _ in range(trainer.candidate.full_units):
        result = trainer.step(best)
        best = max(best, result.score)
        if result.converged:
            raise RuntimeError("The candidate stopped early, so the two sides cannot be compared.")
    trainer.best_model()


def cpu_seconds(function: Callable[..., Any], *args: Any) -> float:
    started = time.process_time()
    function(*args)
    return time.process_time() - started


def measure(
    family: str, X: np.ndarray, y: np.ndarray, seed: int, scoring: str | None
) -> tuple[float, float]:
    """Seconds of one plain fit on the training rows, and of the same training in scored units."""
    X = X.astype(np.float32) if family == "skorch" else X
    estimator = build(family, X, y, seed)
    train = holdout(len(y), seed)[0]
    plain = cpu_seconds(clone(estimator).fit, X[train], y[train])
    return plain, cpu_seconds(step_through, *trainers_of([estimator], X, y, seed, scoring))


def load(folder: str | None, name: str) -> tuple[np.ndarray, np.ndarray]:
    if folder is None:
        return make_classification(30_000, 20, n_informative=10, flip_y=0.1, random_state=0)
    tables = {table.name: table for table in load_tables(folder) if table.task == "classification"}
    if name not in tables:
        raise SystemExit(f"Choose a --table among the classification tables {sorted(tables)}.")
    X = StandardScaler().fit_transform(tables[name].numeric())
    return X, np.unique(tables[name].y, return_inverse=True)[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="a folder of tables; by default, synthetic rows")
    parser.add_argument("--table", default="adult")
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--scoring", help="a scorer's name; by default, each model's own score")
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    X, y = load(args.data, args.table)
    warnings.simplefilter("ignore", ConvergenceWarning)

    print(f"| Family | Plain fit (s) | {N_UNITS} units (s) | Ratio | Range | At most {TARGET}× |")
    print("|---|---:|---:|---:|---:|---|")
    for family in installed(args.families):
        import_module(FAMILIES[family][0])  # before the limit, which covers loaded libraries
        with threadpool_limits(1):
            runs = [measure(family, X, y, seed, args.scoring) for seed in range(args.seeds)]
        plain, stepped = (statistics.median(column) for column in zip(*runs, strict=True))
        ratios = [after / before for before, after in runs]
        ratio = statistics.median(ratios)
        verdict = "too short" if plain < SHORTEST_JUDGED else "yes" if ratio <= TARGET else "no"
        spread = f"{min(ratios):.2f}–{max(ratios):.2f}"
        print(
            f"| {family} | {plain:.2f} | {stepped:.2f} | {ratio:.2f} | {spread} | {verdict} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
