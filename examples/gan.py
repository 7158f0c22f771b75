"""A Wasserstein GAN with gradient penalty learns to draw points from a ring of radius 2."""

import math

import autograd_core as torch
from autograd_core import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
BATCH, NOISE, CRITIC_STEPS, PENALTY = 128, 4, 3, 0.1


def ring(count):
    angles = 2 * math.pi * torch.rand(count, device=device)
    points = 2 * torch.stack([angles.cos(), angles.sin()], dim=1)
    return points + 0.05 * torch.randn(count, 2, device=device)


def mlp(inputs, outputs):
    hidden = nn.Linear(inputs, 64), nn.LeakyReLU(0.2), nn.Linear(64, 64), nn.LeakyReLU(0.2)
    return nn.Sequential(*hidden, nn.Linear(64, outputs)).to(device)


def gradient_penalty(critic, real, fake):
    """How far the critic's slope is from 1, between real and generated points."""
    between = torch.lerp(real, fake, torch.rand(len(real), 1, device=device)).requires_grad_()
    (slopes,) = torch.autograd.grad(critic(between).sum(), between, create_graph=True)
    return (slopes.norm(dim=1) - 1).square().mean()


def main(steps=500):
    torch.manual_seed(0)
    generator, critic = mlp(NOISE, 2), mlp(2, 1)
    generator_optimizer = torch.optim.Adam(generator.parameters(), lr=1e-3, betas=(0.5, 0.9))
    critic_optimizer = torch.optim.Adam(critic.parameters(), lr=3e-3, betas=(0.5, 0.9))

    def generate():
        return generator(torch.randn(BATCH, NOISE, device=device))

    def step():
        for _ in range(CRITIC_STEPS):
            real, fake = ring(BATCH), generate().detach()
            distance = critic(real).mean() - critic(fake).mean()
            critic_optimizer.zero_grad()
            (PENALTY * gradient_penalty(critic, real, fake) - distance).backward()
            critic_optimizer.step()
        generator_optimizer.zero_grad()
        (-critic(generate()).mean()).backward()
        generator_optimizer.step()
        return distance

    losses = []
    for number in range(steps):
        losses.append(step().item())
        if number % 100 == 0:
            print(f"step {number}: distance {losses[-1]:.3f}")

    radii = generate().detach().norm(dim=1)
    print(f"generated radius: {radii.mean().item():.2f} +- {radii.std().item():.2f}")
    return losses


if __name__ == "__main__":
    main()
