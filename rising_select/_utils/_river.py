"""Recognising river's models, without importing river."""

from typing import Any


def is_river(value: Any) -> bool:
    return any(cls.__module__ == "river.base.base" for cls in type(value).__mro__)


def river_steps(model: Any) -> list[Any]:
    """The steps of a pipeline, or the model alone."""
    steps = getattr(model, "steps", None)
    if not isinstance(steps, dict):
        return [model]
    return [inner for step in steps.values() for inner in river_steps(step)]
