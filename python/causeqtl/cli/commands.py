"""The subcommands."""

import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from causeqtl.analyses import ANALYSES, load
from causeqtl.analyses.mediation.api import mediate
from causeqtl.analyses.npars.dose_response import Responses, dose_response_area
from causeqtl.analyses.npars.export import export_triplets
from causeqtl.analyses.npars.settings import ExportSettings
from causeqtl.base import checks
from causeqtl.base.errors import InputError
from causeqtl.base.settings import About, FilePath, declared, settings
from causeqtl.cli.options import Given, add_command
from causeqtl.cli.overview import COMMANDS, without_commands
from causeqtl.formats.choices import with_choices
from causeqtl.formats.settings import Inputs
from causeqtl.papers.api import EXPERIMENTS, ReproduceSettings, reproduce
from causeqtl.results.folder import REPORT
from causeqtl.results.result import Result
from causeqtl.results.workbook import is_workbook
from causeqtl.simulation.api import SimulationSettings, simulate
from causeqtl.study import Study

# These tables are settings of an analysis, and not inputs of the study.
_ANALYSIS_TABLES = ("gwas", "kinship", "families", "gene_weights")

app = without_commands()


def _command(function: Callable[..., None]) -> Callable[..., None]:
    return app.command(help=COMMANDS[function.__name__])(function)


@_command
def demo(
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A folder for the results.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace another run there.")] = False,
    keep_data: Annotated[
        bool, typer.Option("--keep-data", help="Save the samples' rows too.")
    ] = False,
) -> None:
    simulation = simulate("two_loci")
    result = mediate(simulation.study, output=output, force=force, keep_data=keep_data)
    planted = ", ".join(f"{edge.source} → {edge.target}" for edge in simulation.edges.itertuples())
    print(f"Simulated: {simulation.study}\nPlanted: {planted}\n\n{result.summary()}")
    if output:
        typer.echo(f"The report is {output / REPORT}", err=True)


def _study(inputs: Given, given: Given) -> Study:
    """Makes the study. Choices of --read that concern an analysis's tables go into `given`."""
    analysis_tables = {role: given[role] for role in _ANALYSIS_TABLES if role in given}
    read_choices = checks.names(inputs.get("read") or [])
    for_analysis = [
        choice for choice in read_choices if choice.partition(".")[0] in analysis_tables
    ]
    tables = with_choices(analysis_tables, (), for_analysis, None)
    given.update({role: table for role, table in tables.items() if table.choices})
    inputs["read"] = [choice for choice in read_choices if choice not in for_analysis]
    return Study(**inputs)


def _as_list(results: Result | dict[str, Result]) -> list[Result]:
    """Lists the results of an analysis, which returns one, or one for each trait."""
    return list(results.values()) if isinstance(results, dict) else [results]


def _analyse(analysis: Callable[..., Any], inputs: Given, given: Given) -> None:
    study = _study(inputs, given)
    trait_names = given.get("phenotype")
    if isinstance(trait_names, list) and ",".join(trait_names) in study.phenotypes:
        given["phenotype"] = ",".join(trait_names)  # it was one name, with a comma in it
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Interrupted")  # the summary says so
        results = _as_list(analysis(study, **given))
    print("\n\n".join(result.summary() for result in results))
    if any(result.run.get("interrupted") for result in results):
        raise typer.Exit(130)


def _export(inputs: Given, given: Given) -> None:
    study = _study(inputs, given)
    written = export_triplets(study, **given)
    print(f"{written:,} triplets are in {given['output']}")


@settings
class _StudyFolder:
    output: Annotated[FilePath, About("The folder for the study's files.")]
    force: Annotated[bool, About("Replace files of the same names there.")] = False


def _simulate(design: Given, place: Given) -> None:
    simulation = simulate(**design)
    simulation.save(place["output"], place.get("force", False))
    typer.echo(f"Saved in {place['output']}", err=True)
    print(f"{simulation.study}, with {len(simulation.edges)} planted edges")


def _dose_response(given: Given) -> None:
    table = dose_response_area(**given).reset_index()
    print(table.to_csv(index=False, lineterminator="\n", na_rep="NA"), end="")


