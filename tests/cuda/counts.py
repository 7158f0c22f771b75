"""Counts for the compiled `gpt2` and `resnet50` steps at full size, beside the least possible.

`python -m tests.cuda.counts [--calls]` prints them. The emulator plans each step as for an H100 but
runs no kernel, so these are counts and not timings. docs/performance.md defines "least".
"""

import argparse
import collections
import contextlib
import math
import os
from typing import NamedTuple
from unittest import mock

import autograd_core as ag
from autograd_core import nn
from autograd_core.backends.cuda.planner import CudaPlanner
from autograd_core.backends.cuda.trust import Trust
from autograd_core.benchmarks.workloads import LARGE

HALF, SINGLE = 2, 4


class Figures(NamedTuple):
    launches: int
    flops: int
    other_bytes: int
    memory: int  # Beyond the parameters, the optimizer's state and the batch.


def least_for_gpt2(workload):
    (batch, length), (vocabulary, width) = workload.input.shape, workload.model.tokens.weight.shape
    tokens, blocks = batch * length, len(workload.model.body) - 1
    parameters, rows = sum(each.numel() for each in workload.model.parameters()), tokens * width
    weights, norms = 12 * width * width * blocks + vocabulary * width, 2 * blocks + 1
    # A residual sum and the norm after it read a branch and the stream, and write both anew.
    norm = 2 * (HALF + SINGLE)
    norm_backward = norm + SINGLE  # It also reads the stream as it was.
    gelu, gelu_backward = 2 * 4 * HALF, 3 * 4 * HALF
    # Kept for backward: each norm's input and output; query, key, value and their mix; and GELU's.
    kept = norms * (SINGLE + HALF) + blocks * (4 + 8) * HALF
    return Figures(
        launches=3 * (4 * blocks + 1) + 2 * blocks + 2 * (norms + blocks + 1) + 1,
        flops=6 * tokens * weights + 6 * blocks * rows * length,
        other_bytes=rows * (norms * (norm + norm_backward) + blocks * (gelu + gelu_backward))
        + tokens * vocabulary * 3 * HALF
        + parameters * (7 * SINGLE + HALF),
        memory=rows * kept + tokens * vocabulary * HALF + parameters * (SINGLE + HALF),
    )


def least_for_resnet50(workload):
    sizes, model = collections.defaultdict(list), workload.model

    def note(module, _, out):
        is_product = isinstance(module, nn.Conv2d | nn.Linear)
        work = 2 * math.prod(module.weight.shape[1:]) if is_product else 1
        sizes["product" if is_product else type(module).__name__].append(out.numel() * work)

    with contextlib.ExitStack() as hooks, ag.no_grad():
        for module in model.modules():
            hooks.callback(module.register_forward_hook(note).remove)
        model(workload.input)
    normed, summed, pooled = (
        sum(sizes[name]) for name in ("BatchNorm2d", "Bottleneck", "MaxPool2d")
    )
    parameters, images = sum(each.numel() for each in model.parameters()), workload.input.numel()
    # Statistics force two passes each way: x, then x and y; g and x, then those and x's gradient.
    norm, norm_backward = 3 * HALF, 5 * HALF
    # The shortcut is read, and in backward so are its gradient and the sum, and one is written.
    shortcut = 4 * HALF
    activations = sum(sizes["ReLU"]) + summed + pooled + images
    return Figures(
        launches=3 * len(sizes["product"]) - 1 + 4 * len(sizes["BatchNorm2d"]) + 3,
        flops=3 * sum(sizes["product"]) - sizes["product"][0],
        other_bytes=normed * (norm + norm_backward)
        + summed * shortcut
        + images * (SINGLE + HALF)
        + parameters * (5 * SINGLE + HALF),
        memory=(normed + activations) * HALF + parameters * (SINGLE + HALF),
    )


LEAST = {"gpt2": least_for_gpt2, "resnet50": least_for_resnet50}


@contextlib.contextmanager
def dry_run(emulator, route):
    with (
        mock.patch.multiple(emulator.settings, dry=True, memory_limit=80 << 30),
        mock.patch.object(Trust, "allows", return_value=True),
        mock.patch.dict(os.environ, AUTOGRAD_CORE_TUNING=route),
    ):
        ag.set_default_device("cuda")
        try:
            yield
        finally:
            ag.set_default_device(None)
            ag.cuda.empty_cache()  # The arena has no pages, so no later plan may take it.


def count(name, emulator, route, **sizes):
    """Return a compiled step's figures, the least possible, and its calls."""
    counts_of = mock.patch.object(
        CudaPlanner, "counts_of", autospec=True, side_effect=CudaPlanner.counts_of
    )
    with dry_run(emulator, route), counts_of as counted:
        workload = LARGE[name](ag, **sizes)
        eager = workload.make_step(ag, "cuda")
        eager()  # It makes the optimizer's state.
        step = ag.compile(eager, fullgraph=True)
        step()
        least = LEAST[name](workload)
    (plan,) = step._plans.values()
    program = plan.executable.forward
    assert len(program.stages) == 1, step.explain()
    launches, flops, _, other_bytes = program.counts
    memory = program.arena_bytes + program.kept_bytes
    return Figures(launches, flops, other_bytes, memory), least, counted.call_args.args[1]


def main():
    from tests import cuda_emulator

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(LARGE))
    parser.add_argument("--routes", default="mma,cublas")
    parser.add_argument("--calls", action="store_true", help="list every call too")
    options = parser.parse_args()
    cuda_emulator.install()
    print(
        "| Step | Launches | TFLOP | GB moved outside products | GB planned |\n" + "|---" * 5 + "|"
    )
    for name in options.workloads:
        for route in options.routes.split(","):
            figures, least, calls = count(name, cuda_emulator, route)
            for call in calls if options.calls else ():
                print(f"{call.name:50}{call.traffic / 1e6:10.1f} MB{call.flops / 1e9:10.1f} GFLOP")
            print(_row(f"`{name}`, `{route}` route", figures, least))
        print(_row(f"`{name}`, least", least))


def _row(title, figures, least=None):
    cells = [f"{figures.launches}"]
    cells += [
        f"{value / unit:.2f}" for value, unit in zip(figures[1:], (1e12, 1e9, 1e9), strict=True)
    ]
    if least:
        cells = [f"{cell} ({a / b:.2f}x)" for cell, a, b in zip(cells, figures, least, strict=True)]
    return f"| {' | '.join([title, *cells])} |"


if __name__ == "__main__":
    main()
