"""What a stored race was run on, as plain data, and how another fit differs from it."""

import sys
from collections.abc import Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from rising_select import __version__, learners, training
from rising_select._utils._digest import digest, settings_and_defaults
from rising_select._utils._inspect import is_estimator
from rising_select.samplers._space import branches_of
from rising_select.training._candidate import Candidate
from rising_select.training._workload import Workload

Header = dict[str, Any]
#: A space's name, estimator and `param_distributions`.
GivenSpace = tuple[str | None, Any, Any]


def make_header(
    workload: Workload, candidates: list[Candidate], spaces: list[GivenSpace]
) -> Header:
    """All that a candidate's curve depends on. Budgets, scheduler and `n_jobs` may change."""
    fit_params = _FitParams()
    header = {
        "seed": workload.seed,
        "time_budget": workload.time_budget,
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
    header |= {} if workload.began_earlier else {"safe_settings": True}
    header |= {"tune_threshold": True} if workload.tunes_threshold else {}
    return header | ({"spaces": [_space(*each) for each in spaces]} if spaces else {})


def differences(stored: Header, given: Header) -> str:
    """Say what differs, the likeliest causes first; nothing if the race may be resumed."""
    return "; ".join(islice(_differences(stored, given), 4))


def library_versions(candidates: list[Candidate]) -> dict[str, str]:
    """The versions of all that a model's pickle depends on."""
    versions = {"Python": "{}.{}".format(*sys.version_info), "rising-select": _own_version()}
    for name in sorted(
        {"numpy", "sklearn", *_packages(candidates)} - {"__main__", "rising_select"}
    ):
        if version := getattr(sys.modules.get(name), "__version__", None):
            versions["scikit-learn" if name == "sklearn" else name] = str(version)
    return versions


def other_versions(stored: dict[str, str], now: dict[str, str]) -> str:
    changed = [name for name, was in stored.items() if now.get(name, was) != was]
    return ", ".join(f"{name} {stored[name]} (now {now[name]})" for name in changed)


@cache
def _own_version() -> str:
    """With a digest of the code that trains, since installs from git can share a version number."""
    folders = [Path(package.__path__[0]) for package in (learners, training)]
    sources = sorted(path for folder in folders for path in folder.rglob("*.py"))
    return f"{__version__}+{digest([path.read_bytes() for path in sources])[:8]}"


def _differences(stored: Header, given: Header) -> Iterator[str]:
    for name, was in stored["inputs"].items():
        if was != (now := given["inputs"][name]):
            yield f"{name} differs (stored {was}, now {now})"
    if (was := "tune_threshold" in stored) != ("tune_threshold" in given):
        yield f"tune_threshold differs (stored {was}, now {not was})"
    sides = [[*side["candidates"], *side.get("spaces", ())] for side in (stored, given)]
    names = [[each["name"] for each in side] for side in sides]
    if names[0] != names[1]:
        yield f"the candidates differ (stored {_few(*names)}, now {_few(*names[::-1])})"
        return
    for old, new in zip(*sides, strict=True):
        for name in sorted(old["settings"].keys() | new["settings"].keys()):
            # Defaults come, go and change with library versions; that is no new candidate.
            was, was_default = old["settings"].get(name, ("not given", True))
            now, is_default = new["settings"].get(name, ("not given", True))
            if was != now and not (was_default and is_default):
                yield f"candidate {old['name']!r} differs in {name} (stored {was}, now {now})"


def _packages(candidates: list[Candidate]) -> set[str]:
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


def _space(name: str | None, estimator: Any, distributions: Any) -> dict[str, Any]:
    settings = dict(_settings(estimator, ""))
    for number, branch in enumerate(branches_of(distributions)):
        settings[f"the parameters of space {number}"] = (repr(sorted(branch)), False)
        for key, values in branch.items():
            if hasattr(values, "ppf"):  # by what it gives, since scipy's insides change
                values = tuple(f"{value:.9g}" for value in values.ppf([0.1, 0.3, 0.5, 0.7, 0.9]))
            settings[f"the values of {key} in space {number}"] = (_text(values), False)
    return {"name": f"{name or 'the search'}, with sampler='model'", "settings": settings}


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
