import copy
import gc
import math
import pickle
import subprocess
import sys
import warnings
import weakref
from pathlib import Path

import numpy as np
import optuna
import pytest
from optuna.trial import TrialState

from rising_select import RisingPruner
from tests.integration.studies import (
    add,
    curve,
    new_study,
    noisy_curves,
    pruned_at,
    storage_at,
    study_with_peers,
)


def decisions(curves, pruner=None, direction="maximize"):
    study = new_study(pruner or RisingPruner(20), direction)
    return [pruned_at(study, reports) for reports in curves]


def rescored(curves, change):
    return [{step: change(score) for step, score in reports.items()} for reports in curves]


def renumbered(curves, change):
    return [{change(step): score for step, score in reports.items()} for reports in curves]


@pytest.mark.parametrize("max_steps", [20, None])
def test_a_poor_trial_stops_and_a_better_one_finishes(max_steps):
    study = study_with_peers(RisingPruner(max_steps))
    assert isinstance(study.pruner, optuna.pruners.BasePruner)
    assert pruned_at(study, curve(0.62)) == 1
    assert pruned_at(study, curve(0.3)) == 2
    assert pruned_at(study, curve(0.9)) is None


def test_at_one_score_the_steep_trial_goes_on_and_the_flat_one_stops():
    study = study_with_peers(RisingPruner(20))
    assert not add(study, {1: -0.3, 2: -0.1, 3: 0.2, 4: 0.5}, TrialState.RUNNING).should_prune()
    assert add(study, {1: 0.5, 2: 0.5, 3: 0.5, 4: 0.5}, TrialState.RUNNING).should_prune()


@pytest.mark.parametrize("bad_step", [1, 2, 3, 10, 19])
@pytest.mark.parametrize("limits", [(0.7, 0.8), (0.6, 0.65, 0.7, 0.75, 0.8)])
@pytest.mark.parametrize("bad_score", [0.0, -1e300, -math.inf])
def test_the_best_curve_survives_one_bad_step(bad_step, bad_score, limits):
    study = study_with_peers(RisingPruner(20), limits)
    assert pruned_at(study, curve(0.801) | {bad_step: bad_score}) is None


@pytest.mark.parametrize("bad_step", [2, 3, 5])
def test_the_best_curve_survives_a_bad_step_that_is_no_fall(bad_step):
    reports = curve(0.801)
    reports[bad_step] = reports[bad_step - 1] + 0.001
    assert pruned_at(study_with_peers(RisingPruner(20)), reports) is None


def test_a_warm_up_covers_a_bad_or_undefined_first_step():
    study = study_with_peers(RisingPruner(20, n_warmup_steps=3))
    assert pruned_at(study, curve(0.9) | {1: 0.0}) is None
    assert pruned_at(study, curve(0.95) | {1: math.nan}) is None
    assert pruned_at(study, curve(0.96) | {1: 0.2, 2: 0.2, 3: 0.0}) is None
    assert pruned_at(study, curve(0.1)) == 3


def test_a_trial_that_keeps_falling_is_pruned():
    study = study_with_peers(RisingPruner(20))
    assert pruned_at(study, {step: 0.65 - step / 10 for step in range(1, 21)}) == 3


def test_a_trial_that_holds_the_best_score_finishes():
    study = study_with_peers(RisingPruner(20))
    assert pruned_at(study, dict.fromkeys(range(1, 21), 0.0) | {1: 0.9}) is None


def test_a_trial_that_leads_its_peers_but_peaked_below_the_best_is_pruned():
    study = study_with_peers(RisingPruner(20), limits=(0.7, 0.8))
    assert pruned_at(study, dict.fromkeys(range(1, 21), 0.78)) == 4
    assert pruned_at(study, {step: 0.782 + step / 10_000 for step in range(1, 21)}) is None


def test_at_one_rank_the_gap_to_the_best_score_decides():
    def stopped_at(gap):
        study = study_with_peers(RisingPruner(20), limits=[0.8])
        for _ in range(40):
            add(study, {1: 0.7}, TrialState.PRUNED)
        trial, reports = study.ask(), curve(0.8 - gap)
        for step, score in reports.items():
            trial.report(score, step)
            if step > 1 and trial.should_prune():
                return step
        return None

    assert stopped_at(0.5) < stopped_at(0.1) < stopped_at(0.01)


