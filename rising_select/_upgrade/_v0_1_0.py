"""Release 0.1.0: its pickles, and checkpoint format 1."""

import math
from collections import Counter, OrderedDict, deque
from types import SimpleNamespace
from typing import Any

import numpy as np

from rising_select._record import UnitEvent
from rising_select._upgrade import _v0_2_0
from rising_select._upgrade._names import Attributes
from rising_select._utils._inspect import defaults_of
from rising_select.estimators._base import BaseRisingSelector
from rising_select.estimators._describing import CV, PORTFOLIO, SCORE_PARAMS, Describer
from rising_select.estimators._online import OnlineRisingSelector
from rising_select.estimators.online._start import EXTRA
from rising_select.estimators.online.reports._trace import Trace
from rising_select.estimators.results._rebuilding import Recipes
from rising_select.execution.checkpoint._checkpoint import StoredRace
from rising_select.race import Race
from rising_select.schedulers._budgeted import _Index
from rising_select.schedulers._registry import resolve_scheduler

#: The portfolio's candidates, and the family of today's that each one's settings may suit.
_FAMILIES = {
    **dict.fromkeys(("lightgbm", "lightgbm-shallow", "lightgbm-deep"), "lightgbm"),
    **{name: name for name in ("extra-trees", "random-forest", "hist-boosting", "xgboost")},
    **{name: name for name in ("catboost", "mlp", "linear")},
}


def pickled(loaded: object, state: Any) -> dict[str, Any]:
    if isinstance(loaded, UnitEvent) and isinstance(state, list):
        names = ("candidate", "name", "unit", "score", "seconds")
        return dict(zip(names, state, strict=True), scores={}, size={})
    if isinstance(loaded, Race):
        return _race_state(state)
    if isinstance(loaded, BaseRisingSelector | OnlineRisingSelector):
        family: Any = type(loaded)
        state = defaults_of(family) | state  # Later releases have more arguments.
    if isinstance(state.get("_stream"), Attributes):
        stream = _stream(state["_stream"], SimpleNamespace(**state))
        return state | {"_stream": stream, "stop_reason_": None}
    if "best_index_" in state and "_recipes" not in state:
        return _results(state) | state
    return state


def _race_state(state: dict[str, Any]) -> dict[str, Any]:
    arms, old = state["_arms"], state["_policy"]
    vars(arms).setdefault("best_pull", np.zeros(len(arms), dtype=np.int64))
    vars(arms).setdefault("withheld", np.zeros(len(arms)))
    if type(old) is Attributes:
        # It kept each arm's best reward so far and its last one, so earlier falls are forgotten.
        state["_policy"] = policy = _Index(arms)
        policy.first_round_seconds = vars(old)["first_round_seconds"]
        for arm, curve in vars(old)["curves"].items():
            for reward in (*curve.best[:-1], curve.last):
                policy.curves.add(arm, reward)
    return {"_warns_untried": True} | state


def _results(state: dict[str, Any]) -> dict[str, Any]:
    """It kept no sizes and no candidates, and one estimate of noise for all."""
    table, scoring = state["cv_results_"], state["scoring"]
    count = len(table["name"])
    table["best_size"] = [{} for _ in range(count)]
    table["noise"] = np.full(count, state["_score_noise"] or np.nan)
    return {
        "best_size_": {},
        "_is_open": False,
        "_metric_name": scoring if isinstance(scoring, str) else state["_metric"],
        "_recipes": Recipes([None] * count, 0, {}),
    }


def _stream(old: Any, selector: Any) -> Any:
    """The same models and evidence, as the next release would have held them."""
    judge, is_auto = old.judge, selector.scheduler == "auto"
    judge.task = judge.kind
    defaults = {"classifier": "accuracy", "regressor": "neg_mean_squared_error"}
    judge.name = defaults.get(judge.task) if selector.scoring is None else selector.scoring
    judge.name = judge.name if isinstance(judge.name, str) else "score"
    default = "r-less-ucb" if selector.train_all else "online"
    rules = SimpleNamespace(
        scheduler=resolve_scheduler(default if is_auto else selector.scheduler),
        budget=old.race._arms.budget,
        seed=0,
        extra_updates=EXTRA * len(old.learners) * is_auto,
        reopens=True,
        rescales=old.rescale,
    )
    old.contest = SimpleNamespace(
        rules=rules,
        race=old.race,
        trends=old.trends,
        n_turns=old.n_batches,
        n_rows=old.n_scored_rows,
    )
    for arm, learner in enumerate(old.learners):
        learner.age, learner.retry_at = learner.n_batches, math.inf if learner.error else None
        learner.n_levels = int(old.trends.n[arm])
        learner.level = float(old.trends.level[arm]) if learner.n_levels else math.nan
    old.waiting = SimpleNamespace(
        _limit=selector.max_waiting,
        _answers=OrderedDict(),
        _overflowed=False,
        _held=[],
        _held_answers=[],
    )
    old.n_updates = sum(learner.n_batches for learner in old.learners)
    old.n_changes, old.changes = 0, deque(maxlen=old.history.maxlen)
    old.trace = Trace(len(old.learners))
    for batch, arm, _, score in old.history:
        old.trace.add(batch, {arm: score}, None, {arm: 1})
    return old


def race(describer: Describer, stored: StoredRace) -> StoredRace:
    """Format 1 is format 2 without spaces. Its portfolio, splits and some units were others."""
    upgraded, today, plan = _v0_2_0.race(describer, stored), describer.header, describer.plan
    inputs, candidates = upgraded.header["inputs"], upgraded.header["candidates"]
    # The portfolio had one holdout too, and no split was mended for a rare class or a query.
    tasks = _v0_2_0.TASKS if plan.lineup.is_built_in else [None]
    ours = [CV] if inputs[CV] in (_v0_2_0.splits_then(describer, 1, task) for task in tasks) else []
    if plan.lineup.is_built_in and all(map(_is_of_portfolio, candidates)):
        ours += ["tune_threshold", PORTFOLIO]
        for each in candidates:
            family = _FAMILIES[each["name"]]
            each |= _v0_2_0.of_portfolio(describer, family, each["settings"], "of 0.1.0")
            each["is_listed"] = False
    if describer.given.queries:  # Rankers raced as any estimator did.
        ours += ["scoring", SCORE_PARAMS]
        for each, now in zip(candidates, today["candidates"], strict=False):
            each["settings"] = _v0_2_0.with_fit_params_of(now["settings"], each["settings"])
    inputs |= {name: today["inputs"][name] for name in ours}

    done = Counter(event.candidate for event in stored.history)
    for index, (each, candidate) in enumerate(zip(candidates, plan.starting, strict=False)):
        n_units = (candidate.profile.n_units or math.inf) + len(candidate.warm_ups)
        if done[index] > n_units or _v0_2_0.had_other_units(candidate):
            each["units"] = "of 0.1.0"
    return upgraded


def _is_of_portfolio(candidate: dict[str, Any]) -> bool:
    steps = candidate["settings"].get("steps", [""])[0]
    return candidate["name"] in _FAMILIES and steps.endswith("'model']")
