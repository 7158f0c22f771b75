"""The commands and their options. Each command imports its work when it is called."""

import os
import sys
import time
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer

from autograd_core import __version__
from autograd_core.backends.collectives.launch import announce_as_torchrun, announced_size
from autograd_core.cli import _bench_commands, _parsers
from autograd_core.cli._bench_commands import (
    Backends,
    HtmlFile,
    JsonFile,
    MarkdownFile,
    Only,
    ScaleBatch,
    ScaleDepth,
    Threads,
)
from autograd_core.cli._errors import DEFERENCE_SECONDS, CommandError
from autograd_core.cli._terminal import replace_closed_streams, say

_DEVICES = "auto, cpu, cuda, cuda:N, or a plug-in's device such as strict."
_UsageError: Any = typer.BadParameter.__base__  # Typer does not export it.

app = typer.Typer(
    cls=_bench_commands.TwoWordGroup,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run the command line, and exit."""
    replace_closed_streams()
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}", sys.stderr)
        try:
            # Standing alone, Typer prints a usage error and exits. One rank is enough for that.
            alone = _is_first_rank()
            sys.exit(app(args=arguments, prog_name="autograd-core", standalone_mode=alone) or 0)
        except _UsageError:
            time.sleep(DEFERENCE_SECONDS)
            sys.exit(2)
        except CommandError as error:
            say(f"{error.label}: {error}", sys.stderr)
            sys.exit(error.exit_code)


def _is_first_rank() -> bool:
    announce_as_torchrun()
    return announced_size() is None or os.environ.get("RANK", "0") == "0"


def _print_version(wanted: bool) -> None:
    if wanted:
        say(f"autograd-core {__version__}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version and exit.")
    ] = False,
) -> None:
    """Train and use models, time and check the backends, and see what this machine can use."""


@app.command()
def train(
    recipe: Annotated[
        str | None,
        typer.Argument(help="digits (the default), fashion-mnist, gpt, images or speech."),
    ] = None,
    device: Annotated[str | None, typer.Option(help=_DEVICES, show_default="auto")] = None,
    data: Annotated[
        Path | None,
        typer.Option(
            parser=_parsers.path,
            help="A folder of IDX files for fashion-mnist, of class folders for images, or of WAV "
            "files for speech; a text file for gpt.",
        ),
    ] = None,
    epochs: Annotated[
        int | None, typer.Option(min=1, help="Passes over the data; each recipe has a default.")
    ] = None,
    seed: Annotated[
        int | None,
        typer.Option(
            min=0, max=2**32 - 1, help="Decides the weights and the batches.", show_default="0"
        ),
    ] = None,
    weights: Annotated[
        str | None,
        typer.Option(help="The ResNet that images starts from: a path, a hub name, or none."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            parser=_parsers.path,
            metavar="DIR",
            help="Keep the checkpoints, weights and metrics here.",
        ),
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on with the run in --out, with its settings.")
    ] = False,
    config: Annotated[
        Path | None,
        typer.Option(
            parser=_parsers.path,
            metavar="FILE",
            help="TOML or JSON settings, such as learning_rate, which flags override.",
        ),
    ] = None,
    amp: Annotated[
        bool | None, typer.Option("--amp/--no-amp", help="Train in mixed precision.")
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="End with the metrics as one line of JSON.")
    ] = False,
    compiles: Annotated[
        bool | None,
        typer.Option(
            "--compile/--no-compile", help="Compile the whole step.", show_default="compile"
        ),
    ] = None,
) -> None:
    """Train a model, and score it on data that it has not seen."""
    from autograd_core.cli import _train
    from autograd_core.cli._settings import Settings

    data_name, out_name = (None if path is None else str(path) for path in (data, out))
    flags = Settings(
        recipe, data_name, epochs, seed, device, compiles, amp, out_name, weights=weights
    )
    _train.run(flags, config, resume, as_json)


@app.command()
def predict(
    run: Annotated[
        Path, typer.Argument(parser=_parsers.path, help="The folder that `train --out` filled.")
    ],
    given: Annotated[
        str,
        typer.Argument(
            metavar="INPUT",
            help="A picture or a folder of them; for gpt, a prompt or a text file; for speech, a "
            "WAV file.",
        ),
    ],
    device: Annotated[str, typer.Option(help=_DEVICES)] = "auto",
    out: Annotated[
        Path | None,
        typer.Option(
            parser=_parsers.path,
            metavar="FILE",
            help="For speech.",
            show_default="INPUT-cleaned.wav",
        ),
    ] = None,
    seed: Annotated[
        int | None,
        typer.Option(min=0, max=2**32 - 1, help="For gpt: decides the text.", show_default="0"),
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print each answer as one line of JSON.")
    ] = False,
) -> None:
    """Use a trained run: label pictures, continue a text, or clean a recording."""
    from autograd_core.cli import _predict

    _predict.run(run, given, device, as_json, out=out, seed=seed)


@app.command()
def runs(
    folder: Annotated[
        Path, typer.Argument(parser=_parsers.path, help="The folder that the runs are in.")
    ] = Path("runs"),
) -> None:
    """List runs, with how far each has come and its score."""
    from autograd_core.cli import _runs

    _runs.run(folder)


@app.command(epilog=_bench_commands.SEE_ALSO)
def bench(
    workloads: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[WORKLOAD]...",
            help="standard (the default: mlp, tiny, cnn, resnet, gpt, lstm, spectral, add, "
            "import), inference (resnet18-infer, gpt2-generate), variants (such as mlp-odd and "
            "conv-5x5), large (gpt2, resnet50), all, any of their members, or your own step as "
            "FILE.py:FUNCTION.",
        ),
    ] = None,
    backends: Backends = None,
    device: Annotated[
        str | None, typer.Option(help="cpu, cuda or a plug-in: time that device's backends alone.")
    ] = None,
    modes: Annotated[
        list[str] | None,
        typer.Option("--mode", metavar="NAMES", help="eager, compiled, or both with a comma."),
    ] = None,
    peers: Annotated[
        bool, typer.Option("--peers", help="Add PyTorch and JAX, where they are installed.")
    ] = False,
    torch_compile: Annotated[
        bool,
        typer.Option("--torch-compile", help="Add the peers and torch.compile."),
    ] = False,
    only: Only = None,
    dtype: Annotated[
        str | None,
        typer.Option(help="float32 or float64; or float16 or bfloat16, for mixed precision."),
    ] = None,
    threads: Threads = None,
    batch_size: Annotated[int | None, typer.Option(min=1, help="For every workload.")] = None,
    scale_batch: ScaleBatch = 1,
    scale_depth: ScaleDepth = 1,
    cold: Annotated[bool, typer.Option(help="Also time a start with no kernels built.")] = True,
    budget: Annotated[
        int | None,
        typer.Option(min=1, metavar="SECONDS", help="End in this time, without those too slow."),
    ] = None,
    json_file: JsonFile = None,
    markdown_file: MarkdownFile = None,
    html_file: HtmlFile = None,
) -> None:
    """Time training and inference on each backend, eager and compiled."""
    from autograd_core.benchmarks.workloads import Scale
    from autograd_core.cli import _bench
    from autograd_core.cli._bench_choice import Lineup
    from autograd_core.cli._bench_output import Output

    _bench.run(
        workloads or [],
        Lineup(backends or (), device, modes or (), peers, torch_compile, only or (), threads),
        Output(json_file, markdown_file, html_file),
        scale=Scale(scale_batch, scale_depth, batch_size),
        dtype=dtype,
        cold_starts=cold,
        budget_seconds=budget,
    )


_bench_commands.add_to(app)


@app.command()
def check(
    device: Annotated[str, typer.Option(help=_DEVICES)] = "auto",
    as_json: Annotated[
        bool, typer.Option("--json", help="End with the findings as one line of JSON.")
    ] = False,
) -> None:
    """Compare every fast kernel of a device with the generic path."""
    from autograd_core.cli import _check

    _check.run(device, as_json)


@app.command()
def info() -> None:
    """Show versions, devices and the compiler, and why a backend is not usable."""
    from autograd_core.cli import _info

    _info.run()
