"""How each kind of model trains for a loss: by its own objective, or on other labels."""

from typing import Any, NamedTuple

from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import Ridge, TweedieRegressor

from rising_select._utils._inspect import libraries_of
from rising_select.estimators.portfolio._shape import Shape
from rising_select.models._pinball import Pinball
from rising_select.tables.encoding._label_scaler import LabelScaler
from rising_select.validation._loss import Loss

Space = dict[str, Any]
#: Its log link suits skewed labels, it takes zeros, and it still estimates their mean.
_SKEWED_MEAN = Loss("deviance", 1.5)
#: CatBoost has no gamma deviance.
_CATBOOSTS_POWERS = 1.01, 1.95


class Aim(NamedTuple):
    """A loss, and the `LabelScaler` form of the labels that it is taken on, if any."""

    loss: Loss
    form: str | None


def first_aim(shape: Shape) -> Aim:
    loss = shape.loss
    if loss.kind == "log":
        return Aim(Loss(), "log1p")
    if loss.kind == "deviance":
        return Aim(loss if loss.level >= 1 else Loss(), "positive")
    if shape.signs and loss.kind != "squared":
        return Aim(loss, "standard")
    if loss.kind == "percentage":
        return Aim(loss, "relative")
    return Aim(loss, "standard" if shape.has_odd_scale else None)


def logarithmic_aim(shape: Shape) -> Aim | None:
    """Where effects are likely to multiply. A quantile of logarithms is that of the labels."""
    if shape.loss.kind == "squared" and shape.is_skewed:
        return Aim(_SKEWED_MEAN, "positive")
    if shape.loss.kind in ("quantile", "percentage") and shape.is_skewed:
        return Aim(Loss("quantile", shape.loss.level), "log")
    return None


def aimed(model: Any, space: Space, aim: Aim, shape: Shape) -> tuple[Any, Space]:
    """A model that has no such objective estimates the mean, and the ensemble corrects that."""
    loss, libraries = aim.loss, libraries_of(model)
    if loss.kind == "squared":
        pass
    elif "lightgbm" in libraries:
        model.set_params(**_for_lightgbm(loss, is_monotonic=bool(shape.signs)))
    elif "catboost" in libraries:
        model.set_params(**_for_catboost(loss))
    elif "rising_select" in libraries and loss.kind == "deviance":
        model.set_params(loss="deviance", power=loss.level)
    elif "rising_select" in libraries:
        model.set_params(loss="quantile", quantile=loss.level)
    elif isinstance(model, Ridge) and loss.kind == "deviance" and not shape.is_multi_output:
        # Its penalty is for the mean loss, and Ridge's for the sum.
        model = TweedieRegressor(power=loss.level, link="log", alpha=model.alpha / shape.n_rows)
        low, high = space["alpha"].support()
        space = {"alpha": space["alpha"].dist(low / shape.n_rows, high / shape.n_rows)}
    if aim.form is None:
        return model, space
    scaler = LabelScaler(aim.form)
    wrapped = TransformedTargetRegressor(model, transformer=scaler, check_inverse=False)
    return wrapped, {f"regressor__{name}": values for name, values in space.items()}


def _for_lightgbm(loss: Loss, *, is_monotonic: bool) -> dict[str, Any]:
    if loss.kind == "deviance" and 1 < loss.level < 2:
        return {"objective": "tweedie", "tweedie_variance_power": loss.level}
    if loss.kind == "deviance":
        return {"objective": "poisson" if loss.level == 1 else "gamma"}
    if is_monotonic:
        return {"objective": Pinball(loss.level)}
    if loss.kind == "percentage":
        return {"objective": "mape"}
    return {"objective": "quantile", "alpha": loss.level}


def _for_catboost(loss: Loss) -> dict[str, Any]:
    if loss.kind == "deviance":
        power = min(max(loss.level, _CATBOOSTS_POWERS[0]), _CATBOOSTS_POWERS[1])
        return {"loss_function": f"Tweedie:variance_power={power}"}
    return {
        "loss_function": "MAPE" if loss.kind == "percentage" else f"Quantile:alpha={loss.level}"
    }
