"""The task of a race, under scikit-learn's name for it: "classifier", "regressor" or another."""

from typing import Any

from rising_select._utils._inspect import is_pairwise, task_of
from rising_select.estimators.inputs._candidates import Named

#: The values of the `task` argument.
DECLARED = {"auto": None, "classification": "classifier", "regression": "regressor"}


def declared_task(task: Any) -> str | None:
    """What the `task` argument says. A bad one is refused in `fit`."""
    return DECLARED.get(task) if isinstance(task, str) else None


def is_categorical(y: Any) -> bool:
    return str(getattr(y, "dtype", "")).lower().startswith(("categor", "enum"))


def task_of_candidates(named: Named) -> str | None:
    """Their common task; None if they state none or several."""
    first: dict[str | None, str] = {}
    for name, estimator in named:
        first.setdefault(task_of(estimator), name)
    if "classifier" in first and "regressor" in first:
        raise ValueError(
            f"Candidate {first['classifier']!r} is a classifier and {first['regressor']!r} is a "
            "regressor, so their scores cannot be compared. Race one kind at a time."
        )
    first.pop(None, None)
    return next(iter(first)) if len(first) == 1 else None


def check_task(selector: Any, named: Named, *, has_labels: bool) -> str | None:
    """The task, once the candidates are known to suit the `task` argument and one X and y."""
    theirs, declared = task_of_candidates(named), declared_task(selector.task)
    if theirs and declared and theirs != declared:
        raise ValueError(f"task is {selector.task!r}, but the candidates are of type {theirs!r}.")
    task = theirs or declared
    if not has_labels and task in ("classifier", "regressor"):
        raise ValueError(
            f"{type(selector).__name__} with {task}s requires y to be passed, but the target y is "
            "None."
        )
    if len({is_pairwise(estimator) for _, estimator in named}) > 1:
        raise ValueError(
            "Some candidates take a precomputed kernel and others take features, so they "
            "cannot share one X. Race one kind at a time."
        )
    return task
