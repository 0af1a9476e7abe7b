"""What a fitted selector does with other labelled rows: score them, or train a candidate."""

import math
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from rising_select._utils._inspect import task_of
from rising_select._utils._warnings import filters_kept, warn
from rising_select.estimators._delegation import own_outputs
from rising_select.estimators._splitting import ties_of
from rising_select.estimators.inputs import _queries, _routing, _scorers
from rising_select.estimators.inputs._data import check_data
from rising_select.estimators.results._rebuilding import Recipes
from rising_select.learners._base import Sizing
from rising_select.learners._registry import global_state_kept
from rising_select.training._candidate import Candidate
from rising_select.training._candidate_trainer import Trainer
from rising_select.training._folds import Folds
from rising_select.training._workload import Workload
from rising_select.validation._ndcg import NAMES as QUERY_ARGUMENTS
from rising_select.validation._scorer import score_model
from rising_select.validation._threshold import with_threshold


def score(selector: Any, X: Any, y: Any, params: dict[str, Any]) -> float:
    winner = selector._predictor()
    if selector._is_portfolio and y is not None:
        data = selector._read_again(check_data(X, y, params, is_raw=True), winner)
        data = data.as_read() if _scorers.sees_only_predictions(selector.scoring) else data
        X, y, params = data.X, data.y, data.params
        if selector._declared_task() is None and task_of(winner) == "classifier":
            _check_classes(winner.classes_, np.asarray(y))
    name = selector._metric if isinstance(selector.scorer_, dict) else "score"
    scorer = selector.scorer_[name] if isinstance(selector.scorer_, dict) else selector.scorer_
    if params and any(map(_queries.is_ranker, selector._entrants())):
        params = _queries.for_scorer(scorer, X, params)
    else:
        params = _routing.route_score(selector, name, params)
    is_column = getattr(y, "shape", ())[1:] == (1,)
    if scorer is None and ("sample_weight" in params or is_column or _routing.routing_enabled()):
        scorer = _scorers.weighted_stand_in(winner)
    with own_outputs(selector._is_portfolio):
        score = score_model(scorer, winner, X, y, params)
    return score[selector._metric] if isinstance(score, dict) else score


def _check_classes(classes: Any, y: np.ndarray) -> None:
    """scikit-learn stratifies its folds only for what it knows to be a classifier before `fit`."""
    if y.ndim == 1 and 2 * np.isin(y.astype(object), np.asarray(classes, object)).sum() < len(y):
        warn(
            "Most of these labels are of classes that fit did not see, so the score says little. "
            "Under cross_val_score, give the selector task='classification' for stratified folds."
        )


def fit_candidate(
    selector: Any, candidate: str | int, X: Any, y: Any, params: dict[str, Any]
) -> Any:
    index = _index_of(selector, candidate)
    results, estimator = selector.cv_results_, selector._recipes.estimator(index)
    # A regressor that raced beside rankers is spared their queries.
    beside = [] if params.keys().isdisjoint(QUERY_ARGUMENTS) else selector._entrants()
    queries, params = _queries.take_queries([estimator, *beside], X, None, params)
    data = check_data(X, y, params, is_raw=selector._is_portfolio)
    if selector._is_portfolio:
        data = selector._read_again(data, estimator).as_read()
    routed = _routing.route_fit(selector, [(results["name"][index], estimator)], {}, data)
    routed = queries.added_to(routed, [estimator], {}) if queries else routed
    fit_params = routed.fit[0]
    if selector._table is not None:
        ties = ties_of(data, task_of(estimator), routed.split.get("groups"))
        fit_params = fit_params | ties.fit_params(estimator)
    with filters_kept(), own_outputs(selector._is_portfolio), global_state_kept([estimator]):
        trainer = trainer_for(selector._recipes, estimator, data.X, data.y, fit_params)
        model = trainer.refit(results["best_unit"][index])
    threshold = results["threshold"][index] if "threshold" in results else math.nan
    return with_threshold(model, None if math.isnan(threshold) else float(threshold))


def _index_of(selector: Any, candidate: Any) -> int:
    """Of a candidate that can be trained again."""
    check_is_fitted(selector)
    names = selector.cv_results_["name"].tolist()
    is_index = isinstance(candidate, Integral) and 0 <= int(candidate) < len(names)
    if not is_index and not (isinstance(candidate, str) and candidate in names):
        raise ValueError(
            f"There is no candidate {candidate!r}. Give an index below {len(names)}, or a name "
            f"from cv_results_['name'], such as {selector.best_name_!r}."
        )
    # A closed candidate may share its name with a later one.
    index = int(candidate) if is_index else len(names) - 1 - names[::-1].index(candidate)
    if not selector.cv_results_["best_unit"][index]:
        status = selector.cv_results_["status"][index]
        raise ValueError(f"Candidate {names[index]!r} has no scored unit: it is {status}.")
    if selector._recipes.parts[index] is None:
        raise ValueError(
            f"Candidate {names[index]!r} cannot be trained again as it was raced: it is "
            "closed, or an older release stored it otherwise. Fit the selector again."
        )
    return index


def trainer_for(recipes: Recipes, estimator: Any, X: Any, y: Any, fit_params: Any) -> Trainer:
    """One for these rows, whose units go as far as they did in the race."""
    options: dict[str, Any] = {"splits": [], "scorers": {}, "score_params": {}}
    sizing = Sizing(**recipes.sizing)
    workload = Workload(X=X, y=y, seed=recipes.seed, raced_sizing=sizing, **options)
    return Trainer(Folds(workload), Candidate.plan(workload, 0, "", estimator, fit_params))
