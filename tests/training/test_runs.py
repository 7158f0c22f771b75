"""Checkpoints, and going on from them."""

import collections
import copy
import enum
import json
import multiprocessing
import os
import random
import shutil
import signal
import warnings
from pathlib import Path

import numpy as np
import pytest

import autograd_core as ag
from autograd_core.nn import training
from autograd_core.nn.training import Run, _runs
from autograd_core.nn.training._interrupts import HeldSignals
from autograd_core.utils.data import DataLoader
from tests.interpreter import run_python
from tests.training.problems import examples, network, stateful
from tests.training.test_trainer import Rewinding, assert_same_weights, batches, trainer_for

GOLDEN = Path(__file__).parent / "golden"


def outcome(trainer):
    """Return all that a run leaves, but for its times."""
    lines = (trainer.run.path / "log.jsonl").read_text().splitlines()
    return {
        "weights": {name: each.tolist() for name, each in trainer.model.state_dict().items()},
        "average": [each.tolist() for each in trainer.tracked["average"].parameters()],
        "seen": trainer.tracked["seen"],
        "records": [each | {"seconds": 0} for each in (*trainer.history, *map(json.loads, lines))],
    }


def steps_kept(run):
    return [int(path.stem.removeprefix("step-")) for path in run.checkpoints()]


def test_a_killed_run_ends_with_the_same_bits(tmp_path):
    killed = run_python("-m", "tests.training.problems", tmp_path / "parts")
    assert killed.returncode == -signal.SIGKILL, killed.stderr
    whole, fit = stateful(tmp_path / "whole", compile=True, amp=ag.float16)
    fit()
    parts, fit = stateful(tmp_path / "parts", seed=1, compile=True, amp=ag.float16)
    assert steps_kept(parts.run) == [8, 10]
    fit()
    assert outcome(parts) == outcome(whole)


@pytest.mark.parametrize(
    ("number", "error", "step"),
    [
        (signal.SIGINT, KeyboardInterrupt, 3),
        (signal.SIGINT, KeyboardInterrupt, 4),
        (signal.SIGTERM, SystemExit, 5),
    ],
)
def test_a_signal_leaves_a_checkpoint(tmp_path, number, error, step):
    handler = signal.getsignal(number)
    whole, fit = stateful(tmp_path / "whole", accumulate=2)
    fit()
    first, fit = stateful(tmp_path, accumulate=2)
    first.on("step_end")(lambda trainer: trainer.step == step and signal.raise_signal(number))
    with pytest.raises(error):
        fit()
    assert steps_kept(first.run)[-1] == step and first.run.summary()["status"] == "interrupted"
    assert signal.getsignal(number) == handler
    second, fit = stateful(tmp_path, seed=1, accumulate=2)
    fit()
    assert outcome(second) == outcome(whole)


def test_augmentation_in_workers_resumes_with_the_same_bits(tmp_path):
    whole, fit = stateful(tmp_path / "whole", num_workers=1)
    fit()
    first, fit = stateful(tmp_path, num_workers=2)
    first.on("step_end")(lambda trainer: trainer.step == 10 and trainer.stop())
    fit()
    second, fit = stateful(tmp_path, seed=1, num_workers=1)
    fit()
    assert first.step == 10 and outcome(second) == outcome(whole)


def test_workers_outlive_a_sigterm_to_every_process(tmp_path):
    trainer = trainer_for(network(), accumulate=10, run=Run("one", tmp_path))

    def signal_all(*_):
        for process in (*multiprocessing.active_children(), multiprocessing.current_process()):
            os.kill(process.pid, signal.SIGTERM)
        hook.remove()

    hook = trainer.model.register_forward_hook(signal_all)
    with pytest.raises(SystemExit):
        trainer.fit(DataLoader(examples(), 2, num_workers=1, multiprocessing_context="fork"))
    assert steps_kept(trainer.run) == [1]


@pytest.mark.filterwarnings("error")
def test_ctrl_c_is_no_part_of_a_recording(monkeypatch, capfd):
    monkeypatch.setattr(os, "isatty", lambda _: True)
    with HeldSignals(is_active=True) as signals:
        ag.compile(lambda x: (signal.raise_signal(signal.SIGINT), x)[1], fullgraph=True)(ag.ones(1))
    assert signals.received == signal.SIGINT and "Ctrl-C again" in capfd.readouterr().err


