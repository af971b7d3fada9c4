"""The `pypyip` command."""

import inspect
import json
import logging
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import pypyip_jax as pp
from pypyip_jax.paths import as_path
from pypyip_jax.signals import stopping_at_sigterm

CACHE_VARIABLE_HELP = "Compiled code is cached in the user's cache folder, or in JAX_COMPILATION_CACHE_DIR."
INTERRUPTED = 130

app = typer.Typer(
    help="Bayesian community detection with the PYP-IP model.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

File = Annotated[str, Argument(help="A file, or the name of a dataset such as lesmis.", metavar="FILE")]
Saved = Annotated[Path, Argument(help="A saved fit, or the output folder that holds it.", metavar="FIT")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Seed = Annotated[int, Option(help="The same seed gives the same result.")]
Progress = Annotated[bool, Option(help="Show progress on standard error.")]
Until = Annotated[bool, Option("--until-converged", help="Double the draws until the chains converge.")]
Budget = Annotated[float | None, Option(help="Stop after this long, with the draws so far.", metavar="SECONDS")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace other results there, and edited files.")]
Model = Annotated[str, Option(help="auto chooses among the three.", metavar="auto|assortative|affinity|paper")]
Communities = Annotated[int | None, Option(help="Report this many, by cutting the hierarchy.")]
Chains = Annotated[int | None, Option(help="By default 4 to 8.")]
Draws = Annotated[int | None, Option(help="Of each chain; they adapt by default. 0 only searches.")]
Warmup = Annotated[int | None, Option(help="Sweeps before the first draw; by default half the draws.")]
Out = Annotated[Path | None, Option(help="A folder for the results. Repeat the command to resume.", metavar="DIR")]
LABELS = "A table of vertices and their labels"


def reading(
    directed: Annotated[bool | None, Option("--directed/--undirected", help="By default as the file states.")] = None,
    weight: Annotated[str | None, Option(help="The column of weights, or true or false.", metavar="COLUMN")] = None,
    layer: Annotated[str | None, Option(help="The column of each link's kind or time.", metavar="COLUMN")] = None,
    source: Annotated[str | None, Option(help="The column of sources.", metavar="COLUMN")] = None,
    target: Annotated[str | None, Option(help="The column of targets.", metavar="COLUMN")] = None,
    header: Annotated[bool | None, Option("--header/--no-header", help="Whether the first row holds titles.")] = None,
    layout: Annotated[
        str | None, Option(help="Where a table could be either.", metavar="edges|matrix|adjacency")
    ] = None,
    two_mode: Annotated[bool | None, Option("--two-mode", help="The two sides differ, even under one name.")] = None,
    self_loops: Annotated[bool, Option(help="Keep or drop links from a vertex to itself.")] = True,
    sheet: Annotated[
        str | None, Option(help="The sheet, array or graph, where a file has several.", metavar="NAME")
    ] = None,
    encoding: Annotated[str | None, Option(help="Of a text file, such as cp1250.", metavar="NAME")] = None,
    separator: Annotated[str | None, Option(help="Between the columns of a text file.", metavar="CHARACTER")] = None,
    decimal: Annotated[str | None, Option(help="The decimal mark.", metavar=".|,")] = None,
) -> None:
    """The options of `read_network`."""


def modelling(
    alpha: Annotated[float | None, Option(help="Fix the partition's concentration.")] = None,
    theta: Annotated[float | None, Option(help="Fix its discount; 0 is the Chinese restaurant process.")] = None,
    beta: Annotated[float | None, Option(help="Fix the patterns' concentration, for the paper's model.")] = None,
    beta_in: Annotated[float | None, Option(help="Fix that inside communities, for the affinity model.")] = None,
    mu: Annotated[
        float | None, Option(help="Fix the share of links that go anywhere, for the assortative model.")
    ] = None,
    known: Annotated[Path | None, Option(help=f"{LABELS} to hold.", metavar="FILE")] = None,
    sides_apart: Annotated[bool, Option("--sides-apart", help="No community mixes two-mode data's sides.")] = False,
    direction: Annotated[str, Option(help="Which arcs of a vertex are its evidence.", metavar="both|out|in")] = "both",
    weight_as: Annotated[str, Option(help="How weights enter the model.", metavar="classes|counts")] = "classes",
    device: Annotated[str | None, Option(help="By default a GPU for all but small fits.", metavar="cpu|gpu")] = None,
) -> None:
    """The options that `fit`, `track` and `compare` share."""


def describing(
    attributes: Annotated[
        str | None, Option(help="A table of what is known of the vertices; true for the graph's own.", metavar="FILE")
    ] = None,
    attribute: Annotated[
        list[str] | None, Option(help="Take only this attribute. May be repeated.", metavar="NAME")
    ] = None,
) -> None:
    """The options that make up `attributes`."""


def labelling(
    vertex_column: Annotated[str | None, Option(help="In a table of labels, the vertices.", metavar="COLUMN")] = None,
    label_column: Annotated[str | None, Option(help="In a table of labels, the labels.", metavar="COLUMN")] = None,
    label_side: Annotated[str | None, Option(help="The two-mode side that it labels.", metavar="NAME")] = None,
    label_layout: Annotated[str | None, Option(help="What each row is.", metavar="vertices|communities")] = None,
    label_header: Annotated[bool | None, Option(help="Whether its first row holds titles.")] = None,
    label_sheet: Annotated[str | None, Option(help="Its sheet in a workbook.", metavar="NAME")] = None,
    label_encoding: Annotated[str | None, Option(help="Its encoding.", metavar="NAME")] = None,
    label_separator: Annotated[str | None, Option(help="What parts its columns.", metavar="CHARACTER")] = None,
) -> None:
    """The options of `LabelTable`."""


def taking(*groups: Callable) -> Callable[[Callable], Callable]:
    """A decorator that gives a command the options of these groups, in its `**options`."""

    def decorate(command: Any) -> Callable:
        *own, _ = inspect.signature(command).parameters.values()
        shared = [parameter for group in groups for parameter in inspect.signature(group).parameters.values()]
        command.__signature__ = inspect.Signature([*own, *shared])
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *shared)}
        return command

    return decorate


@app.command(epilog=CACHE_VARIABLE_HELP)
@taking(describing, modelling, reading, labelling)
def fit(
    context: typer.Context,
    network: File,
    out: Out = None,
    overwrite: Overwrite = False,
    seed: Seed = 0,
    model: Model = "auto",
    communities: Communities = None,
    chains: Chains = None,
    draws: Draws = None,
    warmup: Warmup = None,
    until_converged: Until = False,
    time_budget: Budget = None,
    start: Annotated[str, Option(help=f"{LABELS} may start the search.", metavar="search|random|FILE")] = "search",
    split_merge: Annotated[bool, Option(help="Whether chains move many vertices at once.")] = True,
    hyperparameter_kernel: Annotated[str, Option(help="For the hyperparameters.", metavar="slice|nuts|hmc")] = "slice",
    progress: Progress = True,
    coordinator: Annotated[
        str | None, Option(help="Process 0's address, for a fit across hosts.", metavar="HOST:PORT")
    ] = None,
    processes: Annotated[int | None, Option(help="How many take part; by default what the scheduler says.")] = None,
    process_id: Annotated[int | None, Option(help="This one's number, from 0.")] = None,
    **options: Any,
) -> None:
    """Find the communities of a network, and print a summary."""
    with _reporting_errors():
        from pypyip_jax.inference import hosts

        arguments = _arguments(context)
        with hosts.joined(*map(arguments.pop, ("coordinator", "processes", "process_id"))):
            found = pp.fit(**arguments)
            if hosts.is_leader():
                _print(found)


@app.command(epilog=CACHE_VARIABLE_HELP)
@taking(describing, modelling, reading, labelling)
def track(
    context: typer.Context,
    networks: Annotated[
        list[str],
        Argument(help="A network with --layer; or networks or saved fits, from the earliest.", metavar="FILE..."),
    ],
    times: Annotated[
        list[str] | None,
        Option("--time", help="Once for each, in order: a file's time, or a value of --layer.", metavar="NAME"),
    ] = None,
    out: Out = None,
    export: Annotated[
        Path | None, Option(help="An .xlsx file for all tables, or .csv or .parquet for labels.", metavar="FILE")
    ] = None,
    overwrite: Overwrite = False,
    seed: Seed = 0,
    model: Model = "auto",
    communities: Communities = None,
    chains: Chains = None,
    draws: Draws = None,
    warmup: Warmup = None,
    until_converged: Until = False,
    time_budget: Budget = None,
    progress: Progress = True,
    **options: Any,
) -> None:
    """Follow communities through time, and print who moved and what split or merged."""
    with _reporting_errors():
        from pypyip_jax.display.change.export import check_format

        if export:
            check_format(export)
            _check_free(export, overwrite=overwrite)
        arguments: dict[str, Any] = _arguments(context) | {"times": times or None}
        del arguments["networks"], arguments["export"]
        # Saved fits take no options for fitting, so those that were left alone stay out.
        defaults = {option.name: option.default for option in context.command.params}
        given = {name: value for name, value in arguments.items() if value != defaults[name]}
        change = pp.track(networks if len(networks) > 1 else networks[0], **given)
        _print(change)
        if export:
            change.export(export)


@app.command()
@taking(describing, reading, labelling)
def info(context: typer.Context, network: File, as_json: Json = False, **options: Any) -> None:
    """Say how a file is read."""
    with _reporting_errors():
        read = pp.read_network(**_arguments(context))
        _print(json.dumps(read.facts, indent=2) if as_json else read)


@app.command()
@taking(modelling, reading, labelling)
def compare(
    context: typer.Context,
    network: File,
    share: Annotated[float, Option(help="Of the links, to hide in each split.")] = 0.1,
    splits: Annotated[int | None, Option(help="By default 1 to 10, by the network's size.")] = None,
    seed: Seed = 0,
    as_json: Json = False,
    progress: Progress = True,
    **options: Any,
) -> None:
    """Rank the models by the log probability of held-out links."""
    with _reporting_errors():
        table = pp.compare(**_arguments(context))
        _print(table.to_json(orient="index", indent=2) if as_json else table.round(4).to_string())


@app.command()
def extend(
    saved: Saved,
    draws: Annotated[int | None, Option(help="More for each chain; by default finish the run, or double it.")] = None,
    until_converged: Until = False,
    time_budget: Budget = None,
    overwrite: Overwrite = False,
    progress: Progress = True,
) -> None:
    """Resume or lengthen the chains of a saved fit, in place."""
    with _reporting_errors():
        options: Any = {"until_converged": until_converged, "time_budget": time_budget, "progress": progress}
        options["out" if as_path(saved).is_dir() else "checkpoint"] = saved
        _print(pp.load(saved).extend(draws, overwrite=overwrite, **options))


@app.command()
@taking(describing, labelling)
def report(
    context: typer.Context,
    saved: Saved,
    out: Annotated[Path | None, Option(help="By default report.html beside the fit.", metavar="FILE")] = None,
    truth: Annotated[Path | None, Option(help=f"{LABELS} to compare with.", metavar="FILE")] = None,
    overwrite: Overwrite = False,
    **options: Any,
) -> None:
    """Write the report of a saved fit."""
    with _reporting_errors():
        out, arguments, found = out or _report_of(as_path(saved)), _arguments(context), pp.load(saved)
        if arguments["attributes"] is not None:
            found = found.with_attributes(arguments["attributes"])
        found.report(out, truth=arguments["truth"], overwrite=overwrite)
        print(f"Wrote {out}", file=sys.stderr)


@app.command()
def export(
    saved: Saved,
    out: Annotated[Path, Argument(help="A .csv, .parquet, .xlsx, .graphml or .gexf file.", metavar="FILE")],
    table: Annotated[str | None, Option(help="Which table to write.", metavar="NAME")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write the tables of a saved fit, or its graph with the communities."""
    with _reporting_errors():
        _check_free(out, overwrite=overwrite)
        pp.load(saved).export(out, table)


def _check_free(path: Path, *, overwrite: bool) -> None:
    if as_path(path).exists() and not overwrite:
        raise pp.InputError(f"{path} exists. Choose another name, or give --overwrite.")


def _report_of(saved: Path) -> Path:
    """The default path of a saved fit's report, which differs for each fit in a folder."""
    if saved.is_dir():
        return saved / "report.html"
    return saved.with_name("report.html" if saved.stem == "fit" else f"{saved.stem}.report.html")


def _arguments(context: typer.Context) -> dict[str, Any]:
    """A command's options, as keyword arguments of the Python function that it calls."""
    arguments = {name: value for name, value in context.params.items() if name != "as_json"}
    for name in "weight", "attributes":
        if (word := str(arguments.get(name)).lower()) in ("true", "false"):
            arguments[name] = word == "true"
    titles = list(arguments.pop("attribute", None) or ())
    given = {name: arguments.pop(name, None) for name in inspect.signature(labelling).parameters}
    fields = {re.sub("^label_(?!column)|_column$", "", name): given[name] for name in given if given[name] is not None}
    tables = [name for name in ("known", "start", "truth") if arguments.get(name) not in (None, "search", "random")]
    if isinstance(file := arguments.get("attributes"), str):
        own = {} if tables else dict(fields)  # beside a table of labels, they describe that one
        if titles:
            own["label"] = titles
        arguments["attributes"] = pp.LabelTable(file, **own)
    elif fields and not tables:
        raise pp.InputError("The options for a table need one: give --attributes, --known, --start or --truth.")
    elif titles:
        arguments["attributes"] = titles
    return arguments | {name: pp.LabelTable(arguments[name], **fields) for name in tables if fields}


def _print(result: object) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    print(str(result).encode(encoding, "backslashreplace").decode(encoding))


@contextmanager
def _reporting_errors() -> Iterator[None]:
    """Run a command so that a user's mistake ends in one message and exit status 1, with no traceback."""
    logging.getLogger("matplotlib").setLevel(logging.ERROR)  # it remarks on its cache of fonts
    try:
        with stopping_at_sigterm():
            yield
    except pp.InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        raise typer.Exit(1) from None
    except KeyboardInterrupt:
        raise typer.Exit(INTERRUPTED) from None
