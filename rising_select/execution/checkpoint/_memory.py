"""A race kept on its selector, for `warm_start`."""

import math
import time
from dataclasses import dataclass, replace

from rising_select._record import UnitEvent
from rising_select.execution._answers import Kept
from rising_select.execution._job import Saved
from rising_select.execution._ledger import Ledger
from rising_select.execution._pool import WorkerPool
from rising_select.execution._proposals import Proposal
from rising_select.execution.checkpoint._base import Checkpoint, Delivery, Stored
from rising_select.execution.checkpoint._fingerprint import Header, differences, other_versions

#: The selector holds no more of pickled models than this. The others are replayed when needed.
MOST_BYTES = 2**27


@dataclass(frozen=True)
class StoppedRace:
    """All that a checkpoint folder would hold. It is pickled with its selector."""

    header: Header
    versions: dict[str, str]
    history: list[UnitEvent]
    proposals: list[Proposal]
    models: dict[int, Saved]
    delivery: Delivery | None
    answers: Kept


class MemoryCheckpoint(Checkpoint):
    """Starts from `state`, and replaces it when the race stops."""

    keeps = True

    def __init__(self, state: StoppedRace | None) -> None:
        super().__init__()
        self.state = state
        self._saved: dict[int, Saved] = {}

    def recall(self) -> Stored | None:
        return Stored.of(None if self.state is None else self.state.header)

    def open(self, header: Header, versions: dict[str, str]) -> None:
        self._header, self._versions = header, versions
        if (state := self.state) is None:
            return
        if found := differences(state.header, header):
            raise ValueError(
                "warm_start=True goes on with the earlier race, but that had other data, "
                f"candidates or settings: {found}. To start afresh, fit a clone, or set "
                "warm_start=False."
            )
        self.history, self.proposals, self.answers = state.history, state.proposals, state.answers
        if not other_versions(state.versions, versions):
            self._saved, self.models = state.models, set(state.models)
            self.delivery = state.delivery

    def flush(self, ledger: Ledger, pool: WorkerPool, seconds: float = math.inf) -> None:
        if not ledger.history:
            return
        deadline, room = time.monotonic() + seconds, MOST_BYTES
        models: dict[int, Saved] = {}

        def take(candidate: int, saved: Saved | None) -> None:
            nonlocal room
            if saved is None or saved.done > ledger.done[candidate]:
                saved = self._saved.get(candidate)
            if saved is not None and (room := room - len(saved.blob)) >= 0:
                models[candidate] = saved

        # First, so that Ctrl-C among the models loses no unit.
        history, proposals, answers = (
            list(ledger.history),
            list(self.proposals),
            ledger.answers.kept,
        )
        self.state = StoppedRace(
            self._header, self._versions, history, proposals, models, self.delivery, answers
        )
        # The leader, and then those with most to replay.
        waiting = filter(ledger.matters, range(len(ledger.names)))
        for each in sorted(waiting, key=lambda i: (i != ledger.race.best_arm, -ledger.done[i])):
            if room > 0 and time.monotonic() < deadline:
                pool.save([each], take, wait=True)
            if each not in models:
                take(each, None)

    def keep(self, delivery: Delivery) -> None:
        if self.state is not None:
            self.state = replace(self.state, delivery=delivery)

    def load(self, candidate: int) -> Saved | None:
        return self._saved.get(candidate)