def test_a_rank_goes_further_among_more_trials():
    def stopped_at(n_worse, state):
        study = study_with_peers(RisingPruner(20), limits=(0.7, 0.8))
        for _ in range(n_worse):
            add(study, {1: 0.1}, state)
        return pruned_at(study, curve(0.79))

    assert stopped_at(0, TrialState.PRUNED) < stopped_at(30, TrialState.PRUNED) < 20
    assert stopped_at(30, TrialState.COMPLETE) == stopped_at(30, TrialState.PRUNED)


def test_a_complete_trial_that_others_ran_past_does_not_give_the_length():
    study = new_study(RisingPruner())
    add(study, curve(0.7, range(1, 6)))
    add(study, curve(0.8, range(1, 6)), TrialState.PRUNED)
    poor = add(study, curve(0.1, range(1, 6)), TrialState.RUNNING)
    assert not poor.should_prune()
    add(study, curve(0.9, range(1, 9)), TrialState.PRUNED)
    assert poor.should_prune()


def test_a_peer_that_recovers_from_a_bad_step_does_not_stop_the_best_curve():
    study = study_with_peers(RisingPruner(20))
    add(study, curve(0.7) | {1: -1e6})
    assert pruned_at(study, curve(0.801)) is None


def test_a_trial_is_judged_against_a_single_flat_peer():
    flat = [dict.fromkeys(range(1, 21), score) for score in (0.5, 0.4, 0.6)]
    assert decisions(flat) == [None, 2, None]


def test_equal_trials_are_not_pruned():
    assert decisions([dict.fromkeys(range(1, 21), 0.5)] * 8) == [None] * 8


@pytest.mark.parametrize(("n_min_trials", "n_spared"), [(1, 1), (2, 2), (4, 4)])
def test_pruning_waits_for_enough_peers(n_min_trials, n_spared):
    curves = [curve(0.9 - i / 10) for i in range(6)]
    found = decisions(curves, RisingPruner(20, n_min_trials=n_min_trials))
    assert found == [None] * n_spared + [2] * (6 - n_spared)


def test_a_long_trial_is_not_judged_where_too_few_peers_have_been():
    study = study_with_peers(RisingPruner(n_min_trials=2), steps=range(1, 6))
    add(study, curve(0.9))
    assert not add(study, curve(0.1, range(1, 11)), TrialState.RUNNING).should_prune()
    add(study, curve(0.8))
    assert add(study, curve(0.1, range(1, 11)), TrialState.RUNNING).should_prune()


def test_an_early_score_is_not_held_against_the_peers_late_ones():
    study = study_with_peers(RisingPruner(100, n_min_trials=2), steps=range(10, 101, 10))
    assert pruned_at(study, curve(0.81, range(1, 101, 3))) is None
    assert pruned_at(study, curve(0.5, range(1, 101, 7))) == 15


@pytest.mark.parametrize(
    ("change", "max_steps"),
    [
        (lambda step: step, None),
        (lambda step: step - 1, 20),
        (lambda step: step - 1, None),
        (lambda step: 1000 * step, 20_000),
        (lambda step: 1000 * step, 20),  # a count of reports, which the steps run past
        (lambda step: 10**17 * step, None),
    ],
)
def test_the_numbering_of_steps_changes_no_decision(change, max_steps):
    curves = noisy_curves(80)
    expected = [step and change(step) for step in decisions(curves)]
    assert len(set(expected)) > 3
    assert decisions(renumbered(curves, change), RisingPruner(max_steps)) == expected


def test_steps_may_come_in_any_order_and_lie_far_apart():
    study = new_study(RisingPruner())
    steps = [10**18 + 1, 0, 10**18, 1, 10**18 - 1, 10**18 - 2, 10**18 - 3]
    for limit in (0.7, 0.8, 0.9):
        add(study, {step: limit - 1 / (step + 2) for step in [*steps, 2 * 10**18]})
    assert add(study, dict.fromkeys(steps, 0.1), TrialState.RUNNING).should_prune()
    assert not add(study, dict.fromkeys(steps, 0.95), TrialState.RUNNING).should_prune()


def test_a_long_training_is_not_judged_by_its_first_rounds():
    study = study_with_peers(RisingPruner(), steps=range(1, 1001))
    assert 10 <= pruned_at(study, curve(0.1, range(1, 1001))) <= 20


def test_nothing_is_pruned_before_a_report_or_at_the_last_step():
    study = study_with_peers(RisingPruner(20))
    assert not study.ask().should_prune()
    assert not add(study, curve(0.1), TrialState.RUNNING).should_prune()


