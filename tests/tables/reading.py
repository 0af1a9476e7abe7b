"""One column through the reader."""

import pickle

import numpy as np
import pandas as pd

from rising_select.tables import TableReader

RNG = np.random.default_rng(0)
PRICES = pd.Series(RNG.integers(200, 9000, 300))
AMOUNTS = pd.Series(RNG.uniform(-3000, 2e6, 60).round(1) * RNG.choice([1, 0], 60, p=[0.9, 0.1]))
AMOUNTS[:3] = -1234.5, 12.5, 950.0
DAYS = pd.Series(pd.Timestamp("1995-01-01") + pd.to_timedelta(RNG.integers(0, 9000, 60), "D"))
MOMENTS = DAYS + pd.to_timedelta(RNG.integers(0, 1440, 60), "min")


def learn(values, kind=None, y=None):
    """A fitted reader, after a pickle."""
    reader = TableReader(kind and {"c": kind}).fit(pd.DataFrame({"c": values}), y)
    return pickle.loads(pickle.dumps(reader))


def read(reader, values):
    return reader.transform(pd.DataFrame({"c": values}))["c"].tolist()


def as_read(values, kind=None):
    """What `fit_transform` gives, which `transform` must give too."""
    reader = TableReader(kind and {"c": kind})
    first = reader.fit_transform(pd.DataFrame({"c": values}))
    pd.testing.assert_frame_equal(first, reader.transform(pd.DataFrame({"c": values})))
    return first["c"].tolist()


def swap(text):
    return text.translate(str.maketrans(".,", ",."))