def test_a_signal_at_the_very_end_is_not_lost(tmp_path):
    trainer = trainer_for(network(), run=Run("one", tmp_path))
    trainer.on("fit_end")(lambda _: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        trainer.fit(batches(40))


def test_a_second_signal_does_not_wait(tmp_path):
    trainer = trainer_for(network(), run=Run("one", tmp_path))
    trainer.on("step_end")(lambda _: [signal.raise_signal(signal.SIGINT) for _ in range(2)])
    with pytest.raises(KeyboardInterrupt):
        trainer.fit(batches(8))
    assert not trainer.run.checkpoints()


class Shuffled:
    def __iter__(self):
        x, y = examples().tensors
        return ((x[rows] + ag.randn(4), y[rows]) for rows in ag.randperm(40).split(8))


@pytest.mark.parametrize("make", [Shuffled, Rewinding, lambda: DataLoader(examples(), 8, True)])
def test_any_iterable_resumes_with_parameters_outside_the_model(tmp_path, make):
    def fit(name, stop_at=None):
        model, warmth, loader = network(), ag.ones((), requires_grad=True), make()
        trainer = training.Trainer(
            model,
            ag.optim.SGD([*model.parameters(), warmth], 0.1),
            lambda output, target: ag.nn.functional.cross_entropy(output * warmth, target),
            run=Run(name, tmp_path),
        )
        trainer.on("step_end")(lambda it: it.step == stop_at and it.stop())
        if isinstance(loader, DataLoader):  # A look into it must not move the saved place.
            trainer.on("step_end")(lambda _: next(iter(loader)))
        trainer.fit(loader, 2, resume=True)
        return model

    fit("parts", stop_at=7)
    assert_same_weights(fit("parts"), fit("whole"), rtol=0, atol=0)


def test_resuming_with_other_settings_is_not_silent(tmp_path):
    def fit(loader, epochs, lr=0.1, stop_at=None):
        trainer = trainer_for(network(), lr, run=Run("one", tmp_path))
        trainer.on("step_end")(lambda it: it.step == stop_at and it.stop())
        return trainer.fit(loader, epochs, resume=True)

    fit(DataLoader(examples(), 40), 1)
    with pytest.warns(UserWarning, match="batch_size was 40 but is 20"):
        assert fit(DataLoader(examples(), 20), 2)[-1]["step"] == 3
    with pytest.warns(UserWarning, match=r"rates of \[0.1\].*not with \[0.5\]"):
        fit(batches(8), 3, lr=0.5, stop_at=6)
    with pytest.raises(ValueError, match="used 3 batches, but the loader gives only 2"):
        fit(batches(20), 3)


def test_an_iterable_that_comes_back_in_another_order_is_reported(tmp_path):
    trainer = trainer_for(network(), run=Run("one", tmp_path))
    trainer.on("step_end")(lambda it: it.step == 2 and it.stop())
    trainer.fit(batches(8))
    with pytest.warns(UserWarning, match="batch 2 of the list was not as before"):
        trainer.fit(batches(8)[::-1], resume=True)


def test_a_run_with_no_checkpoint_logs_each_step_once(tmp_path):
    first, second = (trainer_for(network(), run=Run("one", tmp_path), log_every=1) for _ in "12")
    with pytest.raises(TypeError):
        first.fit([*batches(20), None])
    second.fit(batches(20), resume=True)
    lines = (second.run.path / "log.jsonl").read_text().splitlines()
    assert [json.loads(line)["step"] for line in lines] == [1, 2, 2]


def test_a_missing_monitored_value_costs_no_epoch(tmp_path):
    trainer = trainer_for(network(), run=Run("one", tmp_path, monitor="val_loss"))
    with pytest.raises(ValueError, match="has no 'val_loss'"):
        trainer.fit(batches(40), 2)
    trainer.fit(batches(40), 2, validation=batches(40), resume=True)
    assert trainer.run.load("best")["position"]["step"] == trainer.step == 2


def test_a_validation_loss_can_diverge(tmp_path):
    trainer, (x, y) = trainer_for(network(), run=Run("one", tmp_path)), examples().tensors
    with pytest.raises(training.Diverged, match="val_loss became nan") as caught:
        trainer.fit(batches(40), validation=[(x * ag.nan, y)])
    for error in (caught.value, copy.copy(caught.value)):
        assert (error.step, error.name, str(error.value)) == (1, "val_loss", "nan")
        assert str(error).startswith("Trainer: the val_loss")
    assert not trainer.run.checkpoints()


def test_what_cannot_be_saved_is_refused_before_the_first_step(tmp_path):
    trainer = trainer_for(network(), run=Run("one", tmp_path), tracked={"odd": object()})
    with pytest.raises(TypeError, match=r"\['tracked'\]\['odd'\]"):
        trainer.fit(batches(40))
    assert trainer.step == 0


@pytest.mark.parametrize("spoilt", ["data", "weights"])
def test_divergence_spares_the_last_good_checkpoint(tmp_path, spoilt):
    data, run = batches(8), Run("one", tmp_path, keep_last=1, every_steps=2)
    trainer = trainer_for(network(), run=run)
    if spoilt == "data":
        data[2][0][0] = ag.nan
    else:  # Just before a checkpoint, so that no loss has seen it.
        trainer.on("step_end")(lambda it: it.step == 4 and it.model[0].bias.data.fill_(ag.inf))
    with pytest.raises(training.Diverged, match=r"by step 4.*step-00000002"):
        trainer.fit(data)
    assert steps_kept(run) == [2] and run.summary()["status"] == "diverged"
    assert all(each.isfinite().all() for each in run.load()["model"].values())


def test_the_last_and_the_best_are_kept(tmp_path):
    def scored(scores):
        run = Run("one", tmp_path, keep_last=1, monitor="score", mode="max", keep_best=2)
        trainer = trainer_for(network(), run=run)
        trainer.on("epoch_end")(lambda it, record: record.update(score=scores[it.epoch - 1]))
        trainer.fit(batches(40), len(scores), resume=True)
        return run

    assert steps_kept(scored([1, 5, float("nan"), 2, 0])) == [2, 4, 5]
    run = scored([*[None] * 5, 3, 0])
    assert steps_kept(run) == [2, 6, 7] and run.load("best")["position"]["epoch"] == 2


def test_runs_are_listed(tmp_path):
    for name in ("b", "a"):
        run = Run(name, tmp_path, config={"data": Path("x"), "size": enum.Enum("Size", "S").S})
        trainer_for(network(), run=run).fit(batches(20))
    (tmp_path / ".DS_Store").touch(), (tmp_path / "notes").mkdir()
    assert [each.name for each in training.list_runs(tmp_path)] == ["b", "a"]
    summary = run.summary()
    assert (summary["status"], summary["step"]) == ("finished", 2)
    assert summary["config"] == {"data": "x", "size": 1}
    assert training.list_runs(tmp_path / "nowhere") == []
    with pytest.raises(FileNotFoundError, match="monitor="):
        run.load("best")


def test_no_run_is_overwritten(tmp_path, monkeypatch):
    def fit():
        trainer_for(network(), run=Run("one", tmp_path)).fit(batches(20))

    fit()
    summary = Run("one", tmp_path).summary()
    with pytest.raises(FileExistsError, match="resume=True"):
        fit()
    monkeypatch.setattr(_runs, "_LOCK_SECONDS", 0)
    with Run("one", tmp_path)._held(), pytest.raises(RuntimeError, match="Another process"):
        fit()
    assert Run("one", tmp_path).summary() == summary


def test_a_damaged_checkpoint_gives_way_to_the_one_before(tmp_path):
    whole, fit = stateful(tmp_path)
    fit()
    expected, last = outcome(whole), whole.run.checkpoints()[-1]
    last.write_bytes(last.read_bytes()[:-9])
    again, fit = stateful(tmp_path, seed=1)
    with pytest.warns(UserWarning, match="step-00000021.*Resuming from step-00000020"):
        fit()
    assert outcome(again) == expected and last.with_suffix(".damaged").exists()


@pytest.mark.parametrize(
    ("make", "read"),
    [
        (lambda n: {n: 0}, dict),
        (lambda n: collections.deque([n], 3), list),
        (lambda n: ag.full((1,), n), int),
        (lambda n: np.full(1, n), list),
        (lambda n: ag.Generator().manual_seed(n), ag.Generator.initial_seed),
        (np.random.default_rng, lambda rng: rng.random()),
        (random.Random, lambda rng: rng.random()),
    ],
)
def test_tracked_values_come_back_in_place(tmp_path, make, read):
    first = trainer_for(network(), tracked={"n": 1, "held": make(1)})
    ag.save(first.state_dict(), tmp_path / "state")
    held = make(2)
    second = trainer_for(network(), tracked={"n": 2, "held": held})
    second.load_state_dict(ag.load(tmp_path / "state"))
    assert (second.tracked["n"], read(held)) == (1, read(make(1)))


def test_another_trainers_checkpoint_is_refused(tmp_path):
    trainer = trainer_for(network())
    with pytest.raises(ValueError, match="has 1 schedulers"):
        trainer.load_state_dict(stateful(tmp_path)[0].state_dict())
    with pytest.raises(ValueError, match="not a checkpoint"):
        trainer.load_state_dict(network().state_dict())


def test_a_run_in_format_1_resumes(tmp_path):
    shutil.copytree(GOLDEN / "run_1", tmp_path / "old" / "one")
    old, fit = stateful(tmp_path / "old", seed=1)
    assert (old.run.summary()["status"], old.run.summary()["step"]) == ("stopped", 9)
    fit()
    whole, fit = stateful(tmp_path)
    fit()
    assert_same_weights(old.model[-1], whole.model[-1], rtol=0, atol=1e-5)
    assert old.history[-1]["loss"] == pytest.approx(whole.history[-1]["loss"], rel=1e-4)
    assert old.tracked["seen"] == list(range(1, 22))


class Unsized:
    def __init__(self, items):
        self.items = items

    def __iter__(self):
        return iter(self.items)


@pytest.mark.parametrize(
    ("kind", "count", "accumulate", "change"),
    [
        (list, 2, 1, "steps from 4 to 2"),
        (list, 4, 3, "steps from 4 to 2"),
        (list, 8, 2, None),
        (Unsized, 4, 2, "accumulate from 1 to 2"),
        (Unsized, 4, 1, None),
    ],
)
def test_a_step_scheduler_warns_of_another_epoch_length(tmp_path, kind, count, accumulate, change):
    def fit(epochs, count, accumulate):
        model = network()
        optimizer = ag.optim.SGD(model.parameters(), 0.1)
        trainer = training.Trainer(
            *(model, optimizer, ag.nn.CrossEntropyLoss()),
            step_scheduler=ag.optim.lr_scheduler.CosineAnnealingLR(optimizer, 8),
            accumulate=accumulate,
            run=Run("one", tmp_path),
        )
        trainer.fit(kind([examples().tensors] * count), epochs, resume=True)

    fit(1, 4, 1)
    with warnings.catch_warnings(record=True, action="always") as caught:
        fit(2, count, accumulate)
    assert [(change in str(each.message), each.filename) for each in caught] == (
        [(True, __file__)] if change else []
    )


def test_a_checkpoint_of_a_later_release_is_not_taken_for_a_damaged_one(tmp_path):
    shutil.copytree(GOLDEN / "run_1", tmp_path / "one")
    trainer, fit = stateful(tmp_path)
    (older,) = trainer.run.checkpoints()
    later = older.with_stem("step-00000010")
    later.write_bytes(older.read_bytes().replace(b'.format":"1"', b'.format":"2"'))
    with pytest.raises(RuntimeError, match=r"step-00000010.*format '2'.*upgrade"):
        fit()
    assert trainer.run.checkpoints() == [older, later]


@pytest.mark.parametrize("seconds", ["30", -1, float("nan")])
def test_a_bad_interval_is_refused_before_training(seconds):
    with pytest.raises(ValueError, match="every_seconds"):
        Run("one", every_seconds=seconds)


def test_a_summary_is_valid_json_whatever_the_config(tmp_path):
    run = Run("one", tmp_path, config={"limits": [float("-inf"), float("inf"), float("nan")]})
    trainer_for(network(), run=run).fit(batches(20))
    assert run.summary()["config"] == {"limits": ["-Infinity", "Infinity", "NaN"]}
