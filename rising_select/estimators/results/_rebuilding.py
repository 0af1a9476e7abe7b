"""What a fitted selector keeps in order to train any of its candidates again."""

import pickle
from dataclasses import dataclass
from typing import Any, Self

from rising_select._utils._clone import clone
from rising_select.estimators._plan import Plan
from rising_select.estimators._roster import Roster
from rising_select.estimators._space import with_settings
from rising_select.estimators.inputs._candidates import seeded_clone
from rising_select.learners._base import Sizing
from rising_select.training._candidate import Candidate
from rising_select.training._candidate_trainer import Trainer
from rising_select.training._folds import Folds
from rising_select.training._workload import Workload


@dataclass(frozen=True)
class Recipes:
    """It holds no data and no fitted model."""

    #: By candidate: an estimator, which those of one space share, and the settings to give it.
    #: None if it is closed.
    parts: list[Any]
    seed: int
    sizing: Sizing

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
        return cls(parts, plan.workload.seed, plan.workload.sizing)

    def estimator(self, index: int) -> Any:
        template, settings = self.parts[index]
        template = pickle.loads(template) if isinstance(template, bytes) else template
        return seeded_clone(with_settings(template, settings) if settings else template, self.seed)

    def trainer(self, estimator: Any, X: Any, y: Any, fit_params: dict[str, Any]) -> Trainer:
        """One for these rows, whose units go as far as they did in the race."""
        options: dict[str, Any] = {"splits": [], "scorers": {}, "score_params": {}}
        workload = Workload(X=X, y=y, seed=self.seed, raced_sizing=self.sizing, **options)
        return Trainer(Folds(workload), Candidate.plan(workload, 0, "", estimator, fit_params))
