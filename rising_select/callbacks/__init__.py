"""Watch a race, log it, or stop it early."""

from rising_select._record import UnitEvent
from rising_select.callbacks._base import Callback, ChangeEvent, Progress, RetireEvent
from rising_select.callbacks._json_log import JSONLinesLog
from rising_select.callbacks._stopping import StopAtScore, StopWhenNoImprovement

__all__ = [
    "Callback",
    "ChangeEvent",
    "JSONLinesLog",
    "Progress",
    "RetireEvent",
    "StopAtScore",
    "StopWhenNoImprovement",
    "UnitEvent",
]
