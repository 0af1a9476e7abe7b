"""Keeping candidates that write files from loading each other's, or overwriting the user's."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from rising_select._utils._clone import is_catboost
from rising_select._utils._inspect import is_skorch, settings_of
from rising_select._utils._isolation import overridden


@contextmanager
def files_apart(estimator: Any, *, may_write: bool) -> Iterator[None]:
    """Surrounds a plain fit of a clone. With `may_write`, skorch saves where it was told to."""
    parts = [estimator, *settings_of(estimator, deep=True).values()]
    for booster in filter(is_catboost, parts):
        if booster.get_param("save_snapshot") and not booster.is_fitted():
            booster.set_params(save_snapshot=False)
    with ExitStack() as stack:
        for net in () if may_write else filter(is_skorch, parts):
            if not net.initialized_:  # as one inside a FrozenEstimator is
                _redirect(net, stack)
        yield


def named_callbacks(net: Any) -> Iterator[tuple[str, Any]]:
    """The callbacks that a skorch net was given, as objects or classes, by their usual names."""
    for item in net.callbacks if isinstance(net.callbacks, list | tuple) else ():
        name, callback = item if isinstance(item, list | tuple) else (None, item)
        yield name or kind_of(callback).__name__, callback
    for key, callback in vars(net).items():
        prefix, *rest = key.split("__")
        if prefix == "callbacks" and len(rest) == 1 and callback is not None:
            yield rest[0], callback


def kind_of(callback: Any) -> type:
    return callback if isinstance(callback, type) else type(callback)


def _redirect(net: Any, stack: ExitStack) -> None:
    from skorch.callbacks import Checkpoint, TrainEndCheckpoint

    for name, saver in list(named_callbacks(net)):
        if not issubclass(kind_of(saver), Checkpoint | TrainEndCheckpoint):
            continue
        prefix = f"callbacks__{name}__"
        on_net = {k.removeprefix(prefix): v for k, v in vars(net).items() if k.startswith(prefix)}
        is_class = isinstance(saver, type)
        # A file's own name may be an absolute path, or an open file.
        files = [k for k, v in (({} if is_class else vars(saver)) | on_net).items() if v]
        private = {key: key for key in files if key.startswith("f_")} | {"fn_prefix": ""}
        private["dirname"] = stack.enter_context(tempfile.TemporaryDirectory())
        if not is_class:
            stack.callback(_settle, saver, {key: on_net[key] for key in on_net.keys() & private})
            stack.enter_context(overridden(saver, **private))
        taken_over = {prefix + k: v for k, v in private.items() if is_class or k in on_net}
        stack.enter_context(overridden(net, **taken_over))


def _settle(saver: Any, from_net: dict[str, Any]) -> None:
    """Leave a callback as a fit with the user's paths would have."""
    vars(saver).update(from_net)
    if hasattr(saver, "checkpoint_"):
        saver.initialize()
