"""Threads take turns at the global random generators. Under a deadline, a turn can run out."""

import math
import pickle
import random
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

import numpy as np


@dataclass
class TurnLimit:
    """Work that has drawn nothing after `seconds` loses its turn to any thread that waits."""

    seconds: float
    #: False where the host's own threads draw from Python's generator, as Dask's do.
    watches_python: bool = True
    #: Set once nobody wants the work any more, which then gets no further turn.
    is_over: bool = False


@dataclass
class _Turn:
    thread: int
    swap_back: Callable[[], None]
    limit: TurnLimit | None
    ends: float = math.inf
    began_at: bytes = b""


_limit: ContextVar[TurnLimit | None] = ContextVar("limit", default=None)
_changed = threading.Condition()
#: The turns of one thread, the innermost last.
_held: list[_Turn] = []


@contextmanager
def turns_limited(limit: TurnLimit | None) -> Iterator[None]:
    token = _limit.set(limit)
    try:
        yield
    finally:
        _limit.reset(token)


def take_turn(swap: Callable[[], None]) -> None:
    """Wait for the generators and call `swap`. It is called again when the turn ends."""
    turn = _Turn(threading.get_ident(), swap, limit := _limit.get())
    with _changed:
        while _held and (holder := _held[-1]).thread != turn.thread:
            if (left := holder.ends - time.monotonic()) > 0:
                _changed.wait(None if math.isinf(left) else left)
            elif holder.limit and holder.began_at == _position(holder.limit):
                _end_innermost()
            else:
                holder.ends = math.inf
        if limit is not None and limit.is_over:
            raise CancelledError
        swap()
        _held.append(turn)
        if limit is not None:
            turn.began_at, turn.ends = _position(limit), time.monotonic() + limit.seconds


def end_turn() -> None:
    with _changed:
        if _held and _held[-1].thread == threading.get_ident():
            _end_innermost()


def _end_innermost() -> None:
    _changed.notify_all()
    _held.pop().swap_back()


def _position(limit: TurnLimit) -> bytes:
    torch = sys.modules.get("torch")
    of_torch = None if torch is None else torch.get_rng_state().numpy()
    of_python = random.getstate() if limit.watches_python else None
    return pickle.dumps((np.random.get_state(), of_python, of_torch))  # noqa: NPY002
