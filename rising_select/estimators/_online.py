"""Choosing among learners while a stream goes by."""

import math
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

from sklearn.base import MetaEstimatorMixin

from rising_select._upgrade import Upgradable
from rising_select._utils._checks import check_options
from rising_select._utils._rows import count_rows
from rising_select._utils._warnings import warn
from rising_select.callbacks._validation import check_callbacks
from rising_select.estimators._delegation import if_offered
from rising_select.estimators.inputs._candidates import Named, NamedCandidatesMixin
from rising_select.estimators.inputs._task import task_of_candidates
from rising_select.estimators.online import _batches
from rising_select.estimators.online._batches import Batch
from rising_select.estimators.online._form import check_same_classes
from rising_select.estimators.online._order import unsorted
from rising_select.estimators.online._scoring import score_batch
from rising_select.estimators.online._start import start
from rising_select.estimators.online._stream import Outcome, Stream
from rising_select.estimators.online.learners._failures import warn_of
from rising_select.estimators.online.learners._river import adapted
from rising_select.estimators.online.reports._attributes import StreamResultsMixin
from rising_select.estimators.online.reports._events import Reporter


@dataclass(repr=False, eq=False)
class OnlineRisingSelector(
    Upgradable, NamedCandidatesMixin, MetaEstimatorMixin, StreamResultsMixin
):
    """Choose among incremental learners on a stream, with no holdout and no known end.

    `predict` serves the candidate that looks best now. Each batch first scores and then trains
    those that the scheduler picks, usually with that one. After a change the race starts again,
    and earlier models can come back.

    Parameters
    ----------
    estimators : list, list of (name, estimator) or dict
        Estimators with `partial_fit`, or Pipelines that end in one and whose transformers are
        stateless or have `partial_fit`; or river's classifiers and regressors.
    scheduler : str or scheduler, default="auto"
        Who gets each batch. "auto" is `OnlineRedUCB`, or `RLessUCB` with `train_all`.
    scoring : str or callable, optional
        As in `GridSearchCV`. The default is minus the mean squared error for regressors, since
        R² needs many rows, and the candidate's own `score` otherwise.
    detect_changes : bool, default=True
        Reopen the race when the served scores fall or the inputs move, and hold back labels that
        come grouped by class.
    extra_updates : int or "auto", default="auto"
        How many updates beyond one per batch the race may make after its start and after each
        change. It earns one back in 20 batches. 0 trains exactly one candidate on each batch.
        "auto" is 80 per candidate with `scheduler="auto"`, and 0 with any other.
    train_all : bool, default=False
        Train every candidate on every batch, and choose only which one predicts.
    warm_up : int, default=0
        How many of the first batches train every candidate. More makes the choice surer.
    batch_size : int, optional
        Rows per batch in `fit`. The default aims at 500 batches, of 8 to 1,000 rows.
    budget : int, optional
        The number of scored batches to plan for, if the scheduler needs one. After them, the
        best candidate gets every batch. `fit` knows the number.
    max_history : int or None, default=1000
        How many of the latest scores `history_` keeps, and changes `changes_`. None keeps all.
    max_waiting : int, default=100_000
        How many predictions made with `ids` may wait for their labels.
    callbacks : callback or list of them, optional
        See `rising_select.callbacks`.
    random_state : int or numpy generator, optional
        Seeds every `random_state=None` in the candidates.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from sklearn.naive_bayes import MultinomialNB
    >>> X, y = load_digits(return_X_y=True)
    >>> candidates = {"blurred": MultinomialNB(alpha=1e6), "sharp": MultinomialNB()}
    >>> selector = OnlineRisingSelector(candidates)
    >>> for start in range(0, len(y), 30):
    ...     rows = slice(start, start + 30)
    ...     selector = selector.partial_fit(X[rows], y[rows], classes=range(10))
    >>> selector.best_name_
    'sharp'
    """

    estimators: Any
    _: KW_ONLY
    scheduler: Any = "auto"
    scoring: Any = None
    detect_changes: bool = True
    extra_updates: int | str = "auto"
    train_all: bool = False
    warm_up: int = 0
    batch_size: int | None = None
    budget: int | None = None
    max_history: int | None = 1000
    max_waiting: int = 100_000
    callbacks: Any = None
    random_state: Any = None

    _takes_river = True

    def partial_fit(
        self,
        X: Any,
        y: Any = None,
        classes: Any = None,
        sample_weight: Any = None,
        *,
        ids: Any = None,
    ) -> Self:
        """Score the candidates whose turn it is on the batch, and then train them on it.

        Parameters
        ----------
        X, y : array-like
            The batch, of one row or more.
        classes : array-like, optional
            Every label of the stream. Classifiers need it in the first call.
        sample_weight : array-like of shape (n_samples,), optional
            For the learner and the scorer. A batch whose weights are all zero is passed over.
        ids : array-like of shape (n_samples,), optional
            For labels that come late: the ids under which these rows were predicted.
            `running_score_` then counts those predictions, and no row that had none.
        """
        batch = _batches.check_batch(X, y, sample_weight)
        if classes is None and sample_weight is None and "_stream" in vars(self):
            self._learn(self._stream, batch, ids)
        else:
            self._feed([batch], classes, reset=False, ids=ids)
        return self

    @if_offered("predict")
    def predict(self, X: Any, *, ids: Any = None, **params: Any) -> Any:
        """Predict with the candidate that serves.

        With `ids`, one for each row, the predictions are kept until `partial_fit` brings the
        labels of those ids, in any order and grouping.
        """
        return self._respond("predict", X, ids, params)

    @if_offered("predict_proba")
    def predict_proba(self, X: Any, *, ids: Any = None, **params: Any) -> Any:
        """The serving candidate's probabilities. `ids` is as in `predict`."""
        return self._respond("predict_proba", X, ids, params)

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Start afresh, and stream the rows once, in order, `batch_size` at a time.

        Rows that are sorted by class are no stream, and are shuffled first.
        """
        whole = _batches.check_batch(X, y, sample_weight)
        size = check_options(batch_size=self.batch_size)["batch_size"]
        size = size or min(max(whole.n_rows // 500, 8), 1000)
        classes = _batches.classes_in([whole]) if self._classifies() else None
        if classes is not None:
            whole = unsorted(whole, self.random_state)
        length = math.ceil(whole.n_rows / size)
        self._fit(_batches.cut(whole, size), classes, reset=True, length=length)
        if self.stop_reason_ == "finished" and (
            untried := [each.name for each in self._stream.learners if each.status == "untried"]
        ):
            warn(
                f"There are fewer batches than candidates, so these were never tried: {untried}. "
                "Lower batch_size, set warm_up=1, or go on with partial_fit."
            )
        return self

    def fit_stream(
        self, batches: Iterable[Any], *, classes: Any = None, target: Any = None, reset: bool = True
    ) -> Self:
        """Learn from an iterable of batches, holding one at a time.

        Parameters
        ----------
        batches : iterable
            Of `(X, y)` or `(X, y, sample_weight)`; or of tables, with `target`.
        classes : array-like, optional
            Every label of the stream. The default is those of the first 1,000 rows, or of all
            rows if `batches` is a list.
        target : column name or list of them, optional
            Where each table keeps its labels, as for `pandas.read_csv(chunksize=...)`.
        reset : bool, default=True
            Start afresh, as `fit` does. False goes on from the batches taken so far.
        """
        stream = _batches.read(batches, target)
        length = len(batches) if isinstance(batches, list | tuple) else None
        if classes is None and (reset or not self.__sklearn_is_fitted__()) and self._classifies():
            if length is not None:
                classes = _batches.classes_in(_batches.read(batches, target))
            else:
                first, stream = _batches.look_ahead(stream)
                classes = _batches.classes_in(first)
        return self._fit(stream, classes, reset=reset, length=length)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Score the serving model by `scoring`, or by its own `score` (R² for a regressor)."""
        winner, batch = self._winner(), _batches.check_batch(X, y, sample_weight)
        batch = batch._replace(X=self._stream.form.given(batch.X))
        return score_batch(self._stream.scorer.asked, winner, batch)

    def __getstate__(self) -> dict[str, Any]:
        # A run of callbacks belongs to this process. After loading, a new one starts.
        return {key: value for key, value in super().__getstate__().items() if key != "_reporter"}

    def _respond(self, method: str, X: Any, ids: Any, params: dict[str, Any]) -> Any:
        model, stream = self._winner(), self._stream
        X = stream.form.given(X)
        response = getattr(model, method)(X, **params)
        if ids is not None:
            keys = stream.waiting.check_ids(ids, count_rows(X))
            stream.waiting.keep(keys, model, X, stream.scorer, {method: response})
        return response

    def _fit(self, batches: Iterable[Batch], classes: Any, *, reset: bool, length: Any) -> Self:
        self._end_run("finished")
        try:
            taken = self._feed(batches, classes, reset=reset, length=length)
            if taken == reset and hasattr(self, "_stream") and self._stream.order.counts:
                self._tell_of(self._stream.learn_held(self._stream.n_batches, may_doubt=False))
        except BaseException as error:
            self._end_run("interrupted" if isinstance(error, KeyboardInterrupt) else "error")
            raise
        self._end_run("finished")
        if reset and not taken:
            raise ValueError("There is nothing to learn from: no rows, or every weight is zero.")
        return self

    def _feed(
        self,
        batches: Iterable[Batch],
        classes: Any,
        *,
        reset: bool,
        length: int | None = None,
        ids: Any = None,
    ) -> bool:
        """Learn from the batches until a callback stops it, and say if there were any."""
        stream = None if reset else getattr(self, "_stream", None)
        if classes is not None:
            classes = _batches.as_classes(classes)
            if stream is not None:
                check_same_classes(classes, stream.scorer.classes)
        taken = False
        for batch in (batch for batch in batches if not batch.weightless):
            stream = stream or start(self, self._candidates(), batch, classes, length)
            self._learn(stream, batch, ids)
            taken = True
            if self.stop_reason_ is not None:
                break
        return taken

    def _learn(self, stream: Stream, batch: Batch, ids: Any) -> None:
        reporter = vars(self).get("_reporter")
        # A refused first batch leaves a run whose stream was never kept.
        if reporter is not None and reporter.stream is not stream:
            self._end_run("error")
        if self.callbacks is not None and "_reporter" not in vars(self):
            self._reporter = Reporter(check_callbacks(self.callbacks), stream)
            self._reporter.start()
        outcomes = stream.take(batch, ids)
        # Only now, so that a refused first batch leaves an earlier fit as it was.
        self._stream, self.stop_reason_ = stream, None
        self._tell_of(outcomes)

    def _tell_of(self, outcomes: list[Outcome]) -> None:
        if reporter := vars(self).get("_reporter"):
            for outcome in outcomes:
                reporter.report(*outcome)
            if reporter.monitor.stop_requested:
                self._end_run("callback")
        for _, _, failures, _ in outcomes:
            if failures:
                warn_of(failures, self._stream.learners, self._stream.n_batches)

    def _end_run(self, reason: str) -> None:
        if self.__sklearn_is_fitted__() and self.stop_reason_ is None:
            self.stop_reason_ = reason
        if reporter := self.__dict__.pop("_reporter", None):
            reporter.monitor.end(reason)

    def _candidates(self) -> Named:
        return [(name, adapted(estimator)) for name, estimator in self._named()]

    def _entrants(self) -> list[Any]:
        return [adapted(each) for each in super()._entrants()]

    def _classifies(self) -> bool:
        return task_of_candidates(self._candidates()) == "classifier"
