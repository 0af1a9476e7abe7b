"""The checkpoints of an earlier release still resume."""

import json
import math
import shutil
import warnings
from pathlib import Path

import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import SGDClassifier

from rising_select import RisingSearchCV
from tests.stored.make import CHECKPOINT_UNITS, LABELS, ROWS, checkpointed


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0", "0.3.0"])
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
    assert release == "0.1.0" or f"rising-select {release}" not in said
    assert selector.n_units_ == CHECKPOINT_UNITS + 4
    assert history["score"][:-4].tolist() == [json.loads(line)["score"] for line in lines]
    if names := [each["name"] for each in json.loads(header)["candidates"]]:  # else proposed
        assert selector.cv_results_["name"].tolist()[: len(names)] == names
    assert history["candidate"][:-4].tolist() == [json.loads(line)["candidate"] for line in lines]
    assert selector.score(X, LABELS) > 0.7


def test_the_last_digit_of_a_drawn_setting_makes_no_other_race(tmp_path):
    def fit(alpha, budget):
        options = {"budget": budget, "checkpoint": tmp_path, "random_state": 0}
        search = RisingSearchCV(
            SGDClassifier(tol=None), {"alpha": [alpha]}, sampler="random", **options
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return search.fit(ROWS, LABELS)

    fit(0.01, 2)
    assert fit(math.nextafter(0.01, 1), 4).cv_results_["n_units"].tolist() == [4]
    with pytest.raises(ValueError, match="differs in alpha"):
        fit(0.010000001, 6)