def test_minimizing_the_negated_scores_gives_the_same_decisions():
    curves = noisy_curves()
    assert decisions(rescored(curves, lambda x: -x), direction="minimize") == decisions(curves)


@pytest.mark.parametrize("change", [lambda x: 1e12 * x - 1e14, lambda x: 1e-30 * x])
def test_the_scale_of_the_scores_changes_no_decision(change):
    curves = noisy_curves()
    assert decisions(rescored(curves, change)) == decisions(curves)


def test_rounding_breaks_no_tie():
    curves = rescored(noisy_curves(150), lambda x: round(20 * x))
    assert decisions(rescored(curves, lambda x: x / 7 + 0.3)) == decisions(curves)


def test_a_diverging_loss_is_pruned_and_spoils_nothing():
    study = study_with_peers(RisingPruner(20))
    add(study, dict.fromkeys(range(1, 21), -1e308))
    assert pruned_at(study, dict.fromkeys(range(1, 21), -math.inf)) == 2
    assert add(study, {1: -math.inf, 2: -1e308}, TrialState.RUNNING).should_prune()
    assert pruned_at(study, curve(0.9)) is None


@pytest.mark.parametrize(("direction", "sign"), [("minimize", 1), ("maximize", -1)])
def test_curves_against_the_direction_get_one_warning(direction, sign):
    with pytest.warns(UserWarning, match=f"study's direction='{direction}'") as caught:
        decisions(rescored(noisy_curves(), lambda x: sign * x), direction=direction)
    assert len(caught) == 1


def test_lucky_first_scores_are_not_taken_for_a_wrong_direction():
    lucky = [dict.fromkeys(range(1, 6), 0.0) | {1: 1.0, 2: 0.5}] * 10
    study = new_study(RisingPruner(20))
    for reports in [curve(0.8), curve(0.7), *[{1: 0.1}] * 10, *lucky]:
        add(study, reports)
    assert pruned_at(study, curve(0.1)) == 2


def test_overfitting_is_not_taken_for_a_wrong_direction():
    curves = [{s: i / 100 - (s - 8) ** 2 / 100 for s in range(1, 21)} for i in range(10)]
    assert decisions(curves) == [None] * 10


@pytest.mark.parametrize("max_steps", [20, None])
def test_running_trials_count_as_peers(max_steps):
    study = new_study(RisingPruner(max_steps))
    trials = [add(study, curve(x, range(1, 6)), TrialState.RUNNING) for x in (0.2, 0.7, 0.8)]
    assert [trial.should_prune() for trial in trials] == [True, True, False]
    trials[0].report(0.9, 6)
    trials[1].report(0.5, 6)
    trials[2].report(0.5, 6)
    assert not trials[0].should_prune()


@pytest.mark.parametrize("broken", [math.nan, math.inf])
def test_a_nan_prunes_its_trial_and_the_others_are_judged_without_it(broken):
    curves = noisy_curves()
    found = decisions([{1: 5.0, 2: broken, 3: 5.0}, *curves[:5], {1: broken}, *curves[5:]])
    assert (found.pop(6), found.pop(0)) == (1, 2)
    assert found == decisions(curves)


def test_failed_and_waiting_trials_are_not_peers():
    study = new_study(RisingPruner(20))
    for _ in range(3):
        add(study, curve(0.9), TrialState.FAIL)
    trial = add(study, curve(0.1, range(1, 5)), TrialState.RUNNING)
    study.enqueue_trial({})
    assert not trial.should_prune()


def test_a_study_reloaded_with_a_new_pruner_gives_the_same_decisions(tmp_path):
    curves, found = noisy_curves(16, 10), []
    storage = storage_at("sqlite", tmp_path / "study.db")
    new_study(storage=storage, study_name="kept")
    for part in (curves[:3], curves[3:9], curves[9:]):
        study = optuna.load_study(study_name="kept", storage=storage, pruner=RisingPruner())
        found += [pruned_at(study, reports) for reports in part]
    assert found == decisions(curves, RisingPruner())


def test_what_was_read_before_changes_no_decision():
    rng, study = np.random.default_rng(0), new_study(RisingPruner())
    curves, running, seen = iter(noisy_curves(200, 8)), [], set()
    for _ in range(150):
        if len(running) < 4:
            running.append((study.ask(), next(curves)))
        trial, reports = running[place := rng.integers(len(running))]
        trial.report(reports.pop(step := min(reports)), step)
        # Finished trials may be asked about too.
        for asked in (study.trials[trial.number], study.trials[rng.integers(trial.number + 1)]):
            seen.add(verdict := study.pruner.prune(study, asked))
            assert verdict == RisingPruner().prune(copy.copy(study), asked)
        if not reports or trial.should_prune():
            study.tell(trial, *((None, TrialState.PRUNED) if reports else (0.0,)))
            del running[place]
    assert seen == {True, False}


