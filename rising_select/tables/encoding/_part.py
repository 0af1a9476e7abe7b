"""What an encoder is made of. A part's fields are its settings, and `learn` adds the rest."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from rising_select.tables.encoding._table import Table


class Lesson(NamedTuple):
    """What `fit` was given beside the table."""

    y: Any
    groups: Any
    times: Any
    random_state: Any


class Part(ABC):
    #: Of its features, once it has learnt.
    names: list[str]

    @abstractmethod
    def learn(self, table: Table, lesson: Lesson) -> Any:
        """The features of the training rows, as an array or a CSR matrix."""

    @abstractmethod
    def encode(self, table: Table) -> Any:
        """Those of any later rows."""
