"""The settings of `mediate`."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Annotated

from causeqtl.base import checks
from causeqtl.base.errors import InputError
from causeqtl.base.settings import About, FilePath, Names, Seed, settings
from causeqtl.cohort.settings import TraitMapping
from causeqtl.formats.sources import TableLike
from causeqtl.mapping.loci import SHUFFLES
from causeqtl.results.settings import Saving
from causeqtl.stats.error_rates import FEWEST_USEFUL_ROUNDS, MOST_ROUNDS


@settings
class MediationSettings(TraitMapping, Saving):
    phenotype: Annotated[
        Names | None,
        About("Columns of the phenotypes, or genes. By default, all of the phenotypes."),
    ] = None
    at: Annotated[
        Names | None,
        About(
            "Judge these loci, significant or not: SNP IDs, or places such as 1:152000000 in the "
            "markers' unit. By default, every locus that passes the genome-wide threshold."
        ),
    ] = None
    _: KW_ONLY
    gwas: Annotated[
        TableLike | Sequence[FilePath] | None,
        About(
            "The trait as the summary statistics of a GWAS of other people: a table, or a list or "
            "pattern of files. The phenotype is then only its name.",
            recorded=False,
        ),
    ] = None
    every: Annotated[
        str | None,
        About(
            "Take each feature of this layer as a trait: expression, if there is only one layer."
        ),
    ] = None
    permutations: Annotated[
        int, About("Shuffles of the trait, for the threshold and p_fwer.", 0, MOST_ROUNDS)
    ] = SHUFFLES
    cis_window: Annotated[
        float | None,
        About(
            "Candidates lie this near a locus, in base pairs (or cM). By default it follows "
            "from how closely the genes lie, and is about 500 kb in a mammal.",
            0,
        ),
    ] = None
    case: Annotated[
        str | None,
        About(
            "Which level of a binary trait is the case. By default the higher number, or the word "
            "that reads like one."
        ),
    ] = None
    seed: Seed = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.every is not None and self.phenotype is not None:
            raise InputError("Give either phenotype or every, not both.")
        if self.gwas is not None:
            self._refuse_what_a_gwas_cannot_use()
        if isinstance(self.case, bool):
            self.case = checks.identifier(int(self.case))
        elif self.case is not None:
            self.case = checks.identifier(self.case)
        if self.interactions is not None:
            self.interactions = list(dict.fromkeys(checks.names(self.interactions)))
        if self.at is not None:
            self.at = list(dict.fromkeys(checks.names(self.at)))
            if not self.at:
                raise InputError("at is empty; leave it out to find the loci.")
        elif self.gwas is None and self.permutations < FEWEST_USEFUL_ROUNDS:
            raise InputError(
                f"Finding loci takes at least {FEWEST_USEFUL_ROUNDS} permutations. With fewer, "
                "name the loci with at=."
            )

    def _refuse_what_a_gwas_cannot_use(self) -> None:
        unusable = [
            name for name in ("every", "case", "interactions", "dominance") if getattr(self, name)
        ]
        if not isinstance(self.phenotype, str | None):
            unusable.append("list of phenotypes")
        if unusable:
            raise InputError(f"A GWAS is one additive trait, and takes no {unusable[0]}.")
