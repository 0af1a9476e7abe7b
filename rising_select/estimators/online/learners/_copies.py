"""Other models of one candidate, which take its place only by doing better on later rows."""

import math
from dataclasses import dataclass, field
from typing import Any

_MOST_KEPT = 4
# A copy takes over with a lead of this many standard deviations, less `_DOUBT` for each score.
_PROOF, _FRESH_PROOF, _DOUBT = 6.0, 3.0, 0.25
TRIAL = 6  # the turns that a fresh model has to win in


@dataclass(eq=False)
class Copy:
    """A model as it was earlier, or one that trains for the length of a trial."""

    model: Any
    age: int  # the batches that it has learned
    noise: float  # of one row's score
    level: float = math.nan  # its mean score then
    n_calm: int = 1  # the batches without a change that led up to it
    batch: int = 0  # when it was last in use
    trial: float = 0  # the turns that are left of it
    lead: float = 0.0

    def wins(self, score: float, rival: float, n_rows: int, noise: float) -> bool:
        """Take its next score, and that of the model in use. The test is Page's CUSUM."""
        noise = max(self.noise, noise) / math.sqrt(n_rows)
        # It must also be nearly as good as it was. In a slow change it would otherwise win again
        # and again, and undo what the other has learned.
        gain = score - (max(rival, self.level - noise) if score < self.level - noise else rival)
        step = gain / noise if noise else 2 * (gain > 0) - (gain < 0)
        self.lead = max(self.lead + step - _DOUBT, 0)
        return self.lead > (_FRESH_PROOF if self.trial else _PROOF)


@dataclass
class Copies:
    latest: Copy | None = None  # from the last time that all was calm
    kept: list[Copy] = field(default_factory=list)  # from before earlier changes
    fresh: Copy | None = None

    def all(self) -> list[Copy]:
        return [each for each in (self.latest, *self.kept, self.fresh) if each is not None]

    def keep(self, batch: int) -> None:
        """Keep the latest, and those that served longest and last. A burst's models go first."""
        if self.latest is not None:
            start = self.latest.batch - self.latest.n_calm + 1  # The one in use then is outdated.
            self.kept.sort(
                key=lambda each: (each.batch == start, (batch - each.batch) / each.n_calm)
            )
            self.kept, self.latest = [self.latest, *self.kept[: _MOST_KEPT - 1]], None
