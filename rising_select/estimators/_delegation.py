"""Prediction methods, attributes and tags that follow the winner."""

import copy
from collections.abc import Mapping
from contextlib import AbstractContextManager
from operator import methodcaller
from typing import Any

from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.utils import ClassifierTags, RegressorTags, Tags, TransformerTags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from rising_select._utils._inspect import tags_of
from rising_select.estimators._space import variants


def if_offered(method: str) -> Any:
    return available_if(methodcaller("_offers", method))


def own_outputs(is_portfolio: bool) -> AbstractContextManager[None]:
    """The portfolio's steps hand on sparse matrices, whatever output the user has set."""
    return config_context(transform_output="default" if is_portfolio else None)


def _forward(method: str) -> Any:
    def call(self: "WinnerMixin", X: Any, **params: Any) -> Any:
        with own_outputs(self._is_portfolio):
            predictor = self._predictor()
            return getattr(predictor, method)(self._reader(X) if self._reader else X, **params)

    call.__name__ = call.__qualname__ = method
    call.__doc__ = f"Call `{method}` of `ensemble_` if there is one, and else of `best_estimator_`."
    return if_offered(method)(call)


class WinnerMixin(BaseEstimator):
    """Makes a selector stand in for its `best_estimator_`."""

    best_estimator_: Any
    #: What X said of its columns. A winner may keep no record of them, or lose it in a pickle.
    _columns: Mapping[str, Any] = {}
    _is_portfolio = False
    #: Reads X for a predictor that has no reader of its own.
    _reader: Any = None

    def _entrants(self) -> list[Any]:
        """The unfitted candidates; none if they are not known, or not valid, before fit."""
        return [each for _, entry in self._named_if_valid() for each in variants(entry)]

    def _offers(self, method: str) -> bool:
        """Whether the winner has `method`, or before fit, whoever wins will."""
        models = self._possible_winners()
        return all(hasattr(model, method) for model in models) if models else method == "predict"

    def _declared_task(self) -> str | None:
        """The estimator type, if an argument fixes it."""
        return None

    def _possible_winners(self) -> list[Any]:
        if not hasattr(self, "best_estimator_"):
            return self._entrants()
        return [getattr(self, "ensemble_", self.best_estimator_)]

    def _predictor(self) -> Any:
        for name in ("_sorted", "ensemble_", "best_estimator_"):
            if name in vars(self):
                return vars(self)[name]
        return self._winner()

    def _winner(self) -> Any:
        check_is_fitted(self)
        if not hasattr(self, "best_estimator_"):
            raise AttributeError(
                "There is no best_estimator_: with refit=False and several folds, no single "
                "model was kept. Fit with refit=True."
            )
        return self.best_estimator_

    def summary(self) -> str:
        """The leaderboard as text, and what to make of it."""
        check_is_fitted(self)
        return self._report().text()

    def _repr_html_inner(self) -> str:
        report = self._report()
        return report.html() if report else super()._repr_html_inner()

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, str]:
        if hasattr(self, "_repr_html_") and (report := self._report()):
            return {"text/plain": repr(self), "text/html": report.html()}
        return super()._repr_mimebundle_(**kwargs)

    predict = _forward("predict")
    predict_proba = _forward("predict_proba")
    predict_log_proba = _forward("predict_log_proba")
    decision_function = _forward("decision_function")
    score_samples = _forward("score_samples")
    transform = _forward("transform")
    inverse_transform = _forward("inverse_transform")

    @if_offered("transform")
    def fit_transform(self, X: Any, y: Any = None, **params: Any) -> Any:
        """Fit, then transform `X` with the winner."""
        return self.fit(X, y, **params).transform(X)

    @if_offered("get_feature_names_out")
    def get_feature_names_out(self, input_features: Any = None) -> Any:
        """The names of the columns that the winner's `transform` returns."""
        return self._winner().get_feature_names_out(input_features)

    @property
    def classes_(self) -> Any:
        """The winner's class labels, sorted."""
        return self._predictor().classes_

    @property
    def n_features_in_(self) -> int:
        """The number of columns that the winner takes."""
        recorded = getattr(vars(self).get("best_estimator_"), "n_features_in_", 0)
        if not recorded and "n_features_in_" in self._columns:
            return self._columns["n_features_in_"]
        return self._winner().n_features_in_

    @property
    def feature_names_in_(self) -> Any:
        """The names of the columns that the winner takes."""
        if "feature_names_in_" in self._columns:
            return self._columns["feature_names_in_"]
        return self._winner().feature_names_in_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        theirs = [tags_of(model) for model in self._possible_winners()]
        types = {each.estimator_type for each in theirs} - {None}
        tags.estimator_type = types.pop() if len(types) == 1 else self._declared_task()
        if tags.estimator_type == "classifier":
            tags.classifier_tags = ClassifierTags()
        if tags.estimator_type == "regressor":
            tags.regressor_tags = RegressorTags()
        if theirs and all(each.transformer_tags for each in theirs):
            tags.transformer_tags = TransformerTags(preserves_dtype=[])
        for group in ("input_tags", "target_tags", "classifier_tags", "regressor_tags"):
            if stated := [getattr(each, group) for each in theirs if getattr(each, group)]:
                setattr(tags, group, _common(stated))
        tags.target_tags.required |= tags.estimator_type in ("classifier", "regressor")
        tags.non_deterministic = any(each.non_deterministic for each in theirs)
        return tags


def _common(groups: list[Any]) -> Any:
    """One group of tags for a race, which takes any input that one of its candidates takes."""
    merged = copy.copy(groups[0])
    for name in merged.__dataclass_fields__:
        combine = all if name in ("positive_only", "required") else any
        setattr(merged, name, combine(getattr(group, name) for group in groups))
    return merged
