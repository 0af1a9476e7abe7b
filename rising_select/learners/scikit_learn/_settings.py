"""The settings under which scikit-learn's own models continue exactly."""

from typing import Any

from sklearn import ensemble, linear_model, mixture, multiclass, multioutput, neural_network

from rising_select._utils._digest import is_default
from rising_select._utils._inspect import defaults_of, is_sklearn, is_skorch
from rising_select.learners._safe import Safe

_RUN = " random_state verbose n_jobs warm_start"
_STOPPING = " max_iter tol early_stopping validation_fraction n_iter_no_change"
_TREES = (
    " n_estimators criterion max_depth min_samples_split min_samples_leaf max_features ccp_alpha"
    " min_weight_fraction_leaf max_leaf_nodes min_impurity_decrease"
)

# The running mean of `average`, the L1 penalty still owed and an adaptive rate last for one call.
_SGD = Safe(
    "loss alpha l1_ratio C nu fit_intercept shuffle epsilon eta0 power_t class_weight"
    + _STOPPING
    + _RUN,
    penalty=("l2", None),
    learning_rate=("constant", "optimal", "invscaling", "pa1", "pa2"),
    average=(False,),
)
# L-BFGS and SAG forget their past steps between calls.
_NETWORK = Safe(
    "loss hidden_layer_sizes activation alpha batch_size learning_rate learning_rate_init power_t"
    " shuffle momentum nesterovs_momentum beta_1 beta_2 epsilon max_fun" + _STOPPING + _RUN,
    solver=("adam", "sgd"),
)
_NEWTON = Safe(
    "penalty C l1_ratio dual alpha power link fit_intercept intercept_scaling class_weight"
    " multi_class max_iter tol" + _RUN,
    solver=("newton-cholesky", "newton-cg"),
)
_COORDINATES = Safe(
    "alpha l1_ratio fit_intercept precompute copy_X positive max_iter tol" + _RUN,
    selection=("cyclic",),
)
_MIXTURE = Safe(
    "n_components covariance_type reg_covar init_params weights_init means_init precisions_init"
    " weight_concentration_prior_type weight_concentration_prior mean_precision_prior mean_prior"
    " degrees_of_freedom_prior covariance_prior verbose_interval max_iter tol" + _RUN,
    n_init=(1,),
)
_FOREST = Safe(
    "bootstrap oob_score class_weight max_samples monotonic_cst sparse_output" + _TREES + _RUN
)
_BAGGING = Safe(
    "estimator n_estimators max_samples max_features bootstrap bootstrap_features oob_score" + _RUN
)
_BOOSTING = Safe("loss learning_rate subsample init alpha" + _TREES + _STOPPING + _RUN)
_HISTOGRAMS = Safe(
    "loss quantile learning_rate max_leaf_nodes max_depth min_samples_leaf l2_regularization"
    " max_features max_bins categorical_features monotonic_cst interaction_cst class_weight scoring"
    + _STOPPING
    + _RUN
)
_WRAPPER = Safe("estimator" + _RUN)

#: A class that is not here has no safe settings. Mini-batch models, for one, choose their start
#: and draw their batches differently in `partial_fit`.
SAFE: dict[type, Safe] = {
    getattr(module, name): safe
    for module, names, safe in [
        (linear_model, "SGDClassifier SGDRegressor SGDOneClassSVM Perceptron", _SGD),
        (linear_model, "PassiveAggressiveClassifier PassiveAggressiveRegressor", _SGD),
        (linear_model, "LogisticRegression PoissonRegressor GammaRegressor", _NEWTON),
        (linear_model, "TweedieRegressor", _NEWTON),
        (linear_model, "ElasticNet Lasso MultiTaskElasticNet MultiTaskLasso", _COORDINATES),
        (neural_network, "MLPClassifier MLPRegressor", _NETWORK),
        (mixture, "GaussianMixture BayesianGaussianMixture", _MIXTURE),
        (ensemble, "RandomForestClassifier RandomForestRegressor RandomTreesEmbedding", _FOREST),
        (ensemble, "ExtraTreesClassifier ExtraTreesRegressor", _FOREST),
        (ensemble, "BaggingClassifier BaggingRegressor", _BAGGING),
        (ensemble, "GradientBoostingClassifier GradientBoostingRegressor", _BOOSTING),
        (ensemble, "HistGradientBoostingClassifier HistGradientBoostingRegressor", _HISTOGRAMS),
        (multiclass, "OneVsRestClassifier OneVsOneClassifier", _WRAPPER),
        (multioutput, "MultiOutputClassifier MultiOutputRegressor", _WRAPPER),
    ]
    for name in names.split()
    if hasattr(module, name)
}


def is_safe(estimator: Any, *, in_batches: bool = False) -> bool:
    """Another library's `partial_fit` or `warm_start` is taken at its word."""
    family = next((cls for cls in type(estimator).__mro__ if _trains(cls)), None)
    if family is None:
        return True
    if (safe := SAFE.get(family)) is None:
        return False
    for name, default in defaults_of(family).items():
        value = getattr(estimator, name, default)
        is_left_alone = name not in safe.values and is_default(value, default)
        if not (safe.allows(name, value) or is_left_alone):
            return False
    if safe is _NETWORK and (estimator.solver, estimator.learning_rate) == ("sgd", "invscaling"):
        return not in_batches  # The rate falls after each call.
    return safe is not _WRAPPER or _is_safe_inside(estimator.estimator, in_batches)


def _is_safe_inside(core: Any, in_batches: bool) -> bool:
    """A wrapper passes on `partial_fit`, which heeds no `tol`, and is a whole fit in skorch."""
    family: Any = type(core)
    usual_tol = defaults_of(family).get("tol") if is_sklearn(family) else None
    has_own_tol = usual_tol is not None and core.tol not in (None, usual_tol)
    return not is_skorch(core) and not has_own_tol and is_safe(core, in_batches=in_batches)


def _trains(cls: type) -> bool:
    return is_sklearn(cls) and hasattr(cls, "fit")
