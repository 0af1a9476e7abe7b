"""The checkpoints of an earlier release still resume."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import SGDClassifier

from rising_select import RisingModelSelector
from rising_select.execution.checkpoint._base import Stored
from rising_select.execution.checkpoint._folder import FolderCheckpoint
from tests.stored.make import CHECKPOINT_UNITS, LABELS, checkpointed

pytestmark = pytest.mark.filterwarnings(
    "ignore:The checkpoint's models are from", "ignore::sklearn.exceptions.ConvergenceWarning"
)


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
@pytest.mark.parametrize("name", ["search", "folds", "portfolio"])
def test_a_stored_race_goes_on(release, name, tmp_path):
    shutil.copytree(Path(__file__).with_name(release) / name, tmp_path / name)
    header, *lines = (tmp_path / name / "rising-select.history.jsonl").read_text().splitlines()
    selector, X, params = checkpointed(tmp_path, CHECKPOINT_UNITS + 4)[name]
    history = selector.fit(X, LABELS, **params).history_
    assert selector.n_units_ == CHECKPOINT_UNITS + 4
    assert history["score"][:-4].tolist() == [json.loads(line)["score"] for line in lines]
    if names := [each["name"] for each in json.loads(header)["candidates"]]:  # else proposed
        assert selector.cv_results_["name"].tolist() == names
    assert history["candidate"][:-4].tolist() == [json.loads(line)["candidate"] for line in lines]
    assert selector.score(X, LABELS) > 0.7


def test_a_stored_race_keeps_units_that_a_new_one_would_not_have(tmp_path, monkeypatch):
    def fit(budget, folder):
        averaged = SGDClassifier(average=True, max_iter=30, tol=None)
        selector = RisingModelSelector([averaged], budget=budget, checkpoint=folder, random_state=0)
        return selector.fit(np.arange(len(LABELS))[:, None], LABELS)

    with monkeypatch.context() as patch:
        patch.setattr(FolderCheckpoint, "recall", lambda _: Stored(0, 1, None, False, True))
        fit(8, tmp_path / "old")
    assert json.loads((tmp_path / "old" / "rising-select.json").read_text())["format"] == 1
    assert (fit(12, tmp_path / "old").n_units_, fit(12, tmp_path / "new").n_units_) == (12, 4)
