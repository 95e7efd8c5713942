"""Every triplet above a level of evidence, streamed to a Parquet file."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from causeqtl import _core
from causeqtl.analyses.npars import tables, tasks
from causeqtl.analyses.npars.settings import ExportSettings
from causeqtl.base.errors import InputError
from causeqtl.base.files import written_whole
from causeqtl.base.settings import with_keywords
from causeqtl.cohort.selection import select
from causeqtl.cohort.unusable import prepare_without_unusable
from causeqtl.execution.runtime import Runtime
from causeqtl.results.wording.checks import announce
from causeqtl.study import Study
from causeqtl.triplets.data import TripletData, triplet_data
from causeqtl.triplets.rounds import Tally

TRIPLETS_PER_BLOCK = 1 << 24  # of which a few in a hundred are connected


@with_keywords(ExportSettings)
def export_triplets(study: Study, settings: ExportSettings) -> int:
    """Streams every triplet above a level of evidence to a Parquet file, unranked and unclumped.

    Returns:
        How many triplets were written.

    Example:
        >>> cq.export_triplets(cq.simulate("two_path").study, "triplets.parquet", min_evidence=8)
        2
    """
    import pyarrow as arrow
    from pyarrow import parquet

    path = Path(settings.output).expanduser()
    runtime = Runtime(settings.threads, settings.progress)
    if path.exists() and not settings.force:
        raise InputError(f"{path} exists. Choose a new name, or use --force (force=True).")
    (prepared,) = prepare_without_unusable(
        select(study, settings), [study.trait(settings.phenotype)], runtime
    )
    data = triplet_data(prepared, settings, settings.seed)
    announce(data.prepared)
    shared = tasks.Shared.of(data)
    blocks = tasks.snp_blocks(data, TRIPLETS_PER_BLOCK // len(data.prepared.genes))

    written = 0
    writer = None  # it is opened at the first block, whose table gives the schema
    with runtime.stage("Writing") as stage, written_whole(path) as partial, ExitStack() as files:
        for number, block in enumerate(blocks):
            snps = block.loci
            near_genes = shared.near(block, runtime.job())
            (block_data,) = near_genes.each_trait(data.calls.part(snps.start, len(snps)))
            job = stage.job(number, len(blocks))
            triplets = _core.triplets_above(
                block_data, settings.min_evidence, settings.phi_lambda, job
            )
            # The core numbers SNPs and genes within the block, and the table within the study.
            triplets["snp"] = triplets["snp"] + snps.start
            triplets["gene"] = near_genes.rows[triplets["gene"]]
            table = _unranked_table(data, triplets, settings.cis_window)
            schema = _arrow_schema(table)
            if writer is None:
                writer = files.enter_context(parquet.ParquetWriter(partial, schema))
            writer.write_table(arrow.Table.from_pandas(table, schema, preserve_index=False))
            written += len(table)
    return written


def _unranked_table(
    data: TripletData, triplets: dict[str, Any], cis_window: float | None
) -> pd.DataFrame:
    """Gives the table of triplets, without the columns that need a ranking or permutations."""
    no_rounds = Tally.start(triplets["evidence"], np.empty(0))
    table = tables.triplet_table(data, triplets, no_rounds, cis_window)
    return table.drop(columns=["rank", "mediator", "p_fwer", "q_value", "proxies"])


def _arrow_schema(table: pd.DataFrame) -> Any:
    """States each column's type, which Arrow could not infer from a block without triplets."""
    import pyarrow as arrow

    numeric_types = {"i": arrow.int64(), "f": arrow.float64()}
    return arrow.schema(
        [
            (name, numeric_types.get(dtype.kind, arrow.string()))
            for name, dtype in table.dtypes.items()
        ]
    )
