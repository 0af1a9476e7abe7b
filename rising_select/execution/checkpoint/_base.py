"""What a fit needs of the place where its race is kept."""

import math
from dataclasses import dataclass
from typing import Any, Self

from rising_select._record import UnitEvent
from rising_select.execution._answers import Kept
from rising_select.execution._job import Saved
from rising_select.execution._ledger import Ledger
from rising_select.execution._pool import WorkerPool
from rising_select.execution._proposals import Proposal
from rising_select.execution.checkpoint._fingerprint import Header


@dataclass(frozen=True)
class Stored:
    """What a fit must take over from the stored race that it resumes."""

    seed: int
    #: Those that it started with.
    n_candidates: int
    #: The one by which its training was cut into units.
    time_budget: float | None
    has_spaces: bool
    #: Whether 0.1.0 began it.
    began_earlier: bool

    @classmethod
    def of(cls, header: Header | None) -> Self | None:
        if header is None:
            return None
        count, is_old = len(header["candidates"]), "safe_settings" not in header
        return cls(header["seed"], count, header["time_budget"], "spaces" in header, is_old)


@dataclass(frozen=True)
class Delivery:
    """The model that a fit returned, and the seconds of its refit if it had one."""

    candidate: int
    unit: int
    estimator: Any
    refit_seconds: float | None
    #: Set if `unit` lies beyond those that were raced.
    size: dict[str, int] | None = None


class Checkpoint:
    """What a race has that is not kept: nothing is stored, and nothing is found."""

    keeps = False

    def __init__(self) -> None:
        #: The units that were stored.
        self.history: list[UnitEvent] = []
        #: Of the candidates that joined: first the stored ones, then the race's own growing list.
        self.proposals: list[Proposal] = []
        #: The candidates that have a stored model.
        self.models: set[int] = set()
        self.answers: Kept = {}
        #: Of the last fit, where that is kept. It serves again while nothing has beaten it.
        self.delivery: Delivery | None = None

    def recall(self) -> Stored | None:
        """None if there is no race to resume."""
        return None

    def open(self, header: Header, versions: dict[str, str]) -> None:
        """Read the stored race, or say why the fit of this header cannot resume it."""

    def update(self, ledger: Ledger, pool: WorkerPool) -> None:
        """Write what is new, if it is time to."""

    def flush(self, ledger: Ledger, pool: WorkerPool, seconds: float = math.inf) -> None:
        """Write all that is new, but start on no more models once `seconds` have passed."""

    def load(self, candidate: int) -> Saved | None:
        """The candidate's stored state, if there is one that this process can trust."""
        return None

    def keep(self, delivery: Delivery) -> None:
        """Note what this fit returns, after `flush`."""

    def close(self) -> None:
        """Let other fits use it."""
