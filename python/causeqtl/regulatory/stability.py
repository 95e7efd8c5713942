"""How often each edge returns when the network is fitted again to resampled samples."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from causeqtl.arrays import Columns
from causeqtl.engine import Engine
from causeqtl.regulatory.prepare import Prepared
from causeqtl.regulatory.settings import Settings

Method = Callable[[Prepared, Settings, Engine], Columns]
Key = tuple[bool, int, int]


def with_stability(
    found: Columns, method: Method, prepared: Prepared, settings: Settings, engine: Engine
) -> Columns:
    present: Counter[Key] = Counter()
    directed: Counter[Key] = Counter()
    samples, quiet = len(prepared.cohort.rows), engine.quiet()
    with engine.runtime.stage("Bootstrap") as stage:
        for number in range(settings.bootstraps):
            stage.report(number / settings.bootstraps)
            drawn = np.random.default_rng([settings.seed, number]).integers(samples, size=samples)
            edges = method(prepared.resampled(drawn), settings, quiet)
            keys = _keys(edges)
            present.update(
                {*keys, *((snp, target, source) for snp, source, target in keys if not snp)}
            )
            sure = edges.get("directed", np.ones(len(keys), dtype=bool))
            directed.update(key for key, is_sure in zip(keys, sure, strict=True) if is_sure)
    return found | {
        name: np.array([counts[key] for key in _keys(found)]) / settings.bootstraps
        for name, counts in (("bootstrap", present), ("bootstrap_directed", directed))
    }


def _keys(edges: Columns) -> list[Key]:
    return list(
        zip(*(edges[name].tolist() for name in ("from_snp", "source", "target")), strict=True)
    )
