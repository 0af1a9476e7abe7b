"""What a worker is sent. A unit's result comes back as a `UnitEvent`."""

import math
from dataclasses import dataclass, field

from rising_select.validation.splits._plain import Split


@dataclass(frozen=True)
class Job:
    """Where a candidate stands: enough for any worker to rebuild it and go on."""

    candidate: int
    done: int  # units told so far
    #: The unit whose model may have to be returned. Unless all are kept, only the leader has one.
    best_unit: int | None = None
    #: The best score so far: the race's, or where all are kept the candidate's own.
    to_beat: float = -math.inf
    #: The candidates whose models are likely to be asked for, and are let go of last.
    wanted: tuple[int, ...] = field(default=(), compare=False)
    #: For a curve on a split beyond the race's own: its number, and its rows.
    fold: tuple[int, Split] | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True)
class Saved:
    """A candidate's pickled training state after `done` units."""

    done: int
    best_unit: int | None
    best_score: float
    blob: bytes = field(repr=False)
    seconds: float = 0.0  # that pickling took
