"""skorch networks, by the epoch or in plain fits of growing length."""

import copy
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from skorch import NeuralNet
from skorch.callbacks import Checkpoint, EarlyStopping
from skorch.dataset import ValidSplit
from torch.utils.data import DataLoader

from rising_select._utils._clone import clone
from rising_select._utils._inspect import is_count
from rising_select._utils._isolation import overridden
from rising_select._utils._rows import take, take_params
from rising_select.learners._base import Fold, Profile, Sizing
from rising_select.learners._files import kind_of, named_callbacks
from rising_select.learners.generic._partial_fit import PartialFitLearner
from rising_select.learners.generic._restarts import RestartLearner
from rising_select.learners.generic._samples import fit_rows
from rising_select.learners.generic._skorch_settings import is_safe, loads_plainly, overrides

_TENSOR_TYPES = (np.float32, np.float64, np.int32, np.int64)


def _as_fitted(net: Any, fit_params: dict[str, Any]) -> Any:
    """The net with the `max_epochs` that `fit` would go by."""
    epochs = fit_params.get("epochs")
    return _view(net, vars(net) | {"max_epochs": epochs}) if is_count(epochs) else net


class RestartedSkorch(RestartLearner):
    """Plain fits, with the net's own split, callbacks and early stopping."""

    def __init__(self, estimator: Any, fold: Fold) -> None:
        super().__init__(_as_fitted(estimator, fold.fit_params), fold)
        self._generator_state = torch.get_rng_state()

    @classmethod
    def declare(cls, estimator: Any, sizing: Sizing, fit_params: dict[str, Any]) -> Profile:
        return super().declare(_as_fitted(estimator, fit_params), sizing, fit_params)

    def step(self) -> None:
        torch.set_rng_state(self._generator_state)  # so that all its fits begin alike
        super().step()

    @classmethod
    def refit(cls, estimator: Any, fold: Fold, n_units: int) -> Any:
        return super().refit(_as_fitted(estimator, fold.fit_params), fold, n_units)

    @classmethod
    def _size_setting(cls, estimator: Any) -> tuple[str, Any]:
        return "max_epochs", estimator.max_epochs

    @classmethod
    def _fit(cls, estimator: Any, fold: Fold, size: int) -> Any:
        params = {name: value for name, value in fold.fit_params.items() if name != "epochs"}
        net = clone(estimator).set_params(max_epochs=size)
        with overridden(net, verbose=0):
            fit_rows(net, replace(fold, fit_params=params))
        _pickle_whole(net)
        return net

    def _stopped_before(self, size: int) -> bool:
        # A checkpoint that is loaded cuts the history short too.
        kinds = [kind_of(callback) for _, callback in named_callbacks(self.estimator)]
        loads = any(issubclass(kind, Checkpoint) for kind in kinds)
        return not loads and len(self.estimator.history) < size


class SkorchLearner(PartialFitLearner):
    """Runs the loop of `partial_fit`, but tells callbacks of one beginning and one end.

    `partial_fit` itself would restart learning-rate schedules at every call, and swallow Ctrl-C.
    """

    restarting = RestartedSkorch

    def __init__(self, estimator: Any, fold: Fold) -> None:
        super().__init__(_without_early_stopping(_as_fitted(estimator, fold.fit_params)), fold)
        self._verbose, self.estimator.verbose = estimator.verbose, 0
        self._has_ended = False
        # Elsewhere skorch pickles the module and the optimiser apart, which cuts their tie.
        self.resumable = str(estimator.device) == "cpu"

    @classmethod
    def supports(cls, estimator: Any) -> bool:
        return isinstance(estimator, NeuralNet) and is_count(estimator.max_epochs)

    @classmethod
    def is_safe(cls, estimator: Any, sizing: Sizing, fit_params: dict[str, Any]) -> bool:
        return is_safe(estimator, sizing)

    @classmethod
    def declare(cls, estimator: Any, sizing: Sizing, fit_params: dict[str, Any]) -> Profile:
        return super().declare(_as_fitted(estimator, fit_params), sizing, fit_params)

    def _train(self, start: int, stop: int) -> None:
        fold = self.fold
        X, y, params = fold.X, fold.y, fold.fit_params
        if stop - start < self._n_rows:
            rows = self._rows(start, stop)
            X, y, params = take(X, rows), take(y, rows), take_params(params, rows, self._n_rows)
        if self._epoch == 0 and start == 0:
            self._first_pass(X, y, params)
        else:
            self._pass(X, y, params)
        net = self.estimator
        if hasattr(net, "classes_inferred_") and fold.classes is not None:
            net.check_data(fold.X, fold.y)  # a batch may lack some classes
        if stop == self._n_rows and self._epoch + 1 == self._max_epochs:
            self._end_training()

    def _end_training(self) -> None:
        if not self._has_ended and not overrides(self.estimator, "partial_fit"):
            self.estimator.notify("on_train_end", X=self.fold.X, y=self.fold.y)
        self._has_ended = True

    def _first_pass(self, X: Any, y: Any, params: dict[str, Any]) -> None:
        """Train without skorch's own holdout, unless a callback turns out to need its scores."""
        if isinstance(self.estimator.train_split, ValidSplit):
            spare, state = copy.deepcopy(self.estimator), torch.get_rng_state()
            self.estimator.train_split = None
            try:
                return self._first_pass(X, y, params)
            except Exception:
                self.estimator = spare
                torch.set_rng_state(state)
        net = self.estimator
        _pickle_whole(net.initialize())
        if not overrides(net, "partial_fit"):
            net.notify("on_train_begin", X=X, y=y)
        return self._pass(X, y, params)

    def _pass(self, X: Any, y: Any, params: dict[str, Any]) -> None:
        net = self.estimator
        if not overrides(net, "partial_fit"):
            net.fit_loop(X, y, **params | {"epochs": 1})
            return
        before, net.max_epochs = len(net.history), 1
        net.partial_fit(X, y, **{name: params[name] for name in params.keys() - {"epochs"}})
        if len(net.history) == before or "train_batch_count" not in net.history[-1]:
            raise KeyboardInterrupt  # the only thing that ends an epoch early without an error

    def predict_validation(self, method: str) -> Any:
        net, X = self.estimator, self.fold.X_val
        is_numbers = type(X) is np.ndarray and X.ndim > 1 and X.dtype in _TENSOR_TYPES
        if method not in ("predict", "predict_proba") or not is_numbers or not loads_plainly(net):
            return None
        if not np.array_equal(getattr(net, "classes_", None), self.fold.classes):  # type: ignore[arg-type]
            return None
        size = vars(net).get("iterator_valid__batch_size", net.batch_size)
        with overridden(net, get_iterator=lambda *_, **__: _batches(X, size)):
            return getattr(net, method)(X)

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


def _batches(X: np.ndarray, size: int) -> DataLoader[Any]:
    """The batches that skorch would stack row by row, which takes longer than a small net does."""
    # A copy, since a module may write to its input. Any loader draws one seed.
    parts = torch.from_numpy(np.array(X, order="C")).split(len(X) if size == -1 else size)
    batches: Any = [(part, torch.zeros(len(part), 1)) for part in parts]
    return DataLoader(batches, batch_size=None)


def _pickle_whole(net: Any) -> None:
    if str(net.device) == "cpu":
        # These would go through plain pickle, which fails on a class from a notebook.
        net.cuda_dependent_attributes_ = []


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
        kind = kind_of(callback)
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
