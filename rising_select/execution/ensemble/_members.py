"""From the end of a race to the fitted members of its ensemble."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rising_select._utils._text import describe
from rising_select._utils._warnings import warn
from rising_select.execution._clock import Clock
from rising_select.execution._ledger import Ledger
from rising_select.execution._pool import WorkerPool
from rising_select.execution.ensemble._blend import Blend, choose
from rising_select.execution.ensemble._source import Ensembling
from rising_select.training._workload import Workload

#: A resumed race may spend this share of its time on the responses that it had.
_RECALL_SHARE = 1 / 3


@dataclass(frozen=True)
class Ensemble:
    blend: Blend
    #: By candidate, in the order of the weights.
    models: dict[int, Any]


@dataclass
class Members:
    source: Ensembling
    workload: Workload
    ledger: Ledger
    clock: Clock
    pool: WorkerPool

    def recall(self, stored_models: set[int]) -> None:
        """Fetch the responses of a resumed race, which a checkpoint does not hold."""
        source, until = self.source, self.clock.left() * (1 - _RECALL_SHARE)
        for index in source.shortlist:
            replay = 0.0 if index in stored_models else source.standings[index].spent
            if not self.clock.timed or self.clock.left() - replay > until:
                source.responses[index] = self.pool.deliver("response", self.ledger.job(index))[0]

    def deliver(self, winner: dict[int, Any], *, refit: bool) -> Ensemble | None:
        """None if no mean is known to be as good as the `winner`, which is fitted already."""
        known, models = self.source.known(), dict(winner)
        while known and (blend := self._choose(known)) is not None:
            for index in blend.weights:
                if index not in models:
                    models[index] = self._fetch(index, refit=refit)
            if not (lost := [i for i in blend.weights if not self._can_vote(models[i])]):
                return Ensemble(blend, {index: models[index] for index in blend.weights})
            left_out = (
                set(lost) if self.clock.has_grace() else known.keys() - models.keys() | {*lost}
            )
            known = {index: each for index, each in known.items() if index not in left_out}
        return None

    def _choose(self, known: dict[int, np.ndarray]) -> Blend | None:
        race = self.ledger.race
        try:
            blend = choose(self.source.validation, known, cuts=self.workload.tunes_threshold)
        except Exception as error:
            if self.workload.raise_errors:
                raise
            warn(
                f"The scoring failed on a mean of predictions ({describe(error)}), so ensemble_ "
                "is the winner alone. It may call only predict and predict_proba, on its X."
            )
            return None
        return blend if race.best_arm in known or blend.score >= (race.best_score or 0.0) else None

    def _fetch(self, index: int, *, refit: bool) -> Any:
        """Trained on all rows if there is time, and else as it was in the race."""
        job, clock = self.ledger.job(index), self.clock
        seconds = self.source.standings[index].best.refit_seconds or 0.0
        if not clock.has_grace():
            return None
        try:
            how: Any = "refit" if refit and seconds <= clock.left() else "snapshot"
            return self.pool.deliver(how, job)[0]
        except Exception as error:
            if self.workload.raise_errors:
                raise
            warn(
                f"The refit of {self.ledger.names[index]!r} failed ({describe(error)}), so the "
                "ensemble does without it. error_score='raise' shows the traceback."
            )
            return None

    def _can_vote(self, model: Any) -> bool:
        """A model of one fold may have missed a class."""
        classes = self.source.validation.classes
        return model is not None and (classes is None or np.array_equal(model.classes_, classes))
