"""A physics-informed net solves the heat equation, u_t = k u_xx, with no example solution."""

import math

import autograd_core as torch
from autograd_core import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
DIFFUSIVITY = 0.2


class Temperature(nn.Module):
    """u(x, t) on the unit square. By its form it starts as a sine, and is 0 at both ends."""

    def __init__(self):
        super().__init__()
        self.net = nn.Sequential(
            nn.Linear(2, 32), nn.Tanh(), nn.Linear(32, 32), nn.Tanh(), nn.Linear(32, 1)
        )

    def forward(self, x, t):
        change = self.net(torch.stack([x, t], dim=-1)).squeeze(-1)
        return torch.sin(math.pi * x) + t * x * (1 - x) * change


def derivative(u, variable):
    return torch.autograd.grad(u.sum(), variable, create_graph=True)[0]


def main(steps=600):
    torch.manual_seed(0)
    model = Temperature().to(device)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)

    def step():
        x = torch.rand(128, device=device).requires_grad_()
        t = torch.rand(128, device=device).requires_grad_()
        u = model(x, t)
        residual = derivative(u, t) - DIFFUSIVITY * derivative(derivative(u, x), x)
        loss = residual.square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss

    losses = []
    for number in range(steps):
        losses.append(step().item())
        schedule.step()
        if number % 100 == 0:
            print(f"step {number}: residual {losses[-1]:.2e}")

    x, t = torch.rand(2, 1000, device=device)
    exact = torch.sin(math.pi * x) * torch.exp(-DIFFUSIVITY * math.pi**2 * t)
    print(f"largest error: {(model(x, t) - exact).abs().max().item():.1e}")
    return losses


if __name__ == "__main__":
    main()
