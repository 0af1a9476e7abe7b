"""Choosing among learners while a stream goes by."""

import math
from collections import deque
from collections.abc import Iterable
from typing import Any, Self

from sklearn.base import MetaEstimatorMixin

from rising_select._utils._checks import check_options, draw_seed
from rising_select._utils._warnings import filters_kept, warn
from rising_select.estimators._space import SearchSpace
from rising_select.estimators.inputs._candidates import (
    NamedCandidatesMixin,
)
from rising_select.estimators.inputs._scorers import check_own_scores
from rising_select.estimators.inputs._task import task_of_candidates
from rising_select.estimators.online import _batches
from rising_select.estimators.online._batches import Batch
from rising_select.estimators.online._checks import check_fits_stream, check_same_classes
from rising_select.estimators.online._learner import StreamLearner
from rising_select.estimators.online._results import StreamResultsMixin
from rising_select.estimators.online._scoring import Judge, call_weighted
from rising_select.estimators.online._stream import Stream
from rising_select.race import Race
from rising_select.schedulers._online import OnlineRedUCB, WatchedRedUCB
from rising_select.schedulers._registry import resolve_scheduler
from rising_select.schedulers._trend import Trends


class OnlineRisingSelector(NamedCandidatesMixin, MetaEstimatorMixin, StreamResultsMixin):
    """Choose among incremental learners on a stream, with no holdout and no known end.

    Each batch goes to one candidate, which is scored on it (unless it is its first) and then
    trained on it. `predict` serves the one that looks best now. That one, and those that were
    trained lately, are scored on the batch too.

    Parameters
    ----------
    estimators : list, list of (name, estimator) or dict
        Estimators with `partial_fit`, or Pipelines that end in one and whose transformers are
        stateless or have `partial_fit`.
    scheduler : str or scheduler, default="auto"
        Who gets each batch. "auto" is `OnlineRedUCB`, or `RLessUCB` with `train_all`.
    scoring : str or callable, optional
        As in `GridSearchCV`. The default is minus the mean squared error for regressors, since
        R² needs many rows, and the candidate's own `score` otherwise.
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
        How many of the latest scores `history_` keeps. None keeps all.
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

    def __init__(
        self,
        estimators: Any,
        *,
        scheduler: Any = "auto",
        scoring: Any = None,
        train_all: bool = False,
        warm_up: int = 0,
        batch_size: int | None = None,
        budget: int | None = None,
        max_history: int | None = 1000,
        random_state: Any = None,
    ) -> None:
        self.estimators = estimators
        self.scheduler = scheduler
        self.scoring = scoring
        self.train_all = train_all
        self.warm_up = warm_up
        self.batch_size = batch_size
        self.budget = budget
        self.max_history = max_history
        self.random_state = random_state

    def partial_fit(
        self, X: Any, y: Any = None, classes: Any = None, sample_weight: Any = None
    ) -> Self:
        """Choose one candidate, score it on the batch, and then train it on the batch.

        Parameters
        ----------
        X, y : array-like
            The batch, of one row or more.
        classes : array-like, optional
            Every label of the stream. Classifiers need it in the first call.
        sample_weight : array-like of shape (n_samples,), optional
            For the learner and the scorer. A batch whose weights are all zero is passed over.
        """
        batch = _batches.check_batch(X, y, sample_weight)
        self._feed([batch], classes, reset=False)
        return self

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Start afresh, and stream the rows once, in order, `batch_size` at a time."""
        whole = _batches.check_batch(X, y, sample_weight)
        size = check_options(batch_size=self.batch_size)["batch_size"]
        size = size or min(max(whole.n_rows // 500, 8), 1000)
        classes = _batches.classes_in([whole]) if self._classifies() else None
        length = math.ceil(whole.n_rows / size)
        self._fit(_batches.cut(whole, size), classes, reset=True, length=length)
        if untried := [self._stream.learners[arm].name for arm in self._stream.untrained()]:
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
        """Score `best_estimator_` by `scoring`, or by its own `score` (R² for a regressor)."""
        winner, batch = self._winner(), _batches.check_batch(X, y, sample_weight)
        if (scorer := self._stream.judge.scorer) is None:
            return call_weighted(winner.score, batch)
        return call_weighted(scorer, batch, winner)

    def _fit(self, batches: Iterable[Batch], classes: Any, *, reset: bool, length: Any) -> Self:
        taken = self._feed(batches, classes, reset=reset, length=length)
        if reset and not taken:
            raise ValueError("There is nothing to learn from: no rows, or every weight is zero.")
        return self

    def _feed(
        self, batches: Iterable[Batch], classes: Any, *, reset: bool, length: int | None = None
    ) -> bool:
        """Learn from the batches, and say if there were any."""
        stream = None if reset else getattr(self, "_stream", None)
        if classes is not None:
            classes = _batches.as_classes(classes)
            if stream is not None:
                check_same_classes(classes, stream.judge.classes)
        taken = False
        for batch in batches:
            if batch.weightless:
                continue
            stream = stream or self._start(batch, classes, length)
            check_fits_stream(batch, stream)
            with filters_kept():
                stream.learn(batch)
            # Only now, so that a refused first batch leaves an earlier fit as it was.
            self._stream, taken = stream, True
        return taken

    def _classifies(self) -> bool:
        return task_of_candidates(self._named()) == "classifier"

    def _start(self, sample: Batch, classes: Any, length: int | None) -> Stream:
        named, seed = self._named(), draw_seed(self.random_state)
        if spaces := [name for name, entry in named if isinstance(entry, SearchSpace)]:
            raise ValueError(
                f"A stream cannot tune a SearchSpace: {spaces}. List the estimators to race, or "
                "use RisingModelSelector."
            )
        task = task_of_candidates(named)
        if self.scoring is None and task not in ("classifier", "regressor"):
            check_own_scores(named)
        options = check_options(
            train_all=self.train_all, max_history=self.max_history, warm_up=self.warm_up
        )
        auto = isinstance(self.scheduler, str) and self.scheduler == "auto"
        default = "r-less-ucb" if self.train_all else "online"
        is_accuracy = task == "classifier" and self.scoring in (None, "accuracy")
        warm_up = options["warm_up"]
        trends = Trends(len(named))
        scheduler = resolve_scheduler(default if auto else self.scheduler)
        if watched := isinstance(scheduler, OnlineRedUCB):
            scheduler = WatchedRedUCB(trends)
        if length is not None:
            length -= 1 if self.train_all or warm_up else len(named)  # first batches have no score
        return Stream(
            [StreamLearner(name, estimator, seed, sample) for name, estimator in named],
            self._race(len(named), scheduler, seed, length),
            trends,
            Judge(self.scoring, task, None if task == "regressor" else classes),
            columns=sample.columns,
            shared_batches=math.inf if self.train_all else warm_up,
            watched=watched,
            rescale=auto and self.train_all and not is_accuracy,
            history=deque(maxlen=options["max_history"]),
        )

    def _race(self, n_arms: int, scheduler: Any, seed: int, length: int | None) -> Race:
        options: dict[str, Any] = {
            "scheduler": scheduler,
            "random_state": seed,
            "warn_untried": False,
        }
        try:
            return Race(n_arms, budget=self.budget, **options)
        except ValueError:
            if self.budget is not None:
                raise
        if length is None:
            raise ValueError(
                f"scheduler={self.scheduler!r} plans for a known end, and a stream has none. Give "
                'budget=, the number of batches to plan for, or use scheduler="auto".'
            )
        return Race(n_arms, budget=max(length, 1), **options)
