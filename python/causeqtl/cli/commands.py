"""The subcommands."""

import warnings
from itertools import zip_longest
from pathlib import Path
from typing import Annotated, Any

import typer

import causeqtl as cq
from causeqtl.cli.mirror import call, keywords_of, mirrors
from causeqtl.results.folder import REPORT
from causeqtl.triplets.summary import edge_texts

app = typer.Typer(
    help=cq.__doc__,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

_OUTPUT = typer.Option("--output", "-o", help="The folder for the results.")
Output = Annotated[Path, _OUTPUT]
Force = Annotated[bool, typer.Option("--force", help="Replace another run in that folder.")]


def _show_version(asked: bool) -> None:
    if asked:
        print(f"causeqtl {cq.__version__}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


@app.command()
def demo(output: Annotated[Path | None, _OUTPUT] = None, force: Force = False) -> None:
    """Run nPARS on a simulated study, and compare the result with the planted network."""
    simulation = cq.simulate("two_path")
    result = cq.npars(simulation.study)
    recovered = result.edges[result.edges["network"] == 1]
    print(f"Simulated: {simulation.study}\n\n{result.summary()}\n")
    columns = (
        ["Planted", *sorted(edge_texts(simulation.edges, {}))],
        ["Recovered (network 1)", *sorted(edge_texts(recovered, {}))],
    )
    for planted, found in zip_longest(*columns, fillvalue=""):
        print(f"{planted:<14}{found}")
    recovery = simulation.score(recovered)
    print(f"\nEdge sensitivity {recovery.tpr:.2f}, false discovery rate {recovery.fdr:.2f}")
    if output:
        _save(result, output, force)


_SCHEDULER = {"client": "scheduler"}
_OWN = ["study", "output", "force"]


@app.command()
@mirrors(*keywords_of(cq.Study), *keywords_of(cq.npars, skip=_OWN, rename=_SCHEDULER))
def npars(output: Output, force: Force = False, **options: Any) -> None:
    """Rank SNP-gene-phenotype triplets, and reassemble the best into networks."""
    study, names = call(cq.Study, options), options["phenotype"] or [None]
    if len(names) == 1 and ("," not in (names[0] or "") or names[0] in study.phenotypes):
        options["phenotype"] = names[0]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Interrupted")  # the summary says so
        own = {"output": output, "force": force, "client": options["scheduler"]}
        found = call(cq.npars, options | own, study)
    results = list(found.values()) if isinstance(found, dict) else [found]
    for result in results:
        _write_report(result)
    print("\n\n".join(result.summary() for result in results))
    if any(result.run["interrupted"] for result in results):
        raise typer.Exit(130)


@app.command()
@mirrors(*keywords_of(cq.Study), *keywords_of(cq.export_triplets, skip=_OWN))
def export_triplets(
    output: Annotated[Path, typer.Option("--output", "-o", help="The Parquet file.")],
    force: Annotated[bool, typer.Option("--force", help="Replace that file.")] = False,
    **options: Any,
) -> None:
    """Stream every triplet above a level of evidence to a Parquet file."""
    count = call(cq.export_triplets, options | {"force": force}, call(cq.Study, options), output)
    print(f"{count:,} triplets are in {output}")


# --genes is the annotation, as it is for Study.
_SELECTIONS = {"genes": "select_genes", "snps": "select_snps", **_SCHEDULER}


@app.command()
@mirrors(
    *keywords_of(cq.Study, skip=["phenotypes"]),
    *keywords_of(cq.network, skip=_OWN, rename=_SELECTIONS),
)
def network(output: Output, force: Force = False, **options: Any) -> None:
    """Infer which SNPs and which other genes regulate each gene."""
    study = call(cq.Study, options)
    selections = {keyword: options[option] for keyword, option in _SELECTIONS.items()}
    result = call(cq.network, options | selections | {"output": output, "force": force}, study)
    _write_report(result)
    print(result.summary())


@app.command()
@mirrors(*keywords_of(cq.simulate))
def simulate(output: Output, force: Force = False, **options: Any) -> None:
    """Write a simulated study, and the network planted in it."""
    simulation = call(cq.simulate, options)
    _save(simulation, output, force)
    print(f"{simulation.study}, with {len(simulation.edges)} planted edges")


@app.command()
@mirrors(*keywords_of(cq.dose_response_area))
def dose_response(**options: Any) -> None:
    """Print each sample's area under the log-dose response curve, as a phenotype file."""
    table = call(cq.dose_response_area, options).reset_index()
    print(table.to_csv(index=False, lineterminator="\n", na_rep="NA"), end="")


@app.command()
def report(folder: Annotated[Path, typer.Argument(help="A result folder.")]) -> None:
    """Rebuild report.html from a result folder alone."""
    _write_report(cq.load(folder))


@app.command()
def validate(
    result: Annotated[
        Path | None, typer.Argument(help="An nPARS result folder. Without it, simulated data.")
    ] = None,
    top: Annotated[int, typer.Option(help="How many of the result's networks to check.")] = 20,
    seed: Annotated[int, typer.Option(help="For the simulated data.")] = 0,
) -> None:
    """Score the same graphs here and in R's deal, and report the largest difference."""
    import causeqtl_r

    validation = causeqtl_r.validate(result, top=top, seed=seed)
    print(validation)
    raise typer.Exit(0 if validation.passed else 1)


def _save(result: cq.Result | cq.Simulation, output: Path, force: bool) -> None:
    result.save(output, force)
    typer.echo(f"Saved in {output}", err=True)
    if isinstance(result, cq.Result):
        _write_report(result)


def _write_report(result: cq.Result) -> None:
    assert result.folder is not None
    result.report(result.folder / REPORT)
    typer.echo(f"The report is {result.folder / REPORT}", err=True)
