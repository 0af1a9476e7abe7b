"""skorch networks, by the epoch, with a PyTorch generator state of their own."""

import copy
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from skorch import NeuralNet
from skorch.callbacks import EarlyStopping
from skorch.dataset import ValidSplit

from rising_select._utils._inspect import is_count
from rising_select._utils._rows import take, take_params
from rising_select.learners._base import Fold
from rising_select.learners.generic._partial_fit import PartialFitLearner

# PyTorch has one generator per process, so threads take turns.
_GENERATOR_LOCK = threading.RLock()


class SkorchLearner(PartialFitLearner):
    """Runs the loop of `partial_fit`, but tells callbacks of one beginning and one end.

    `partial_fit` itself would restart learning-rate schedules at every call, and swallow Ctrl-C.
    """

    def __init__(self, estimator: Any, fold: Fold) -> None:
        super().__init__(_without_early_stopping(estimator), fold)
        self._verbose, self.estimator.verbose = estimator.verbose, 0
        self._generator_state = torch.Generator().manual_seed(fold.seed).get_state()

    @classmethod
    def supports(cls, estimator: Any) -> bool:
        return (
            isinstance(estimator, NeuralNet)
            and is_count(estimator.max_epochs)
            # A subclass's own `fit` would be skipped, unless it has a `partial_fit` to match.
            and (not _overrides(estimator, "fit") or _overrides(estimator, "partial_fit"))
        )

    def model(self) -> Any:
        net = _view(self.estimator, vars(self.estimator))
        if net.iterator_valid is torch.utils.data.DataLoader:
            # Even to predict, a DataLoader draws from the global generator unless it has its own.
            net.iterator_valid__generator = torch.Generator()
        return net

    def _train(self, start: int, stop: int) -> None:
        fold = self.fold
        X, y, params = fold.X, fold.y, fold.fit_params
        if stop - start < self._n_rows:
            rows = self._rows(start, stop)
            X, y, params = take(X, rows), take(y, rows), take_params(params, rows, self._n_rows)
        if self._epoch == 0 and start == 0:
            self._first_pass(X, y, params)
        else:
            with self._own_generator():
                self._pass(X, y, params)
        net = self.estimator
        if hasattr(net, "classes_inferred_") and fold.classes is not None:
            net.check_data(fold.X, fold.y)  # a batch may lack some classes
        is_last = stop == self._n_rows and self._epoch + 1 == self._max_epochs
        if is_last and not _overrides(net, "partial_fit"):
            with self._own_generator():
                net.notify("on_train_end", X=X, y=y)

    def _first_pass(self, X: Any, y: Any, params: dict[str, Any]) -> None:
        """Train without skorch's own holdout, unless a callback turns out to need its scores."""
        if isinstance(self.estimator.train_split, ValidSplit):
            spare = copy.deepcopy(self.estimator), self._generator_state
            self.estimator.train_split = None
            try:
                return self._first_pass(X, y, params)
            except Exception:
                self.estimator, self._generator_state = spare
        net = self.estimator
        with self._own_generator():
            net.initialize()
            if str(net.device) == "cpu":
                # These would go through plain pickle, which fails on a class from a notebook.
                net.cuda_dependent_attributes_ = []
            if not _overrides(net, "partial_fit"):
                net.notify("on_train_begin", X=X, y=y)
            return self._pass(X, y, params)

    def _pass(self, X: Any, y: Any, params: dict[str, Any]) -> None:
        net = self.estimator
        if not _overrides(net, "partial_fit"):
            net.fit_loop(X, y, **params | {"epochs": 1})
            return
        before, net.max_epochs = len(net.history), 1
        net.partial_fit(X, y, **params)
        if len(net.history) == before or "train_batch_count" not in net.history[-1]:
            raise KeyboardInterrupt  # the only thing that ends an epoch early without an error

    @contextmanager
    def _own_generator(self) -> Iterator[None]:
        with _GENERATOR_LOCK, torch.random.fork_rng(devices=[]):
            torch.set_rng_state(self._generator_state)
            yield
            self._generator_state = torch.get_rng_state()

    def keep_model(self) -> Callable[[], Any]:
        # The history has a row for every batch so far, and only grows: its length is enough.
        state = dict(vars(self.estimator))
        n_passes = len(state.pop("history_"))
        return partial(self._net_at, copy.deepcopy(state), n_passes, self._epoch + (self._unit > 0))

    def _net_at(self, state: dict[str, Any], n_passes: int, epochs: int) -> Any:
        net = _view(self.estimator, copy.deepcopy(state))
        history = self.estimator.history
        net.history_ = type(history)(copy.deepcopy(history.to_list()[:n_passes]))
        net.max_epochs, net.verbose = epochs, self._verbose
        return net


def _overrides(net: Any, method: str) -> bool:
    return not getattr(type(net), method).__module__.startswith("skorch.")


def _view(net: Any, state: dict[str, Any]) -> Any:
    """A net of the same class with this state. `copy.copy` would pickle all its weights."""
    view = object.__new__(type(net))
    vars(view).update(state)
    return view


def _without_early_stopping(net: Any) -> Any:
    """The race's validation takes over. EarlyStopping would also look like Ctrl-C."""
    if not isinstance(net.callbacks, list | tuple):
        return net
    kept, dropped = [], []
    for item in net.callbacks:
        name, callback = item if isinstance(item, list | tuple) else (None, item)
        kind = callback if isinstance(callback, type) else type(callback)
        if issubclass(kind, EarlyStopping):
            dropped.append(f"callbacks__{name or kind.__name__}")
        else:
            kept.append(item)
    if not dropped:
        return net
    params = {
        name: value
        for name, value in net.get_params(deep=False).items()
        if not name.startswith("_") and "__".join(name.split("__")[:2]) not in dropped
    }
    return type(net)(**params | {"callbacks": kept})
