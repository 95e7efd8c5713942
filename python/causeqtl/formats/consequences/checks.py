"""Compare a file of variants with a study, and refuse other genes, chromosomes or builds."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TypeVar

import numpy as np
import pandas as pd

from causeqtl.base.errors import InputError, counted, examples
from causeqtl.base.text import natural_order
from causeqtl.data import positions
from causeqtl.formats.consequences.alleles import MOST_SHARED_BASES, Allele, grouped
from causeqtl.formats.consequences.genes import GeneIndex
from causeqtl.formats.consequences.stretches import LAST_BASE, MatchedFile
from causeqtl.formats.consequences.terms import RANKS, WITHIN_GENE

# An indexed file is examined in about this many places, and any file's alleles are sought in the
# others at this many.
_PLACES = 40
_ALLELES_AT_A_PLACE = 1000
_ALLELES_AT_A_TIME = 100_000
_MOST_CHROMOSOMES = 200
_SOUGHT_ALLELES = 100
HARDLY_ANY = 0.1  # of the genes that could have matched
# Annotations of one build disagree on a few ends of genes. On another build most variants miss.
MOST_OUTSIDE = 0.2
FEWEST_MISSED_GENES = 3
# Probes are shorter than this, and the median gene of a bacterium is longer.
SHORTEST_MEDIAN_GENE = 700
# Where spans are not whole genes, a variant may lie this far off. Few human genes are longer.
LONG_GENE = 500_000
FEWEST_SHARED_IDS = 5
FEWEST_SHARED_PLACES = 20
# Where two SNPs share a place by chance, their alleles agree at most half the time.
MOST_OTHER_ALLELES = 1 / 3
# The founders of the Collaborative Cross have a given allele by chance at 0.5% of all bases.
FEWEST_JOINED = 0.02
_COMPLEMENT = str.maketrans("ACGT", "TGCA")
_SAME_NAMES = "Give the variants the markers' names for the chromosomes."
_SAME_BUILD = "Give `variants`, `genes` and `markers` on one build."


class Examination:
    """An Examination goes through all the alleles of a file or, if it is indexed, a sample."""

    def __init__(
        self, file: MatchedFile, source: str, genes: GeneIndex, markers: pd.DataFrame
    ) -> None:
        self.file = file
        self.source = source
        self._genes = genes
        self._markers = markers[positions.is_placed(markers)]
        self._study_chromosomes = set(self._markers["chromosome"].unique())
        self.allele_count = 0
        self.failed_count = 0
        self.changing_count = 0
        self.chromosomes: set[str] = set()  # that have any allele
        self.sought: list[tuple[str, Allele]] = []  # a few alleles, spread evenly
        self._terms: Counter[str] = Counter()
        self._names: dict[tuple[str, str], list[int]] = {}
        self._covered: set[int] = set()  # the genes that hold a variant with any effect
        self._coding: dict[int, list[tuple[str, int]]] = defaultdict(list)  # places, by gene
        # For each chromosome without markers, where the annotation has the genes on it.
        self._homes: dict[str, Counter[str]] = defaultdict(Counter)
        self._marker_shifts: list[float] = []
        self._marker_agreements: list[bool] = []
        typed_first = sorted(file.written_as, key=lambda name: name not in self._study_chromosomes)
        for chromosome in typed_first[: _MOST_CHROMOSOMES if file.regions.is_indexed else None]:
            alleles = self._alleles(chromosome)
            while batch := list(islice(alleles, _ALLELES_AT_A_TIME)):
                self._examine(chromosome, batch)

    def _alleles(self, chromosome: str) -> Iterator[Allele]:
        """Yield a chromosome's alleles: of an indexed file, its first and those at a few genes."""
        regions = self.file.regions
        gene_starts = np.sort(self._genes.spans.starts[self._genes.spans.on(chromosome)])
        place_count = max(_PLACES // len(self._study_chromosomes), 1)
        places = [0, *map(int, _spread(gene_starts.tolist(), place_count))]
        for written in self.file.written_as[chromosome]:
            if not regions.is_indexed:
                yield from regions.read(written, 0, LAST_BASE)
                continue
            reached = 0
            for place in places:
                following = regions.read(written, max(place, reached + 1), LAST_BASE)
                for allele in islice(following, _ALLELES_AT_A_PLACE):
                    reached = allele.position
                    yield allele

    def _examine(self, chromosome: str, batch: list[Allele]) -> None:
        self.chromosomes.add(chromosome)
        alleles = [allele for allele in batch if allele.passes]
        self.failed_count += len(batch) - len(alleles)
        # A table has a row for each transcript or gene of an allele.
        self.allele_count += len({allele.site for allele in alleles})
        effects = [(allele, effect) for allele in alleles for effect in allele.effects]
        changing = {allele.site for allele, effect in effects if effect.changes_protein}
        self.changing_count += len(changing)
        if chromosome not in self._study_chromosomes:
            for name in {(effect.gene, effect.symbol) for _, effect in effects}:
                homes = self._genes.spans.chromosomes[self._genes.named(*name)]
                self._homes[chromosome].update(homes)
            return
        for allele, effect in effects:
            self._terms[effect.term] += 1
            name = (effect.gene, effect.symbol)
            if name not in self._names:
                self._names[name] = self._genes.named(*name)
            if self._names[name] and effect.term in WITHIN_GENE:
                gene = self._genes.nearest(self._names[name], chromosome, allele.position)
                self._coding[gene].append((chromosome, allele.position))
        self.sought += [(chromosome, allele) for allele in _spread(alleles, _SOUGHT_ALLELES)]
        self._find_covered_genes(chromosome, alleles)
        self._compare_markers(chromosome, alleles)

    def _find_covered_genes(self, chromosome: str, alleles: list[Allele]) -> None:
        places = np.sort([allele.position for allele in alleles if allele.effects])
        spans = self._genes.spans
        genes = np.flatnonzero(spans.on(chromosome))
        before = places.searchsorted(spans.starts[genes])
        self._covered.update(genes[places.searchsorted(spans.ends[genes], "right") > before])

    def _compare_markers(self, chromosome: str, alleles: list[Allele]) -> None:
        """Compare the SNPs with the markers that have their IDs, or their places."""
        snps = pd.DataFrame(
            [a.site for a in alleles if len(a.reference) < 2 and len(a.alternative) < 2],
            columns=["position", "end", "id", "reference", "alternative"],
        )
        snps = snps[snps["alternative"] != "-"].drop_duplicates()
        markers = self._markers[self._markers["chromosome"] == chromosome]
        named = snps[snps["id"].isin(markers.index) & ~snps["id"].map(str.isdecimal).astype(bool)]
        shifts = named["position"].to_numpy(float) - markers["position"][named["id"]].to_numpy()
        self._marker_shifts += np.abs(shifts).tolist()
        pairs = markers.reindex(columns=["counted_allele", "other_allele"]).drop_duplicates()
        if len(pairs) < 2:  # one pair for all markers, such as A and C, names parents and no bases
            return
        spelt = snps[snps["reference"].isin([*"ACGT"]) & snps["alternative"].isin([*"ACGT"])]
        spelt = spelt[spelt["position"].isin(markers["position"])]
        letters_at: dict[int, set[str]] = defaultdict(set)
        for position, *letters in spelt[["position", "reference", "alternative"]].to_numpy():
            letters_at[position].update(letters)
        typed = markers[markers["position"].isin(letters_at)]
        for position, *letters in typed[["position", "counted_allele", "other_allele"]].to_numpy():
            if set(letters) <= set("ACGT"):
                other_strand = {letter.translate(_COMPLEMENT) for letter in letters}
                known = letters_at[int(position)]
                self._marker_agreements.append(set(letters) <= known or other_strand <= known)

    def check(self, notes: list[str]) -> None:
        """Refuse the file if it does not fit the study, and note what will not be used."""
        if not self.allele_count:
            cause = " that passed the FILTER" if self.failed_count else ""
            raise InputError(f"{self.source} holds no variant{cause}.")
        self._check_chromosomes(notes)
        if self.failed_count:
            notes.append(
                f"left out {counted(self.failed_count, 'allele')}{self._among} that failed FILTER"
            )
        self._check_terms(notes)
        self._check_genes(notes)
        self._check_spans(notes)
        self._check_markers()

    @property
    def names_genes(self) -> bool:
        return bool(self._names)

    @property
    def _among(self) -> str:
        return ", in a sample," if self.file.regions.is_indexed else ""

    def _check_chromosomes(self, notes: list[str]) -> None:
        for chromosome, homes in self._homes.items():
            for home, count in homes.most_common(1):
                is_lacking = home in self._study_chromosomes and home not in self.chromosomes
                if is_lacking and 2 * count > homes.total():
                    raise InputError(
                        f"{self.source} puts on chromosome {chromosome!r} the genes that the study "
                        f"has on {home!r}. {_SAME_NAMES}"
                    )
        others = sorted(self.chromosomes - self._study_chromosomes)
        if others:
            notes.append(f"no marker lies on the chromosomes {examples(others)}")

    def _check_terms(self, notes: list[str]) -> None:
        unknown = [term for term, _ in self._terms.most_common() if term not in RANKS]
        if unknown and len(unknown) == len(self._terms):
            raise InputError(
                f"{self.source} has no consequence that causeqtl knows, but {examples(unknown)}. "
                "Use the Sequence Ontology's terms, such as missense_variant and stop_gained."
            )
        if unknown:
            notes.append(f"took the unknown consequences {examples(unknown)} to change no protein")

    def _check_genes(self, notes: list[str]) -> None:
        unknown = [gene or symbol for (gene, symbol), found in self._names.items() if not found]
        known_count = len(self._names) - len(unknown)
        # An annotation may list few genes, so only those that hold a variant could have matched.
        could_match = min(len(self._names), max(len(self._covered), 1))
        if known_count < HARDLY_ANY * could_match:
            raise InputError(
                f"{self.source} names genes that the study does not: {examples(unknown, 3)}, where "
                f"the study has {examples(self._genes.labels, 3)}. Give `genes` the same IDs, or a "
                "column of symbols; best, give it the GTF that the variants were annotated with."
            )
        if unknown:
            notes.append(
                f"the annotation lacks {len(unknown):,} of the {counted(len(self._names), 'gene')}"
                f"{self._among} that it names, such as {examples(unknown[:3])}"
            )

    def _check_spans(self, notes: list[str]) -> None:
        """Refuse coding variants that lie outside their genes."""
        spans = self._genes.spans
        genes = [gene for gene in self._coding if spans.placed[gene]]
        if not genes:
            return
        distances = []
        extents = []
        for gene in genes:
            chromosomes, places = map(np.array, zip(*self._coding[gene], strict=True))
            off = np.maximum(spans.starts[gene] - places, places - spans.ends[gene])
            distances.append(np.where(chromosomes == spans.chromosomes[gene], off, np.inf))
            extents.append(np.ptp(places))
        lengths = spans.ends[genes] - spans.starts[genes]
        # The span of a probe, or a start alone, does not show where its gene ends.
        are_whole = np.median(lengths) >= SHORTEST_MEDIAN_GENE
        are_whole &= np.mean(np.array(extents) > lengths) < MOST_OUTSIDE
        allowed = 0 if are_whole else LONG_GENE
        shares = np.array([np.mean(of_gene > allowed) for of_gene in distances])
        missed_count = np.count_nonzero(shares)
        if shares.mean() > MOST_OUTSIDE and missed_count >= min(FEWEST_MISSED_GENES, len(genes)):
            misses = np.concatenate([of_gene[of_gene > allowed] for of_gene in distances])
            usual = np.sort(misses)[len(misses) // 2]
            where = f"by about {usual:,.0f} bp" if np.isfinite(usual) else "on other chromosomes"
            raise InputError(
                f"{self.source} seems to be on another genome build than the genes: the coding "
                f"variants of {missed_count:,} of {counted(len(genes), 'gene')} lie outside them, "
                f"{where}. {_SAME_BUILD}"
            )
        if missed_count:
            missed = [
                self._genes.labels[self._genes.rows[genes[n]][0]] for n in shares.nonzero()[0]
            ]
            notes.append(f"some coding variants of {examples(missed, 3)} lie outside their spans")

    def _check_markers(self) -> None:
        opening = f"{self.source} seems to be on another genome build than the markers:"
        # Markers' positions may have been rounded, as to 0.01 Mb.
        rounding = np.gcd.reduce(self._markers["position"].to_numpy(np.int64))
        shifts = np.array(self._marker_shifts)
        moved = shifts[shifts > rounding]
        if len(shifts) >= FEWEST_SHARED_IDS and 2 * len(moved) > len(shifts):
            raise InputError(
                f"{opening} {len(moved):,} of the {len(shifts):,} SNPs that have a marker's ID lie "
                f"elsewhere, by about {np.median(moved):,.0f} bp. {_SAME_BUILD}"
            )
        shared_count = len(self._marker_agreements)
        other_count = shared_count - sum(self._marker_agreements)
        if shared_count >= FEWEST_SHARED_PLACES and other_count > MOST_OTHER_ALLELES * shared_count:
            raise InputError(
                f"{opening} {other_count:,} of the {shared_count:,} markers that lie at one of its "
                f"SNPs have other alleles. {_SAME_BUILD}"
            )


def check_coverage(
    examinations: Sequence[Examination], markers: pd.DataFrame, source: str, notes: list[str]
) -> None:
    """Refuse files that share no chromosome with the markers, and note those that they lack."""
    listed = set().union(*(examination.chromosomes for examination in examinations))
    typed = sorted(markers["chromosome"].dropna().unique(), key=natural_order)
    lacking = [chromosome for chromosome in typed if chromosome not in listed]
    if listed and lacking == typed:
        raise InputError(
            f"{source} shares no chromosome with the markers: it has {examples(sorted(listed))}, "
            f"and they have {examples(typed)}. {_SAME_NAMES}"
        )
    if lacking:
        notes.append(f"none lies on the chromosomes {examples(lacking, 8)}")


def check_joining(
    consequences: Examination, calls: Sequence[MatchedFile], notes: list[str]
) -> None:
    """Refuse a file without strains if the files that have the `calls` list hardly any of it."""
    sought = _spread(consequences.sought, _SOUGHT_ALLELES)
    lacking = []
    for chromosome, allele in sought:
        start = max(allele.position - MOST_SHARED_BASES, 0)
        end = allele.position + MOST_SHARED_BASES
        nearby = [other for file in calls for other in file.read(chromosome, start, end)]
        if [allele] in grouped([*nearby, allele]):
            lacking.append(allele.id or f"{chromosome}:{allele.position}")
    if len(sought) - len(lacking) < FEWEST_JOINED * len(sought):
        raise InputError(
            f"{consequences.source} lists other variants than the strains have, such as "
            f"{examples(lacking[:3])}. They are matched by place and allele, so the files need "
            "one genome build and the same names of chromosomes, and a table of strains needs the "
            "columns ref and alt."
        )
    if lacking:
        notes.append(
            f"left out those that no file of strains lists: {len(lacking)} of {len(sought)} that "
            f"were sought, such as {examples(lacking[:3])}"
        )


_Item = TypeVar("_Item")


def _spread(items: Sequence[_Item], count: int) -> list[_Item]:
    """Take at most `count` items, at even steps."""
    count = min(count, len(items))
    return [items[(2 * step + 1) * len(items) // (2 * count)] for step in range(count)]
