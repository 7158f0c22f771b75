"""The values in the golden files. Never write those files again: they stand for users' own."""

import argparse
import collections
import dataclasses
import datetime
import enum
import functools
import pathlib
import types

import numpy as np

import autograd_core as ag
from autograd_core import nn
from autograd_core.nn import functional as F

FOLDER = pathlib.Path(__file__).parent


def settings():
    """What scripts keep beside their weights: `format_1_settings.safetensors`, and in `.pt`."""
    return {
        "args": argparse.Namespace(lr=0.1, out=pathlib.Path("runs/é"), sizes=[1, 2]),
        "config": types.SimpleNamespace(depth=2),
        "paths": [pathlib.PurePosixPath("/a/b"), pathlib.PureWindowsPath(r"C:\a")],
        "history": collections.defaultdict(list, loss=[0.5]),
        "counts": [collections.defaultdict(int, a=1), collections.Counter("aab"), {1}],
        "recent": [collections.deque([1.5, 2.5], 3), collections.deque()],
        "spans": [range(1, 9, 2), slice(None, 3), datetime.timedelta(1, 2, 3)],
        "when": [
            datetime.date(2024, 2, 29),
            datetime.datetime(2024, 2, 29, 1, 2, 3, 4, datetime.UTC),
        ],
        "numpy": [np.dtype("f4"), np.float64(0.5), np.arange(3)],
    }


def arrays():
    """What NumPy 1.26 pickled, with protocols 0 to 5, as `numpy_1_protocol_N.qla`."""
    grid = np.arange(6, dtype="f4").reshape(2, 3)
    return {
        "layers": [{"w": grid, "b": np.array([0.5, -1.0])}, (grid.T, grid[:, ::2])],
        "others": [np.array(True), np.zeros((0, 2), "i1"), np.array([1, 2], ">i4"), np.array([1j])],
        "not numbers": [np.array(["cat", "é"]), np.array(["2024-02-29"], "M8[D]")],
        "scalars": [np.float32(0.5), np.str_(""), 2**70, None, "é", b"\xff", 1.5, 1j, {1}],
    }


class Mode(enum.Enum):
    FAST = 1


Shape = collections.namedtuple("Shape", "rows columns")


@dataclasses.dataclass(frozen=True)
class Config:
    mode: Mode
    shape: Shape


def double(x):
    return 2 * x


class Net(nn.Module):
    """`format_1_model.safetensors`."""

    def __init__(self):
        super().__init__()
        self.config = Config(Mode.FAST, Shape(3, 2))
        self.encoder, self.decoder = nn.Linear(2, 3), nn.Linear(3, 2, bias=False)
        self.body = nn.Sequential(nn.BatchNorm1d(3).eval(), nn.ReLU(), nn.Linear(3, 3))
        with ag.no_grad():
            for parameter in self.parameters():
                parameter.copy_(ag.arange(parameter.numel()).view(parameter.shape) / 4 + 1)
        nn.utils.parametrizations.weight_norm(self.body[2], dim=None)
        self.decoder.weight = nn.Parameter(self.encoder.weight.t())
        self.body[0].bias = self.encoder.bias.requires_grad_(False)
        self.again = self.body
        self.scale = nn.Buffer(ag.tensor(0.5), persistent=False)
        self.steps = [F.gelu, ag.tanh, functools.partial(F.elu, alpha=0.5), double]
        self.norm_class = nn.LayerNorm

    def forward(self, x):
        x = self.body(self.encoder(x) / 16) * self.scale
        return self.decoder(sum(step(x) for step in self.steps))


NET_CLASSES = [Net, Config, Mode, Shape, double]
