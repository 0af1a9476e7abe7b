"""Checks of the `callbacks` argument, made before any training."""

import inspect
from typing import Any

_HOOKS = {
    "on_start": ("progress",),
    "on_unit": ("event", "progress"),
    "on_retire": ("event", "progress"),
    "on_change": ("event", "progress"),
    "on_end": ("progress",),
}


def check_callbacks(callbacks: Any) -> list[Any]:
    """Return one callback, a list of them or None as a new list."""
    if callbacks is None:
        return []
    listed = list(callbacks) if isinstance(callbacks, list | tuple) else [callbacks]
    for callback in listed:
        if isinstance(callback, type):
            name = callback.__name__
            raise TypeError(f"callbacks got the class {name}. Pass an instance: {name}(...).")
        hooks = [hook for hook in _HOOKS if hasattr(callback, hook)]
        if not hooks:
            raise TypeError(f"callbacks got {callback!r}, {_remedy(callback)}")
        for hook in hooks:
            _check_hook(callback, hook)
    return listed


def is_function(callback: Any) -> bool:
    """Whether it is of Optuna's kind, and has none of our hooks."""
    has_hook = any(hasattr(callback, hook) for hook in _HOOKS)
    return callable(callback) and not has_hook and not isinstance(callback, type)


def _remedy(callback: Any) -> str:
    if hasattr(callback, "on_fit_task_end"):
        return "which is a scikit-learn callback. Pass it to the selector's set_callbacks()."
    if callable(callback):
        return (
            "but a function, such as Optuna's callback(study, trial), is only for optimize. "
            "Subclass rising_select.callbacks.Callback, and call it from "
            "on_unit(self, event, progress) or on_retire(self, event, progress)."
        )
    return (
        f"which has none of the methods {', '.join(_HOOKS)}. "
        "Pass a rising_select.callbacks.Callback, or a list of them."
    )


def _check_hook(callback: Any, hook: str) -> None:
    try:
        inspect.signature(getattr(callback, hook)).bind(*_HOOKS[hook])
    except ValueError:
        pass  # Some built-in functions do not tell their signature.
    except TypeError:
        raise TypeError(
            f"In callbacks, {type(callback).__name__}.{hook} must be a method "
            f"{hook}(self, {', '.join(_HOOKS[hook])})."
        ) from None
