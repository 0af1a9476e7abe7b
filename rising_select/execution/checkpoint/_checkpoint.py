"""What a fit needs of the place where its race is kept."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rising_select._record import UnitEvent
from rising_select._utils._pickling import References
from rising_select.execution._job import Saved
from rising_select.execution._ledger import Ledger
from rising_select.execution._pool import WorkerPool
from rising_select.execution.checkpoint._description import Description, Header
from rising_select.validation._store import Predictions


@dataclass(frozen=True)
class StoredRace:
    """The record of a race, in plain data. Models and predictions are only a cache beside it."""

    header: Header
    #: The candidates that came after those of the header.
    joined: list[Description]
    history: list[UnitEvent]


@dataclass(frozen=True)
class Opening:
    """The fit that is to take up a stored race."""

    header: Header
    versions: dict[str, str]
    references: References
    #: Gives a race of any format in today's.
    upgrade: Callable[[StoredRace], StoredRace]


class Checkpoint:
    """What a race has that is not kept: nothing is stored, and nothing is found."""

    keeps = False

    def __init__(self) -> None:
        #: What `open` found.
        self.stored: StoredRace | None = None
        #: The race's own growing list, which begins with the header's candidates.
        self.descriptions: list[Description] = []
        #: The candidates that have a stored model.
        self.models: set[int] = set()

    def read_header(self) -> Header | None:
        """None if there is no race to resume."""
        return None

    def open(self, opening: Opening) -> None:
        """Read the stored race, or say why this fit cannot resume it."""

    def update(self, ledger: Ledger, pool: WorkerPool) -> None:
        """Write what is new, if it is time to."""

    def flush(self, ledger: Ledger, pool: WorkerPool, seconds: float = math.inf) -> None:
        """Write all that is new, but start on no more models once `seconds` have passed."""

    def load(self, candidate: int) -> Saved | None:
        """The candidate's stored state, if there is one that this process can trust."""
        return None

    def load_predictions(self, candidate: int) -> Predictions | None:
        return None

    def keep_delivered(self, delivered: Any) -> None:
        """Note what this fit returns, after `flush`."""

    def load_delivered(self) -> Any:
        """What the last fit returned, if that is kept."""
        return None

    def close(self) -> None:
        """Let other fits use it."""
