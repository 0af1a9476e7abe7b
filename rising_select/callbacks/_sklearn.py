"""The bridge to scikit-learn's own callbacks, which exist from version 1.9."""

from typing import TYPE_CHECKING, Any

from rising_select.callbacks._base import Callback, Progress, UnitEvent

try:
    from sklearn.callback import CallbackSupportMixin, with_callbacks
except ImportError:
    if not TYPE_CHECKING:
        CallbackSupportMixin = object


class SklearnCallbackSupport(CallbackSupportMixin):
    """Gives an estimator `set_callbacks` where scikit-learn has it. `Monitor` does the rest."""


def has_sklearn_callbacks(estimator: Any) -> bool:
    """Whether any were set on `estimator`, or handed down by a Pipeline or a search."""
    # There is no public getter, so they are found by what they are, under whatever name.
    if not hasattr(estimator, "set_callbacks"):
        return False
    lists = [value for value in vars(estimator).values() if isinstance(value, list | tuple)]
    return any(hasattr(item, "on_fit_task_end") for held in lists for item in held)


class SklearnBridge(Callback):
    """Reports a race as one scikit-learn task, with a subtask for each unit."""

    def __init__(self, estimator: Any) -> None:
        self._estimator = estimator

    def on_start(self, progress: Progress) -> None:
        left = None if progress.budget is None else max(progress.budget - progress.n_units, 0)
        try:
            self._context = self._estimator._init_callback_context(max_subtasks=left)
            self._context.call_on_fit_task_begin(estimator=self._estimator)
        except BaseException:
            self._tear_down()
            raise

    def on_unit(self, event: UnitEvent, progress: Progress) -> bool:
        task = self._context.subcontext(task_name="unit")
        task.call_on_fit_task_begin(estimator=self._estimator)
        return task.call_on_fit_task_end(estimator=self._estimator)

    def on_end(self, progress: Progress) -> None:
        try:
            if progress.stop_reason not in ("error", "interrupted"):
                self._context.call_on_fit_task_end(estimator=self._estimator)
        finally:
            self._tear_down()

    def _tear_down(self) -> None:
        # Leaving a decorated function is the public way to tear callbacks down.
        with_callbacks(lambda estimator: None)(self._estimator)
