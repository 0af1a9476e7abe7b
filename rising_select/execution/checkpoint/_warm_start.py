"""A race kept on its selector, for `warm_start`."""

import math
import time
from dataclasses import dataclass, field, replace
from typing import Any

from rising_select.execution._job import Saved
from rising_select.execution._ledger import Ledger
from rising_select.execution._pool import WorkerPool
from rising_select.execution.checkpoint._checkpoint import Checkpoint, Opening, StoredRace
from rising_select.execution.checkpoint._description import Header, differences, other_versions
from rising_select.validation._store import Predictions

#: The selector holds no more than this of pickled models, and half as much of predictions. The
#: others are made again when needed.
MOST_BYTES = 2**27


@dataclass(frozen=True)
class WarmState:
    """All that a checkpoint folder would hold. It is pickled with its selector."""

    race: StoredRace
    versions: dict[str, str]
    models: dict[int, Saved] = field(default_factory=dict)
    predictions: dict[int, Predictions] = field(default_factory=dict)
    delivered: Any = None


class WarmCheckpoint(Checkpoint):
    """Starts from `state`, and replaces it when the race stops."""

    keeps = True

    def __init__(self, state: WarmState | None) -> None:
        super().__init__()
        self.state = state

    def read_header(self) -> Header | None:
        return None if self.state is None else self.state.race.header

    def open(self, opening: Opening) -> None:
        state = self.state
        if state is None:
            self._found = WarmState(StoredRace(opening.header, [], []), opening.versions)
            return
        stored = opening.upgrade(state.race)
        if found := differences(stored.header, opening.header):
            raise ValueError(
                "warm_start=True goes on with the earlier race, but that had other data, "
                f"candidates or settings: {found}. To start afresh, fit a clone, or set "
                "warm_start=False."
            )
        if other_versions(state.versions, opening.versions):
            state = replace(state, models={}, delivered=None)
        self._found = replace(state, race=stored, versions=opening.versions)
        self.stored, self.models = stored, set(state.models)

    def flush(self, ledger: Ledger, pool: WorkerPool, seconds: float = math.inf) -> None:
        if not ledger.history:
            return
        deadline, room = time.monotonic() + seconds, MOST_BYTES
        models: dict[int, Saved] = {}

        def take(candidate: int, saved: Saved | None) -> None:
            nonlocal room
            if saved is None or saved.done > ledger.done[candidate]:
                saved = self.load(candidate)
            if saved is not None and (room := room - len(saved.blob)) >= 0:
                models[candidate] = saved

        # First, so that Ctrl-C among the models loses no unit.
        header = self._found.race.header
        race = StoredRace(header, self.descriptions[len(header["candidates"]) :], [*ledger.history])
        predictions = ledger.store.best_within(MOST_BYTES // 2)
        self.state = replace(self._found, race=race, models=models, predictions=predictions)
        # The leader, and then those with most to replay.
        waiting = filter(ledger.matters, range(len(ledger.names)))
        for each in sorted(waiting, key=lambda i: (i != ledger.race.best_arm, -ledger.done[i])):
            if room > 0 and time.monotonic() < deadline:
                pool.save([each], take, wait=True)
            if each not in models:
                take(each, None)

    def load(self, candidate: int) -> Saved | None:
        return self._found.models.get(candidate)

    def load_predictions(self, candidate: int) -> Predictions | None:
        return self._found.predictions.get(candidate)

    def keep_delivered(self, delivered: Any) -> None:
        if self.state is not None:
            self.state = replace(self.state, delivered=delivered)

    def load_delivered(self) -> Any:
        return self._found.delivered