def test_one_pruner_serves_several_studies_and_keeps_none_alive():
    pruner = RisingPruner(20)
    strong, weak = study_with_peers(pruner), study_with_peers(pruner, (0.1, 0.2, 0.3))
    assert [pruned_at(study, curve(0.5)) for study in (strong, weak, strong)] == [2, None, 1]
    assert pruned_at(pickle.loads(pickle.dumps(strong)), curve(0.5)) == 1
    reference = weakref.ref(strong)
    del strong
    gc.collect()
    assert reference() is None


def test_a_pruner_pickled_by_the_first_release_keeps_its_options():
    # The stored study holds a sampler too, which not every version of Optuna can load.
    pruner = pickle.loads(
        b"ccopy_reg\n_reconstructor\n(crising_select.integration._pruner\nRisingPruner\n"
        b"c__builtin__\nobject\nNtR(dV_max_steps\nI20\nsV_n_min_trials\nI2\ns"
        b"V_n_warmup_steps\nI2\nsb."
    )
    assert repr(pruner) == "RisingPruner(max_steps=20, n_min_trials=2, n_warmup_steps=2)"
    assert decisions([curve(0.8), curve(0.7), curve(0.75)], pruner) == [None, None, 2]


def test_threads():
    curves = noisy_curves(60)

    def objective(trial):
        for step, score in curves[trial.number].items():
            trial.report(score, step)
            if trial.should_prune():
                raise optuna.TrialPruned
        return max(curves[trial.number].values())

    study = new_study(RisingPruner(20))
    study.optimize(objective, n_trials=60, n_jobs=4)
    assert len(study.get_trials(states=[TrialState.PRUNED])) > 30
    assert study.best_value > 0.7


@pytest.mark.parametrize("kind", ["sqlite", "journal"])
def test_processes(kind, tmp_path):
    path = tmp_path / "study"
    study = new_study(storage=storage_at(kind, path), study_name="shared")
    code = "import sys; from tests.integration.studies import work; work(*sys.argv[1:])"
    root = Path(__file__).parents[2]
    workers = [
        subprocess.Popen([sys.executable, "-c", code, kind, path, s], cwd=root) for s in "12"
    ]
    assert [worker.wait() for worker in workers] == [0, 0]
    assert len(study.trials) == 16
    assert {trial.state for trial in study.trials} == {TrialState.COMPLETE, TrialState.PRUNED}


def test_inside_patient_pruner():
    with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
        study = study_with_peers(optuna.pruners.PatientPruner(RisingPruner(20), patience=2))
    assert pruned_at(study, curve(0.1)) is None
    assert pruned_at(study, {step: 0.1 / step for step in range(1, 21)}) == 4
    assert pruned_at(study, {step: 0.9 / step for step in range(1, 21)}) is None


def test_with_the_lightgbm_callback():
    lightgbm = pytest.importorskip("lightgbm")
    integration = pytest.importorskip("optuna_integration")
    X = np.random.default_rng(0).normal(size=(400, 3))
    y = X[:, 0] + X[:, 1] ** 2

    def objective(trial):
        rate = trial.suggest_float("rate", 1e-3, 0.3, log=True)
        model = lightgbm.train(
            {"learning_rate": rate, "metric": "l2", "verbose": -1, "num_threads": 1},
            lightgbm.Dataset(X[:300], y[:300]),
            num_boost_round=30,
            valid_sets=[lightgbm.Dataset(X[300:], y[300:])],
            callbacks=[integration.LightGBMPruningCallback(trial, "l2")],
        )
        return model.best_score["valid_0"]["l2"]

    study = new_study(RisingPruner(), "minimize")
    study.optimize(objective, n_trials=15)
    assert len(study.get_trials(states=[TrialState.PRUNED])) >= 8
    assert study.best_params["rate"] > 0.1


@pytest.mark.parametrize(
    "options",
    [{"max_steps": 0}, {"max_steps": 2.5}, {"n_min_trials": 0}, {"n_warmup_steps": -1}],
)
def test_bad_options(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        RisingPruner(**options)
