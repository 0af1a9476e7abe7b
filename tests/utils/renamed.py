"""Prints the results of some races, on libraries whose private names were really changed.

python -m tests.utils.renamed
"""

import importlib.machinery
import json
import re
import warnings

#: By the start of a module's name.
PRIVATE = {
    "sklearn.metrics": "_score_func _sign _kwargs _response_method",
    "sklearn.neural_network": "_fit _validate_input _forward_pass_fast _optimizer _random_state "
    "_no_improvement_count",
    "sklearn.linear_model._stochastic": "_fit_binary _fit_regressor _fit_multiclass",
    "sklearn.ensemble._gb": "_resize_state _raw_predict _fit_stages _rng",
    "sklearn.ensemble._forest": "_validate_y_class_weight",
    "sklearn.ensemble._bagging": "_seeds",
    "sklearn.ensemble._hist": "_bin_data _preprocess_X _predict_iterations",
    "lightgbm.sklearn": "_other_params",
    "lightgbm.basic": "_LOGGER _INFO_METHOD_NAME",
}


def rename():
    loader = importlib.machinery.SourceFileLoader
    usual = loader.get_code

    def get_code(self, module):
        names = [n for start, ns in PRIVATE.items() if module.startswith(start) for n in ns.split()]
        if not names:
            return usual(self, module)
        source = re.sub(rf"\b({'|'.join(names)})\b", r"\1_renamed", self.get_source(module))
        return compile(source, self.path, "exec")

    loader.get_code = get_code


def results():
    """Each race's scores, and its winner's predictions and parameters."""
    import numpy as np
    from lightgbm import LGBMClassifier
    from sklearn import ensemble
    from sklearn.datasets import make_classification
    from sklearn.linear_model import SGDClassifier
    from sklearn.neural_network import MLPClassifier

    from rising_select import RisingModelSelector

    X, y = make_classification(120, 5, random_state=0)
    rare = np.r_[2, y[1:]]
    weights = {"sample_weight": np.linspace(0.5, 2, len(y))}
    races = [
        (MLPClassifier((4,), max_iter=4), y, "roc_auc", {}),
        (MLPClassifier((4,), max_iter=9, n_iter_no_change=1, tol=1), rare, "neg_log_loss", {}),
        (SGDClassifier(max_iter=4), y, "f1", weights),
        (ensemble.GradientBoostingClassifier(n_estimators=4, subsample=0.8), y, None, weights),
        (ensemble.ExtraTreesClassifier(4), rare, "balanced_accuracy", weights),
        (ensemble.BaggingClassifier(n_estimators=4), y, "accuracy", {}),
        (ensemble.HistGradientBoostingClassifier(max_iter=2), y, "neg_log_loss", {}),
        (LGBMClassifier(n_estimators=4, verbose=-1), y, "neg_brier_score", {}),
    ]
    found = []
    for estimator, labels, scoring, params in races:
        selector = RisingModelSelector([estimator], scoring=scoring, random_state=0)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The winner")
            selector.fit(X, labels, **params)
        settings = sorted(selector.best_estimator_.get_params())
        found.append([selector.history_["score"].tolist(), selector.predict(X).tolist(), settings])
    return found


if __name__ == "__main__":
    rename()
    from sklearn.metrics import get_scorer

    assert not hasattr(get_scorer("r2"), "_sign")
    print(json.dumps(results()))
