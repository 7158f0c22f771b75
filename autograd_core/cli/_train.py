"""`autograd-core train`."""

from __future__ import annotations

import json
import time
from pathlib import Path

import autograd_core as ag
from autograd_core.backends.devices import backend_for
from autograd_core.cli import _files
from autograd_core.cli._errors import CommandError, file_access
from autograd_core.cli._terminal import say
from autograd_core.cli.recipes import RECIPES
from autograd_core.cli.recipes._loop import fit

WEIGHTS_FILE, METRICS_FILE = "weights.safetensors", "metrics.json"


def run(
    name: str,
    device_name: str,
    data: Path | None,
    epochs: int | None,
    seed: int,
    out: Path | None,
    as_json: bool,
    compiles: bool,
) -> None:
    start = time.perf_counter()
    name = name.lower()
    if name not in RECIPES:
        raise CommandError(f"there is no recipe {name!r}; choose from {', '.join(RECIPES)}.")
    try:
        device = ag.device(device_name.lower())
        kernels = backend_for(device).kernel_family
    except RuntimeError as error:
        raise CommandError(str(error)) from None
    ag.manual_seed(seed)
    recipe = RECIPES[name](data, device)
    if out is not None:
        _files.prepare(out / WEIGHTS_FILE)
        _files.prepare(out / METRICS_FILE)

    epochs = epochs or recipe.epochs
    parameters = sum(each.numel() for each in recipe.model.parameters())
    say(f"Training {name} ({parameters:,} parameters) on {device}, with {kernels} kernels")
    train_loss = fit(recipe, epochs, compiles)
    recipe.model.eval()
    with ag.no_grad():
        scores, sample = recipe.score(), recipe.sample()
    seconds = time.perf_counter() - start

    if sample is not None:
        say(f"\n{sample}\n")
    for label, score in {"train_loss": train_loss, **scores}.items():
        say(f"{label}: {score:.4f}")
    say(f"seconds: {seconds:.1f}")
    metrics = {
        "recipe": name,
        "device": str(device),
        "kernels": kernels,
        "compiled": compiles,
        "epochs": epochs,
        "seed": seed,
        "seconds": round(seconds, 3),
        "train_loss": train_loss,
        **scores,
    }
    if out is not None:
        weights = {key: value.cpu() for key, value in recipe.model.state_dict().items()}
        with file_access("write", out / WEIGHTS_FILE):
            ag.save(weights, out / WEIGHTS_FILE)
        _files.write_json(out / METRICS_FILE, metrics)
        say(f"Saved {WEIGHTS_FILE} and {METRICS_FILE} in {out}")
    if as_json:
        say(json.dumps(metrics, allow_nan=False))
