"""The search's sampler, for an Optuna study."""

import threading
from typing import Any

from optuna import Study
from optuna.distributions import BaseDistribution
from optuna.samplers import BaseSampler
from optuna.trial import FrozenTrial

from rising_select._utils._checks import draw_seed
from rising_select.integration._reading import Reading
from rising_select.integration.study._scores import signs_of


class RisingSampler(BaseSampler):
    """Propose settings from a model of all trials so far, paused and pruned ones included.

    This is the sampler of `RisingSearchCV`. It does best under `rising_select.optimize`, and
    also works under `study.optimize` with any pruner or none. With several objectives, it
    learns which settings lie near the front.

    Parameters
    ----------
    seed : int, optional
        A trial's settings follow from this, its number and the other trials. So processes that
        share a study may share a seed.

    Examples
    --------
    >>> import optuna
    >>> study = optuna.create_study(sampler=RisingSampler(seed=0))
    >>> study.optimize(lambda trial: abs(trial.suggest_int("x", 0, 99) - 30), n_trials=30)
    >>> study.best_params
    {'x': 30}
    """

    def __init__(self, seed: int | None = None) -> None:
        self.__setstate__({"seed": draw_seed(seed, "seed")})

    def __getstate__(self) -> dict[str, Any]:
        return {"seed": self._seed}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._seed, self._lock = state["seed"], threading.Lock()
        self._reading: Reading | None = None

    def infer_relative_search_space(
        self, study: Study, trial: FrozenTrial
    ) -> dict[str, BaseDistribution]:
        """Empty: a trial's first suggestion proposes all settings, whichever it will ask for."""
        return {}

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        return {}

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: Any
    ) -> Any:
        pace = vars(study).get("rising_pace") if type(study) is Study else None
        with self._lock:
            reading, self._reading = self._reading, None  # Ctrl-C must not leave half a reading.
            if reading is None or not reading.has_proposed(trial):
                # Called on the class, since under Hyperband the method shows one bracket only.
                trials = Study.get_trials(study, deepcopy=False)
                identity = study.study_name, trials[0].datetime_start, id(pace)
                if reading is None or reading.identity != identity:
                    reading = Reading(identity, self._seed, signs_of(study), pace)
                reading.propose(trial, trials)
            value = reading.value(trial, param_name, param_distribution)
            self._reading = reading
        return value
