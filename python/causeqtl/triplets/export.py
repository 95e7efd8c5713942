"""Every triplet above a level of evidence, streamed to a Parquet file."""

import os
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from causeqtl import _core, checks
from causeqtl.errors import InputError, optional_library
from causeqtl.inputs.relatives import Relatives
from causeqtl.inputs.sources import TableLike
from causeqtl.results.folder import written_whole
from causeqtl.runtime import Runtime
from causeqtl.study import Study, require_study
from causeqtl.triplets import tables, tasks
from causeqtl.triplets.permutation import Tally
from causeqtl.triplets.prepare import prepare
from causeqtl.triplets.settings import Settings

TRIPLETS_PER_BLOCK = 1 << 24  # of which a few in a hundred are connected


def export_triplets(
    study: Study,
    output: "str | os.PathLike[str]",
    phenotype: str | None = None,
    min_evidence: float = 5.0,
    *,
    as_published: bool = False,
    families: "TableLike | None" = None,
    kinship: "TableLike | bool | None" = None,
    transform: str | None = None,
    max_missing: float = 0.3,
    min_maf: float | None = None,
    cis_window: float | None = None,
    force: bool = False,
    threads: int | None = None,
    progress: bool | None = None,
) -> int:
    """Writes all triplets above `min_evidence`, unranked and unclumped, and returns how many.

    Args:
        study: The data.
        output: The Parquet file.
        phenotype: A column of the phenotypes, or a gene. Optional if there is only one column.
        min_evidence: 0 gives every connected triplet.
        as_published: As for `npars`.
        families: As for `npars`.
        kinship: As for `npars`.
        transform: As for `npars`.
        max_missing: As for `npars`.
        min_maf: As for `npars`.
        cis_window: As for `npars`.
        force: Replace the file if it exists.
        threads: By default, every processor available.
        progress: Report on standard error. By default, only on a terminal.
    """
    arrow, parquet = (optional_library(name, "Parquet") for name in ("pyarrow", "pyarrow.parquet"))
    lowest, path = checks.number("min_evidence", min_evidence, 0), Path(output).expanduser()
    if path.exists() and not checks.flag("force", force):
        raise InputError(f"{path} exists. Choose a new name, or use --force (force=True).")
    settings = Settings.resolve(
        as_published,
        transform=transform,
        max_missing=max_missing,
        min_maf=min_maf,
        cis_window=cis_window,
    )
    runtime, (name, _) = Runtime(threads, progress), require_study(study).phenotype(phenotype)
    prepared = prepare(study, [name], settings, Relatives.read(study, families, kinship), runtime)
    shared = tasks.Shared.of(prepared, settings, 0, structures=True)
    blocks = tasks.snp_blocks(prepared, TRIPLETS_PER_BLOCK // len(prepared.genes))

    written, writer = 0, None
    with runtime.stage("Writing") as stage, written_whole(path) as partial, ExitStack() as files:
        for number, block in enumerate(blocks):
            near, genes = shared.near(block)
            (data,) = near.each_trait(_core.CallTable(prepared.calls.read(block.start, len(block))))
            found = _core.triplets_above(
                data, lowest, settings.phi_lambda, stage.job(number, len(blocks))
            )
            found |= {"snp": found["snp"] + block.start, "gene": genes[found["gene"]]}
            no_rounds = Tally.start(found["evidence"], np.empty(0))
            table = tables.triplet_table(prepared, found, no_rounds, settings.cis_window)
            table = table.drop(columns=["rank", "mediator", "p_fwer", "q_value", "proxies"])
            types = {"i": arrow.int64(), "f": arrow.float64()}
            schema = arrow.schema(
                [(c, types.get(t.kind, arrow.string())) for c, t in table.dtypes.items()]
            )
            writer = writer or files.enter_context(parquet.ParquetWriter(partial, schema))
            writer.write_table(arrow.Table.from_pandas(table, schema, preserve_index=False))
            written += len(table)
    return written
