"""Ends a timed search whose new settings have long stopped raising its best score."""

from collections.abc import Callable

from rising_select.execution._ledger import Ledger
from rising_select.validation._noise import Noise

#: With fewer candidates, a space of several settings has hardly been looked at.
_FEWEST_CANDIDATES = 300


class Plateau:
    """It is reached if the last three quarters of the race gained no more than a standard error."""

    def __init__(self, ledger: Ledger, measure: Callable[[int], Noise]) -> None:
        """Make it once the ledger holds any stored units: whoever resumes a race wants more."""
        self._ledger, self._measure = ledger, measure
        self._next_look = 2 * len(ledger.history)

    def is_reached(self) -> bool:
        ledger, n_units = self._ledger, len(self._ledger.history)
        if len(ledger.names) < _FEWEST_CANDIDATES or n_units < self._next_look:
            return False
        self._next_look = n_units + n_units // 4
        early, leader = ledger.best_scores[n_units // 4], ledger.race.best_arm
        if early is None or leader is None or ledger.race.best_score is None:
            return False
        noise = self._measure(leader)
        if not noise.own >= 0:  # It is unknown.
            return False
        return ledger.race.best_score - early <= noise.usual_gap
