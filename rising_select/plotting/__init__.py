"""Pictures of a finished race. They need matplotlib, which the `plot` extra installs."""

from rising_select.plotting._model import plot_model
from rising_select.plotting._race import plot_best_score, plot_learning_curves, plot_timeline
from rising_select.plotting._settings import plot_settings

__all__ = [
    "plot_best_score",
    "plot_learning_curves",
    "plot_model",
    "plot_settings",
    "plot_timeline",
]
