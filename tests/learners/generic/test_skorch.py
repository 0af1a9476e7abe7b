import inspect
import signal
import warnings

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.ensemble import VotingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.multiclass import OneVsRestClassifier

from rising_select import RisingModelSelector
from tests.learners.boosters.boosting import codes, plain_fit
from tests.learners.support import VALIDATION, moved, numbers, train, trainer, trainers

skorch = pytest.importorskip("skorch")
torch = pytest.importorskip("torch")
from skorch.helper import SliceDataset, SliceDict  # noqa: E402
from torch.optim.lr_scheduler import OneCycleLR  # noqa: E402

from rising_select.learners.generic._skorch_settings import SAFE  # noqa: E402
from rising_select.training._workload import Keep  # noqa: E402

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
    model = stepped.best_models()[0]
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
    assert list(stepped.best_models()[0].classes_) == [0, 1, 2]


def test_the_race_takes_over_from_early_stopping():
    callbacks = [("stop", skorch.callbacks.EarlyStopping())]
    stepped = trainer(network(callbacks=callbacks, callbacks__stop__patience=1, lr=0), X, y)
    assert len(train(stepped)) == 4
    assert stepped.best_models()[0].train_split is None


def test_a_callback_that_reads_validation_scores_keeps_its_split():
    plateau = skorch.callbacks.LRScheduler("ReduceLROnPlateau", monitor="valid_loss")
    stepped = trainer(network(callbacks=[plateau]), X, y)
    train(stepped, 2)
    model = stepped.best_models()[0]
    assert "valid_loss" in model.history[-1]
    assert_array_equal(model.predict_proba(X), seeded_plain_fit(model, X, y).predict_proba(X))


class OwnPartialFit(skorch.NeuralNetClassifier):
    def partial_fit(self, X, y, **params):
        self.calls_ = getattr(self, "calls_", 0) + 1
        return super().partial_fit(X, y, **params)


class Interrupting(torch.nn.CrossEntropyLoss):
    n_calls = 0

    def forward(self, *args):
        Interrupting.n_calls += 1
        if Interrupting.n_calls == 3:
            signal.raise_signal(signal.SIGINT)
        return super().forward(*args)


class Halt(skorch.callbacks.Callback):
    def on_epoch_end(self, net, **kwargs):
        if len(net.history) == 2:
            raise KeyboardInterrupt  # skorch's way to stop early


@pytest.mark.parametrize(
    "params", [{}, {"kind": OwnPartialFit}, {"callbacks": [Halt()], "train_split": None}]
)
def test_ctrl_c_is_not_swallowed(params, monkeypatch, request):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # ignored in the background
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    monkeypatch.setattr(Interrupting, "n_calls", 0)
    stepped = trainer(network(criterion=Interrupting, **params), X, y)
    train(stepped, 1)
    with pytest.raises(KeyboardInterrupt):
        train(stepped, 1)
    model = stepped.best_models()[0]
    assert len(model.history) == 1
    assert hasattr(model, "calls_") == ("kind" in params)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


class OwnFit(skorch.NeuralNetClassifier):
    def fit(self, X, y, **params):
        return super().fit(-X, y, **params)


CYCLE = {"max_lr": 0.1, "epochs": 4, "steps_per_epoch": 2}


