"""From a table's clean columns to the numbers that each kind of model learns best from."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

from scipy.stats import entropy
from sklearn.base import clone
from sklearn.preprocessing import MaxAbsScaler

from rising_select.estimators.portfolio._shape import Shape
from rising_select.models._neighbours import NeighbourLabels
from rising_select.tables._layout import Layout
from rising_select.tables._reader import TableReader
from rising_select.tables.encoding._categories import Indicators, Ranks
from rising_select.tables.encoding._encoder import TableEncoder
from rising_select.tables.encoding._labels import Counts, MeanLabels
from rising_select.tables.encoding._numbers import Numbers
from rising_select.tables.encoding._part import Part
from rising_select.tables.encoding._texts import Topics, Words

Steps = list[tuple[str, Any]]
#: A category with more values than this also gets its frequency as a feature.
_MANY_VALUES = 30
#: With fewer rows, trees overfit frequencies and topics of texts more than they gain.
_ROWS_FOR_WEAK_FEATURES = 5000
_WORDS_FOR_TREES, _WORDS_FOR_TOPICS, _MOST_WORDS = 500, 10_000, 50_000
_TOPICS = 12
#: Numbers get so many piecewise linear features in all, which let a linear model bend.
_KNOTS, _MOST_KNOTS_EACH = 200, 10
#: Generated features: operations on pairs of numbers, and columns that encode crosses by label.
_OPERATIONS, _CROSSED = 100, 20
#: A number may be a code if its values have so many rows each. With fewer than the second, its
#: pairs with others seldom recur.
_ROWS_PER_CODE, _ROWS_TO_PAIR = 10, 30
_MOST_CODES, _MOST_PAIRED = 40, 5
#: A number with more values than this is more likely a quantity, and is paired last.
_MANY_CODES = 40
#: Each class adds a feature for each encoding.
_MOST_CLASSES_FOR_PAIRS = 8
_SAMPLE = 20_000


class Features:
    """Each view is the first steps of a Pipeline, or None where it would add nothing."""

    def __init__(self, shape: Shape, layout: Layout, table: Any, apart: Sequence[str] = ()) -> None:
        """The numbers that are `apart` reach the model only as they are."""
        self._shape, self._layout, self._table, self._apart = shape, layout, table, tuple(apart)
        strings = layout.of_kind("category", "text")
        recurring = {layout.name_out(each.name): each for each in strings if each.recurs}
        self._categories = tuple(recurring)
        self._many = tuple(n for n, each in recurring.items() if each.n_distinct > _MANY_VALUES)
        self._texts = {layout.name_out(each.name): each for each in layout.of_kind("text")}
        self._has_numbers = len(strings) < len(layout.used)
        self.has_words = layout.is_sparse or bool(self._texts)

    def for_trees(self, *, fills_gaps: bool = False) -> Steps:
        """A category's mean labels order its values, which trees can then split many at a time."""
        parts = self._by_label(self._categories)
        if self._many and self._shape.n_rows >= _ROWS_FOR_WEAK_FEATURES:
            parts.append(Counts(self._many))
        numbers = Numbers("filled" if fills_gaps else "plain")
        return self._steps(numbers, [*parts, *self._category_parts(), *self._weak_texts()])

    def with_indicators(self) -> Steps | None:
        """A second view for boosters, with a column for each category and frequent word."""
        parts: list[Part] = [Indicators(self._categories, rarest=4)] if self._categories else []
        parts += [Words(name, _WORDS_FOR_TREES) for name in self._texts]
        return self._steps(Numbers(), parts) if parts else None

    def with_pairs(self) -> Steps | None:
        """A third, with arithmetic on pairs of numbers, and encodings of codes and of crosses."""
        if self._layout.is_sparse:
            return None
        shape, codes = self._shape, self._codes()
        has_numbers = len(self._table.select_dtypes("floating").columns) > 1
        has_crosses = shape.encodes_by_label and len(codes) > 1
        if shape.n_trees > _MOST_CLASSES_FOR_PAIRS or not (has_numbers or has_crosses):
            return None
        keys = (*codes, *combinations(codes[:_MOST_PAIRED], 2))
        parts = self._by_label(keys, n_crosses=_CROSSED // shape.n_trees)
        numbers = Numbers(n_operations=_OPERATIONS, apart=self._apart)
        return self._steps(numbers, [*parts, *self._category_parts()])

    def with_neighbours(self) -> Steps | None:
        """A fourth, with the labels of the nearest rows."""
        shape = self._shape
        if not shape.encodes_by_label or shape.n_trees > _MOST_CLASSES_FOR_PAIRS:
            return None
        return [*self.for_network(), ("neighbours", NeighbourLabels(classifies=shape.classifies))]

    def for_catboost(self) -> tuple[Steps, int]:
        """So many of its last columns are categories."""
        if not self._categories:
            return self.for_trees(), 0
        parts, n_categories = [*self._weak_texts(), Ranks(self._categories)], len(self._categories)
        return self._steps(Numbers(), parts, n_categories=n_categories), n_categories

    def for_linear(self) -> Steps:
        shape = self._shape
        parts: list[Part] = [Indicators(self._categories)] if self._categories else []
        # A text's weight is spread over its words, which the penalty would hold back too much.
        most = min(shape.n_rows, _MOST_WORDS)
        parts += [Words(name, most, length=2.0, has_pairs=True) for name in self._texts]
        n_knots = min(_KNOTS // shape.n_columns, _MOST_KNOTS_EACH, shape.n_rows // 50)
        return self._steps(self._scaled(n_knots if n_knots >= 3 else 0), parts)

    def for_network(self) -> Steps:
        parts = self._by_label(self._many, is_standardised=True)
        parts += [Indicators(self._categories, 32)] if self._categories else []
        return self._steps(self._scaled(), [*parts, *self._topics()])

    def of_fixed_width(self, steps: Steps) -> tuple[Steps, int]:
        """The same view, with as many features on any rows as it has on all."""
        reader, (name, encoder) = steps
        trial = clone(encoder).set_params(random_state=0).fit(self._table, self._shape.y)
        width = len(trial.get_feature_names_out())
        return [reader, (name, clone(encoder).set_params(width=width))], width

    def _steps(self, numbers: Numbers, parts: list[Part], **options: Any) -> Steps:
        reader = "read", TableReader(layout=self._layout)
        if self._layout.is_sparse:
            return [reader] if numbers.form == "plain" else [reader, ("encode", MaxAbsScaler())]
        parts = [numbers, *parts] if self._has_numbers else parts
        return [reader, ("encode", TableEncoder(tuple(parts), **options))]

    def _scaled(self, n_knots: int = 0) -> Numbers:
        return Numbers("clipped") if self._shape.is_large else Numbers("squashed", n_knots)

    def _by_label(self, keys: tuple[Any, ...], **options: Any) -> list[Part]:
        if not keys or not self._shape.encodes_by_label:
            return []
        return [MeanLabels(keys, self._shape.classifies, **options)]

    def _category_parts(self) -> list[Part]:
        if not self._categories:
            return []
        ranks = [] if self._shape.encodes_by_label else [Ranks(self._categories)]
        return [Indicators(self._categories, 8), *ranks]

    def _weak_texts(self) -> list[Part]:
        is_mostly_text = 2 * len(self._texts) >= self._shape.n_columns
        is_worth_it = is_mostly_text or self._shape.n_rows >= _ROWS_FOR_WEAK_FEATURES
        return self._topics() if is_worth_it else []

    def _topics(self) -> list[Part]:
        return [
            Topics(name, _WORDS_FOR_TOPICS, n_topics=min(_TOPICS, max(text.n_words // 2, 1)))
            for name, text in self._texts.items()
        ]

    def _codes(self) -> list[Any]:
        """The categories and the numbers whose values recur, the most telling first."""
        sample, worth = self._table.iloc[:: len(self._table) // _SAMPLE + 1], {}
        for name, values in sample.items():
            if name in self._categories or (values.dtype.kind == "f" and name not in self._apart):
                sizes = values.value_counts(dropna=False).to_numpy(float)
                if name in self._categories or len(sizes) * _ROWS_PER_CODE < len(sample):
                    is_coarse = len(sizes) * _ROWS_TO_PAIR < len(sample)
                    may_pair = is_coarse and (name in self._categories or len(sizes) < _MANY_CODES)
                    worth[name] = may_pair, entropy(sizes)
        ranked = sorted(worth, key=worth.__getitem__, reverse=True)
        return list(dict.fromkeys([*ranked[:_MOST_CODES], *self._categories]))
