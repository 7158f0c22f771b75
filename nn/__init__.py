"""Layers, models and their parameters."""

from autograd_core.nn import functional, init, utils
from autograd_core.nn.modules.activation import (
    ELU,
    GELU,
    GLU,
    Hardtanh,
    LeakyReLU,
    LogSigmoid,
    LogSoftmax,
    Mish,
    ReLU,
    ReLU6,
    Sigmoid,
    SiLU,
    Softmax,
    Softplus,
    Tanh,
)
from autograd_core.nn.modules.attention import MultiheadAttention
from autograd_core.nn.modules.batchnorm import BatchNorm1d, BatchNorm2d, BatchNorm3d
from autograd_core.nn.modules.container import ModuleDict, ModuleList, ParameterList, Sequential
from autograd_core.nn.modules.conv import Conv1d, Conv2d, Conv3d
from autograd_core.nn.modules.dropout import Dropout, Dropout2d
from autograd_core.nn.modules.flatten import Flatten, Unflatten
from autograd_core.nn.modules.linear import Identity, Linear
from autograd_core.nn.modules.loss import (
    BCELoss,
    BCEWithLogitsLoss,
    CrossEntropyLoss,
    HuberLoss,
    KLDivLoss,
    L1Loss,
    MSELoss,
    NLLLoss,
    SmoothL1Loss,
)
from autograd_core.nn.modules.module import Module
from autograd_core.nn.modules.normalization import GroupNorm, LayerNorm, RMSNorm
from autograd_core.nn.modules.pooling import (
    AdaptiveAvgPool1d,
    AdaptiveAvgPool2d,
    AdaptiveAvgPool3d,
    AvgPool1d,
    AvgPool2d,
    AvgPool3d,
    MaxPool1d,
    MaxPool2d,
    MaxPool3d,
)
from autograd_core.nn.modules.rnn import LSTM, LSTMCell
from autograd_core.nn.modules.sparse import Embedding
from autograd_core.nn.parameter import Parameter

__all__ = [
    "ELU",
    "GELU",
    "GLU",
    "LSTM",
    "AdaptiveAvgPool1d",
    "AdaptiveAvgPool2d",
    "AdaptiveAvgPool3d",
    "AvgPool1d",
    "AvgPool2d",
    "AvgPool3d",
    "BCELoss",
    "BCEWithLogitsLoss",
    "BatchNorm1d",
    "BatchNorm2d",
    "BatchNorm3d",
    "Conv1d",
    "Conv2d",
    "Conv3d",
    "CrossEntropyLoss",
    "Dropout",
    "Dropout2d",
    "Embedding",
    "Flatten",
    "GroupNorm",
    "Hardtanh",
    "HuberLoss",
    "Identity",
    "KLDivLoss",
    "L1Loss",
    "LSTMCell",
    "LayerNorm",
    "LeakyReLU",
    "Linear",
    "LogSigmoid",
    "LogSoftmax",
    "MSELoss",
    "MaxPool1d",
    "MaxPool2d",
    "MaxPool3d",
    "Mish",
    "Module",
    "ModuleDict",
    "ModuleList",
    "MultiheadAttention",
    "NLLLoss",
    "Parameter",
    "ParameterList",
    "RMSNorm",
    "ReLU",
    "ReLU6",
    "Sequential",
    "SiLU",
    "Sigmoid",
    "SmoothL1Loss",
    "Softmax",
    "Softplus",
    "Tanh",
    "Unflatten",
    "functional",
    "init",
    "utils",
]
