"""Names, scores, counts and errors as users are shown them."""

import math
from collections.abc import Iterable, Sequence


def one_line(text: object, width: int) -> str:
    """Drop control characters, and cut the middle: names often differ only at the end."""
    line = "".join(char if char.isprintable() else " " for char in str(text))
    if len(line) <= width:
        return line
    tail = (width - 3) // 3
    return f"{line[: width - 3 - tail]}...{line[-tail:]}"


def format_score(score: float) -> str:
    """Four decimals, unless the score is too small or too large to be read that way."""
    if not math.isfinite(score):
        return "-"
    if score == 0 or 0.01 <= abs(score) < 1e3:
        return f"{score:.4f}"
    return f"{score:.6g}" if abs(score) >= 1e3 else f"{score:.4g}"


def count(number: int, noun: str) -> str:
    """Such as "1 unit" or "1,200 units"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def listed(names: Sequence[str], most: int) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def by_cause(failures: Iterable[tuple[str, str]], line: str = "\n- {who}: {cause}") -> list[str]:
    """A line for each cause, from names and their causes."""
    names: dict[str, list[str]] = {}
    for name, cause in failures:
        names.setdefault(cause, []).append(name)
    return [line.format(who=", ".join(who), cause=cause) for cause, who in names.items()]
