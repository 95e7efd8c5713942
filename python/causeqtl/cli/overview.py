"""The list of commands, which is shown without importing any analysis."""

from typing import Annotated

import typer

from causeqtl.base.version import VERSION

COMMANDS = {
    "demo": "Find the mediators in a simulated study.",
    "mediate": "Find a trait's loci, and the gene behind each.",
    "npars": "Find small networks of SNPs and genes around a trait.",
    "network": "Infer which SNPs and genes regulate each gene.",
    "hotspots": "Find the loci with many eQTLs, and their drivers.",
    "export-triplets": "Write every triplet above a level of evidence.",
    "simulate": "Make up a study with a known network.",
    "reproduce": "Repeat the figures of the nPARS or the IAL paper.",
    "dose-response": "Turn responses to several doses into one trait.",
    "report": "Rebuild report.html from a result folder alone.",
    "plot": "Draw one of a result's plots into a file.",
    "workbook": "Write a result's tables as one Excel workbook.",
    "validate": "Score the same graphs here and in R's deal.",
}


def without_commands() -> typer.Typer:
    """Makes the program, with the options that come before a command."""
    app = typer.Typer(
        help="Causal SNP → gene → phenotype networks from genotypes, gene expression and a trait.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(_options)
    return app


def overview() -> typer.Typer:
    """Makes the program for a line that names no command. It only lists them."""
    app = without_commands()
    for name, summary in COMMANDS.items():
        app.command(name, help=summary)(lambda: None)
    return app


def _show_version(asked: bool) -> None:
    if asked:
        print(f"causeqtl {VERSION}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass
