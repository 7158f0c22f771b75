"""The commands below `bench`, and the options that they share with it."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from autograd_core.cli import _parsers

JsonFile = Annotated[
    Path | None,
    typer.Option(
        "--json",
        parser=_parsers.path,
        metavar="FILE",
        help="Save every figure, for compare and report.",
    ),
]
MarkdownFile = Annotated[
    Path | None,
    typer.Option(
        "--markdown", parser=_parsers.path, metavar="FILE", help="Write the tables as Markdown."
    ),
]
HtmlFile = Annotated[
    Path | None,
    typer.Option(
        "--html", parser=_parsers.path, metavar="FILE", help="Write one page with charts."
    ),
]
Only = Annotated[
    list[str] | None,
    typer.Option("--only", metavar="NAMES", help="Time only these contenders, as in native,torch."),
]
Backends = Annotated[
    list[str] | None,
    typer.Option(
        "--backend", metavar="NAMES", help="Of native, numpy, cuda, cupy and the plug-ins."
    ),
]
Threads = Annotated[
    int | None,
    typer.Option(min=1, max=256, help="For every contender.", show_default="each library's own"),
]
_Peers = Annotated[bool, typer.Option("--peers", help="Add PyTorch, if it is installed.")]
ScaleBatch = Annotated[int, typer.Option(min=1, help="Multiply each batch size by this.")]
ScaleDepth = Annotated[int, typer.Option(min=1, help="Multiply each depth by this.")]

SEE_ALSO = (
    "See also `bench ops` (single operators), `bench scaling` (several ranks), `bench compare` "
    "(two saved runs) and `bench report` (one saved run). Each has its own --help."
)


class TwoWordGroup(TyperGroup):
    """Finds commands such as `bench ops`. As a group, `bench` could take no arguments itself."""

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name = " ".join(args[:2]).lower()
        if args[1:] and name in self.commands:
            args = [name, *args[2:]]
        return super().resolve_command(ctx, args)


def ops(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[OP]...", help="By default, all forty.")
    ] = None,
    backends: Backends = None,
    device: Annotated[str | None, typer.Option(help="cpu, cuda or a plug-in.")] = None,
    peers: _Peers = False,
    only: Only = None,
    threads: Threads = None,
    json_file: JsonFile = None,
    markdown_file: MarkdownFile = None,
    html_file: HtmlFile = None,
) -> None:
    """Time single operators, forward and backward."""
    from autograd_core.cli import _bench_ops
    from autograd_core.cli._bench_choice import Lineup
    from autograd_core.cli._bench_output import Output

    lineup = Lineup(backends or (), device, peers=peers, only=only or (), threads=threads)
    _bench_ops.run(names or [], lineup, Output(json_file, markdown_file, html_file))


def scaling(
    workloads: Annotated[
        list[str] | None, typer.Argument(metavar="[WORKLOAD]...", help="By default, resnet.")
    ] = None,
    backends: Annotated[
        list[str] | None, typer.Option("--backend", metavar="NAMES", help="Of native and numpy.")
    ] = None,
    peers: _Peers = False,
    only: Only = None,
    threads: Annotated[int, typer.Option(min=1, max=256, help="For each rank.")] = 1,
    scale_batch: ScaleBatch = 1,
    scale_depth: ScaleDepth = 1,
    json_file: JsonFile = None,
    markdown_file: MarkdownFile = None,
    html_file: HtmlFile = None,
) -> None:
    """Time two ranks against one, on the CPU."""
    from autograd_core.benchmarks.workloads import Scale
    from autograd_core.cli import _bench_scaling
    from autograd_core.cli._bench_choice import Lineup
    from autograd_core.cli._bench_output import Output

    output = Output(json_file, markdown_file, html_file)
    lineup = Lineup(backends or (), "cpu", peers=peers, only=only or (), threads=threads)
    _bench_scaling.run(workloads or [], lineup, output, Scale(scale_batch, scale_depth))


def compare(
    old: Annotated[
        Path,
        typer.Argument(parser=_parsers.path, metavar="OLD", help="The baseline, saved by --json."),
    ],
    new: Annotated[
        Path,
        typer.Argument(
            parser=_parsers.path, metavar="NEW", help="A later run of the same command."
        ),
    ],
    threshold: Annotated[
        float, typer.Option(min=0, metavar="PERCENT", help="The least slowdown that counts.")
    ] = 10,
    markdown_file: MarkdownFile = None,
    html_file: HtmlFile = None,
) -> None:
    """Compare two saved runs. Exit with 1 on a slowdown, or 2 if they cannot be compared."""
    from autograd_core.cli import _bench_saved
    from autograd_core.cli._bench_output import Output

    _bench_saved.guard(old, new, threshold, Output(markdown=markdown_file, html=html_file))


def report(
    run: Annotated[
        Path, typer.Argument(parser=_parsers.path, metavar="RUN", help="A file that --json saved.")
    ],
    markdown_file: MarkdownFile = None,
    html_file: HtmlFile = None,
    svg_file: Annotated[
        Path | None,
        typer.Option(
            "--svg", parser=_parsers.path, metavar="FILE", help="Write the first chart alone."
        ),
    ] = None,
) -> None:
    """Show a saved run again, in any format."""
    from autograd_core.cli import _bench_saved
    from autograd_core.cli._bench_output import Output

    _bench_saved.report(run, Output(markdown=markdown_file, html=html_file, svg=svg_file))


def add_to(app: typer.Typer) -> None:
    for command in (ops, scaling, compare, report):
        app.command(f"bench {command.__name__}")(command)
