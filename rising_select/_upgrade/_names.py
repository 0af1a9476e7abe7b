"""Where the classes that stored pickles name are now. A class that moves gets a line here."""


class Attributes:
    """Holds the state of a class that is gone, until its owner is upgraded."""


class Fields(tuple[object, ...]):
    """The same for a named tuple."""

    def __new__(cls, *values: object) -> "Fields":
        return super().__new__(cls, values)


_HERE, _PUBLISHED = "_upgrade._names", "schedulers.published"
_READING = "estimators.portfolio.reading"
#: Old module: (present module, old names). A name may be "Old as Present". A module that still
#: exists also needs `former_names`.
MOVED: dict[str, tuple[str, ...]] = {
    # 0.1.0
    "_driven": ("race", "DrivenRace as Race"),
    "estimators._diagnosis": ("estimators.results._diagnosis", "AllCandidatesFailed"),
    "estimators._online_batches": ("estimators.online._batches", "Batch"),
    "estimators._online_learner": ("estimators.online.learners._learner", "StreamLearner"),
    "estimators._online_scoring": (_HERE, "Judge as Attributes"),
    "estimators._online_stream": (_HERE, "Stream as Attributes", "_Turn as Attributes"),
    "schedulers._budgeted": (_HERE, "_Policy as Attributes", "_Curve as Attributes"),
    "schedulers._elimination": (
        f"{_PUBLISHED}._elimination",
        "RisingElimination",
        "Progress",
        "_Policy",
    ),
    "schedulers._greedy": (f"{_PUBLISHED}._greedy", "DecayingGreedy", "_Policy"),
    "schedulers._halving": (f"{_PUBLISHED}._halving", "SuccessiveHalving", "_Policy"),
    "schedulers._red_ucb": (f"{_PUBLISHED}._red_ucb", "RedUCB", "RLessUCB", "_Noisy", "_NoiseFree"),
    "schedulers._rejects": (f"{_PUBLISHED}._rejects", "RisingSuccessiveRejects", "_Policy"),
    "schedulers._settings": (f"{_PUBLISHED}._settings", "RangeCheck"),
    "schedulers._ucbe": (f"{_PUBLISHED}._ucbe", "RisingUCBE", "_Policy"),
    "schedulers._window": (f"{_PUBLISHED}._window", "Rewards"),
    # 0.2.0
    "estimators.online._contest": (_HERE, "Rules as Attributes", "Turn as Attributes"),
    "estimators.online._glance": (_HERE, "Usual as Attributes"),
    "estimators.online._scoring": (_HERE, "Judge as Attributes"),
    f"{_READING}._columns": (_HERE, "Column as Attributes"),
    f"{_READING}._dates": (_HERE, "Dates as Attributes", "Durations as Attributes"),
    f"{_READING}._labels": (_HERE, "Labels as Attributes"),
    f"{_READING}._numbers": (_HERE, "Numbers as Attributes"),
    f"{_READING}._table": ("_upgrade._v0_2_0_tables", "Table"),
    "execution.checkpoint._base": (_HERE, "Delivery as Attributes"),
    "execution.checkpoint._memory": (_HERE, "StoppedRace as Attributes"),
    "learners.boosters._rankers": (
        "learners.boosters._restarts",
        "RankerLearner as RestartedBooster",
    ),
    "training._ndcg": ("validation._ndcg", "ndcg"),
    "training._noise": (_HERE, "Answer as Fields"),
    "training._trainer": ("_upgrade._v0_2_0", "Snapshot"),
}
