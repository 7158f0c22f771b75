"""Each example's gradient is found by `vmap` and clipped, and noise is added, as in DP-SGD."""

import autograd_core as torch
from autograd_core import nn
from autograd_core.func import functional_call, grad_and_value, vmap
from autograd_core.nn import functional as F

device = "cuda" if torch.cuda.is_available() else "cpu"
BATCH, MAX_NORM, NOISE = 128, 1.0, 0.5


def points(count):
    """The class tells whether the two coordinates have the same sign."""
    x = torch.randn(count, 2, device=device)
    return x, (x[:, 0] * x[:, 1] > 0).long()


def main(steps=200):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(2, 32), nn.Tanh(), nn.Linear(32, 2)).to(device)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.5, momentum=0.9)

    def loss_of_one(params, x, label):
        return F.cross_entropy(functional_call(model, params, x[None]), label[None])

    def step(x, labels):
        params = {name: param.detach() for name, param in model.named_parameters()}
        grads, losses = vmap(grad_and_value(loss_of_one), in_dims=(None, 0, 0))(params, x, labels)
        norms = torch.cat([each.flatten(1) for each in grads.values()], dim=1).norm(dim=1)
        scales = (MAX_NORM / norms).clamp(max=1)
        for name, param in model.named_parameters():
            noise = NOISE * MAX_NORM * torch.randn(param.shape, device=device)
            param.grad = (torch.tensordot(scales, grads[name], dims=1) + noise) / BATCH
        optimizer.step()
        return losses.mean()

    losses = []
    for number in range(steps):
        losses.append(step(*points(BATCH)).item())
        if number % 50 == 0:
            print(f"step {number}: loss {losses[-1]:.3f}")

    x, labels = points(1000)
    print(f"accuracy on new points: {(model(x).argmax(1) == labels).float().mean().item():.1%}")
    return losses


if __name__ == "__main__":
    main()
