"""Categories and texts, made the same however they were saved and loaded."""

import re
from dataclasses import dataclass, replace
from functools import partial
from operator import methodcaller
from typing import Self

import pandas as pd
from toolz import compose_left

from rising_select.estimators.portfolio.reading._spelling import Function

#: With no more distinct values than this, categories lose little, whatever the values are.
FEW_VALUES = 30
_BLANK = r"\?|#?n/a|nan|null|<na>|\\n"
#: A later table is compared with what fit saw once it has so many values.
_ENOUGH_TO_COMPARE = 20


@dataclass(frozen=True)
class Labels:
    keeps_case: bool = False
    #: Whether "None" and "NA" are labels, as they are beside values that are really missing.
    keeps_none: bool = False
    #: All of them, if they are few.
    seen: tuple[str, ...] = ()

    @classmethod
    def of(cls, values: pd.Series, texts: pd.Series) -> Self:
        twins = texts[texts.str.casefold().duplicated(keep=False)]
        # "Aa" and "aa" are rather two codes than two ways to write one.
        labels = cls(not twins.empty and twins.str.len().max() <= 2, values.hasnans)
        if len(texts) > FEW_VALUES:
            return labels
        return replace(labels, seen=tuple(sorted(labels.parser()(values).unique())))

    def parser(self) -> Function:
        rewrites = [
            (r"\s+", " "),
            (r"^ | $", ""),
            (rf"(?i)^({_BLANK}{'' if self.keeps_none else '|none|na'})$", ""),
            # One missing code makes pandas load 1 as 1.0, and it loads "007" as 7.
            (r"^(-?)0*(\d+)(?:(\.\d*[1-9])0*|\.0+)?$", r"\1\2\3"),
            (r"(?i)^true$", "1"),
            (r"(?i)^false$", "0"),
        ]
        tidy = compose_left(
            *(partial(re.compile(pattern).sub, new) for pattern, new in rewrites),
            str if self.keeps_case else str.casefold,
        )
        return compose_left(
            methodcaller("astype", "string"),
            methodcaller("fillna", ""),
            methodcaller("astype", "category"),  # so that each distinct value is tidied once
            methodcaller("map", tidy),
            methodcaller("astype", object),
        )

    def doubt_about(self, values: pd.Series) -> str | None:
        """Another coding of a column would pass for new categories."""
        if not self.seen or len(values) < _ENOUGH_TO_COMPARE:
            return None
        now = self.parser()(values.iloc[:: len(values) // 200 + 1])
        now = now[now != ""]
        if len(now) < _ENOUGH_TO_COMPARE or now.isin(self.seen).any():
            return None
        return (
            f"its values, such as {now.iloc[0]!r}, are all new to the model, which saw ones such "
            f"as {self.seen[-1]!r}. Code it as in fit"
        )
