import pandas as pd
from sklearn.datasets import make_blobs
from sklearn.linear_model import SGDClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import scale

from benchmarks import online
from benchmarks.tables import Table


def test_every_method_finds_the_better_of_two_learners():
    blobs = make_blobs(300, n_features=4, centers=3, random_state=0)
    table = Table("blobs", pd.DataFrame(scale(blobs[0])), pd.Series(blobs[1]))
    methods = online.METHODS | online.WARMED_UP
    pool = [SGDClassifier(alpha=1e3, penalty="l1"), GaussianNB()]
    row = online.compare(table, pool, 25, 0, methods)
    assert row["best"] > 0.9 > row["average"]
    assert min(row[name] for name in methods) > 0.5
