"""Optimizers and learning-rate schedules."""

from autograd_core._missing import explain_missing
from autograd_core.optim import lr_scheduler, swa_utils
from autograd_core.optim._adaptive import Adadelta, Adagrad, RMSprop
from autograd_core.optim._layerwise import Muon, NovoGrad
from autograd_core.optim.adam import Adam, Adamax, NAdam, RAdam
from autograd_core.optim.adamw import AdamW
from autograd_core.optim.lbfgs import LBFGS
from autograd_core.optim.optimizer import Optimizer
from autograd_core.optim.sgd import SGD

__all__ = [
    "LBFGS",
    "SGD",
    "Adadelta",
    "Adagrad",
    "Adam",
    "AdamW",
    "Adamax",
    "Muon",
    "NAdam",
    "NovoGrad",
    "Optimizer",
    "RAdam",
    "RMSprop",
    "lr_scheduler",
    "swa_utils",
]
explain_missing(globals())
