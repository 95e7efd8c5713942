"""The public functions `scan` and `npars`."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any, overload

import pandas as pd

from causeqtl import checks
from causeqtl.engine import Engine
from causeqtl.errors import InputError
from causeqtl.inputs.relatives import Relatives
from causeqtl.inputs.sources import TableLike
from causeqtl.results.base import describe_run
from causeqtl.results.checkpoint import Checkpoint
from causeqtl.results.workspace import Workspace
from causeqtl.runtime import Runtime
from causeqtl.study import Study, require_study
from causeqtl.triplets.analysis import Analysis
from causeqtl.triplets.permutation import MOST_ROUNDS
from causeqtl.triplets.prepare import prepare, share_samples
from causeqtl.triplets.result import NparsResult
from causeqtl.triplets.settings import MOST_REASSEMBLED, Settings


def scan(
    study: Study,
    phenotype: str | Sequence[str] | None = None,
    top: int = 100,
    *,
    as_published: bool = False,
    permutations: int = 0,
    families: "TableLike | None" = None,
    kinship: "TableLike | bool | None" = None,
    seed: int = 0,
    client: Any = None,
    threads: int | None = None,
    progress: bool | None = None,
    **settings: Any,
) -> pd.DataFrame:
    """The `top` triplets alone: the first two steps of `npars`, whose other settings it takes."""
    top = checks.whole_number("top", top, 1, 10**9)
    rounds = checks.whole_number("permutations", permutations, 0, MOST_ROUNDS)
    resolved, runtime = Settings.resolve(as_published, **settings), Runtime(threads, progress)
    relatives = Relatives.read(require_study(study), families, kinship)
    names, seed = _names(study, phenotype), checks.seed(seed)
    found: dict[str, pd.DataFrame] = {}
    with Engine.open(runtime, client) as engine:
        for group, analysis in _analyses(study, names, resolved, relatives, top, seed, engine):
            analysis.permute(rounds)
            found |= {name: analysis.triplets(trait) for trait, name in enumerate(group)}
    return pd.concat([found[name] for name in names if name in found], ignore_index=True)


@overload
def npars(
    study: Study, phenotype: str | None = None, k1: int = ..., k2: int = ..., **settings: Any
) -> NparsResult: ...
@overload
def npars(
    study: Study, phenotype: list[str], k1: int = ..., k2: int = ..., **settings: Any
) -> dict[str, NparsResult]: ...
def npars(  # type: ignore[misc]
    study: Study,
    phenotype: str | Sequence[str] | None = None,
    k1: int = 100,
    k2: int = 20,
    *,
    as_published: bool = False,
    permutations: int = 100,
    bootstraps: int = 100,
    families: "TableLike | None" = None,
    kinship: "TableLike | bool | None" = None,
    max_nodes: int = 5,
    intermediates_only: bool = False,
    transform: str | None = None,
    structures: Sequence[str] | None = None,
    rank_by: str | None = None,
    phi_lambda: float = 0.5,
    clump: bool | None = None,
    snp_edges: bool | None = None,
    networks_per_gene: int | None = None,
    max_missing: float = 0.3,
    min_maf: float | None = None,
    cis_window: float | None = None,
    output: "str | os.PathLike[str] | None" = None,
    force: bool = False,
    seed: int = 0,
    client: Any = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> NparsResult | dict[str, NparsResult]:
    """Scores every SNP-gene-phenotype triplet, and reassembles the best into networks.

    Args:
        study: The data.
        phenotype: A column of the phenotypes, or a gene. Optional if there is only one column.
            Several share their scans, and each gets a result of its own.
        k1: How many triplets to select.
        k2: How many networks to report.
        as_published: Use the paper's choices for every setting not given.
        permutations: Rounds of shuffled scans, for p_fwer and q_value. 0 skips them.
        bootstraps: Resamples, for the support of each edge. 0 skips them.
        families: Each sample's family, to adjust for and to shuffle within: a column of the
            covariates or phenotypes, a table, or a PLINK fam file.
        kinship: A matrix of samples by samples for a mixed model, or the word genotypes to
            compute one.
        max_nodes: Grow the networks by further triplets, up to this many nodes (5 to 16).
        intermediates_only: Report only networks in which every gene lies on a directed path from
            a SNP to the phenotype.
        transform: Of genes and phenotype: rank_normal, or none (as published).
        structures: Which triplets may be selected, among reactive, converge_phenotype,
            independent, converge_gene, causal and full. All but converge_gene, or all (as
            published).
        rank_by: evidence, or phi (as published).
        phi_lambda: The paper's λ: the weight in phi of the edges into the phenotype.
        clump: Merge a gene's SNPs that carry the same signal. On, or off (as published).
        snp_edges: Allow edges between SNPs. Off, or on (as published).
        networks_per_gene: The most reported networks that one gene may be in: 3, or 0 for no
            limit (as published).
        max_missing: Drop SNPs and genes that are missing in a larger share of samples.
        min_maf: Drop SNPs with a rarer minor allele: 0.05, or 0.1 (as published).
        cis_window: Scan each gene only with the SNPs this near it, in base pairs (or cM).
        output: A folder to save the result in. The run keeps checkpoints there, and resumes
            from them.
        force: Replace another run in that folder.
        seed: For everything random.
        client: A Dask client, or its scheduler's address, for the scans and permutations.
        threads: By default, every processor available.
        progress: Report on standard error. By default, only on a terminal.
    """
    k1 = checks.whole_number("k1", k1, 1, MOST_REASSEMBLED)
    k2 = checks.whole_number("k2", k2, 1, 10**6)
    rounds = checks.whole_number("permutations", permutations, 0, MOST_ROUNDS)
    bootstraps = checks.whole_number("bootstraps", bootstraps, 0, MOST_ROUNDS)
    settings = Settings.resolve(
        as_published,
        transform=transform,
        structures=structures,
        rank_by=rank_by,
        phi_lambda=phi_lambda,
        clump=clump,
        snp_edges=snp_edges,
        networks_per_gene=networks_per_gene,
        max_missing=max_missing,
        min_maf=min_maf,
        cis_window=cis_window,
        max_nodes=max_nodes,
        intermediates_only=intermediates_only,
    )
    runtime = Runtime(threads, progress)
    relatives = Relatives.read(require_study(study), families, kinship)
    names, seed = _names(study, phenotype), checks.seed(seed)
    several = pd.api.types.is_list_like(phenotype)
    sizes = {"k1": k1, "k2": k2, "permutations": rounds, "bootstraps": bootstraps}
    inputs, notes = study.inputs | relatives.inputs, study.notes + relatives.notes
    runs = {
        name: describe_run(
            "npars", {"phenotype": name, **sizes, **asdict(settings)}, seed, inputs, notes
        )
        for name in names
    }
    workspace = None if output is None else Workspace(output, list(runs.values()), several, force)

    results = {}
    with Engine.open(runtime, client) as engine:
        for group, analysis in _analyses(
            study, names, settings, relatives, k1, seed, engine, workspace
        ):
            analysis.reassemble(k2, bootstraps)
            for trait, name in enumerate(group):
                if workspace and rounds:
                    place = workspace.save_unfinished(analysis.result(trait, runs[name]))
                    runtime.say(f"The scan's results are in {place}")
            analysis.permute(rounds)
            for trait, name in enumerate(group):
                results[name] = analysis.result(trait, runs[name])
                if workspace:
                    runtime.say(f"Saved in {workspace.save(results[name])}")
    if workspace and not analysis.interrupted:
        workspace.clear()
    return (
        {name: results[name] for name in names if name in results} if several else results[names[0]]
    )


def _names(study: Study, phenotype: object) -> list[str]:
    if not pd.api.types.is_list_like(phenotype):
        return [study.phenotype(phenotype)[0]]
    if not (names := checks.names(phenotype)):
        raise InputError("The list of phenotypes is empty.")
    return [study.phenotype(name)[0] for name in dict.fromkeys(names)]


def _analyses(
    study: Study,
    names: list[str],
    settings: Settings,
    relatives: Relatives,
    top: int,
    seed: int,
    engine: Engine,
    workspace: Workspace | None = None,
) -> Iterator[tuple[list[str], Analysis]]:
    for number, group in enumerate(share_samples(study, names)):
        with engine.runtime.stage("Preparing"):
            prepared = prepare(study, group, settings, relatives, engine.runtime)
        checkpoint = workspace.checkpoint(number) if workspace else Checkpoint()
        analysis = Analysis(prepared, settings, top, seed, engine, checkpoint)
        yield group, analysis
        if analysis.interrupted:
            return
