"""Rules that end a race before its budget does."""

from dataclasses import KW_ONLY, dataclass

from rising_select._utils._checks import check_count, is_number
from rising_select.callbacks._base import Callback, Progress, UnitEvent


class _StopRule(Callback):
    """It goes by the progress alone, so a resumed race may stop at its start."""

    def on_start(self, progress: Progress) -> bool:
        return self._is_met(progress)

    def on_unit(self, event: UnitEvent, progress: Progress) -> bool:
        return self._is_met(progress)

    def _is_met(self, progress: Progress) -> bool:
        raise NotImplementedError


@dataclass(frozen=True)
class StopAtScore(_StopRule):
    """Stop as soon as a candidate is good enough.

    Parameters
    ----------
    target : float
        Stop at this score or above; in a study that minimizes, at this score or below.
        scikit-learn negates losses, so a log loss of 0.2 is a target of -0.2.
    """

    target: float

    def __post_init__(self) -> None:
        if not is_number(self.target):
            raise ValueError(f"target must be a finite number, got {self.target!r}.")

    def _is_met(self, progress: Progress) -> bool:
        best = progress.best_score
        return best is not None and _gain(self.target, best, progress) >= 0


@dataclass(frozen=True)
class StopWhenNoImprovement(_StopRule):
    """Stop when the best score of the whole race has stalled.

    Parameters
    ----------
    patience : int
        Stop once this many units in a row, of any candidates, have not improved the best
        score. First units count too, so choose more than the number of candidates.
    min_delta : float, default=0.0
        Those units together must gain more than this to count as an improvement.
    """

    patience: int
    _: KW_ONLY
    min_delta: float = 0.0

    def __post_init__(self) -> None:
        check_count("patience", self.patience)
        if not is_number(self.min_delta) or self.min_delta < 0:
            raise ValueError(f"min_delta must be a number of at least 0, got {self.min_delta!r}.")

    def _is_met(self, progress: Progress) -> bool:
        earlier = progress._best_scores[max(progress.n_units - self.patience, 0)]
        if earlier is None or progress.best_score is None:
            return False
        return _gain(earlier, progress.best_score, progress) <= self.min_delta


def _gain(old: float, new: float, progress: Progress) -> float:
    return new - old if progress.maximize else old - new
