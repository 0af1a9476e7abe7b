"""The checkpoints of an earlier release still resume."""

import json
import shutil
from pathlib import Path

import pytest

from tests.stored.make import CHECKPOINT_UNITS, LABELS, checkpointed

pytestmark = pytest.mark.filterwarnings(
    "ignore:The checkpoint's models are from", "ignore::sklearn.exceptions.ConvergenceWarning"
)


@pytest.mark.parametrize("release", ["0.1.0"])
@pytest.mark.parametrize("name", ["search", "folds", "portfolio"])
def test_a_stored_race_goes_on(release, name, tmp_path):
    shutil.copytree(Path(__file__).with_name(release) / name, tmp_path / name)
    header, *lines = (tmp_path / name / "rising-select.history.jsonl").read_text().splitlines()
    selector, X, params = checkpointed(tmp_path, CHECKPOINT_UNITS + 4)[name]
    history = selector.fit(X, LABELS, **params).history_
    assert selector.n_units_ == CHECKPOINT_UNITS + 4
    assert history["score"][:-4].tolist() == [json.loads(line)["score"] for line in lines]
    names = [each["name"] for each in json.loads(header)["candidates"]]
    assert selector.cv_results_["name"].tolist() == names
    assert selector.score(X, LABELS) > 0.7
