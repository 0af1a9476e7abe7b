"""Trials take turns on one thread, and none may see another's global state."""

import contextlib
import contextvars
import io
import os
import random
import signal
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
import sklearn

from tests.integration.runs import rising, run

# ruff: noqa: NPY002
LABEL = contextvars.ContextVar("label", default="caller")


def reporting(generator):
    def objective(trial):
        with contextlib.closing(generator(trial)) as scores:
            for step, score in enumerate(scores):
                trial.report(score, step)
        return score

    return objective


@pytest.fixture(params=[reporting, lambda generator: generator], ids=["plain", "generator"])
def form(request):
    return request.param


def draws():
    torch = sys.modules.get("torch")
    return np.random.normal(), random.gauss(), torch and torch.randn(1).item()


def seed_all(seed):
    np.random.seed(seed)
    random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


def drawn_by_trials(form, seeds_itself):
    drawn = {}

    def objective(trial):
        if seeds_itself:
            seed_all(trial.number)
        for score in rising(trial):
            drawn.setdefault(trial.number, []).append(draws())
            yield score

    run(form(objective))
    return drawn


def test_a_trial_draws_what_it_would_draw_alone(form):
    for number, drawn in drawn_by_trials(form, seeds_itself=True).items():
        seed_all(number)
        assert drawn == [draws() for _ in drawn]


def test_trials_follow_the_callers_seed_differ_and_leave_it_alone(form):
    seed_all(0)
    first, next_draws = drawn_by_trials(form, seeds_itself=False), draws()
    seed_all(0)
    assert drawn_by_trials(form, seeds_itself=False) == first
    assert len({drawn[0][0] for drawn in first.values()}) == len(first)
    seed_all(0)
    assert draws() == next_draws
    assert drawn_by_trials(form, seeds_itself=False) != first


def assert_kept_apart(form, enter, look):
    """Odd trials hold a context across their steps, and the rest see what the caller does."""
    outside, n_looks = look(), 0

    def objective(trial):
        nonlocal n_looks
        assert look() == outside
        with contextlib.ExitStack() as stack:
            if trial.number % 2:
                enter(stack, trial)
                assert look() != outside
            own = look()
            for score in rising(trial):
                yield score
                assert look() == own
                n_looks += 1

    def callback(study, trial):
        assert look() == outside

    run(form(objective), callbacks=callback)
    assert look() == outside
    assert n_looks > 40


def test_warnings_output_folder_and_contexts(form, tmp_path):
    def enter(stack, trial):
        stack.enter_context(warnings.catch_warnings(record=True))
        stack.enter_context(contextlib.redirect_stdout(io.StringIO()))
        stack.enter_context(contextlib.chdir(tmp_path))
        stack.enter_context(sklearn.config_context(working_memory=trial.number))
        stack.enter_context(np.errstate(all="ignore"))
        LABEL.set(trial.number)

    def look():
        ids = id(warnings.filters), id(sys.stdout)
        return ids, os.getcwd(), sklearn.get_config(), np.geterr(), LABEL.get()

    assert_kept_apart(form, enter, look)


@pytest.mark.skipif(os.name != "posix", reason="needs alarms")
def test_signal_handlers_and_alarms(form):
    numbers = signal.SIGTERM, signal.SIGINT, signal.SIGALRM

    def enter(stack, trial):
        for number in numbers:
            signal.signal(number, lambda *_: None)
        signal.alarm(1000)

    def look():
        is_ticking = signal.getitimer(signal.ITIMER_REAL)[0] > 0
        return *map(signal.getsignal, numbers), is_ticking

    before = signal.signal(signal.SIGINT, signal.SIG_IGN)  # which `optimize` leaves in place
    try:
        assert_kept_apart(form, enter, look)
    finally:
        signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize("mode", ["no_grad", "inference_mode", "autocast", "set_grad_enabled"])
def test_modes_of_pytorch(form, mode):
    torch = pytest.importorskip("torch")

    def enter(stack, trial):
        if mode == "set_grad_enabled":
            torch.set_grad_enabled(False)  # and never sets it back
        else:
            stack.enter_context(getattr(torch, mode)(*["cpu"] * (mode == "autocast")))

    def look():
        out = torch.ones(2, 2, requires_grad=True) @ torch.ones(2, 2)
        return out.dtype, out.requires_grad, out.is_inference()

    assert_kept_apart(form, enter, look)


def test_a_trial_that_waits_in_autocast_leaves_no_stale_weights_to_others(form):
    torch = pytest.importorskip("torch")

    def objective(trial):
        weight = torch.zeros(1, 1, requires_grad=True)
        with torch.autocast("cpu") if trial.number % 2 else contextlib.nullcontext():
            for step, score in enumerate(rising(trial)):
                if not trial.number % 2:
                    with torch.autocast("cpu"):
                        assert (weight @ torch.ones(1, 1)).item() == step
                    with torch.no_grad():
                        weight += 1
                yield score

    assert run(form(objective)).best_trial.last_step >= 9


def test_a_trial_may_be_the_first_to_import_pytorch():
    pytest.importorskip("torch")
    code = """
from tests.integration.runs import rising, run
def objective(trial):
    import torch
    assert torch.is_grad_enabled()
    with torch.no_grad():
        yield from rising(trial)
run(objective)
import torch
assert torch.is_grad_enabled()
"""
    subprocess.run([sys.executable, "-c", code], check=True, cwd=Path(__file__).parents[2])
