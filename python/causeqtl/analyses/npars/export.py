"""Every triplet above a level of evidence, streamed to a Parquet file."""

from contextlib import ExitStack
from pathlib import Path

import numpy as np

from causeqtl import _core
from causeqtl.analyses.npars import tables, tasks
from causeqtl.analyses.npars.settings import ExportSettings
from causeqtl.base.errors import InputError
from causeqtl.base.files import written_whole
from causeqtl.base.settings import with_keywords
from causeqtl.cohort.preparation import prepare
from causeqtl.cohort.selection import select
from causeqtl.execution.runtime import Runtime
from causeqtl.results.wording.checks import announce
from causeqtl.study import Study
from causeqtl.triplets.data import triplet_data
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

    path, runtime = Path(settings.output).expanduser(), Runtime(settings.threads, settings.progress)
    if path.exists() and not settings.force:
        raise InputError(f"{path} exists. Choose a new name, or use --force (force=True).")
    (prepared,) = prepare(select(study, settings), [study.trait(settings.phenotype)], runtime)
    data = triplet_data(prepared, settings, settings.seed)
    announce(data.prepared)
    shared = tasks.Shared.of(data)
    blocks = tasks.snp_blocks(data, TRIPLETS_PER_BLOCK // len(data.prepared.genes))

    written, writer = 0, None
    with runtime.stage("Writing") as stage, written_whole(path) as partial, ExitStack() as files:
        for number, block in enumerate(blocks):
            near, snps = shared.near(block, runtime.job()), block.loci
            (part,) = near.each_trait(data.calls.part(snps.start, len(snps)))
            found = _core.triplets_above(
                part, settings.min_evidence, settings.phi_lambda, stage.job(number, len(blocks))
            )
            found |= {"snp": found["snp"] + snps.start, "gene": near.rows[found["gene"]]}
            no_rounds = Tally.start(found["evidence"], np.empty(0))
            table = tables.triplet_table(data, found, no_rounds, settings.cis_window)
            table = table.drop(columns=["rank", "mediator", "p_fwer", "q_value", "proxies"])
            types = {"i": arrow.int64(), "f": arrow.float64()}
            schema = arrow.schema(
                [(c, types.get(t.kind, arrow.string())) for c, t in table.dtypes.items()]
            )
            writer = writer or files.enter_context(parquet.ParquetWriter(partial, schema))
            writer.write_table(arrow.Table.from_pandas(table, schema, preserve_index=False))
            written += len(table)
    return written
