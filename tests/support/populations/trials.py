"""Try the defaults on one population: false findings, needless safeguards, power and intervals."""

import causeqtl as cq
from support.populations import POPULATIONS, Planted, plant

QUICK = {"permutations": 99, "threads": 1, "progress": False}
SAFEGUARDS = "kinship stratify adjust_for_sex drop_duplicates check_genes check_missing_calls"
UNGUARDED = dict.fromkeys(SAFEGUARDS.split(), False)
# The locus explains so many genomes' worth of variance, for a power of about 0.8 at any size.
SIGNAL = 18
GENES, GENES_WITH_A_LOCUS = 80, 10  # judging a locus's genes would take most of the time


def trial(name: str, seed: int) -> dict[str, float | None]:
    """Runs a null study, one with a typed locus and one with an untyped one.

    A figure is None where it does not apply: relatives and replicates need their safeguards, and a
    locus that was not found has no interval.
    """
    population = POPULATIONS[name](seed)
    design, seeded = population.design, QUICK | {"seed": seed}
    hazard = population.related or population.lines is not None or design.needs_safeguards
    options = seeded | design.for_mediate
    genomes = len(population.samples if population.lines is None else set(population.lines))
    share = SIGNAL * (1.5 if population.calls.ndim == 3 else 1) / genomes
    null = plant(population, seed, genes=GENES).study
    typed, untyped = (
        plant(population, seed, genes=GENES_WITH_A_LOCUS, locus=share, typed=own)
        for own in (True, False)
    )
    without_locus, study = cq.mediate(null, **options), typed.study
    found = _loci_near(typed, cq.mediate(study, **options))
    unguarded = None if hazard else _loci_near(typed, cq.mediate(study, **options, **UNGUARDED))
    counts, given = without_locus.run["counts"], null.covariates.nunique().sum()
    dropped = (without_locus.dropped["kind"] == "sample").sum()
    hotspots = cq.hotspots(null, **seeded, **design.for_hotspots).hotspots
    return {
        "false locus": len(without_locus.loci) > 0,
        "false hotspot": len(hotspots) > int(design.has_hotspot),
        "samples dropped": dropped,
        "covariates added": max(counts["covariate_terms"] - given + null.covariates.shape[1], 0),
        "power": len(found) > 0,
        "power unguarded": None if hazard else len(unguarded) > 0,
        "covers typed": _covers(typed, found),
        "covers untyped": _covers(
            untyped, _loci_near(untyped, cq.mediate(untyped.study, **options))
        ),
    }


def _loci_near(planted: Planted, result):
    return result.loci[result.loci["chromosome"] == planted.chromosome]


def _covers(planted: Planted, loci) -> bool | None:
    """Says whether the interval of the chromosome's strongest locus holds the planted variant."""
    if loci.empty:
        return None
    best = loci.loc[loci["lod"].idxmax()]
    return best["start"] - 1e-6 <= planted.position <= best["end"] + 1e-6


def seeds(name: str, first: int, studies: int) -> range:
    """Gives each population seeds of its own, so that pooled figures are independent."""
    start = first + 1_000_000 * list(POPULATIONS).index(name)
    return range(start, start + studies)
