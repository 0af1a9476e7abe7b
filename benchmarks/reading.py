"""How long does reading a table take, beside what a user would do by hand?

    python -m benchmarks.reading [--rows N] [--seeds N]

Clean tables are compared with LightGBM's binning of them, and text with pandas' own parsers, which
are told the spelling. Each time is the least of the seeds, in seconds of one thread.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from typing import Any

import lightgbm
import numpy as np
import pandas as pd

from rising_select import make_portfolio
from rising_select.tables import TableReader

Case = tuple[str, pd.DataFrame, Callable[[pd.DataFrame], Any]]


def binned(X: pd.DataFrame) -> Any:
    strings = {name: "category" for name, dtype in X.dtypes.items() if dtype.kind == "O"}
    table = X.astype(strings) if strings else X
    return lightgbm.Dataset(table, params={"num_threads": 1, "verbose": -1}).construct()


def cases(n_rows: int, rng: np.random.Generator) -> Iterator[Case]:
    floats = pd.DataFrame(rng.normal(size=(n_rows, 20))).add_prefix("x")
    yield "20 columns of floats", floats, binned
    counts = {f"x{at}": rng.integers(0, 10 ** (at - 9), n_rows) for at in range(10, 16)}
    names = np.char.add("shop ", np.arange(200).astype(str))
    shops = {f"x{at}": rng.choice(names, n_rows) for at in range(16, 20)}
    yield "10 of floats, 6 of integers, 4 of categories", floats.assign(**counts, **shops), binned
    wide = pd.DataFrame(rng.normal(size=(500, n_rows // 50))).add_prefix("x")
    yield f"500 rows of {wide.shape[1]:,} floats", wide, binned
    prices = pd.DataFrame({"c": [f"${each:,.2f}" for each in rng.uniform(0, 1e5, n_rows)]})
    yield (
        "prices as text",
        prices,
        lambda X: X["c"].str.replace("[$,]", "", regex=True).astype(float),
    )
    form = "%d/%m/%Y %H:%M"
    times = pd.DataFrame(
        {"c": pd.to_datetime(rng.integers(0, 10**9, n_rows), unit="s").strftime(form)}
    )
    yield "times as text", times, lambda X: pd.to_datetime(X["c"], format=form)


def seconds(function: Callable[..., Any], *args: Any) -> float:
    started = time.process_time()
    function(*args)
    return time.process_time() - started


def measure(n_rows: int, seed: int) -> Iterator[dict[str, Any]]:
    rng = np.random.default_rng(seed)
    for name, X, by_hand in cases(n_rows, rng):
        y, reader = rng.normal(size=len(X)), TableReader()
        yield {
            "table": name,
            "by hand": seconds(by_hand, X),
            "fit_transform": seconds(reader.fit_transform, X, y),
            "transform": seconds(reader.transform, X),
            "make_portfolio": seconds(make_portfolio, X, y),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    rows = [row for seed in range(args.seeds) for row in measure(args.rows, seed)]
    print(pd.DataFrame(rows).groupby("table", sort=False).min().round(3).to_string())


if __name__ == "__main__":
    main()
