"""Tables and plots of finished runs."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from benchmarks.head_to_head.results import OURS, TOLERANCE, half_time, rivals_to_match

PORTFOLIO_TOLERANCE = 0.002


def overall(runs: pd.DataFrame) -> pd.DataFrame:
    """Each method's mean over tables, with the standard deviation of that mean over seeds."""
    by_seed = runs.groupby(["method", "seed"])[["score", "seconds"]].mean().groupby("method")
    return by_seed.mean().join(by_seed.std().fillna(0).add_suffix(" sd")).sort_values("seconds")


def describe(pool: str, runs: pd.DataFrame) -> str:
    parts = [f"## {pool}", _markdown(overall(runs))]
    if pool == "portfolio":
        table = _duel(runs, OURS, "flaml")
        level = (table["gap"] >= -PORTFOLIO_TOLERANCE).sum()
        verdict = f"Within {PORTFOLIO_TOLERANCE} of FLAML or better on {level} of {len(table)}."
        return "\n\n".join([*parts, verdict, _markdown(table)])
    for rival in rivals_to_match(runs):
        table = _duel(runs, half_time(rival), rival)
        gap, share = table["gap"].mean(), table["our seconds"].sum() / table["their seconds"].sum()
        verdict = "within" if gap >= -TOLERANCE else "NOT within"
        parts.append(
            f"Against {rival}: {gap:+.4f} ({verdict} {TOLERANCE}) in {share:.2f} of its time."
        )
        parts.append(_markdown(table))
    return "\n\n".join(parts)


def _duel(runs: pd.DataFrame, ours: str, rival: str) -> pd.DataFrame:
    us, them = (
        runs[runs["method"] == method].set_index(["table", "seed"]) for method in (ours, rival)
    )
    paired = pd.DataFrame(
        {
            "ours": us["score"],
            "theirs": them["score"],
            "gap": us["score"] - them["score"],
            "our seconds": us["seconds"],
            "their seconds": them["seconds"],
        }
    ).groupby("table")
    table = paired.mean()
    table.insert(3, "gap sd", paired["gap"].std().fillna(0))
    return table


def _markdown(table: pd.DataFrame) -> str:
    lines = [[table.index.name, *table.columns], ["---"] * (1 + table.shape[1])]
    for name, row in table.iterrows():
        lines.append([name, *(f"{v:.{1 if 'seconds' in k else 4}f}" for k, v in row.items())])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def plot(pools: dict[str, pd.DataFrame], path: Path) -> None:
    """One panel per pool. Bars are the spread over seeds, less what all methods share."""
    figure = Figure(figsize=(4.2 * len(pools) + 2, 4), layout="constrained")
    colours: dict[str, str] = {}
    legend = {}
    panels = figure.subplots(1, len(pools), squeeze=False)[0]
    for ax, (pool, runs) in zip(panels, pools.items(), strict=True):
        luck = runs.groupby("seed")["score"].transform("mean") - runs["score"].mean()
        for method, row in overall(runs.assign(score=runs["score"] - luck)).iterrows():
            if method.startswith(OURS):
                label = "rising-select" + (", default budget" if "default" in method else ", timed")
                style = {"color": "black", "marker": "D" if "default" in method else "*", "ms": 9}
            else:
                label = method
                style = {"color": colours.setdefault(method, f"C{len(colours)}"), "marker": "o"}
            legend[label] = ax.errorbar(
                row["seconds"],
                1 - row["score"],
                row["score sd"],
                row["seconds sd"],
                lw=0.8,
                **style,
            )
        ax.set(title=pool, xlabel="mean seconds", xlim=(0, None))
        ax.grid(alpha=0.3)
    panels[0].set_ylabel("mean test error")
    figure.legend(legend.values(), legend, loc="outside right center", frameon=False)
    figure.savefig(path, dpi=90)
