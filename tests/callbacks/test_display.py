import contextlib
import io
import os
import sys
import threading
from types import SimpleNamespace

import pytest

from rising_select.callbacks import _monitor
from tests.callbacks.races import Played, fit, play, selector


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(_monitor, "time", SimpleNamespace(monotonic=lambda: clock.now))
    return clock


def run(clock, n_units, seconds, **options):
    monitor = Played(verbose=1, started=0.0, **options)
    for unit in range(1, n_units + 1):
        clock.now += seconds
        monitor.unit(1, unit / n_units, seconds)
    monitor.end("budget")


def test_the_default_is_silent(capfd):
    fit(selector({"a": [0.1, 0.2], "b": ["fails"]}))
    assert capfd.readouterr() == ("", "")


def test_a_pipe_gets_a_few_plain_lines(clock, capsys):
    run(clock, 1000, 0.125, budget=1000)
    out = capsys.readouterr().out
    assert "\r" not in out
    assert "\x1b" not in out
    assert 10 <= len(out.splitlines()) <= 13
    assert "  0% 1/1000 units, 2:05 left, leader b 0.001\n" in out
    assert out.endswith("Stopped (budget): 1000/1000 units, took 2:05, leader b 1.0000\n")


@pytest.mark.parametrize(
    ("options", "line"),
    [
        ({"budget": None, "time_budget": 40}, " 25% 1 unit, 0:30 left"),
        ({"budget": 2, "time_budget": 4000}, " 50% 1/2 units, 0:10 left"),
        ({"budget": 1000, "time_budget": 4000}, "  0% 1/1000 units, 1:06:30 left"),
        ({"budget": 10, "past": [(0, 0.1)] * 7}, " 80% 8/10 units, 0:20 left"),
    ],
)
def test_time_left_follows_the_budget_that_ends_first(clock, capsys, options, line):
    run(clock, 1, 10.0, **options)
    assert capsys.readouterr().out.splitlines()[1].startswith(line)


def test_a_slow_start_does_not_inflate_the_time_left(clock, capsys):
    monitor = Played(verbose=1, started=0.0, budget=4)
    for clock.now in (60.0, 62.0):
        monitor.unit(0, 0.5, 2.0)
    assert "2/4 units, 0:04 left" in capsys.readouterr().out


def test_verbose_2_prints_each_unit_and_each_retirement(capsys):
    fit(selector({"a": [0.1, 0.2], "b": ["no good", 0.0]}, verbose=2))
    out = capsys.readouterr().out
    assert "a unit 1: 0.1000" in out
    assert "a unit 2: 0.2000" in out
    assert "b failed: RuntimeError: no good" in out


def test_names_cannot_break_a_line_or_an_ascii_stream():
    stream = io.TextIOWrapper(io.BytesIO(), encoding="ascii")
    with contextlib.redirect_stdout(stream):
        play([0.5], verbose=True, names=["\N{SNOWMAN}\n\x1b[2J{x}"])
    assert stream.buffer.getvalue().endswith(b"leader ?  [2J{x} 0.5000\n")


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize("size", [(24, 80), (0, 0)])
def test_a_terminal_gets_one_line_that_is_redrawn(clock, size):
    import termios

    reader, writer = os.openpty()
    termios.tcsetwinsize(writer, size)
    threads = threading.active_count()
    with open(writer, "w") as terminal, contextlib.redirect_stdout(terminal):
        run(clock, 4, 1.0, budget=4, names=["a", "{b}" * 30])
        shown = ""
        while not shown.endswith("\n"):
            shown += os.read(reader, 4096).decode()
    os.close(reader)
    frames = shown.strip().split("\r")
    assert shown.count("\n") == 1
    assert max(map(len, frames)) <= 80
    assert any("50%|" in frame and "2/4 units, 0:02 left, leader {b}" in frame for frame in frames)
    assert frames[-1].startswith("100%|")
    assert frames[-1].endswith("1.0000")
    assert threading.active_count() <= threads


def test_a_notebook_gets_the_bar_though_it_is_no_terminal(monkeypatch, capsys):
    shell = SimpleNamespace(kernel=object())
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: shell))
    play([0.5], verbose=1, budget=2)
    assert "\r 50%|" in capsys.readouterr().out
