"""All that decides the rest of a training run, as a dict that `save` takes."""

from __future__ import annotations

import collections
import copy
import dataclasses
import os
import random
import warnings
from collections.abc import Mapping, MutableMapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

import autograd_core as ag
from autograd_core.nn.training._callbacks import Callback
from autograd_core.nn.training._feed import CHANCE, Feed, Position, has_state
from autograd_core.optim import Optimizer

if TYPE_CHECKING:
    from autograd_core.nn.training._trainer import Trainer

FORMAT = 1


def _parts(trainer: Trainer) -> dict[str, Sequence[Any]]:
    schedulers = [*trainer._step_schedulers, *trainer._epoch_schedulers]
    return {"optimizers": trainer.optimizers, "schedulers": schedulers}


def _callbacks_by_name(trainer: Trainer) -> dict[str, Callback]:
    callbacks = trainer._active_callbacks()
    names = [type(each).__name__ for each in callbacks]
    return {f"{name}.{names[:n].count(name)}": callbacks[n] for n, name in enumerate(names)}


def other_parameters(trainer: Trainer) -> list[ag.Tensor]:
    """Return what the optimizers train outside the model, such as a loss's temperature."""
    own, groups = {*trainer.model.parameters()}, _groups(trainer.optimizers)
    return [each for group in groups for each in group["params"] if each not in own]


def _groups(optimizers: Sequence[Optimizer]) -> list[dict[str, Any]]:
    return [group for optimizer in optimizers for group in optimizer.param_groups]


def first_rates(optimizers: Sequence[Optimizer]) -> list[float]:
    """Return the learning rates that the user gave, before any schedule."""
    groups = _groups(optimizers)
    return [float(group.get("initial_lr", group.get("lr", 0))) for group in groups]


def check_savable(trainer: Trainer) -> None:
    """Fail now, and not after an epoch, if `save` would refuse what the user has supplied."""
    with open(os.devnull, "wb") as nowhere:
        ag.save(_users_own(trainer), nowhere)


def _users_own(trainer: Trainer) -> dict[str, Any]:
    return {
        "schedulers": [each.state_dict() for each in _parts(trainer)["schedulers"]],
        "callbacks": {key: each.state_dict() for key, each in _callbacks_by_name(trainer).items()},
        "tracked": {name: _saved_form(each) for name, each in trainer.tracked.items()},
    }


def capture(trainer: Trainer) -> dict[str, Any]:
    at = dataclasses.replace(trainer._at, seconds=trainer._seconds() if trainer._at.batch else 0.0)
    return {
        "format": FORMAT,
        "model": trainer.model.state_dict(),
        "other_parameters": [each.detach() for each in other_parameters(trainer)],
        "optimizers": [each.state_dict() for each in trainer.optimizers],
        "first_rates": trainer._first_rates,
        "scaler": trainer.scaler.state_dict(),
        "position": dataclasses.asdict(at),
        "pace": trainer._pace,
        "ranks": trainer._team.gather(
            {"feed": trainer._feed.state(), "random": CHANCE.get_state()}
        ),
        "tally": trainer._of_all_ranks(trainer._tally).state_dict(),
        **_users_own(trainer),
    }


def restore(trainer: Trainer, state: Mapping[str, Any]) -> None:
    if state.get("format") != FORMAT:
        raise ValueError(
            f"Trainer: this is not a checkpoint in format {FORMAT}. Load plain weights into the "
            "model; for a later format, upgrade autograd-core."
        )
    others = other_parameters(trainer)
    for key, parts in (_parts(trainer) | {"other_parameters": others}).items():
        if len(parts) != len(state[key]):
            raise ValueError(
                f"Trainer: the checkpoint has {len(state[key])} {key}, but this Trainer has "
                f"{len(parts)}; build it as the first one was."
            )
    if state["first_rates"] != trainer._first_rates:
        warnings.warn(
            f"Trainer: the checkpoint's run began with learning rates of {state['first_rates']}, "
            f"and goes on with its own, not with {trainer._first_rates}. To change them, set "
            'param_groups in a "fit_start" callback, or load the weights into a new run.',
            stacklevel=5,
        )
    trainer.model.load_state_dict(state["model"])
    with ag.no_grad():
        for parameter, values in zip(others, state["other_parameters"], strict=True):
            parameter.copy_(values)
    for key, parts in _parts(trainer).items():
        for part, saved in zip(parts, state[key], strict=True):
            part.load_state_dict(saved)  # type: ignore[union-attr]
    trainer._first_rates, trainer._pace = list(state["first_rates"]), state.get("pace")
    if state["scaler"]:
        trainer.scaler.load_state_dict(state["scaler"])
    trainer._tally.reset()
    if trainer._team.rank == 0:
        trainer._tally.load_state_dict(state["tally"])
    for key, callback in _callbacks_by_name(trainer).items():
        if key in state["callbacks"]:
            callback.load_state_dict(state["callbacks"][key])
    _restore_tracked(trainer.tracked, state["tracked"])
    _restore_place(trainer, Position(**copy.deepcopy(state["position"])), state["ranks"])


def _restore_place(trainer: Trainer, at: Position, ranks: Sequence[Mapping[str, Any]]) -> None:
    rank = trainer._team.rank
    CHANCE.set_state(ranks[rank if rank < len(ranks) else 0]["random"])
    if rank >= len(ranks):  # A new rank needs noise of its own.
        ag.manual_seed(int(ag.randint(2**62, (), device="cpu")) + rank)
    if trainer._team.size == len(ranks):
        trainer._at, trainer._feed = at, Feed(**ranks[rank]["feed"])
    else:
        done = at.earlier_samples + at.samples * len(ranks)
        trainer._at = dataclasses.replace(at, batch=0, samples=0, earlier_samples=done)
        trainer._feed = Feed()


def _saved_form(value: Any) -> Any:
    if has_state(value):
        return value.state_dict()
    if isinstance(value, np.random.Generator):
        return value.bit_generator.state
    if isinstance(value, random.Random):
        return value.getstate()
    return value.get_state() if isinstance(value, ag.Generator) else value


def _can_hold(array: Any, saved: Any) -> bool:
    return bool(array.shape == getattr(saved, "shape", None) and array.dtype == saved.dtype)


def _restore_tracked(tracked: MutableMapping[str, Any], saved: Mapping[str, Any]) -> None:
    """Fill in place what can be, since the user's code may hold it. The rest is replaced."""
    for name, state in saved.items():
        value = tracked.get(name)
        if has_state(value):
            value.load_state_dict(state)  # type: ignore[union-attr]
        elif isinstance(value, ag.Generator):
            value.set_state(state)
        elif isinstance(value, np.random.Generator):
            value.bit_generator.state = state
        elif isinstance(value, random.Random):
            value.setstate(state)
        elif value is state:
            continue
        elif isinstance(value, np.ndarray) and _can_hold(value, state):
            value[...] = state
        elif isinstance(value, ag.Tensor) and _can_hold(value, state):
            with ag.no_grad():
                value.copy_(state)
        elif isinstance(value, list | collections.deque) and type(state) is type(value):
            value.clear()
            value.extend(state)
        elif isinstance(value, dict | set) and type(state) is type(value):
            value.clear()
            value.update(state)
        else:
            tracked[name] = state
