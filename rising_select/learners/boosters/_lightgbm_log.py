"""LightGBM's log level, which stays as the last model set it and cannot be read."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np

from rising_select._utils._isolation import overridden

#: The most talkative kind of line at each verbosity, from 0.
_KINDS = ("[Warning]", "[Info]", "[Debug]")


@contextmanager
def log_level_kept() -> Iterator[None]:
    """Put the level back afterwards."""
    import lightgbm

    # Each thread has its own level, and only the main one's lines pass through Python.
    on_main = threading.current_thread() is threading.main_thread()
    if not on_main or not hasattr(lightgbm.basic, "_INFO_METHOD_NAME"):
        yield
        return
    log = _train_a_stump()
    level = max((level for level, kind in enumerate(_KINDS) if kind in log), default=-1)
    try:
        yield
    finally:
        _train_a_stump(verbosity=level)


def _train_a_stump(**params: int) -> str:
    """What a tiny training run, which has lines of every kind, would have logged."""
    import lightgbm

    lines: list[str] = []
    params |= {"num_threads": 1, "min_data_in_leaf": 1, "min_data_in_bin": 1}
    logger = SimpleNamespace(info=lines.append)
    with overridden(lightgbm.basic, _LOGGER=logger, _INFO_METHOD_NAME="info"):
        lightgbm.train(params, lightgbm.Dataset(np.eye(2), np.arange(2.0)), num_boost_round=1)
    return "".join(lines)
