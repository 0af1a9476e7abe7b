"""Choose a model on a budget."""

import importlib
from typing import TYPE_CHECKING, Any

from rising_select import _upgrade

if TYPE_CHECKING:
    from rising_select.estimators._online import OnlineRisingSelector
    from rising_select.estimators._search import RisingSearchCV
    from rising_select.estimators._selector import RisingModelSelector
    from rising_select.estimators._space import SearchSpace
    from rising_select.estimators.portfolio._portfolio import make_portfolio
    from rising_select.integration._optimize import optimize
    from rising_select.integration._pruner import RisingPruner
    from rising_select.integration._sampler import RisingSampler
    from rising_select.race import Race

__version__ = "0.3.0"
__all__ = [
    "OnlineRisingSelector",
    "Race",
    "RisingModelSelector",
    "RisingPruner",
    "RisingSampler",
    "RisingSearchCV",
    "SearchSpace",
    "make_portfolio",
    "optimize",
]

# Loaded on first use, since a served model needs neither the race nor Optuna.
_HOMES = {
    "OnlineRisingSelector": "estimators._online",
    "Race": "race",
    "RisingModelSelector": "estimators._selector",
    "RisingPruner": "integration._pruner",
    "RisingSampler": "integration._sampler",
    "RisingSearchCV": "estimators._search",
    "SearchSpace": "estimators._space",
    "make_portfolio": "estimators.portfolio._portfolio",
    "optimize": "integration._optimize",
}
_SUBMODULES = ("callbacks", "learners", "plotting", "schedulers", "simulation", "tables")

_upgrade.install()


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return importlib.import_module(f"{__name__}.{name}")
    if name in _HOMES:
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_SUBMODULES, "__version__"]
