"""The mean of the models that were validated: one from each fold, at the best unit."""

from collections.abc import Sequence

import numpy as np

from rising_select._record import UnitEvent
from rising_select.delivery._base import Delivery, Model
from rising_select.delivery._voting import vote
from rising_select.training._workload import Keep
from rising_select.validation.splits._plain import FEWEST_FOLDS

#: Roughly what it takes to get a fold's model out of the race: for any, and for each of its bytes.
_SECONDS_EACH, _SECONDS_PER_BYTE = 0.004, 1.5e-8


def suits_a_bag(splits: Sequence[tuple[np.ndarray, np.ndarray]], n_rows: int) -> bool:
    """Whether most folds train on each row. Those that go forwards in time lack the latest."""
    if len(splits) < FEWEST_FOLDS:
        return False
    trained = np.bincount(np.concatenate([train for train, _ in splits]), minlength=n_rows)
    return bool(2 * trained.min() > len(splits))


class Bag(Delivery):
    name, keep = "bag", Keep(every_fold=True)

    def __init__(self, *, is_ours: bool = False) -> None:
        """If it `is_ours`, it may be of this package's classes."""
        self._is_ours = is_ours

    def seconds_for(self, best: UnitEvent) -> float:
        n_bytes = np.nan_to_num(best._costs["model_size"]) if best._costs else 0.0
        fetching = len(self.race.workload.splits) * (_SECONDS_EACH + _SECONDS_PER_BYTE * n_bytes)
        return fetching + self.race.clock.replays.get(best.candidate, 0.0)

    def model_of(self, candidate: int) -> Model:
        race = self.race
        if (earlier := race.earlier_model(self.name, candidate)) is not None:
            return earlier
        models, classes = race.pool.deliver("best_models", race.job(candidate)), race.classes
        named = {f"fold-{fold}": each for fold, each in enumerate(models)}
        if classes is not None:  # A rare class may be missing from a fold.
            whole = {k: each for k, each in named.items() if np.array_equal(each.classes_, classes)}
            named = whole or named
        bag = vote(named, None, race.workload.y, is_ours=self._is_ours)
        return Model(
            way=self.name, candidate=candidate, unit=race.best(candidate).unit, estimator=bag
        )
