"""What the released commits store, with the libraries installed now, opens and goes on."""

import io
import json
import os
import pickle
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest

from rising_select import optimize
from rising_select._utils._clone import clone
from rising_select.estimators.portfolio import _families
from rising_select.training._candidate_trainer import Trainer
from tests.stored import races
from tests.stored.races import LABELS, ROWS, UNITS

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning", "ignore:The budget ran out"
)
ROOT = Path(__file__).parents[2]
COMMITS = {"0.1.0": "1e97945", "0.2.0": "a62c827"}
first = pytest.mark.parametrize("release", ["0.1.0"])
second = pytest.mark.parametrize("release", ["0.2.0"])
both = pytest.mark.parametrize("release", COMMITS)


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    def write(release):
        home = tmp_path_factory.getbasetemp() / release
        if not (home / "files" / "study.db").exists():
            command = ["git", "archive", COMMITS[release], "rising_select"]
            archive = subprocess.run(command, cwd=ROOT, capture_output=True)
            if archive.returncode:
                pytest.skip("This checkout lacks the history.")
            with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as source:
                source.extractall(home, filter="data")
            (home / "files").mkdir(exist_ok=True)
            path = os.pathsep.join([str(home), str(ROOT), os.environ.get("PYTHONPATH", "")])
            command = [sys.executable, "-m", "tests.stored.races", str(home / "files")]
            subprocess.run(command, cwd=home, env=os.environ | {"PYTHONPATH": path}, check=True)
        return home / "files"

    return write


@pytest.fixture
def folder(written, release, tmp_path):
    return Path(shutil.copytree(written(release), tmp_path / "files"))


def load(folder, name):
    return pickle.loads((folder / f"{name}.pickle").read_bytes())


def resume(folder, name, more_units, **options):
    """The selector as it was stored, and a new one that went on from its checkpoint."""
    old, X, *_ = load(folder, name)
    new = clone(old).set_params(budget=old.n_units_ + more_units, checkpoint=folder / name)
    new.set_params(**options).fit(X, LABELS)
    for column in ("candidate", "name", "unit", "score"):
        assert new.history_[column][: old.n_units_].tolist() == old.history_[column].tolist()
    count = len(old.cv_results_["name"])
    assert new.cv_results_["name"][:count].tolist() == old.cv_results_["name"].tolist()
    assert new.cv_results_["status"][new.best_index_] != "closed"
    assert new.cv_results_["rank_test_score"][new.best_index_] == 1
    assert new.best_name_ in new.summary()
    return old, new


@both
@pytest.mark.parametrize("name", ["own", "unsafe", "search", "portfolio"])
def test_a_fitted_selector_predicts_as_it_did(folder, name):
    selector, X, method, expected = load(folder, name)
    np.testing.assert_array_equal(getattr(selector, method)(X), expected)
    again = pickle.loads(pickle.dumps(selector))
    np.testing.assert_array_equal(getattr(again, method)(X), expected)
    assert again.summary() == selector.summary()


@second
@pytest.mark.parametrize("name", ["own", "unsafe", "search"])
def test_the_models_of_the_second_release_load_and_go_on_exactly(folder, name, monkeypatch):
    replayed, replay = [], Trainer.replay

    def noted(trainer, n_units, *args):
        replayed.append(n_units - trainer.n_units)
        replay(trainer, n_units, *args)

    monkeypatch.setattr(Trainer, "replay", noted)
    twin = Path(shutil.copytree(folder, folder.with_name("twin")))
    old, new = resume(folder, name, 8, refit=False)
    assert replayed
    assert not any(replayed)
    monkeypatch.setattr(Trainer, "load", lambda *_: None)
    _, afresh = resume(twin, name, 8, refit=False)
    assert any(replayed)
    assert afresh.history_["score"].tolist() == new.history_["score"].tolist()
    assert new.cv_results_["params"][: len(old.cv_results_["params"])] == old.cv_results_["params"]


@second
def test_the_noise_outlasts_an_upgrade(folder):
    for _ in range(2):
        old, new = resume(folder, "own", 0)
        np.testing.assert_allclose(new.cv_results_["noise"], old.cv_results_["noise"])
    assert not (folder / "own" / "rising-select.answers").exists()


@first
def test_the_models_of_the_first_release_are_replayed(folder):
    with pytest.warns(UserWarning, match=r"models are from rising-select 0\.1\.0"):
        _, new = resume(folder, "own", 6)
    assert new.n_units_ == UNITS + 6
    assert "closed" not in new.cv_results_["status"]


@first
@pytest.mark.filterwarnings("ignore:The checkpoint's models are from")
def test_a_candidate_whose_units_have_changed_is_closed_and_tried_afresh(folder):
    for more_units in (8, 10):  # The second reads today's format.
        with pytest.warns(UserWarning, match="1 candidate .*'averaged'.* 8 units still count"):
            old, new = resume(folder, "unsafe", more_units)
        results = new.cv_results_
        assert results["name"].tolist() == ["averaged", "stump", "averaged"]
        assert (results["status"][0], new.best_index_) == ("closed", 2)
        assert results["mean_test_score"][0] == old.cv_results_["mean_test_score"][0]
        assert new.n_units_ == UNITS + more_units
    assert new.fit_candidate("averaged", ROWS, LABELS).average
    with pytest.raises(ValueError, match="cannot be trained again"):
        new.fit_candidate(0, ROWS, LABELS)


