"""The `pypyip` command."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import pypyip_jax as pp

CACHE_VARIABLE_HELP = "Compiled code is cached in the user's cache folder, or in JAX_COMPILATION_CACHE_DIR."

app = typer.Typer(
    help="Bayesian community detection with the PYP-IP model.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

File = Annotated[str, Argument(help="A CSV or TSV edge list or matrix, or the name lesmis.", metavar="FILE")]
Directed = Annotated[bool | None, Option("--directed/--undirected", help="An edge list is undirected by default.")]
Weight = Annotated[str | None, Option(help="The column of weights, or true for a matrix's values.", metavar="COLUMN")]
Layer = Annotated[str | None, Option(help="The column of each link's kind or time slice.", metavar="COLUMN")]
Source = Annotated[str | None, Option(help="The column of sources.", metavar="COLUMN")]
Target = Annotated[str | None, Option(help="The column of targets.", metavar="COLUMN")]
Header = Annotated[bool | None, Option("--header/--no-header", help="Whether the first row holds titles.")]
Layout = Annotated[str | None, Option(help="Needed only where a table could be either.", metavar="edges|matrix")]
TwoMode = Annotated[
    bool | None, Option("--two-mode", help="The two sides are different vertices, even under one name.")
]
SelfLoops = Annotated[bool, Option(help="Keep or drop links from a vertex to itself.")]


@app.command(epilog=CACHE_VARIABLE_HELP)
def fit(
    context: typer.Context,
    network: File,
    out: Annotated[Path | None, Option(help="A folder for communities.csv and summary.json.", metavar="DIR")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace other results in that folder.")] = False,
    seed: Annotated[int, Option(help="The same seed gives the same result.")] = 0,
    chains: Annotated[int | None, Option(help="By default 4 to 8.")] = None,
    draws: Annotated[int | None, Option(help="Of each chain; 0 finds the best partition alone.")] = None,
    warmup: Annotated[int | None, Option(help="Sweeps before the first draw; by default half the draws.")] = None,
    model: Annotated[str, Option(help="PYP-IP as published.", metavar="paper")] = "paper",
    start: Annotated[str, Option(help="Where each chain starts.", metavar="search|random")] = "search",
    hyperparameter_kernel: Annotated[
        str, Option(help="For alpha, theta and beta.", metavar="slice|nuts|hmc")
    ] = "slice",
    device: Annotated[str | None, Option(help="By default a GPU for all but small fits.", metavar="cpu|gpu")] = None,
    direction: Annotated[str, Option(help="Which arcs of a vertex are its evidence.", metavar="both|out|in")] = "both",
    weight_as: Annotated[str, Option(help="How weights enter the model.", metavar="classes|counts")] = "classes",
    directed: Directed = None,
    weight: Weight = None,
    layer: Layer = None,
    source: Source = None,
    target: Target = None,
    header: Header = None,
    layout: Layout = None,
    two_mode: TwoMode = None,
    self_loops: SelfLoops = True,
    progress: Annotated[bool, Option(help="Show progress on standard error.")] = True,
) -> None:
    """Find the communities of a network, and print a summary."""
    _cache_compiled_code()
    with _one_message():
        _print(pp.fit(**_arguments(context)))


@app.command()
def info(
    context: typer.Context,
    network: File,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    directed: Directed = None,
    weight: Weight = None,
    layer: Layer = None,
    source: Source = None,
    target: Target = None,
    header: Header = None,
    layout: Layout = None,
    two_mode: TwoMode = None,
    self_loops: SelfLoops = True,
) -> None:
    """Say how a file is read."""
    with _one_message():
        read = pp.read_network(**{name: value for name, value in _arguments(context).items() if name != "as_json"})
        _print(json.dumps(read.facts, indent=2) if as_json else read)


def _arguments(context: typer.Context) -> dict[str, Any]:
    """The command's options, which have the names of Python's."""
    weight = context.params["weight"]
    return context.params | {"weight": True if str(weight).lower() == "true" else weight}


def _print(result: object) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    print(str(result).encode(encoding, "backslashreplace").decode(encoding))


@contextmanager
def _one_message() -> Iterator[None]:
    try:
        yield
    except pp.InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        raise typer.Exit(1) from None


def _cache_compiled_code() -> None:
    import warnings

    import jax
    import platformdirs

    if jax.config.values["jax_compilation_cache_dir"] is None:
        jax.config.update("jax_compilation_cache_dir", platformdirs.user_cache_dir("pypyip-jax"))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    # A cache that cannot be used only costs time.
    warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache")
