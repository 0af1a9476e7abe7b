"""The checkpoints of an earlier release still resume."""

import json
import shutil
import warnings
from pathlib import Path

import pytest

from tests.stored.make import CHECKPOINT_UNITS, LABELS, checkpointed


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
@pytest.mark.parametrize("name", ["search", "folds", "portfolio"])
def test_a_stored_race_goes_on(release, name, tmp_path):
    shutil.copytree(Path(__file__).with_name(release) / name, tmp_path / name)
    header, *lines = (tmp_path / name / "rising-select.history.jsonl").read_text().splitlines()
    selector, X, params = checkpointed(tmp_path, CHECKPOINT_UNITS + 4)[name]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        history = selector.fit(X, LABELS, **params).history_
    said = " ".join(str(each.message) for each in caught)
    if name != "portfolio":  # whose candidates depend on the libraries that are installed
        assert ("no longer exist" in said) == ((release, name) == ("0.1.0", "search"))
    assert "rising-select 0.2.0" not in said
    assert selector.n_units_ == CHECKPOINT_UNITS + 4
    assert history["score"][:-4].tolist() == [json.loads(line)["score"] for line in lines]
    if names := [each["name"] for each in json.loads(header)["candidates"]]:  # else proposed
        assert selector.cv_results_["name"].tolist()[: len(names)] == names
    assert history["candidate"][:-4].tolist() == [json.loads(line)["candidate"] for line in lines]
    assert selector.score(X, LABELS) > 0.7
