import warnings

import numpy as np
import pytest
from sklearn import metrics
from sklearn.naive_bayes import GaussianNB

from rising_select import RisingModelSelector
from rising_select._utils._compat import scorer_parts
from rising_select.validation import _scorer
from rising_select.validation._label_metrics import counts_labels, score_labels
from tests.learners.support import classes

SHARES = [
    name + average
    for name in ("f1", "precision", "recall")
    for average in ("", "_micro", "_macro", "_weighted")
]


@pytest.mark.parametrize("name", [*SHARES, "balanced_accuracy", "matthews_corrcoef"])
def test_a_score_is_the_public_one_or_left_to_it(name):
    parts, rng = scorer_parts(metrics.get_scorer(name)), np.random.default_rng(0)
    labels = np.arange(2 if name in ("f1", "precision", "recall") else 4)
    assert counts_labels(parts, labels)
    for n_rows in (3, 4, 5, 6, 8, 10, 60, 61):  # The few lack classes.
        true, predicted = rng.choice(labels, (2, n_rows))
        weights = rng.choice([0, 0.3, 2], n_rows) + np.eye(n_rows)[0] if n_rows % 2 else None
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            public = parts.metric(true, predicted, sample_weight=weights, **parts.options)
        ours = score_labels(parts, labels, true, predicted, weights)
        if not np.isnan(ours) or n_rows >= 60:
            assert ours == pytest.approx(public, abs=1e-12)
            assert not caught


@pytest.mark.parametrize(
    "options", [{}, {"average": "samples"}, {"average": "macro", "labels": [0, 1]}]
)
def test_other_options_are_left_to_the_public_metric(options):
    parts = scorer_parts(metrics.make_scorer(metrics.f1_score, **options))
    assert not counts_labels(parts, np.arange(3))


def test_the_noise_of_f1_is_the_same_without_calls_of_the_scorer(monkeypatch):
    def noise():
        candidates = [GaussianNB(), GaussianNB(var_smoothing=1)]
        selector = RisingModelSelector(candidates, scoring="f1", random_state=0)
        return selector.fit(*classes(2)).cv_results_["noise"]

    scorer_type, calls = type(metrics.get_scorer("f1")), []
    call = scorer_type.__call__
    monkeypatch.setattr(scorer_type, "__call__", lambda *args: calls.append(1) or call(*args))
    counted = noise()
    assert len(calls) == 1
    monkeypatch.setattr(_scorer, "counts_labels", lambda *_: False)
    np.testing.assert_allclose(counted, noise())
