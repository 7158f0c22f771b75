"""A convolutional net learns which way the stripes run in noisy images."""

import math

import autograd_core as torch
from autograd_core import nn
from autograd_core.nn import functional as F
from autograd_core.utils.data import DataLoader, TensorDataset

device = "cuda" if torch.cuda.is_available() else "cpu"
SIDE, DIRECTIONS = 12, 4


def stripes(count):
    labels = torch.randint(DIRECTIONS, (count,))
    angles = labels.view(-1, 1, 1, 1) * math.pi / DIRECTIONS
    rows, columns = torch.meshgrid(torch.arange(SIDE), torch.arange(SIDE), indexing="ij")
    phases = 2 * math.pi * torch.rand(count, 1, 1, 1)
    images = torch.sin(rows * angles.cos() + columns * angles.sin() + phases)
    return images + 1.5 * torch.randn(images.shape), labels


def block(inputs, outputs):
    convolution = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(), nn.MaxPool2d(2))


def main(epochs=5, batches=32):
    torch.manual_seed(0)
    loader = DataLoader(TensorDataset(*stripes(32 * batches)), batch_size=32)
    model = nn.Sequential(block(1, 8), block(8, 16), nn.Flatten(), nn.Linear(144, DIRECTIONS))
    model.to(device)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.03, momentum=0.9)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, epochs)

    def step(images, labels):
        optimizer.zero_grad()
        loss = F.cross_entropy(model(images), labels)
        loss.backward()
        optimizer.step()
        return loss

    losses = []
    for epoch in range(epochs):
        for images, labels in loader:
            losses.append(step(images.to(device), labels.to(device)).item())
        schedule.step()
        print(f"epoch {epoch}: loss {losses[-1]:.3f}")

    images, labels = stripes(8 * batches)
    with torch.no_grad():
        guesses = model.eval()(images.to(device)).argmax(1).cpu()
    print(f"accuracy on new images: {(guesses == labels).float().mean().item():.1%}")
    return losses


if __name__ == "__main__":
    main()
