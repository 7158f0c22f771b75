"""What the golden files of this folder hold. Run as a program, it writes those that are missing.

A golden file stands for what users have saved. Never write one again: add another.
"""

import dataclasses
import enum
import gzip
import inspect
import io
import pickle
import warnings
from pathlib import Path

import autograd_core as ag
from autograd_core import nn
from autograd_core.nn import models, training
from autograd_core.nn._saving._names import library
from autograd_core.nn.utils import parametrizations
from tests.api import resumable

GOLDEN = Path(__file__).with_name("golden")


def _arguments(name, kind):
    """Give 2 for whatever a layer requires, unless that will not do."""
    special = {
        "AdaptiveLogSoftmaxWithLoss": lambda: (8, 4, [2]),
        "Transformer": lambda: (2, 1, 1, 1, 2),
        "TransformerDecoder": lambda: (nn.TransformerDecoderLayer(2, 1, 2), 1),
        "TransformerDecoderLayer": lambda: (2, 1, 2),
        "TransformerEncoder": lambda: (nn.TransformerEncoderLayer(2, 1, 2), 1),
        "TransformerEncoderLayer": lambda: (2, 1, 2),
        "Unflatten": lambda: (1, (2, 2)),
    }
    if name in special:
        return special[name]()
    parameters = inspect.signature(kind).parameters.values()
    return [2 for it in parameters if it.default is it.empty and it.kind < it.VAR_POSITIONAL]


def modules():
    """Return a small one of each layer, parametrization and part of a model."""
    kinds = {name: getattr(nn, name) for name in nn.__all__ if not name.endswith("Base")}
    with warnings.catch_warnings(action="ignore"):  # Some are deprecated.
        layers = {
            name: kind(*_arguments(name, kind))
            for name, kind in kinds.items()
            if isinstance(kind, type) and issubclass(kind, nn.Module)
        }
    for name in parametrizations.__all__:
        layers[name] = getattr(parametrizations, name)(nn.Linear(2, 2))
    return layers | {
        "BasicBlock": models.BasicBlock(2, 2),
        "Bottleneck": models.Bottleneck(4, 1),
        "CBOW": models.CBOW(["a", "b"], 2),
        "DenseNet": models.DenseNet(2, (1, 1), 2, 1, num_classes=2),
        "GPT2": models.GPT2(4, 4, 2, 1, 1, eos_token_id=3),
        "LeNet5": models.LeNet5(),
        "SpeechEnhancer": models.SpeechEnhancer(4, channels=1, num_layers=1),
        "SqueezeNet": models.SqueezeNet(num_classes=2),
    }


def _whole_library():
    holder = nn.ModuleDict(modules())
    for tensor in holder.state_dict().values():
        tensor.fill_(1)
    holder.definitions = dict(library())
    return holder


def tensors():
    grid = ag.tensor([[0.0, 1, 2], [3, 4, 5]])
    return {
        "transposed": grid.t(),
        "half": grid.bfloat16().t(),
        "scalar": grid.sum().bfloat16(),
        "parameter": nn.Parameter(grid),
        "buffer": nn.Buffer(grid.long()),
        "plain": [ag.float16, ag.device("cuda:1"), ag.Size([2, 3])],
    }


class Mode(enum.Enum):
    FAST = "fast"


@dataclasses.dataclass
class Inner:
    betas: tuple[float, float]
    mode: Mode


@dataclasses.dataclass
class Config:
    data: Path
    inner: Inner
    limit: float
    max_grad_norm: float | None = 1.0
    seed: int | None = None


CONFIG = Config(Path("data"), Inner((0.9, 0.5), Mode.FAST), float("inf"), None)


def read(name):
    return io.BytesIO(gzip.decompress((GOLDEN / name).read_bytes()))


def _write_packed(save, value, path):
    save(value, file := io.BytesIO())
    path.write_bytes(gzip.compress(file.getvalue(), mtime=0))


WRITERS = {
    "config_1.json": lambda path: training.save_config(CONFIG, path),
    "config_1.toml": lambda path: training.save_config(CONFIG, path),
    "library_1.safetensors.gz": lambda path: _write_packed(ag.save_model, _whole_library(), path),
    "states_1.safetensors.gz": lambda path: _write_packed(
        ag.save, {name: resumable.checkpoint(name) for name in resumable.CASES}, path
    ),
    "tensors_1.pickle": lambda path: path.write_bytes(pickle.dumps(tensors(), 4)),
}

if __name__ == "__main__":
    for name, write in WRITERS.items():
        if not (GOLDEN / name).exists():
            write(GOLDEN / name)
