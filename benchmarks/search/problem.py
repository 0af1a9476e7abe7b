"""The data, the two search spaces, and our search on them."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy.stats import loguniform, uniform
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.preprocessing import StandardScaler, scale

from benchmarks.tables import Table
from rising_select import RisingSearchCV

N_STEPS, ROUNDS_PER_STEP = 50, 8

#: A list of choices, or (low, high, whether on a log scale). Whole bounds give whole numbers.
SPACES: dict[str, dict[str, Any]] = {
    "lightgbm": {
        "learning_rate": (0.01, 0.3, True),
        "num_leaves": (4, 256, True),
        "min_child_samples": (2, 100, True),
        "colsample_bytree": (0.3, 1.0, False),
        "subsample": (0.5, 1.0, False),
        "reg_lambda": (1e-3, 100.0, True),
    },
    "mlp": {
        "hidden_layer_sizes": [(32,), (64,), (128,), (256,), (64, 64), (128, 128), (256, 128)],
        "learning_rate_init": (1e-4, 3e-2, True),
        "alpha": (1e-6, 1e-1, True),
        "batch_size": [32, 64, 128, 256],
    },
}


@dataclass(frozen=True)
class Problem:
    """One table, split into the rows that a search gets and a quarter for the test."""

    X: np.ndarray
    y: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray
    classify: bool
    seed: int

    @classmethod
    def of(cls, table: Table, seed: int) -> Self:
        classify = table.task == "classification"
        y = np.unique(table.y, return_inverse=True)[1] if classify else scale(table.y)
        X, X_test, y, y_test = train_test_split(
            table.numeric(), y, random_state=seed, stratify=y if classify else None
        )
        scaler = StandardScaler().fit(X)
        return cls(scaler.transform(X), y, scaler.transform(X_test), y_test, classify, seed)

    def estimator(self, space: str) -> Any:
        if space == "mlp":
            network = MLPClassifier if self.classify else MLPRegressor
            return network(max_iter=N_STEPS, random_state=self.seed)
        booster = LGBMClassifier if self.classify else LGBMRegressor
        settings = {"subsample_freq": 1, "n_jobs": 1, "verbose": -1, "random_state": self.seed}
        return booster(n_estimators=N_STEPS * ROUNDS_PER_STEP, **settings)

    def error(self, model: Any) -> float:
        """One less the accuracy or R², on the test rows."""
        return 1 - model.score(self.X_test, self.y_test)


def distribution(values: Any) -> Any:
    if isinstance(values, list):
        return values
    low, high, log = values
    if isinstance(low, int):
        return sorted(set(np.geomspace(low, high, 30).round().astype(int).tolist()))
    return loguniform(low, high) if log else uniform(low, high - low)


def ours(problem: Problem, space: str, seconds: float, **options: Any) -> RisingSearchCV:
    distributions = {name: distribution(values) for name, values in SPACES[space].items()}
    search = RisingSearchCV(
        problem.estimator(space),
        distributions,
        time_budget=seconds,
        random_state=problem.seed,
        **options,
    )
    with warnings.catch_warnings(action="ignore"):
        return search.fit(problem.X, problem.y)