@first
@pytest.mark.parametrize("more_units", [0, 12])
def test_the_first_portfolio_is_closed_and_todays_races(folder, more_units):
    with pytest.warns(UserWarning, match="no longer exist"):
        old, new = resume(folder, "portfolio", more_units)
    results, count = new.cv_results_, len(old.cv_results_["name"])
    assert set(results["status"][:count]) == {"closed"}
    np.testing.assert_array_equal(
        results["mean_test_score"][:count], old.cv_results_["mean_test_score"]
    )
    assert results["params"][2]["model__num_leaves"] == 127
    # With no unit left there would be no model, so the closed units are made up for.
    assert new.n_units_ == UNITS + (more_units or UNITS)
    assert new.score(races.TABLE, LABELS) > -0.6


@second
def test_the_second_portfolio_is_closed_and_its_settings_race_again(folder):
    with pytest.warns(UserWarning, match="now train in another way"):
        old, new = resume(folder, "portfolio", 3 * UNITS)
    count, results = len(old.cv_results_["name"]), new.cv_results_
    assert set(results["status"][:count]) == {"closed"}
    assert "closed" not in results["status"][count:]
    won = {f"model__{name}": value for name, value in old.best_params_.items()}
    assert results["params"][count].items() & won.items() >= {
        (name, value) for name, value in won.items() if isinstance(value, float)
    }


@second
def test_a_portfolio_is_refused_for_other_labels_or_rows(folder):
    old, X, *_ = load(folder, "portfolio")
    again = clone(old).set_params(checkpoint=folder / "portfolio")
    with pytest.raises(ValueError, match="y differs"):
        again.fit(X, LABELS[::-1])
    with pytest.raises(ValueError, match="X differs"):
        again.fit(X.drop(columns="x0"), LABELS)


@second
def test_a_selector_reads_each_spelling_as_it_did(folder):
    selector, expected = load(folder, "spelt")
    for X, values in zip(races.later_tables(), expected, strict=True):
        np.testing.assert_array_equal(selector.predict(X), values)
        np.testing.assert_array_equal(pickle.loads(pickle.dumps(selector)).predict(X), values)
    X = races.later_tables()[0]
    np.testing.assert_array_equal(selector.best_estimator_.predict(X), expected[0])
    assert selector.score(X, races.AMOUNTS) > 0.9
    assert selector.fit_candidate("linear-0", X, races.AMOUNTS).predict(X).shape == (len(X),)
    assert "number with decimal comma: price (in €)" in selector.summary()
    with pytest.raises(ValueError, match=r"'weight' has '500 g'"):
        selector.predict(X.assign(weight="500 g"))


def without_catboost(monkeypatch):
    monkeypatch.setattr(_families, "_installed", lambda name: None)
    return "catboost"


def with_another_network(monkeypatch):
    def network(shape, **settings):
        return usual(shape, **settings or {"batch_size": 20})

    usual = _families._network
    monkeypatch.setattr(_families, "_network", network)
    return "mlp"


@pytest.mark.parametrize("change", [without_catboost, with_another_network])
def test_a_portfolio_that_has_changed_closes_only_that_family(tmp_path, change, monkeypatch):
    folder = tmp_path
    stored = races.portfolio(budget=3 * UNITS, checkpoint=folder / "portfolio")
    (folder / "portfolio.pickle").write_bytes(
        pickle.dumps([stored.fit(races.DATED, LABELS), races.DATED])
    )
    family = change(monkeypatch)
    for more_units in (20, 24):
        with pytest.warns(UserWarning, match=f"'{family}-0'"):
            old, new = resume(folder, "portfolio", more_units)
        names, results = old.cv_results_["name"].tolist(), new.cv_results_
        closed = results["name"][results["status"] == "closed"].tolist()
        assert closed == [name for name in names if name.rpartition("-")[0] == family]
        assert len(set(results["name"])) == len(results["name"])
    if family == "mlp":
        settings = list(
            zip(
                *(results[f"param_model__{each}"] for each in ("weight_decay", "frequency")),
                strict=True,
            )
        )
        assert all(settings[names.index(name)] in settings[len(names) :] for name in closed)


