"""The stored sample of checkpoint format 1.

`python -m tests.execution.checkpoint.sample` writes it anew. That is for a new format's sample
only: a release that cannot open the old one has broken its users' checkpoints.
"""

import shutil
from pathlib import Path

import numpy as np
from sklearn.linear_model import SGDClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from tests.execution.support import fit

FOLDER = Path(__file__).parent / "checkpoint_v1"
UNITS = 9


def race(folder, budget):
    X = (np.arange(240).reshape(60, 4) ** 2 % 17) / 16
    y = (X[:, 0] + X[:, 2] > X[:, 1] + 0.4).astype(int)
    candidates = {
        "mlp": MLPClassifier((3,), learning_rate_init=0.05),
        "linear": make_pipeline(StandardScaler(), SGDClassifier(alpha=0.01)),
        "broken": DecisionTreeClassifier(max_depth=-3),
    }
    options = {"scoring": "balanced_accuracy", "scheduler": "round-robin", "random_state": None}
    return fit(candidates, (X, y), budget=budget, checkpoint=folder, **options)


if __name__ == "__main__":
    shutil.rmtree(FOLDER, ignore_errors=True)
    race(FOLDER, UNITS)
    (FOLDER / "rising-select.lock").unlink()
