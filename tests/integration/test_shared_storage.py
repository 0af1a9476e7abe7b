"""Several calls of `optimize` on one study, and what a killed one leaves."""

import itertools
import os
import subprocess
import sys
import time
from pathlib import Path

import optuna
import pytest
from optuna.trial import TrialState

from rising_select import RisingSampler
from rising_select.integration.study import _owner
from rising_select.integration.study._records import OWNER, REPORTS
from tests.integration.runs import assert_settled, failing_at, lengths, rising, run, states
from tests.integration.studies import new_study, storage_at


def load(kind, path):
    storage = storage_at(kind, path)
    return optuna.load_study(study_name="shared", storage=storage, sampler=RisingSampler(0))


def work(kind, path):
    """Stands still after 25 steps, until it is told to go on or is killed."""
    run(failing_at(25, lambda trial: input("waiting\n")), load(kind, path), budget=40)


def poor(trial):
    yield trial.suggest_float("x", 0, 1) - 5


@pytest.mark.parametrize("kind", ["sqlite", "journal"])
def test_a_live_process_keeps_its_trials_and_a_killed_one_loses_nothing(kind, tmp_path):
    path = tmp_path / "study"
    new_study(storage=storage_at(kind, path), study_name="shared")
    code = f"from tests.integration.test_shared_storage import work; work({kind!r}, {str(path)!r})"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": Path(__file__).parents[2]}
    with (
        subprocess.Popen([sys.executable, "-c", code], **pipes) as killed,
        subprocess.Popen([sys.executable, "-c", code], **pipes) as spared,
    ):
        assert killed.stdout.readline() == spared.stdout.readline() != b""
        running = states(study := load(kind, path))["RUNNING"]
        run(poor, study, budget=2)
        assert states(study)["RUNNING"] == running > 2
        spared.communicate(b"\n")
        killed.kill()
    assert spared.returncode == 0
    left = study.get_trials(states=[TrialState.RUNNING])
    run(poor, study, budget=2)
    assert_settled(study)
    assert sum(lengths(study)) == 40 + 24 + 4
    for trial in left:
        best = max(trial.intermediate_values.values(), default=None)
        assert study.trials[trial.number].value == best
    assert not os.path.exists(left[0].system_attrs[OWNER]["lock"])
    assert len({trial.params["x"] for trial in study.trials}) > 0.8 * len(study.trials)


def test_trials_of_another_machine_are_closed_once_it_is_silent_and_foreign_ones_never():
    study = new_study()
    for name, seconds in {"silent": 700, "beating": 70, None: 0}.items():
        owner = {OWNER: {"lock": f"/elsewhere/{name}", "seen": time.time() - seconds}}
        study.add_trial(
            optuna.trial.create_trial(
                state=TrialState.RUNNING,
                intermediate_values={1: 3.0, 2: 2.0},
                system_attrs=owner if name else {},
            )
        )
    run(study=study, budget=2)
    assert [trial.state.name for trial in study.trials[:3]] == ["COMPLETE", "RUNNING", "RUNNING"]
    assert (study.best_value, study.best_trial.user_attrs) == (3.0, {"best_step": 1})


def test_the_heart_beats_during_a_long_step(monkeypatch):
    monkeypatch.setattr(_owner, "HEARTBEAT_SECONDS", 0.001)

    def objective(trial):
        beats, polls = set(), itertools.count()
        while len(beats) < 3 and next(polls) < 5000:
            beats.add(trial.study.trials[0].system_attrs[OWNER]["seen"])
            time.sleep(0.002)
        yield len(beats)

    assert run(objective, budget=1).best_value == 3


def test_a_trial_that_was_closed_from_outside_ends_and_the_call_goes_on():
    def objective(trial):
        for step, score in enumerate(rising(trial)):
            if (trial.number, step) == (0, 1):
                trial.study.tell(0, state=TrialState.PRUNED)
            yield score

    study = run(objective, n_trials=30)
    assert lengths(study)[0] == 1
    assert sum(lengths(study)) == 99


@pytest.mark.filterwarnings(
    "ignore::optuna.exceptions.ExperimentalWarning", "ignore::FutureWarning"
)
def test_a_storage_with_a_heartbeat_retries_a_dead_trial_and_keeps_waiting_ones(tmp_path):
    storage = optuna.storages.RDBStorage(
        f"sqlite:///{tmp_path}/study.db",
        heartbeat_interval=1,
        grace_period=2,
        failed_trial_callback=optuna.storages.RetryFailedTrialCallback(),
    )
    study = new_study(storage=storage)
    with pytest.warns(UserWarning, match="Heartbeat"):
        dead = study.ask()
    x = dead.suggest_float("x", 0, 1)
    storage.record_heartbeat(dead._trial_id)

    def objective(trial):
        time.sleep(3.2 if trial.number == 2 else 0)
        yield from rising(trial)

    run(objective, study, budget=12)
    assert [trial.number for trial in study.get_trials(states=[TrialState.FAIL])] == [0]
    assert [trial.params["x"] for trial in study.trials].count(x) == 2


def test_a_killed_trial_that_had_yet_to_return_is_pruned():
    study = new_study()
    marks = {OWNER: {"lock": "/elsewhere", "seen": 0}, REPORTS: True}
    facts = {"intermediate_values": {1: 3.0}, "system_attrs": marks}
    study.add_trial(optuna.trial.create_trial(state=TrialState.RUNNING, **facts))
    assert run(study=study, budget=2).trials[0].state == TrialState.PRUNED
