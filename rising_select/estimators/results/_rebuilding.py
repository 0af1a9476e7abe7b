"""What a fitted selector keeps in order to train any of its candidates again."""

from dataclasses import dataclass
from typing import Any

from rising_select.estimators._space import with_settings
from rising_select.estimators.inputs._candidates import seeded_clone
from rising_select.estimators.inputs._data import Data
from rising_select.learners._base import Sizing
from rising_select.training._candidate import Candidate
from rising_select.training._folds import Folds
from rising_select.training._trainer import Trainer
from rising_select.training._workload import Workload


@dataclass(frozen=True)
class Recipes:
    """It holds no data and no fitted model."""

    #: By candidate: an estimator, which those of one space share, and the settings to give it.
    parts: list[tuple[Any, dict[str, Any]]]
    seed: int
    sizing: Sizing
    began_earlier: bool

    def estimator(self, index: int) -> Any:
        template, settings = self.parts[index]
        return seeded_clone(with_settings(template, settings) if settings else template, self.seed)

    def train(self, estimator: Any, n_units: int, data: Data, fit_params: dict[str, Any]) -> Any:
        """Train on `data` as far as that many units went in the race."""
        workload = Workload(
            X=data.X,
            y=data.y,
            splits=[],
            scorers={},
            score_params={},
            seed=self.seed,
            raced_sizing=self.sizing,
            began_earlier=self.began_earlier,
        )
        candidate = Candidate.plan(workload, 0, "", estimator, fit_params)
        return Trainer(Folds(workload), candidate).refit(n_units)
