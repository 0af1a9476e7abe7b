"""Release 0.2.0: its pickles, and checkpoint format 2."""

import io
import pickle
from collections import Counter
from contextlib import suppress
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics import brier_score_loss

from rising_select._upgrade import _v0_2_0_streams
from rising_select._upgrade._names import Attributes
from rising_select._utils._clone import is_catboost
from rising_select._utils._digest import digest
from rising_select._utils._inspect import ranker_library, settings_of
from rising_select._utils._pipeline import trained_step
from rising_select.delivery._base import Delivered, Mean, Model
from rising_select.estimators._describing import CV, FIT_PARAMETER, PORTFOLIO, Describer
from rising_select.estimators.results._again import trainer_for
from rising_select.execution.checkpoint._checkpoint import StoredRace
from rising_select.execution.checkpoint._description import FORMAT, recipe_of, text_of, value_of
from rising_select.execution.checkpoint._files import Files
from rising_select.execution.checkpoint._warm_start import WarmState
from rising_select.learners._registry import first_learner
from rising_select.learners.boosters._restarts import RestartedBooster, family_of
from rising_select.learners.generic._restarts import ContinuingLearner
from rising_select.training._candidate import Candidate
from rising_select.training._candidate_trainer import Best
from rising_select.validation._store import Predictions
from rising_select.validation.splits._plain import make_splits

Stored = dict[str, Any]
TASKS = "classifier", "regressor"


class Snapshot:
    """A stored model held its first fold alone, and its validation predictions."""

    def __new__(cls, unit: int, score: float, restore: Any, response: Any) -> Any:
        return Best(unit, score, [restore])


def pickled(loaded: object, state: dict[str, Any]) -> dict[str, Any]:
    if "_stream" in state:
        return state | {"_stream": _v0_2_0_streams.stream(state["_stream"])}
    if isinstance(state.get("_stopped"), Attributes):
        state["_stopped"] = _warm_state(state["_stopped"], state)
    if "_recipes" not in state:
        return state
    recipes = state["_recipes"]
    if not isinstance(recipes.sizing, dict):
        vars(recipes)["sizing"] = vars(recipes.sizing) if recipes.sizing else {}
    if vars(recipes).pop("began_earlier", False):  # It went on from a checkpoint of 0.1.0.
        for index in range(len(recipes.parts)):
            if had_other_units(
                trainer_for(recipes, recipes.estimator(index), None, None, {}).candidate
            ):
                recipes.parts[index] = None
    if state.get("_is_portfolio") and state.get("_table"):
        state["_reader"] = state["_table"].read
    return {"_is_fully_refitted": False} | state


def _warm_state(old: Any, selector: dict[str, Any]) -> WarmState:
    race = StoredRace({"format": 2, **old.header}, old.proposals, old.history)
    predictions = {
        index: _predictions(unit, score, *answer)
        for index, (unit, score, answer) in old.answers.items()
    }
    if old.delivery is None:
        return WarmState(race, old.versions, old.models, predictions, None)
    way = "snapshot" if old.delivery.refit_seconds is None else "refit"
    winner, mean = Model(way=way, **vars(old.delivery)), None
    if "ensemble_" in selector:
        by_candidate = enumerate(selector["cv_results_"]["weight"].tolist())
        weights = {index: weight for index, weight in by_candidate if weight}
        estimator, score = selector["ensemble_"], selector["_ensemble_score"]
        mean = Mean(estimator=estimator, weights=weights, score=score, members=[])
    delivered = Delivered(winner=winner, best_estimator=winner.estimator, mean=mean)
    return WarmState(race, old.versions, old.models, predictions, delivered)


def cache(files: Files) -> None:
    """One file held the leaders' predictions for the sample of rows."""
    with suppress(OSError, ValueError):
        label, blob = files.read("answers")
        arrays = np.load(io.BytesIO(blob)).values()
        for (index, *answer), values in zip(label["answers"], arrays, strict=True):
            files.write(f"{index}.predictions", pickle.dumps(_predictions(*answer, values)))  # type: ignore[call-arg]
        files.path("answers").unlink()


def _predictions(unit: int, score: float, method: str, values: np.ndarray) -> Predictions:
    return Predictions(unit=unit, score=score, by_method={method: values}, explain_score=True)


