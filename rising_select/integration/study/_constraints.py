"""What trials say about their constraints."""

from collections.abc import Callable, Mapping, Sequence

from optuna.samplers import BaseSampler
from optuna.trial import FrozenTrial, Trial

from rising_select.integration.study._records import CONSTRAINTS, parts_of


def constraints_of(trial: FrozenTrial | Trial) -> dict[str, float]:
    """The values by name; above 0 is a violation. Optuna 4 has only those of a closed trial."""
    if (named := getattr(trial, "constraints", None)) is not None:
        return named
    listed = trial.system_attrs.get(CONSTRAINTS) if isinstance(trial, FrozenTrial) else None
    return {str(index): value for index, value in enumerate(listed or ())}


def violation(constraints: Mapping[str, float] | Sequence[float]) -> float:
    values = constraints.values() if isinstance(constraints, Mapping) else constraints
    return sum(value for value in values if value > 0)


def early_constraints(sampler: BaseSampler, trial: FrozenTrial) -> tuple[float, ...] | None:
    """What the sampler's `constraints_func` says of a trial that is still open, if anything."""
    if (function := constraints_func(sampler)) is None:
        return None
    try:
        return tuple(map(float, function(trial)))
    except Exception:  # It may need what is recorded later. Optuna calls it again at the end.
        return None


def constraints_func(sampler: BaseSampler) -> Callable[[FrozenTrial], Sequence[float]] | None:
    """A private name. Without it, a violation shows only once the trial has been paid for."""
    found = (getattr(each, "_constraints_func", None) for each in parts_of(sampler))
    return next(filter(None, found), None)
