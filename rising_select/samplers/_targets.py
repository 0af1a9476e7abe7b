"""What the model is taught: which candidates, and what each is worth."""

import numpy as np

_MOST_ROWS = 100  # a Gaussian process costs their cube
_FAILED = -2.0  # below the worst score's target, which is -1


def choose_targets(scores: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Some indices into `scores`, the best first, and a target for each.

    The target is -ln(rank / count) - 1, with a mean near 0 and a variance near 1. A rank
    ignores the scale of the scores and diverged ones, and its logarithm tells the leaders apart.
    A score of -inf is a failure.

    Beyond the cap, half of the rows are the best and half are drawn from the rest.
    """
    chosen = np.argsort(-scores, kind="stable")
    losses = -scores[chosen]
    if len(chosen) > _MOST_ROWS:
        best, rest = np.split(chosen, [_MOST_ROWS // 2])
        chosen = np.concatenate([best, rng.choice(rest, _MOST_ROWS - len(best), replace=False)])
    better = np.searchsorted(losses, -scores[chosen], side="left")
    no_worse = np.searchsorted(losses, -scores[chosen], side="right")
    targets = -np.log((better + no_worse) / (2 * len(scores))) - 1
    return chosen, np.where(scores[chosen] > -np.inf, targets, _FAILED)