@pytest.mark.parametrize("batch_size", [None, 50])
@pytest.mark.parametrize(
    "params",
    [
        {"callbacks": [Halt()]},
        {"callbacks": [skorch.callbacks.LRScheduler(OneCycleLR, step_every="batch", **CYCLE)]},
        {"callbacks": [skorch.callbacks.Checkpoint(load_best=True)], "lr": 3.0},
        {"train_split": lambda data, y: torch.utils.data.random_split(data, [0.8, 0.2])},
        {"iterator_train__shuffle": False, "iterator_train__sampler": range(40)},
        {"kind": OwnFit},
    ],
)
def test_other_settings_give_the_plain_fit(params, batch_size, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    net = network(verbose=0, **params)
    stepped = trainer(net, X, y, batch_size=batch_size)
    train(stepped)
    assert not list(tmp_path.iterdir())
    plain = seeded_plain_fit(net, X, y)
    assert_array_equal(stepped.best_models()[0].predict_proba(X), plain.predict_proba(X))


@pytest.mark.parametrize(
    "params",
    [
        {"callbacks": [skorch.callbacks.LRScheduler("StepLR", step_size=1)]},
        {"iterator_train__drop_last": True},
    ],
)
def test_what_counts_on_whole_epochs_is_not_cut_into_batches(params):
    net = network(verbose=0, **params)
    train(stepped := trainer(net, X, y, batch_size=50))
    plain = seeded_plain_fit(net, X, y)
    assert_array_equal(stepped.best_models()[0].predict_proba(X), plain.predict_proba(X))


def test_every_parameter_is_classed():
    kinds = skorch.NeuralNet, skorch.NeuralNetClassifier, skorch.NeuralNetBinaryClassifier
    names = {name for kind in kinds for name in inspect.signature(kind).parameters}
    assert names - {"args", "kwargs"} == SAFE.names | SAFE.values.keys()


@pytest.mark.parametrize("callbacks", [None, [skorch.callbacks.Callback()]])
def test_the_epochs_given_to_fit_count(callbacks):
    net = network(callbacks=callbacks, verbose=0)
    stepped = trainer(net, X, y, fit_params={"epochs": 7})
    n_units = len(train(stepped))
    for model in (stepped.best_models()[0], stepped.refit(n_units)):
        assert (model.max_epochs, len(model.history)) == (7, 7)
    assert net.max_epochs == 4


@pytest.mark.parametrize("way", ["object", "class", "by name", "absolute", "nested", "wrapped"])
@pytest.mark.parametrize("kind", ["Checkpoint", "TrainEndCheckpoint"])
def test_only_the_refit_writes_to_the_users_files(kind, way, tmp_path):
    saver, folder = getattr(skorch.callbacks, kind), str(tmp_path)
    only_weights = dict.fromkeys(["f_optimizer", "f_criterion", "f_history"])
    params = {
        "class": {"callbacks": [("save", saver)], "callbacks__save__dirname": folder},
        "by name": {"callbacks": [("save", saver())], "callbacks__save__dirname": folder},
        "absolute": {"callbacks": [saver(f_params=f"{folder}/w.pt", fn_prefix="", **only_weights)]},
    }.get(way, {"callbacks": [saver(dirname=folder)]})
    net = network(verbose=0, **params)
    wrappers = {"nested": VotingClassifier([("net", net)]), "wrapped": OneVsRestClassifier(net)}
    stepped = trainer(wrappers.get(way, net), X, y)
    train(stepped, 2)
    assert not list(tmp_path.iterdir())
    if way == "object":
        assert stepped.best_models()[0].callbacks[0].dirname == folder
    stepped.refit(2)
    assert list(tmp_path.iterdir())


def test_an_ensembles_members_leave_the_users_files_alone(tmp_path):
    saver = skorch.callbacks.Checkpoint(dirname=str(tmp_path))
    trainer(network(callbacks=[saver], verbose=0), X, y, keep=Keep(every_candidate=True)).refit(1)
    assert not list(tmp_path.iterdir())


def test_a_net_inside_another_estimator_has_its_own_generator():
    before = torch.get_rng_state()
    nested = VotingClassifier([("net", network(verbose=0))], voting="soft")
    first = train(trainer(nested, X, y, scoring="neg_log_loss"))
    assert torch.equal(torch.get_rng_state(), before)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(5)
        assert train(trainer(nested, X, y, scoring="neg_log_loss")) == first


@pytest.mark.skipif(not torch.cuda.is_available(), reason="It needs a GPU.")
def test_a_net_on_a_gpu_has_its_own_generator():
    nets = [network(device="cuda"), network(device="cuda:0", lr=0.1)]
    alone = train(trainer(nets[0], X, y, scoring="neg_log_loss"))
    before = torch.cuda.get_rng_state()
    pair = trainers(nets, X, y, scoring="neg_log_loss")
    assert [train(each, 1)[0] for _ in range(4) for each in pair][::2] == alone
    assert torch.equal(torch.cuda.get_rng_state(), before)


class Halves(torch.nn.Linear):
    def __init__(self):
        super().__init__(6, 3)

    def forward(self, a, b=None):
        return super().forward(a if b is None else torch.cat([a, b], 1)).softmax(-1)


@pytest.mark.parametrize("options", [{}, {"cv": 2}, {"batch_size": 50}, {"ensemble": True}])
@pytest.mark.parametrize("kind", ["dict", "dataset", "dataset for both"])
def test_sliced_inputs_race_as_arrays_do(kind, options):
    dataset = torch.utils.data.TensorDataset(torch.tensor(X), torch.tensor(y))
    sliced = SliceDict(a=X[:, :2], b=X[:, 2:]) if kind == "dict" else SliceDataset(dataset, 0)
    labels = SliceDataset(dataset, 1) if "both" in kind else y
    nets = [
        skorch.NeuralNetClassifier(Halves, max_epochs=2, train_split=None, verbose=0, **params)
        for params in ({}, {"callbacks": [Halt()]})
    ]
    selector = RisingModelSelector(nets, scoring="neg_log_loss", random_state=0, **options)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        expected = selector.fit(X, y).history_["score"]
        assert_array_equal(selector.fit(sliced, labels).history_["score"], expected)
    assert len(selector.predict(sliced)) == len(X)


@pytest.mark.parametrize(
    ("settings", "by_row"),
    [
        ({"iterator_valid__batch_size": 7}, False),
        ({"batch_size": -1}, False),
        ({"iterator_valid__collate_fn": torch.utils.data.default_collate}, True),
    ],
)
def test_validation_rows_are_not_fetched_one_by_one(settings, by_row, monkeypatch):
    fetch, calls = skorch.dataset.Dataset.__getitem__, []
    monkeypatch.setattr(
        skorch.dataset.Dataset, "__getitem__", lambda *args: calls.append(1) or fetch(*args)
    )
    stepped = trainer(network(**settings), X, y)
    score = train(stepped, 1)[0]
    assert len(calls) == len(X) - (0 if by_row else len(VALIDATION))
    assert score == stepped.best_models()[0].score(X[VALIDATION], y[VALIDATION])
