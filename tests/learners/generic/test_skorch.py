import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.learners.boosters.boosting import codes, plain_fit
from tests.learners.support import VALIDATION, moved, numbers, train, trainer, trainers

skorch = pytest.importorskip("skorch")
torch = pytest.importorskip("torch")

X, y = codes()
X = X.astype(np.float32)


def network(*, outputs=3, kind=skorch.NeuralNetClassifier, **params):
    class Module(torch.nn.Sequential):  # local, as pickle sees a class from a notebook
        def __init__(self):
            layers = torch.nn.Linear(6, 8), torch.nn.Dropout(0.2), torch.nn.Linear(8, outputs)
            super().__init__(*layers)

    defaults = {"criterion": torch.nn.CrossEntropyLoss, "optimizer": torch.optim.Adam}
    return kind(Module, **defaults | {"max_epochs": 4, "iterator_train__shuffle": True} | params)


def seeded_plain_fit(model, X, y):
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        return plain_fit(model, X, y)


@pytest.mark.parametrize("callbacks", [None, [skorch.callbacks.LRScheduler("StepLR", step_size=2)]])
def test_epochs_add_up_to_a_plain_fit_on_all_training_rows(callbacks, capsys):
    stepped = trainer(network(callbacks=callbacks), X, y)
    score = train(stepped, 3)[-1]
    stepped.step(np.inf)
    model = stepped.best_model()
    assert capsys.readouterr().out == ""
    assert (model.max_epochs, len(model.history), model.train_split) == (3, 3, None)
    assert model.verbose == 1
    assert model.score(X[VALIDATION], y[VALIDATION]) == score
    assert_array_equal(model.predict_proba(X), seeded_plain_fit(model, X, y).predict_proba(X))


def test_regression_and_refit():
    X, y = (part.astype(np.float32) for part in numbers(2))
    net = network(outputs=2, kind=skorch.NeuralNetRegressor, criterion=torch.nn.MSELoss)
    refitted = trainer(net, X, y).refit(2)
    assert refitted.max_epochs == 2
    assert sum(refitted.history[-1, "batches", :, "train_batch_size"]) == len(X)


@pytest.mark.parametrize("scoring", ["neg_log_loss", lambda m, X, y: m.predict_proba(X).std()])
def test_a_curve_depends_on_neither_other_candidates_nor_pickling(scoring):
    nets = [network(), network(lr=0.1)]
    alone = train(trainer(nets[0], X, y, scoring=scoring))

    before = torch.get_rng_state()
    first, second = trainers(nets, X, y, scoring=scoring)
    curve = []
    for _ in range(4):
        train(second, 1)
        curve += train(first, 1)
        first = moved(first)
    assert curve == alone
    assert torch.equal(torch.get_rng_state(), before)


def test_batches_know_every_class():
    stepped = trainer(network(max_epochs=1), X, y, batch_size=2)
    assert stepped.candidate.full_units == 80
    train(stepped, 2)
    assert list(stepped.best_model().classes_) == [0, 1, 2]


def test_the_race_takes_over_from_early_stopping():
    callbacks = [("stop", skorch.callbacks.EarlyStopping())]
    stepped = trainer(network(callbacks=callbacks, callbacks__stop__patience=1, lr=0), X, y)
    assert len(train(stepped)) == 4
    assert stepped.best_model().train_split is None


def test_a_callback_that_reads_validation_scores_keeps_its_split():
    plateau = skorch.callbacks.LRScheduler("ReduceLROnPlateau", monitor="valid_loss")
    stepped = trainer(network(callbacks=[plateau]), X, y)
    train(stepped, 2)
    model = stepped.best_model()
    assert "valid_loss" in model.history[-1]
    assert_array_equal(model.predict_proba(X), seeded_plain_fit(model, X, y).predict_proba(X))


class OwnPartialFit(skorch.NeuralNetClassifier):
    def partial_fit(self, X, y, **params):
        self.calls_ = getattr(self, "calls_", 0) + 1
        return super().partial_fit(X, y, **params)


class Interrupt(skorch.callbacks.Callback):
    def on_batch_end(self, net, **kwargs):
        if len(net.history) == 2:
            raise KeyboardInterrupt


@pytest.mark.parametrize("kind", [skorch.NeuralNetClassifier, OwnPartialFit])
def test_ctrl_c_is_not_swallowed(kind):
    stepped = trainer(network(kind=kind, callbacks=[Interrupt()]), X, y)
    train(stepped, 1)
    with pytest.raises(KeyboardInterrupt):
        train(stepped, 1)
    model = stepped.best_model()
    assert len(model.history) == 1
    assert hasattr(model, "calls_") == (kind is OwnPartialFit)
