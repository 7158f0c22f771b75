"""Everything with a state that goes into a checkpoint, and a way to see where it stands.

Each function returns the objects to save by name, and a function that advances them by a step and
returns numbers.
"""

import copy
import functools

import autograd_core as ag
from autograd_core import nn, optim
from autograd_core.nn import training
from autograd_core.optim import lr_scheduler as schedules
from autograd_core.utils.data import DataLoader, DistributedSampler, IterableDataset

OPTIMIZERS = {
    **{name: {} for name in ("Adadelta", "Adagrad", "AdamW", "Adamax", "Muon", "NAdam", "RAdam")},
    "Adam": {"amsgrad": True},
    "LBFGS": {"lr": 0.1, "max_iter": 2},
    "NovoGrad": {"amsgrad": True},
    "RMSprop": {"momentum": 0.5, "centered": True},
    "SGD": {"momentum": 0.9},
}


def _two(optimizer):
    return [schedules.ExponentialLR(optimizer, 0.5), schedules.StepLR(optimizer, 2)]


SCHEDULES = {
    "ChainedScheduler": lambda it: schedules.ChainedScheduler(_two(it)),
    "ConstantLR": lambda it: schedules.ConstantLR(it, 0.5, 5),
    "CosineAnnealingLR": lambda it: schedules.CosineAnnealingLR(it, 8),
    "CosineAnnealingWarmRestarts": lambda it: schedules.CosineAnnealingWarmRestarts(it, 2, 2),
    "CyclicLR": lambda it: schedules.CyclicLR(it, 0.1, 1, 2, mode="triangular2"),
    "ExponentialLR": lambda it: schedules.ExponentialLR(it, 0.5),
    "LambdaLR": lambda it: schedules.LambdaLR(it, lambda epoch: 1 / (1 + epoch)),
    "LinearLR": lambda it: schedules.LinearLR(it),
    "MultiStepLR": lambda it: schedules.MultiStepLR(it, [2, 5]),
    "MultiplicativeLR": lambda it: schedules.MultiplicativeLR(it, lambda epoch: 1 / epoch),
    "OneCycleLR": lambda it: schedules.OneCycleLR(it, 1, 10),
    "PolynomialLR": lambda it: schedules.PolynomialLR(it, 8, 2),
    "ReduceLROnPlateau": lambda it: schedules.ReduceLROnPlateau(it, patience=3),
    "SequentialLR": lambda it: schedules.SequentialLR(it, _two(it), [4]),
    "StepLR": lambda it: schedules.StepLR(it, 2),
    "SWALR": lambda it: optim.swa_utils.SWALR(it, 0.01, 8),
}


def _model():
    model = nn.Linear(2, 2, bias=False, dtype=ag.float64)
    model.load_state_dict({"weight": ag.tensor([[1.0, -2], [0.5, 3]])})
    return model


def optimizer(name):
    model = _model()
    stepper = getattr(optim, name)(model.parameters(), **OPTIMIZERS[name])

    def closure():
        stepper.zero_grad()
        loss = model.weight.pow(4).sum()
        loss.backward()
        return loss

    def advance():
        stepper.step(closure)
        return model.weight.flatten().tolist()

    return {"model": model, "optimizer": stepper}, advance


def schedule(name):
    stepper = optim.SGD(_model().parameters(), 1, 0.9)
    scheduler, group = SCHEDULES[name](stepper), stepper.param_groups[0]

    def advance():
        stepper.step()
        scheduler.step(1.0) if name == "ReduceLROnPlateau" else scheduler.step()
        return [group["lr"], group["momentum"]]

    return {"optimizer": stepper, "schedule": scheduler}, advance


def scaler():
    model, scale = _model(), ag.GradScaler("cpu", 4.0, growth_interval=2)
    stepper = optim.SGD(model.parameters())

    def advance():
        scale.scale(model.weight.sum()).backward()
        scale.step(stepper)
        scale.update()
        return [scale.get_scale()]

    return {"scaler": scale}, advance


def tally():
    metrics = training.Accuracy(), training.AUROC(), training.F1(), training.Perplexity()
    sums, logits = training.Tally(metrics), ag.tensor([2.0, -1, 0.5], dtype=ag.float64)

    def advance():
        count = round(sums.compute().get("count", 0) * 2)  # So each batch differs from the last.
        sums.update(logits.roll(count), ag.tensor([1, 1, 0]), count=ag.tensor(count + 1.0))
        return list(sums.compute().values())

    return {"tally": sums}, advance


class _Counting(IterableDataset):
    def __iter__(self):
        return iter(range(20))


LOADERS = {
    "shuffled": lambda: DataLoader(range(20), 2, shuffle=True),
    "own generator": lambda: DataLoader(range(20), 4, True, generator=ag.Generator()),
    "shared out": lambda: DataLoader(range(20), 1, sampler=DistributedSampler(range(20), 2, 1)),
    "stream": lambda: DataLoader(_Counting(), 2),
}


def loader(name):
    source = LOADERS[name]()
    batches = (batch for _ in range(2) for batch in source)
    return {"loader": source}, lambda: next(batches).tolist()


class _Generator(ag.Generator):
    state_dict, load_state_dict = ag.Generator.get_state, ag.Generator.set_state


def generator():
    source = _Generator().manual_seed(7)
    return {"generator": source}, lambda: ag.rand(3, generator=source).tolist()


CASES = {
    **{name: functools.partial(optimizer, name) for name in OPTIMIZERS},
    **{name: functools.partial(schedule, name) for name in SCHEDULES},
    **{f"DataLoader, {name}": functools.partial(loader, name) for name in LOADERS},
    "GradScaler": scaler,
    "Generator": generator,
    "Tally": tally,
}


def checkpoint(name):
    """Return the states after three steps, and what the next three gave without a break."""
    parts, advance = CASES[name]()
    for _ in range(3):
        advance()
    states = copy.deepcopy({key: part.state_dict() for key, part in parts.items()})
    return {"states": states, "next": [advance() for _ in range(3)]}
