"""The settings of `npars`, `scan` and `export_triplets`."""

from dataclasses import KW_ONLY, fields
from typing import Annotated, ClassVar, Literal

from causeqtl import _core
from causeqtl.base import checks
from causeqtl.base.errors import InputError
from causeqtl.base.settings import About, FilePath, Names, Seed, settings
from causeqtl.cohort.settings import (
    AsPublished,
    Judging,
    Phenotype,
    Phenotypes,
    TraitMapping,
    TraitPreparation,
)
from causeqtl.data.genome_map import SAME_LOCUS
from causeqtl.execution.settings import Distributed, Running
from causeqtl.results.settings import Saving
from causeqtl.stats.error_rates import MOST_ROUNDS

STRUCTURES = tuple(_core.connected_structures)

Permutations = Annotated[
    int | Literal["auto", "fitted"],
    About(
        "Shuffled scans, for p_fwer and q_value. A number is that many exact rounds, and 0 skips "
        "them. fitted fits the tail of a few rounds. auto is 100 exact rounds below 20 million "
        "triplets, and fitted from there.",
        0,
        MOST_ROUNDS,
    ),
]


@settings
class Scoring(TraitPreparation):
    takes_dosages: ClassVar[bool] = False

    _: KW_ONLY
    as_published: AsPublished = False
    phi_lambda: Annotated[
        float, About("The paper's λ: the weight in phi of the edges into the phenotype.", 0, 1)
    ] = 0.5
    seed: Seed = 0


@settings
class Selecting(Judging, Scoring, Distributed):
    _: KW_ONLY
    structures: Annotated[
        Names,
        About(
            f"Which triplets may be selected, among {', '.join(STRUCTURES)}.", published=STRUCTURES
        ),
    ] = tuple(name for name in STRUCTURES if name != "converge_gene")
    rank_by: Annotated[
        Literal["evidence", "phi"],
        About(
            "evidence is the log Bayes factor of the weakest link; phi is the paper's score.",
            published="phi",
        ),
    ] = "evidence"
    clump: Annotated[
        bool, About("Merge a gene's SNPs that carry the same signal.", published=False)
    ] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        named = checks.names(self.structures)
        for name in named:
            checks.choice("Each of structures", name, STRUCTURES)
        if not named:
            raise InputError(f"structures must name at least one of {', '.join(STRUCTURES)}.")
        self.structures = [name for name in STRUCTURES if name in named]

    def for_mapping(self) -> TraitMapping:
        """Gives the settings with which `mediate` would prepare the same study."""
        names = [setting.name for setting in fields(TraitMapping) if hasattr(self, setting.name)]
        given = {name: getattr(self, name) for name in names}
        # For loci the window only chooses genes; every SNP is scanned, placed or not.
        given["cis_window"] = None
        return TraitMapping(**given)

    def ranking(self) -> _core.Ranking:
        return _core.Ranking(
            by_phi=self.rank_by == "phi",
            phi_lambda=self.phi_lambda,
            clump=self.clump,
            proxy_r2=SAME_LOCUS,
        )


@settings
class ScanSettings(Selecting):
    phenotype: Phenotypes = None
    top: Annotated[int, About("How many triplets to give.", 1, 10**9)] = 100
    _: KW_ONLY
    permutations: Permutations = 0


@settings
class NparsSettings(Selecting, Saving):
    phenotype: Phenotypes = None
    k1: Annotated[int, About("How many triplets to select.", 1, 1000)] = 100
    k2: Annotated[int, About("How many networks to report.", 1, 10**6)] = 20
    _: KW_ONLY
    permutations: Permutations = "auto"
    bootstraps: Annotated[
        int, About("Resamples, for the support of each edge. 0 skips them.", 0, MOST_ROUNDS)
    ] = 100
    max_nodes: Annotated[
        int,
        About(
            "Grow the networks by further triplets, up to this many nodes.",
            5,
            _core.most_network_nodes,
        ),
    ] = 5
    intermediates_only: Annotated[
        bool,
        About(
            "Report only networks in which every gene lies on a directed path from a SNP to the "
            "phenotype."
        ),
    ] = False
    snp_edges: Annotated[bool, About("Allow edges between SNPs.", published=True)] = False
    networks_per_gene: Annotated[
        int,
        About(
            "The most reported networks that one gene may be in; 0 for no limit.",
            0,
            10**6,
            published=0,
        ),
    ] = 3

    def reassembly(self) -> _core.Reassembly:
        return _core.Reassembly(
            ranking=self.ranking(),
            snp_edges=self.snp_edges,
            top=self.k2,
            networks_per_gene=self.networks_per_gene or self.k2,
            max_nodes=self.max_nodes,
            intermediates_only=self.intermediates_only,
        )


@settings
class ExportSettings(Scoring, Running):
    output: Annotated[FilePath, About("The Parquet file.")]
    phenotype: Phenotype = None
    min_evidence: Annotated[float, About("0 gives every connected triplet.", 0)] = 5.0
    _: KW_ONLY
    force: Annotated[bool, About("Replace the file if it exists.")] = False
