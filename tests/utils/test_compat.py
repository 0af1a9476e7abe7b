import json

import pytest

from tests.execution.support import python
from tests.utils.renamed import results


def test_races_are_the_same_when_private_names_change():
    renamed = json.loads(python("-m", "tests.utils.renamed"))
    for (scores, *winner), expected in zip(renamed, results(), strict=True):
        assert scores == pytest.approx(expected[0])
        assert winner == expected[1:]
