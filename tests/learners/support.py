"""Small data, and short ways to train one candidate."""

import numpy as np
from sklearn.datasets import make_classification, make_regression
from sklearn.metrics import get_scorer

from rising_select._utils._inspect import task_of
from rising_select.training._candidate import Candidate
from rising_select.training._candidate_trainer import Trainer
from rising_select.training._folds import Folds
from rising_select.training._workload import Workload

N_ROWS = 200
TRAIN, VALIDATION = np.arange(160), np.arange(160, N_ROWS)


def classes(n_classes=3):
    X, y = make_classification(N_ROWS, 6, n_informative=4, n_classes=n_classes, random_state=0)
    return X, np.array(list("abcdef"), dtype=object)[y]


def numbers(n_targets=1):
    X, y = make_regression(N_ROWS, 6, n_targets=n_targets, noise=5, random_state=0)
    return X, y / 100


def trainers(estimators, X, y, *, scoring=None, fit_params=None, score_params=None, **options):
    """A trainer for each estimator, all on one worker's folds."""
    options.setdefault("splits", [(TRAIN, VALIDATION)])
    options.setdefault("scorers", {"score": get_scorer(scoring)})
    options |= {"task": task_of(estimators[0]), "score_params": {"score": score_params or {}}}
    folds = Folds(Workload(X=X, y=y, **options))
    return [
        Trainer(folds, Candidate.plan(folds.workload, index, str(index), each, fit_params or {}))
        for index, each in enumerate(estimators)
    ]


def trainer(estimator, X, y, **options):
    return trainers([estimator], X, y, **options)[0]


def moved(trainer):
    """The trainer as another worker loads it."""
    return Trainer.load(Folds(trainer.folds.workload), trainer.candidate, trainer.dump())


def train(trainer, n_units=None):
    """The scores of some more units, or of all that are left. The last model is the one kept."""
    if n_units is None:
        n_units = trainer.candidate.full_units - trainer.n_units
    scores = []
    for _ in range(n_units):
        result = trainer.step(-np.inf)
        scores.append(result.score)
        if result.converged:
            break
    return scores