def race(describer: Describer, stored: StoredRace) -> StoredRace:
    old, today = stored.header, describer.header
    spaces = {_key(each): _space(each, describer) for each in old.get("spaces", ())}
    listed = [_listed(each, spaces, describer) for each in old["candidates"]]
    numbers = Counter(each["space"] for each in listed)
    joined = []
    proposals: Any = stored.joined
    for place, point in proposals:
        key = list(spaces)[place]
        described = _proposed(key, spaces[key], point, describer)
        joined.append(described | {"name": f"{described['name']}-{numbers[key]}"})
        numbers[key] += 1
    done = Counter(event.candidate for event in stored.history)
    for index, each in enumerate([*listed, *joined]):
        each["validation"] = old["inputs"][CV].removeprefix("digest ")
        each["max_units"] = max(each["max_units"], done[index])

    is_portfolio = any(each["recipe"] for each in spaces.values())
    inputs = today["inputs"] | old["inputs"]
    inputs |= {"tune_threshold": repr("tune_threshold" in old), PORTFOLIO: repr(is_portfolio)}
    for name in ("X", "y", "X_val", "y_val"):  # The portfolio's were hashed as it had read them.
        forms = (getattr(each, name) for each in (describer.given, describer.plan.workload))
        was_read = is_portfolio and name in ("X", "X_val")
        if inputs[name] in map(_text_then, forms) or (
            was_read and _may_have_read(inputs[name], getattr(describer.given, name))
        ):
            inputs[name] = today["inputs"][name]
    own_splits: Any = [splits_then(describer, 1)]
    if is_portfolio:  # It may have taken the labels for another task.
        own_splits = (splits_then(describer, n, task) for task in TASKS for n in range(1, 6))
    if inputs[CV] == text_of(describer.splits) or inputs[CV] in own_splits:
        inputs[CV] = today["inputs"][CV]
    header = {name: old[name] for name in ("seed", "time_budget")} | {"format": FORMAT}
    header |= {"inputs": inputs, "candidates": listed, "spaces": list(spaces.values())}
    return StoredRace(header, joined, stored.history)  # type: ignore[arg-type]


def _may_have_read(stored: str, given: Any) -> bool:
    """Only its reader could give the digest of a table that it converted, so the shape must do.

    No score is compared across that: all of its portfolio's candidates are closed.
    """
    from rising_select.tables._frames import as_frame  # It imports pandas.

    if given is None or sparse.issparse(given):
        return False
    if not hasattr(given, "columns") and np.ndim(given) != 2:
        return False
    frame = as_frame(given)
    columns = (column.dropna().iloc[:1000] for _, column in frame.items())
    return stored.endswith(f" of shape {frame.shape}") and any(map(_may_be_converted, columns))


def _may_be_converted(column: Any) -> bool:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf":
        return bool(column.between(19e6, 21e6).all())
    return bool(column.astype(str).str.contains(r"(?i)\d|^\s*(?:true|false|yes|no|y|n)\s*$").any())


def _key(space: Stored) -> str:
    name = space["name"].removesuffix(", with sampler='model'")
    return "" if name == "the search" else name


def _space(space: Stored, describer: Describer) -> Stored:
    """Nothing said whether it was of the portfolio."""
    settings, now = space["settings"], describer.spaces.get(_key(space))
    is_portfolio = now["recipe"] if now else settings.get("steps", [""])[0].startswith("['read'")
    own = {name: each for name, each in settings.items() if not name.startswith("the ")}
    return space | {"recipe": recipe_of(own) if is_portfolio else None}


def _listed(candidate: Stored, spaces: dict[str, Stored], describer: Describer) -> Stored:
    """As today's of that name, if its settings turn out to be the same."""
    name, settings = candidate["name"], dict(candidate["settings"])
    described = _unknown(name)
    for now, planned in zip(describer.header["candidates"], describer.plan.starting, strict=True):
        if now["name"] == name:
            described = now | {"recipe": None} | _misscored(planned, describer)
            for key, value in planned.fit_params.items():
                if settings.get(FIT_PARAMETER + key, [""])[0] == _text_then(value):
                    settings[FIT_PARAMETER + key] = now["settings"][FIT_PARAMETER + key]
    family = name.removesuffix("-0")
    if name != family and (recipe := spaces.get(family, {}).get("recipe")):
        described |= of_portfolio(describer, family, settings, recipe)
    return described | {"settings": settings}


def of_portfolio(describer: Describer, family: str, settings: Stored, recipe: str) -> Stored:
    """What its stored settings say of one of the portfolio's candidates."""
    tuned = [
        name for each in describer.plan.lineup.spaces if each.key == family for name in each.names
    ]
    params = {
        name: text
        for name, (text, is_default) in settings.items()
        if name.startswith("model__") and not is_default and value_of(text, None) is not None
    }
    # Another class may mean something else by the same name.
    now = describer.spaces.get(family, {}).get("settings", {})
    is_alike = _model_class(settings) == _model_class(now)
    texts = {name: settings[name][0] for name in tuned if name in settings and is_alike}
    return {"space": family, "recipe": recipe, "tuned": texts, "params": params}


