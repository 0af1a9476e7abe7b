"""What a fitted selector keeps in order to train any of its candidates again."""

from __future__ import annotations

import pickle
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Self

from rising_select._utils._clone import clone
from rising_select.estimators._space import with_settings
from rising_select.estimators.inputs._candidates import seeded_clone

if TYPE_CHECKING:
    from rising_select.estimators._plan import Plan
    from rising_select.estimators._roster import Roster


@dataclass(frozen=True)
class Recipes:
    """It holds no data and no fitted model."""

    #: By candidate: an estimator, which those of one space share, and the settings to give it.
    #: None if it is closed.
    parts: list[Any]
    seed: int
    #: The fields of a `Sizing`. Unpickling the class itself would load the learners.
    sizing: dict[str, Any]

    @classmethod
    def of(cls, plan: Plan, roster: Roster) -> Self:
        # As bytes, so that a pickled selector opens without the libraries of families that lost.
        kept = pickle.dumps if plan.lineup.is_built_in else lambda estimator: estimator
        templates = {each.key: kept(clone(each.given.estimator)) for each in plan.lineup.spaces}
        parts: list[Any] = []
        for entry, candidate, *_ in roster.entrants:
            if candidate is None:
                parts.append(None)
            elif entry.space is None:
                parts.append((candidate.estimator, {}))
            else:
                parts.append((templates[entry.space], {} if entry.is_listed else entry.tuned))
        return cls(parts, plan.workload.seed, asdict(plan.workload.sizing))

    def estimator(self, index: int) -> Any:
        template, settings = self.parts[index]
        template = pickle.loads(template) if isinstance(template, bytes) else template
        return seeded_clone(with_settings(template, settings) if settings else template, self.seed)
