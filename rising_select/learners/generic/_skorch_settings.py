"""The settings under which a skorch net's epochs, run one by one, add up to its plain fit."""

from typing import Any

from skorch import callbacks
from skorch.dataset import Dataset, ValidSplit
from torch.utils.data import DataLoader

from rising_select.learners._base import Sizing
from rising_select.learners._files import kind_of, named_callbacks
from rising_select.learners._safe import Safe
from rising_select.learners._slices import splits_epochs

#: `is_safe` looks closer at the callbacks, the training iterator and the split.
SAFE = Safe(
    "module criterion optimizer lr max_epochs batch_size iterator_train iterator_valid dataset"
    " train_split callbacks predict_nonlinearity warm_start verbose device use_caching classes"
    " threshold torch_load_kwargs",
    compile=(False,),
)
_LOADER = Safe("batch_size shuffle drop_last collate_fn num_workers pin_memory")
_ANY_UNIT = (
    *(callbacks.EarlyStopping, callbacks.EpochTimer, callbacks.PrintLog, callbacks.ProgressBar),
    *(callbacks.EpochScoring, callbacks.BatchScoring, callbacks.PassthroughScoring),
    *(callbacks.GradientNormClipping, callbacks.InputShapeSetter),
)
#: These count epochs.
_WHOLE_EPOCHS = (
    *(callbacks.LRScheduler, callbacks.ParamMapper),
    *(callbacks.Freezer, callbacks.Unfreezer, callbacks.Initializer),
)
_OWN_LOOP = ("fit_loop", "get_iterator", "get_split_datasets", "get_default_callbacks")
_OWN_PREDICTION = ("get_dataset", "forward_iter", "forward", "predict", "predict_proba")
_OWN_HOOKS = ("on_train_begin", "on_train_end", "on_epoch_begin", "on_epoch_end")


def is_safe(net: Any, sizing: Sizing) -> bool:
    given = [callback for _, callback in named_callbacks(net)]
    allowed = _ANY_UNIT if splits_epochs(sizing) else _ANY_UNIT + _WHOLE_EPOCHS
    settings = {name: value for name, value in vars(net).items() if not name.endswith("_")}
    # A schedule by the batch is sized for the user's own split and batches.
    steps = [getattr(callback, "step_every", "epoch") for callback in given]
    steps += [value for name, value in settings.items() if name.endswith("__step_every")]
    own_call = overrides(net, "partial_fit")  # each of which begins and ends training
    return (
        all(kind_of(callback) in allowed for callback in given)
        and all(step == "epoch" for step in steps)
        and all(_allows(net, name, value) for name, value in settings.items())
        and net.iterator_train is DataLoader
        and not (settings.get("iterator_train__drop_last") and splits_epochs(sizing))
        and _splits_alike(net.train_split, is_needed=bool(given), sizing=sizing)
        and not any(overrides(net, method) for method in ("fit", *_OWN_LOOP, *_OWN_HOOKS))
        and not (own_call and given)
    )


def loads_plainly(net: Any) -> bool:
    """Whether it predicts on the rows as they are, cut into batches in their order."""
    options = {name for name in vars(net) if name.startswith(("iterator_valid__", "dataset__"))}
    return (
        net.dataset is Dataset
        and net.iterator_valid is DataLoader
        and options <= {"iterator_valid__batch_size"}
        and not any(overrides(net, method) for method in _OWN_PREDICTION)
    )


def overrides(net: Any, method: str) -> bool:
    return not getattr(type(net), method).__module__.startswith("skorch.")


def _allows(net: Any, name: str, value: Any) -> bool:
    part, _, rest = name.partition("__")
    if part == "iterator_train" and rest:
        return _LOADER.allows(rest, value)
    is_skorchs = type(net).__module__.startswith("skorch.") or name in SAFE.values
    # What is left belongs to a module, an optimiser or a subclass, which see the same calls.
    return SAFE.allows(name, value) or bool(rest) or name.startswith("_") or not is_skorchs


def _splits_alike(split: Any, *, is_needed: bool, sizing: Sizing) -> bool:
    """Whether each epoch gets the same rows. skorch's own split goes, unless it is needed."""
    if isinstance(split, ValidSplit):
        is_fixed = isinstance(split.cv, int) or isinstance(split.random_state, int)
        return not is_needed or (is_fixed and not splits_epochs(sizing))
    is_predefined = getattr(getattr(split, "func", None), "__module__", "").startswith("skorch.")
    return not split or is_predefined
