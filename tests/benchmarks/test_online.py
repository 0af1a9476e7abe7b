import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs
from sklearn.linear_model import SGDClassifier
from sklearn.naive_bayes import GaussianNB

from benchmarks.online import command, cost, length, methods, streams
from benchmarks.tables import Table

X, Y = make_blobs(400, n_features=4, centers=3, random_state=0)
TABLE = Table("blobs", pd.DataFrame(X), pd.Series(Y))
GUESS = SGDClassifier(alpha=1e3, penalty="l1")


def test_every_method_finds_the_better_learner_and_rivals_get_our_updates():
    stream = streams.make_stream(TABLE, "none", 40, 0)
    models = streams.seeded([GUESS, GaussianNB(), GUESS], 0)
    rows = pd.DataFrame(command.compare(models, *stream, 0)).set_index("method")
    assert rows["share"].min() > 0.5
    surplus = 40 * (rows["updates"][list(methods.RIVALS)] - rows["updates"]["ours"])
    assert surplus.between(0, 3).all()


@pytest.mark.parametrize(
    ("drift", "shares"),
    [("abrupt", [0, 0, 1, 1]), ("gradual", [0, 0.15, 0.85, 1]), ("recurring", [0, 1, 0, 1])],
)
def test_the_share_of_labels_that_change_in_each_quarter(drift, shares):
    still, moving = (streams.make_stream(TABLE, each, 4, 0)[0] for each in ("none", drift))
    changed = [np.mean(a[1] != b[1]) for a, b in zip(still, moving, strict=True)]
    assert changed == pytest.approx(shares, abs=0.08)


def test_a_long_stream_is_reported(capsys):
    length.report_length(200, train_all=False)
    assert "200 batches" in capsys.readouterr().out


def test_disturbances_keep_the_true_rows_and_cost_little():
    batches, classes = streams.make_stream(TABLE, "none", 40, 0)
    for kind, n_rows in zip(streams.DISTURBANCES, [240, 240, 260, 260], strict=True):
        first = streams.disturbed(batches, classes, kind, 0)
        assert sum(len(y) for _, y in first) == n_rows
        assert not np.array_equal(first[-1][1], batches[23][1])
    assert min(row["points"] for row in command.disturb([GaussianNB()], batches, classes, 0)) > -5


def test_the_cost_of_a_row_is_reported(capsys):
    cost.report_cost(200)
    assert capsys.readouterr().out.count("µs a row") == 10
