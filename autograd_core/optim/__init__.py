"""Optimizers and learning-rate schedules."""

from autograd_core._missing import explain_missing
from autograd_core.optim import lr_scheduler, swa_utils
from autograd_core.optim._adam import Adam, Adamax, AdamW, NAdam, RAdam
from autograd_core.optim._adaptive import Adadelta, Adagrad, RMSprop
from autograd_core.optim._layerwise import Muon, NovoGrad
from autograd_core.optim._lbfgs import LBFGS
from autograd_core.optim._sgd import SGD
from autograd_core.optim.optimizer import Optimizer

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
