import pytest
from sklearn.datasets import make_blobs
from sklearn.linear_model import SGDClassifier


@pytest.fixture
def blobs():
    X, y = make_blobs(300, n_features=4, centers=3, random_state=0)
    return (X - X.mean(axis=0)) / X.std(axis=0), y


@pytest.fixture
def pair():
    """A learner that is penalised into guessing, and a sound one."""
    return {
        "weak": SGDClassifier(loss="log_loss", alpha=1e3, penalty="l1"),
        "strong": SGDClassifier(loss="log_loss", learning_rate="constant", eta0=0.1),
    }
