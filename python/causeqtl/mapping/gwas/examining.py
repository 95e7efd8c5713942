"""One locus of a GWAS, examined: its interval, its candidates, and its part of each table."""

from dataclasses import dataclass

import numpy as np

from causeqtl.base.arrays import Floats
from causeqtl.base.constants import NORMAL_QUANTILE
from causeqtl.data.columns import one_row
from causeqtl.data.genome_map import LINKED
from causeqtl.mapping.fine_mapping import (
    Competitors,
    FineMapping,
    competitors,
    nearby,
)
from causeqtl.mapping.genes import best_of
from causeqtl.mapping.gwas.harmonising import Gwas
from causeqtl.mapping.gwas.matching import SIGNIFICANT
from causeqtl.mapping.gwas.regions import GwasLocus
from causeqtl.mapping.intervals import Location, locate
from causeqtl.mapping.locus import Locus, Peak, curves, gene_tables, place_columns
from causeqtl.mapping.scanned import ScannedTrait
from causeqtl.mapping.sides import LayerSides
from causeqtl.mapping.summaries import coincidences
from causeqtl.mediation.summaries import Weighed
from causeqtl.stats.effects import ratio_intervals
from causeqtl.stats.scan import PER_LOD

TESTS = 1e6  # the independent ones of a human genome, from which 5e-8 comes (Pe'er et al. 2008)
MHC = "6", 25e6, 34e6  # with its extension, on GRCh37 and GRCh38 alike


def p_genome_wide(squares: Floats | float) -> float:
    from scipy.special import chdtrc

    return float(np.clip(TESTS * chdtrc(1, squares), 1e-300, 1))


@dataclass(frozen=True)
class WeighedLocus:
    """This locus has all its evidence, and waits for the priors that all loci teach."""

    locus: GwasLocus
    location: Location
    layers: list[LayerSides]
    rivals: Competitors
    weighed: Weighed

    @classmethod
    def of(cls, scanned: ScannedTrait, locus: GwasLocus, is_named: bool) -> "WeighedLocus":
        genome, (variants, trait, lead) = (
            scanned.prepared.genome,
            (locus.variants, locus.trait, locus.lead),
        )
        places = [
            locate(
                genome,
                int(variants[np.abs(r).argmax()]),
                variants[r * r >= LINKED],
                trait.signals[own].squares[r * r >= LINKED] / PER_LOD,
            )
            for own, r in zip(trait.focal, locus.correlations, strict=True)
        ]
        ends = [genome.map.positions[lead], *(end for own in places for end in own.span)]
        location = places[0]._replace(span=(min(ends), max(ends)))
        layers = [LayerSides.apart(own, genome.left_out(lead)) for own in scanned.pool.layers]
        rivals = competitors(scanned, lead, nearby(scanned, lead, location), variants, layers)
        features = coincidences(trait, layers, rivals.features, rivals.candidates, variants)
        p_locus = trait.signals[trait.focal[0]].exists if is_named else 1
        # Without the genotypes that were read, since a GWAS may have thousands of loci.
        layers = [own.afresh() for own in layers]
        return cls(
            locus, location, layers, rivals, Weighed(rivals.candidates, features, trait, p_locus)
        )

    def examined(self, scanned: ScannedTrait, gwas: Gwas, kinds: Floats) -> Locus:
        genome, (variants, lead) = scanned.prepared.genome, (self.locus.variants, self.locus.lead)
        layers, judgement = [own.afresh() for own in self.layers], self.weighed.judgement(kinds)
        found = FineMapping(lead, self.location, variants, layers, self.rivals, judgement)
        tables, shown = gene_tables(scanned, found, scanned.tamed)
        own, z = tables["mediators"], gwas.z[tables["mediators"]["variant"]]
        variances = [
            gwas.errors[own["variant"]] ** 2,
            0 * z,
            ((own["eqtl_effect_high"] - own["eqtl_effect"]) / NORMAL_QUANTILE) ** 2,
        ]
        sizes = (
            z * gwas.errors[own["variant"]],
            own["eqtl_effect"],
            np.array(variances),
            NORMAL_QUANTILE,
        )
        own["effect"], own["effect_low"], own["effect_high"] = ratio_intervals(*sizes)

        alone = gwas.z[lead] ** 2
        is_alone = len(self.locus.trait.signals) == len(self.locus.trait.focal)
        tested = alone if is_alone and alone > SIGNIFICANT**2 else self.locus.square
        peak = Peak(lead, tested / PER_LOD, p_genome_wide(tested))
        row, tables["credible_sets"] = place_columns(genome, peak, self.location)
        row |= {"lod": alone / PER_LOD, "lod_tested": peak.lod, "local": False}
        row |= {"effect": gwas.z[lead] * gwas.errors[lead], "standard_error": gwas.errors[lead]}
        tables["loci"] = one_row(row | best_of(tables["genes"]))
        tables["curves"] = curves(
            genome, lead, np.tile(scanned.lods[variants], (2, 1)), variants, shown
        )
        return Locus(peak, tables)
