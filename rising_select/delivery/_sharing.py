"""Members of an ensemble whose first steps are alike come to hold the same objects."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

from rising_select._utils._digest import exact_digest
from rising_select.delivery._bag import Bag
from rising_select.delivery._base import Model
from rising_select.models._serving import reads_and_encodes
from rising_select.training._candidate import Candidate


def share_steps(members: Iterable[Model], candidates: Mapping[int, Candidate]) -> None:
    """Equal encoders that were fitted on the same rows are alike, wherever that was done."""
    first: dict[Hashable, Any] = {}
    for member in members:
        candidate, folds = candidates[member.candidate], {"fold-0": member.estimator}
        template = candidate.estimator
        if not reads_and_encodes(template) or template[0].layout is None:
            continue
        if member.way == Bag.name:
            folds = member.estimator.named_estimators_
        elif member.refit_seconds is not None:  # One that trains on may keep a fold's encoder.
            folds = {} if candidate.continues else {"all rows": member.estimator}
        reader, encoder = id(template[0].layout), exact_digest(template[1])
        for rows, pipeline in folds.items():
            for at, key in enumerate([reader, (reader, encoder, rows)]):
                name, step = pipeline.steps[at]
                pipeline.steps[at] = name, first.setdefault(key, step)