def _model_class(settings: Stored) -> str:
    return (settings.get("model__regressor") or settings.get("model") or [""])[0]


def _proposed(key: str, space: Stored, point: list[float], describer: Describer) -> Stored:
    """A point gives back those of its settings whose range is still the same."""
    described = _unknown(key) | {"space": key, "is_listed": False, "recipe": space["recipe"]}
    index = describer.plan.lineup.index_of(key)
    if index is None:
        return described
    then, now = space["settings"], describer.spaces[key]["settings"]
    ranges = (name for name in then.keys() | now.keys() if name.startswith("the "))
    changed = [name for name in ranges if then.get(name, [0])[0] != now.get(name, [0])[0]]
    tuned = describer.plan.lineup.spaces[index]
    if not changed:
        entry = tuned.entry(tuned.space.settings(point), point)
        candidate = describer.plan.candidate(entry)
        as_today = describer.describe(entry, candidate)
        return {**as_today, "recipe": space["recipe"]} | _misscored(candidate, describer)
    has_other_names = any(name.startswith("the parameters") for name in changed)
    if has_other_names or len(point) != tuned.space.width:
        return described
    texts = {
        name: text_of(value)
        for name, value in tuned.space.settings(point).items()
        if not any(each.startswith(f"the values of {name} in") for each in changed)
    }
    return described | {"tuned": texts, "params": texts}


def _unknown(name: str) -> Stored:
    """A candidate that is closed, since no present one has its units."""
    described = dict.fromkeys(("space", "point", "recipe", "replaces"))
    return described | {
        "name": name,
        "is_listed": True,
        "tuned": {},
        "params": {},
        "max_units": 1,
        "units": "unknown",
    }


def with_fit_params_of(source: Stored, settings: Stored) -> Stored:
    own = {name: each for name, each in settings.items() if not name.startswith(FIT_PARAMETER)}
    return own | {name: each for name, each in source.items() if name.startswith(FIT_PARAMETER)}


def had_other_units(candidate: Candidate) -> bool:
    """Whether 0.1.0 stepped it in a way that is not safe, which 0.2.0 kept up for its races."""
    last = trained_step(candidate.estimator).last
    if candidate.learner is RestartedBooster:
        return bool(ranker_library(last)) or not family_of(last).is_safe(last, settings_of(last))
    could_continue = issubclass(first_learner(last, {}), ContinuingLearner)
    return could_continue and candidate.profile.starts_afresh


def _text_then(value: Any) -> str:
    """Columns of dates and the like were hashed one object at a time."""
    if not hasattr(value, "iloc"):
        return text_of(value)
    if value.ndim == 1:
        members = [np.asarray(value)]
    else:
        members = [(name, [np.asarray(value.iloc[:, at])]) for at, name in enumerate(value.columns)]  # type: ignore[misc]
    return f"digest {digest(members)} of shape {value.shape}"


def splits_then(describer: Describer, n_folds: int, task: str | None = None) -> str | None:
    workload, given = describer.plan.workload, describer.given
    groups = {name: value for name, value in given.params.items() if name == "groups"}
    options: dict[str, Any] = {"seed": workload.seed, "split_params": groups}
    options["task"] = task or workload.task
    try:
        splits = make_splits(describer.selector.cv, given.X, given.y, n_folds=n_folds, **options)
    except ValueError:
        return None
    return text_of([np.asarray(rows, np.int64) for split in splits for rows in split])


def _misscored(candidate: Candidate, describer: Describer) -> Stored:
    """What closes it, if it was scored on the probability of the wrong class."""
    workload, last = describer.plan.workload, trained_step(candidate.estimator).last
    steering, classes = workload.validation.steering, workload.validation.classes
    if classes is None or (steering.methods == ("predict",) and not workload.tunes_threshold):
        return {}
    is_wrong = steering.metric is brier_score_loss and any(
        len(fold.present) < 2 for fold in workload.validation.folds
    )
    if is_catboost(last):  # It orders its classes as its settings do, and digits as numbers.
        weights, names = last.get_param("class_weights"), last.get_param("class_names")
        own = list(names or (weights if isinstance(weights, dict) else classes))
        is_wrong |= own != sorted(own)
        is_wrong |= all(map(str.isdigit, map(str, own))) and own != sorted(own, key=int)
    return {"units": "misscored"} if is_wrong else {}
