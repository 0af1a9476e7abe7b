"""A race and its candidates as plain data, and how another fit differs from it."""

import ast
import math
import sys
from collections.abc import Iterator
from itertools import islice
from typing import Any, TypedDict

import numpy as np

from rising_select import _upgrade
from rising_select._utils._digest import digest, settings_and_defaults
from rising_select._utils._inspect import is_estimator
from rising_select.samplers._dimensions import Dimension
from rising_select.samplers._space import Point, branches_of
from rising_select.training._candidate import Candidate
from rising_select.training._candidate_trainer import STATE_VERSION

FORMAT = 3
#: The start of such a key among a candidate's settings.
FIT_PARAMETER = "the fit parameter "
#: docs/checkpoints.md lists its keys.
Header = dict[str, Any]
#: By parameter: its value as text, and whether that is its default.
Settings = dict[str, tuple[str, bool]]


class Description(TypedDict):
    """What a candidate is. Values are as `text_of` gives them."""

    name: str
    #: The name of its space, which is "" in a search.
    space: str | None
    #: False if it was proposed.
    is_listed: bool
    point: Point | None
    #: The settings that its space tunes, and those that `cv_results_` shows.
    tuned: dict[str, str]
    params: dict[str, str]
    max_units: int
    #: A digest of its other settings if it is of the portfolio, whose code may change; else None.
    recipe: str | None
    #: Its learner and how that cuts its training, and a digest of the rows that score it.
    units: str
    validation: str
    #: The closed candidate whose settings it tries again.
    replaces: int | None


def text_of(value: Any) -> str:
    """A Python literal where that says all, and else a digest."""
    if isinstance(value, np.generic):
        value = value.item()
    members = value if isinstance(value, tuple) else [value]
    if all(type(member) in (type(None), bool, int, float, str) for member in members):
        return repr(value)
    shape = None if isinstance(value, type) else getattr(value, "shape", None)
    return f"digest {digest(value)}" + (f" of shape {tuple(shape)}" if shape else "")


def value_of(text: str, otherwise: Any) -> Any:
    try:
        return ast.literal_eval(text)
    except (SyntaxError, ValueError):
        return otherwise


def are_alike(was: str, now: str) -> bool:
    """A drawn setting can differ in its last digit on another processor."""
    if was == now:
        return True
    first, second = value_of(was, None), value_of(now, None)
    return type(first) is type(second) is float and math.isclose(first, second, rel_tol=1e-14)


def units_of(candidate: Candidate) -> str:
    profile = candidate.profile
    sizes = digest([[int(size) for size in profile.members], list(candidate.warm_ups)])
    return f"{profile.n_units} by {candidate.learner.__name__}, of sizes {sizes}"


def settings_of(estimator: Any, prefix: str = "") -> Settings:
    settings = {prefix.removesuffix("__") or "class": (type(estimator).__name__, False)}
    for name, (value, is_default) in settings_and_defaults(estimator).items():
        if is_estimator(value):
            settings |= settings_of(value, f"{prefix}{name}__")
        elif name == "steps" and hasattr(estimator, "named_steps"):
            settings[prefix + name] = repr([step for step, _ in value]), False
            for step, part in value:
                if is_estimator(part):
                    settings |= settings_of(part, f"{prefix}{step}__")
        else:
            settings[prefix + name] = text_of(value), is_default
    return settings


def ranges_of(distributions: Any) -> Settings:
    ranges = {}
    for number, branch in enumerate(branches_of(distributions)):
        ranges[f"the parameters of space {number}"] = (repr(sorted(branch)), False)
        for key, values in branch.items():
            if hasattr(values, "ppf"):  # by what it gives, since scipy's insides change
                values = tuple(f"{value:.9g}" for value in values.ppf([0.1, 0.3, 0.5, 0.7, 0.9]))
            elif isinstance(values, Dimension):
                values = tuple(f"{values.value(at):.9g}" for at in (0.0, 0.3, 0.5, 0.7, 1.0))
            ranges[f"the values of {key} in space {number}"] = (text_of(values), False)
    return ranges


def recipe_of(settings: Settings) -> str:
    """Defaults come, go and change with library versions, so they do not count."""
    return digest({name: text for name, (text, is_default) in settings.items() if not is_default})


def differences(stored: Header, given: Header) -> str:
    """Say what the user has changed, the likeliest causes first; nothing if it may be resumed."""
    return "; ".join(islice(_differences(stored, given), 4))


def library_versions(candidates: list[Candidate]) -> dict[str, str]:
    """The versions of all that a model's pickle depends on."""
    versions = {
        "Python": "{}.{}".format(*sys.version_info),
        "rising-select": f"model format {STATE_VERSION}",
    }
    packages = {"numpy", "sklearn"}
    for candidate in candidates:
        parts = [candidate.estimator, *candidate.estimator.get_params().values()]
        packages.update(type(p).__module__.partition(".")[0] for p in parts if is_estimator(p))
    for name in sorted(packages - {"__main__", "rising_select"}):
        if version := getattr(sys.modules.get(name), "__version__", None):
            versions["scikit-learn" if name == "sklearn" else name] = str(version)
    return versions


def other_versions(stored: dict[str, str], now: dict[str, str]) -> str:
    stored = _upgrade.model_versions(stored)
    changed = [name for name, was in stored.items() if now.get(name, was) != was]
    return ", ".join(f"{name} {stored[name]} (now {now[name]})" for name in changed)


def _differences(stored: Header, given: Header) -> Iterator[str]:
    for name, was in stored["inputs"].items():
        if was != (now := given["inputs"][name]):
            yield f"{name} differs (stored {was}, now {now})"
    if (was := _portfolio_fit_params(stored)) != (now := _portfolio_fit_params(given)):
        yield f"the portfolio's fit parameters differ (stored {was}, now {now})"
    sides = [
        [each for each in (*side["candidates"], *side["spaces"]) if each["recipe"] is None]
        for side in (stored, given)
    ]
    names = [[each["name"] for each in side] for side in sides]
    if names[0] != names[1]:
        yield f"the candidates differ (stored {_few(*names)}, now {_few(*names[::-1])})"
        return
    for old, new in zip(*sides, strict=True):
        for name in sorted(old["settings"].keys() | new["settings"].keys()):
            # Defaults come, go and change with library versions; that is no new candidate.
            was, was_default = old["settings"].get(name, ("not given", True))
            now, is_default = new["settings"].get(name, ("not given", True))
            if not are_alike(was, now) and not (was_default and is_default):
                yield f"candidate {old['name']!r} differs in {name} (stored {was}, now {now})"


def _portfolio_fit_params(header: Header) -> list[str]:
    """Its candidates may come and go, but they are all given the same."""
    settings = (each["settings"] for each in header["candidates"] if each["recipe"] is not None)
    texts = {own[name][0] for own in settings for name in own if name.startswith(FIT_PARAMETER)}
    return sorted(texts)


def _few(names: list[str], others: list[str]) -> str:
    own = [name for name in names if name not in others]
    if own:
        return f"{len(names)} with {', '.join(map(repr, own[:5]))}"
    return f"{len(names)}" if len(names) != len(others) else f"in the order {names[:8]}"