def _reproduce(given: Given) -> None:
    recovery = reproduce(**given)
    measures = recovery.drop(columns=EXPERIMENTS[given["paper"]].factors())
    print(measures.groupby("method", sort=False).mean().round(3).to_string(index_names=False))
    typer.echo(f"The table and the figures are in {given['output']}", err=True)


def _add_analysis(function: Callable[..., Any]) -> None:
    settings_class = vars(function)["settings"]
    unused_inputs = [] if "phenotype" in declared(settings_class) else ["phenotypes"]
    add_command(
        app,
        function.__name__,
        [Inputs, settings_class],
        partial(_analyse, function),
        skip=unused_inputs,
    )


for _analysis in ANALYSES:
    if _analysis.command is not None:
        _add_analysis(_analysis.command)
add_command(app, "export-triplets", [Inputs, ExportSettings], _export)
add_command(app, "simulate", [SimulationSettings, _StudyFolder], _simulate)
add_command(app, "reproduce", [ReproduceSettings], _reproduce)
add_command(app, "dose-response", [Responses], _dose_response)


@_command
def report(folder: Annotated[Path, typer.Argument(help="A result folder.")]) -> None:
    for result in _as_list(load(folder)):
        path = (result.folder or folder) / REPORT
        result.report(path)
        typer.echo(f"The report is {path}", err=True)


def _one_result(folder: Path) -> Result:
    results = _as_list(load(folder))
    if len(results) > 1:
        raise InputError(f"{folder} has a subfolder for each trait. Name one: {results[0].folder}.")
    return results[0]


@_command
def plot(
    folder: Annotated[Path, typer.Argument(help="A result folder.")],
    kind: Annotated[str, typer.Argument(help="Such as region, locus, gene or network.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="A PDF, SVG or PNG file.")],
    trait: Annotated[str | None, typer.Option(help="In a result of several traits.")] = None,
    locus: Annotated[int | None, typer.Option(help="Its number.")] = None,
    hotspot: Annotated[int | None, typer.Option(help="Its number.")] = None,
    gene: Annotated[str | None, typer.Option(help="An ID or a symbol.")] = None,
    genes: Annotated[
        str | None, typer.Option(help="Whose eQTLs a region shows. Part several with commas.")
    ] = None,
    start: Annotated[float | None, typer.Option(help="Of a region, in bp or cM.")] = None,
    end: Annotated[float | None, typer.Option(help="Of a region, in bp or cM.")] = None,
    rank: Annotated[int | None, typer.Option(help="Of a triplet.")] = None,
    network: Annotated[str | None, typer.Option(help="Its rank, or consensus.")] = None,
    max_nodes: Annotated[int | None, typer.Option(help="Of a neighbourhood.")] = None,
) -> None:
    options = {
        "trait": trait,
        "locus": locus,
        "hotspot": hotspot,
        "gene": gene,
        "genes": genes and genes.split(","),
        "start": start,
        "end": end,
        "rank": rank,
        "network": int(network) if network and network.isdecimal() else network,
        "max_nodes": max_nodes,
    }
    given = {name: value for name, value in options.items() if value is not None}
    figure = _one_result(folder).plot(kind, **given)

    from causeqtl.render.style import save

    save(figure, output)
    typer.echo(f"The plot is {output}", err=True)


@_command
def workbook(
    folder: Annotated[Path, typer.Argument(help="A result folder.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The file, such as table.xlsx.")],
    force: Annotated[bool, typer.Option("--force", help="Replace that file.")] = False,
) -> None:
    if not is_workbook(output):
        raise InputError(f"The name of a workbook must end in .xlsx, and {output} does not.")
    _one_result(folder).save(output, force)
    typer.echo(f"The workbook is {output}", err=True)


@_command
def validate(
    result: Annotated[
        Path | None, typer.Argument(help="An nPARS result folder. Without it, simulated data.")
    ] = None,
    top: Annotated[int, typer.Option(help="How many of the result's networks to check.")] = 20,
    seed: Annotated[int, typer.Option(help="For the simulated data.")] = 0,
) -> None:
    import causeqtl_r

    validation = causeqtl_r.validate(result, top=top, seed=seed)
    print(validation)
    raise typer.Exit(0 if validation.passed else 1)