@second
@pytest.mark.parametrize("has_changed", [False, True])
def test_a_warm_selector_keeps_its_ensemble_and_goes_on(folder, has_changed, monkeypatch):
    selector, X, _, expected = load(folder, "warm")
    np.testing.assert_array_equal(selector.predict_proba(X), expected)
    scores, before = selector.history_["score"].tolist(), selector._ensemble_score
    if has_changed:
        usual = _families.families
        family = selector.best_name_.rpartition("-")[0]
        lacking = lambda *args: [each for each in usual(*args) if each.name != family]  # noqa: E731
        monkeypatch.setattr("rising_select.estimators.portfolio._portfolio.families", lacking)
    with pytest.warns(UserWarning, match="no longer exist"):
        selector.set_params(budget=UNITS + 1).fit(X, LABELS)
    assert selector.history_["score"][:UNITS].tolist() == scores
    assert selector.best_score_ == pytest.approx(max(selector.history_["score"]))
    assert selector._ensemble_score >= before - 1e-9
    assert selector.best_name_ in selector.summary()
    assert selector.predict(X).shape == LABELS.shape


@both
@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("own", {"cv": 3}, r"\(cv\) differs"),
        ("own", {"estimators": None}, "portfolio differs"),
        ("own", {"net__alpha": 1}, "'net' differs in alpha"),
        ("portfolio", {"cv": 2}, r"\(cv\) differs"),
        ("portfolio", {"scoring": "roc_auc"}, "scoring differs"),
    ],
)
def test_another_race_is_refused_and_the_old_files_stay(folder, name, change, message):
    before = {path.name: path.read_bytes() for path in (folder / name).iterdir()}
    with pytest.raises(ValueError, match=message):
        resume(folder, name, 1, **change)
    assert {path.name: path.read_bytes() for path in (folder / name).iterdir()} == before


@second
def test_a_crash_between_the_two_files_of_an_upgrade_loses_nothing(folder):
    header = folder / "search" / "rising-select.json"
    before = header.read_bytes()
    resume(folder, "search", 0)
    header.write_bytes(before)
    assert resume(folder, "search", 3)[1].n_units_ == UNITS + 3
    assert json.loads(header.read_bytes())["format"] == 3


@both
def test_a_study_keeps_its_trials_and_goes_on(folder):
    study = races.study(folder)
    before = study.get_trials()
    optimize(study, races.objective, budget=20, max_steps=5)
    assert study.trials[: len(before)] == before
    assert len(study.trials) > len(before) > 1


@second
def test_a_portfolio_with_folds_of_the_users_is_refused_without_them(folder):
    with pytest.raises(ValueError, match=r"\(cv\) differs"):
        resume(folder, "folded", 1, cv=None)


@both
@pytest.mark.filterwarnings("ignore:The checkpoint's models are from")
def test_a_candidate_that_was_scored_wrongly_is_closed_and_scored_again(folder):
    with pytest.warns(UserWarning, match="'catboostclassifier'"):
        old, new = resume(folder, "reordered", UNITS)
    assert new.cv_results_["status"][0] == "closed"
    assert old.cv_results_["mean_test_score"][0] < 0.5 < new.cv_results_["mean_test_score"][-1]


@pytest.mark.filterwarnings("ignore:The stored race has")
def test_a_closed_winner_outlasts_a_fit_that_asks_for_another_kind_of_model(tmp_path, monkeypatch):
    def fit(**options):
        return races.portfolio(budget=UNITS, checkpoint=tmp_path, **options).fit(ROWS, LABELS)

    first, usual = fit(), _families.families
    family = first.best_name_.rpartition("-")[0]
    lacking = lambda *args: [each for each in usual(*args) if each.name != family]  # noqa: E731
    monkeypatch.setattr("rising_select.estimators.portfolio._portfolio.families", lacking)
    assert fit(refit=False).best_name_ != first.best_name_
    np.testing.assert_array_equal(fit().predict_proba(ROWS), first.predict_proba(ROWS))


def test_a_pickle_needs_no_library_of_a_family_that_lost():
    selector = races.portfolio(budget=2 * UNITS, refit=lambda results: 2).fit(ROWS, LABELS)
    assert "catboost-0" in selector.cv_results_["name"][3:]
    modules = set()

    class Noting(pickle.Unpickler):
        def find_class(self, module, name):
            modules.add(module.partition(".")[0])
            return super().find_class(module, name)

    loaded = Noting(io.BytesIO(pickle.dumps(selector.set_params(refit=True)))).load()
    assert "catboost" not in modules
    assert loaded.fit_candidate("catboost-0", ROWS, LABELS).score(ROWS, LABELS) > 0.7


@both
def test_streams_show_the_same_and_go_on(written, release):
    for selector, seen in pickle.loads((written(release) / "streams.pickle").read_bytes()):
        now = races.shown(selector)
        np.testing.assert_equal({name: now[name] for name in seen}, seen)
        selector.partial_fit(ROWS, races.FLIPPED, ids=range(len(LABELS)))
        assert selector.n_waiting_ == 0
        assert (selector.running_score_ != seen["running_score_"]) == (release != "0.1.0")
        selector.fit_stream([(ROWS, races.FLIPPED)] * 60, reset=False)
        assert pickle.loads(pickle.dumps(selector)).score(ROWS, races.FLIPPED) > 0.6
        assert selector.best_name_ in selector.summary()
