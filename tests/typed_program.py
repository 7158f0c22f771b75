"""A user's program, which `nox -s build` checks by `mypy --strict` against the installed wheel."""

from typing import assert_type

import autograd_core as ag
import autograd_core.nn.functional as F
from autograd_core import Tensor, nn
from autograd_core.utils.data import DataLoader, TensorDataset


class Net(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.hidden = ag.nn.Linear(2, width)
        self.rest = nn.Sequential(nn.Dropout(0.1), nn.Linear(width, 2))

    def forward(self, x: Tensor) -> Tensor:
        scores: Tensor = self.rest(F.relu(self.hidden(x)))
        return scores


model = assert_type(Net(8).to(ag.device("auto")), Net)
optimizer = assert_type(ag.optim.AdamW(model.parameters(), lr=0.01), ag.optim.AdamW)
schedule = ag.optim.lr_scheduler.StepLR(optimizer, step_size=10)
assert_type(model.hidden.weight, nn.Parameter)


@ag.compile
def step(x: Tensor, y: Tensor) -> Tensor:
    optimizer.zero_grad()
    with ag.autocast("cpu", dtype=ag.bfloat16):
        loss = F.cross_entropy(model(x), y)
    loss.backward()
    optimizer.step()
    return loss


inputs = assert_type(ag.randn(16, 2), Tensor)
labels = assert_type((inputs[:, 0] * inputs[:, 1] > 0).long(), Tensor)
for x, y in DataLoader(TensorDataset(inputs, labels), batch_size=4, shuffle=True):
    assert_type(step(x, y), Tensor)
    schedule.step()
assert_type(step.stats.replays, int)

with ag.no_grad():
    assert_type(ag.linalg.inv(inputs.T @ inputs), Tensor)
    assert_type(ag.fft.rfft(inputs).abs().sum(), Tensor)
    assert_type(ag.distributions.Normal(0.0, 1.0).log_prob(inputs), Tensor)
    assert_type(ag.conv1d(inputs[None], ag.ones(1, 16, 1)), Tensor)
    assert_type(F.max_pool1d(inputs, 2), Tensor)
    assert_type(F.max_pool1d(inputs, 2, return_indices=True), tuple[Tensor, Tensor])
    assert_type(F.adaptive_max_pool1d(inputs, 1, True), tuple[Tensor, Tensor])
    assert_type(inputs.max(dim=1).indices, Tensor)
ag.save(model.state_dict(), "weights.safetensors")


def mistakes() -> None:
    """Each must be reported, or its `ignore` is, as unused."""
    step(inputs)  # type: ignore[call-arg]
    ag.nn.Linear("2", 8)  # type: ignore[arg-type]
    ag.optim.SGD(model.parameters(), rate=0.1)  # type: ignore[call-arg]
    ag.zeroes(3)  # type: ignore[attr-defined]
    ag.autograd.gard(inputs)  # type: ignore[attr-defined]
