"""What users should know about a race that has ended."""

from sklearn.exceptions import FitFailedWarning

from rising_select._utils._text import by_cause, count
from rising_select._utils._warnings import warn
from rising_select.estimators._run import Outcome
from rising_select.training._latency import Latency


class AllCandidatesFailed(ValueError, TypeError):
    """Bad data makes an estimator raise either kind, so callers may be catching either."""


def explain_no_winner(outcome: Outcome) -> Exception:
    if not outcome.errors:
        return RuntimeError(f"The race ended ({outcome.stop_reason}) before any unit was trained.")
    untried = outcome.ledger.statuses.count("untried")
    lead = (
        f"All {len(outcome.errors)} candidates that were tried failed, and the race ended before "
        f"the other {untried}."
        if untried
        else f"All {len(outcome.ledger.names)} candidates failed."
    )
    return AllCandidatesFailed(lead + _causes(outcome))


def warn_of_losses(outcome: Outcome, *, minds_untried: bool) -> None:
    """Name the candidates that failed or were never tried."""
    names, winner = outcome.ledger.names, outcome.ledger.race.best_arm
    if outcome.errors:
        message = f"{len(outcome.errors)} of {len(names)} candidates failed and were retired."
        if winner is not None and winner in outcome.errors:
            message += f" {names[winner]!r} still won, as it was before it failed."
        warn(message + _causes(outcome), FitFailedWarning)
    untried = [
        n for n, status in zip(names, outcome.ledger.statuses, strict=True) if status == "untried"
    ]
    if untried and minds_untried and outcome.stop_reason in ("budget", "time_budget"):
        warn(
            f"The {outcome.stop_reason} ran out, and {len(untried)} of {len(names)} candidates "
            f"were never tried: {untried}. Raise it, or race fewer candidates."
        )


def warn_of_latency(outcome: Outcome, latency: Latency | None) -> None:
    if latency is None or (delivered := outcome.delivered) is None:
        return
    seconds = latency.measure(
        delivered.mean.estimator if delivered.mean else delivered.best_estimator
    )
    name = outcome.ledger.names[delivered.winner.candidate]
    taken = f"takes {seconds:.2g} s for a row"
    best = outcome.ledger.best[delivered.winner.candidate]
    if best is not None and best._too_slow is not None:
        warn(
            f"No candidate keeps safely to max_latency={latency.limit:g}. The fit delivers the "
            f"quickest, {name!r}, which has had one unit of training and {taken}. Raise the limit."
        )
    elif seconds > latency.limit:
        warn(f"{name!r} kept to max_latency={latency.limit:g} in the race, but now {taken}.")


def warn_of_missing_train_scores(outcome: Outcome) -> None:
    missing = []
    for name, best in zip(outcome.ledger.names, outcome.ledger.best, strict=True):
        if best is not None and best._train_scores is None:
            cause = best._train_error or "its best unit is from a fit without return_train_score"
            missing.append((repr(name), cause))
    if missing:
        lead = f"The train scores of {count(len(missing), 'candidate')} are NaN."
        warn("".join([lead, *by_cause(missing)]))


def _causes(outcome: Outcome) -> str:
    names, errors = outcome.ledger.names, sorted(outcome.errors.items())
    causes = by_cause((repr(names[index]), cause) for index, cause in errors)
    return "".join([" Use error_score='raise' for a traceback.", *causes])
