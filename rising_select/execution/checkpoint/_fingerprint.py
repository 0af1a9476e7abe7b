"""What a stored race was run on, as plain data, and how another fit differs from it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rising_select._utils._digest import digest, settings_and_defaults
from rising_select._utils._inspect import is_estimator
from rising_select.training._candidate import Candidate
from rising_select.training._workload import Workload

Fingerprint = dict[str, Any]


def fingerprint(workload: Workload, candidates: list[Candidate]) -> Fingerprint:
    """All that a candidate's curve depends on. Budgets, scheduler and `n_jobs` may change."""
    fit_params = _FitParams()
    return {
        "inputs": {
            "X": _text(workload.X),
            "y": _text(workload.y),
            "X_val": _text(workload.X_val),
            "y_val": _text(workload.y_val),
            "the seed drawn from random_state": _text(workload.seed),
            "the validation split (cv)": _text(list(_rows(workload))),
            "scoring": _text(workload.scorers),
            "the metric that steers (refit)": _text(workload.metric),
            "the scorer's parameters (such as sample_weight)": _text(
                {name: given for name, given in workload.score_params.items() if given}
            ),
            "batch_size": _text(workload.batch_size),
            "n_slices": _text(workload.n_slices),
        },
        "candidates": [_candidate(each, fit_params) for each in candidates],
    }


def differences(stored: Fingerprint, given: Fingerprint) -> Iterator[str]:
    """Say what differs, the likeliest cause first."""
    for name, was in stored["inputs"].items():
        if was != (now := given["inputs"][name]):
            yield f"{name} differs (stored {was}, now {now})"
    names = [[each["name"] for each in side["candidates"]] for side in (stored, given)]
    if names[0] != names[1]:
        yield f"the candidates differ (stored {_few(*names)}, now {_few(*names[::-1])})"
        return
    for old, new in zip(stored["candidates"], given["candidates"], strict=True):
        for name in sorted(old["settings"].keys() | new["settings"].keys()):
            # Defaults come, go and change with library versions; that is no new candidate.
            was, was_default = old["settings"].get(name, ("not given", True))
            now, is_default = new["settings"].get(name, ("not given", True))
            if was != now and not (was_default and is_default):
                yield f"candidate {old['name']!r} differs in {name} (stored {was}, now {now})"


def packages(candidates: list[Candidate]) -> set[str]:
    """The top-level packages that the candidates' classes come from."""
    return {
        type(part).__module__.partition(".")[0]
        for candidate in candidates
        for part in (candidate.estimator, *candidate.estimator.get_params().values())
        if is_estimator(part)
    }


class _FitParams(dict[int, str]):
    """Describes an array once, however many candidates are given it."""

    def text(self, value: Any) -> str:
        if id(value) not in self:
            self[id(value)] = _text(value)
        return self[id(value)]


def _rows(workload: Workload) -> Iterator[np.ndarray]:
    for split in workload.splits:
        for rows in split:
            yield np.asarray(rows, np.int64)


def _candidate(candidate: Candidate, fit_params: _FitParams) -> dict[str, Any]:
    settings = dict(_settings(candidate.estimator, ""))
    for name, value in candidate.fit_params.items():
        settings[f"the fit parameter {name}"] = (fit_params.text(value), value is None)
    return {"name": candidate.name, "settings": settings}


def _settings(estimator: Any, prefix: str) -> Iterator[tuple[str, tuple[str, bool]]]:
    yield prefix.removesuffix("__") or "class", (type(estimator).__name__, False)
    for name, (value, is_default) in settings_and_defaults(estimator).items():
        if is_estimator(value):
            yield from _settings(value, f"{prefix}{name}__")
        elif name == "steps" and hasattr(estimator, "named_steps"):
            yield prefix + name, (repr([step for step, _ in value]), False)
            for step, part in value:
                if is_estimator(part):
                    yield from _settings(part, f"{prefix}{step}__")
        else:
            yield prefix + name, (_text(value), is_default)


def _text(value: Any) -> str:
    if isinstance(value, np.generic):
        value = value.item()
    members = value if isinstance(value, tuple) else [value]
    if all(type(member) in (type(None), bool, int, float, str) for member in members):
        return repr(value)
    shape = None if isinstance(value, type) else getattr(value, "shape", None)
    return f"digest {digest(value)}" + (f" of shape {tuple(shape)}" if shape else "")


def _few(names: list[str], others: list[str]) -> str:
    own = [name for name in names if name not in others]
    if own:
        return f"{len(names)} with {', '.join(map(repr, own[:5]))}"
    return f"{len(names)}" if len(names) != len(others) else f"in the order {names[:8]}"
