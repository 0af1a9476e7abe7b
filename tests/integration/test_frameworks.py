"""Real training loops pause through the callbacks of optuna-integration, and train as alone."""

import itertools
import logging
import signal

import numpy as np
import optuna
import pytest
from optuna.trial import TrialState
from sklearn.datasets import make_friedman1

from rising_select import optimize
from rising_select.callbacks import Callback
from tests.integration.runs import states
from tests.integration.studies import new_study

pytestmark = pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")
X, y = (each.astype("float32") for each in make_friedman1(300, 5, random_state=0))
TRAIN, VALID = (X[:200], y[:200]), (X[200:], y[200:])


def lightgbm_objective(trial):
    import lightgbm
    from optuna_integration import LightGBMPruningCallback

    params = {"learning_rate": trial.suggest_float("rate", 0.01, 1, log=True), "verbose": -1}
    params |= {"objective": "l2", "colsample_bytree": 0.5, "num_threads": 1}
    sets = {"train_set": lightgbm.Dataset(*TRAIN), "valid_sets": [lightgbm.Dataset(*VALID)]}
    callbacks = [LightGBMPruningCallback(trial, "l2")]
    booster = lightgbm.train(params, num_boost_round=8, callbacks=callbacks, **sets)
    return np.abs(booster.predict(VALID[0]) - VALID[1]).mean()


def xgboost_objective(trial):
    xgboost = pytest.importorskip("xgboost")
    from optuna_integration import XGBoostPruningCallback

    params = {"eta": trial.suggest_float("rate", 0.01, 1, log=True), "nthread": 1}
    params |= {"subsample": 0.7, "seed": trial.number, "seed_per_iteration": True}
    valid, callback = xgboost.DMatrix(*VALID), XGBoostPruningCallback(trial, "valid-rmse")
    options = {"evals": [(valid, "valid")], "callbacks": [callback], "verbose_eval": False}
    booster = xgboost.train(params, xgboost.DMatrix(*TRAIN), 8, **options)
    return np.abs(booster.predict(valid) - VALID[1]).mean()


def catboost_objective(trial):
    catboost = pytest.importorskip("catboost")
    from optuna_integration import CatBoostPruningCallback

    rate, callback = trial.suggest_float("rate", 0.01, 1), CatBoostPruningCallback(trial, "RMSE")
    model = catboost.CatBoostRegressor(8, rate, 3, thread_count=2, allow_writing_files=False)
    model.fit(*TRAIN, eval_set=VALID, callbacks=[callback], verbose=False)
    callback.check_pruned()
    return model.best_score_["validation"]["RMSE"]


def network(trial):
    torch = pytest.importorskip("torch")
    torch.manual_seed(trial.number)
    layers = torch.nn.Linear(5, 8), torch.nn.Dropout(0.2), torch.nn.Linear(8, 1)
    model = torch.nn.Sequential(*layers, torch.nn.Flatten(0))
    return torch, model, torch.optim.Adam(model.parameters(), trial.suggest_float("rate", 0, 0.1))


def pytorch_objective(trial):
    torch, model, optimizer = network(trial)
    (inputs, labels), (inputs_val, labels_val) = (map(torch.tensor, s) for s in (TRAIN, VALID))
    for epoch in range(8):
        for rows in torch.randperm(200).split(100):
            optimizer.zero_grad()
            (model(inputs[rows]) - labels[rows]).square().mean().backward()
            optimizer.step()
        with torch.no_grad():
            trial.report(loss := (model(inputs_val) - labels_val).square().mean(), epoch)
            if trial.should_prune():
                raise optuna.TrialPruned
    return loss


def lightning_objective(trial):
    lightning = pytest.importorskip("lightning")
    from optuna_integration import PyTorchLightningPruningCallback

    torch, model, optimizer = network(trial)

    class Module(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.model = model

        def training_step(self, batch):
            return (model(batch[0]) - batch[1]).square().mean()

        def validation_step(self, batch):
            self.log("loss", self.training_step(batch))

        def configure_optimizers(self):
            return optimizer

    def rows(part):
        pairs = torch.utils.data.TensorDataset(*map(torch.tensor, part))
        return torch.utils.data.DataLoader(pairs, 100, shuffle=part is TRAIN)

    logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)
    quiet = {"logger": False, "enable_checkpointing": False, "enable_model_summary": False}
    callback = PyTorchLightningPruningCallback(trial, "loss")
    trainer = lightning.Trainer(max_epochs=8, accelerator="cpu", callbacks=callback, **quiet)
    trainer.fit(Module(), rows(TRAIN), rows(VALID))
    return trainer.callback_metrics["loss"].item()


class Order(Callback, list):
    def on_unit(self, event, progress):
        self.append(event.candidate)


@pytest.mark.parametrize(
    "objective",
    [
        lightgbm_objective,
        xgboost_objective,
        catboost_objective,
        pytorch_objective,
        # Lightning warns of what it finds on the machine.
        pytest.param(lightning_objective, marks=pytest.mark.filterwarnings("ignore")),
    ],
)
def test_a_trial_that_waits_trains_as_it_does_under_optuna(objective):
    handler, study = signal.getsignal(signal.SIGTERM), new_study(direction="minimize")
    optimize(study, objective, budget=40, max_live=5, callbacks=[order := Order()])
    assert signal.getsignal(signal.SIGTERM) == handler
    assert states(study).keys() == {"COMPLETE", "PRUNED"}
    assert len(list(itertools.groupby(order))) > len(study.trials) > 5

    alone = new_study(optuna.pruners.NopPruner(), "minimize")
    alone.optimize(objective, n_trials=len(study.trials))
    for ours, theirs in zip(study.trials, alone.trials, strict=True):
        assert ours.intermediate_values.items() <= theirs.intermediate_values.items()
        assert ours.state == TrialState.PRUNED or ours.value == theirs.value


def test_catboost_is_stopped_before_it_is_known_to_ask():
    with pytest.warns(UserWarning, match="before any objective returned"):
        optimize(study := new_study(direction="minimize"), catboost_objective, budget=1)
    assert states(study) == {"COMPLETE": 1}
