"""Rank the terms for consequences, and write changes of a protein as geneticists do."""

import re
from functools import lru_cache
from os.path import commonprefix
from typing import NamedTuple
from urllib.parse import unquote

# The Sequence Ontology's terms, from the gravest down. The order is Ensembl's, except that all
# terms that break a protein come before those that only change it.
_OF_ANY_TRANSCRIPT = (  # so these break no protein if the transcript makes none
    "transcript_ablation",
    "exon_loss_variant",
    "splice_acceptor_variant",
    "splice_donor_variant",
)
_BREAKING = (
    *_OF_ANY_TRANSCRIPT,
    "stop_gained",
    "frameshift_variant",
    "start_lost",
    "feature_truncation",
)
_ALTERING = (
    "stop_lost",
    "inframe_insertion",
    "inframe_deletion",
    "missense_variant",
    "protein_altering_variant",
)
_MILD = (
    "transcript_amplification",
    "gene_fusion",
    "duplication",
    "inversion",
    "splice_donor_5th_base_variant",
    "splice_region_variant",
    "splice_donor_region_variant",
    "splice_polypyrimidine_tract_variant",
    "incomplete_terminal_codon_variant",
    "initiator_codon_variant",
    "start_retained_variant",
    "stop_retained_variant",
    "synonymous_variant",
    "coding_sequence_variant",
    "mature_miRNA_variant",
    "5_prime_UTR_premature_start_codon_gain_variant",
    "5_prime_UTR_truncation",
    "3_prime_UTR_truncation",
    "5_prime_UTR_variant",
    "3_prime_UTR_variant",
    "non_coding_transcript_exon_variant",
    "intron_variant",
    "NMD_transcript_variant",
    "non_coding_transcript_variant",
    "coding_transcript_variant",
    "feature_elongation",
    "intragenic_variant",
    "upstream_gene_variant",
    "downstream_gene_variant",
    "sequence_feature",
    "TF_binding_site_variant",
    "regulatory_region_variant",
    "intergenic_variant",
)
RANKS = {term: rank for rank, term in enumerate((*_BREAKING, *_ALTERING, *_MILD))}
# A variant with one of these terms lies between its gene's start and stop codons.
WITHIN_GENE = {"missense_variant", "synonymous_variant", "stop_gained", "frameshift_variant"}

# What SnpEff, bcftools, older releases of VEP, ANNOVAR and people write instead.
_SYNONYMS = {
    "transcript_ablation": "feature_ablation gene_deletion",
    "splice_donor_variant": "splice_site splicing",
    "stop_gained": "nonsense stop_gain premature_stop",
    "frameshift_variant": (
        "frameshift_insertion frameshift_deletion frameshift_substitution frame_shift_ins "
        "frame_shift_del"
    ),
    "start_lost": "start_loss",
    "stop_lost": "stop_loss nonstop",
    "inframe_insertion": (
        "conservative_inframe_insertion disruptive_inframe_insertion nonframeshift_insertion "
        "in_frame_ins"
    ),
    "inframe_deletion": (
        "conservative_inframe_deletion disruptive_inframe_deletion nonframeshift_deletion "
        "in_frame_del"
    ),
    "missense_variant": "nonsynonymous nonsynonymous_coding rare_amino_acid",
    "protein_altering_variant": "inframe_altering inframe_indel inframe nonframeshift_substitution",
    "gene_fusion": "bidirectional_gene_fusion",
    "synonymous_variant": "silent synonymous_coding",
    "5_prime_UTR_variant": "UTR5 5_UTR",
    "3_prime_UTR_variant": "UTR3 3_UTR",
    "non_coding_transcript_exon_variant": "non_coding_exon",
    "non_coding_transcript_variant": "non_coding nc_transcript",
    "intron_variant": "intronic",
    "upstream_gene_variant": "upstream",
    "downstream_gene_variant": "downstream",
    "sequence_feature": "structural_interaction protein_protein_contact",
    "intergenic_variant": "intergenic_region",
}
_NON_CODING = {"non_coding_transcript_variant", "non_coding_transcript_exon_variant"}
_NON_CODING_BIOTYPE = re.compile(r"(?<!m)RNA|pseudogene|processed_transcript|retained_intron")
_THREE_LETTERS = (
    "Ala Arg Asn Asp Cys Gln Glu Gly His Ile Leu Lys Met Phe Pro Ser Thr Trp Tyr Val Sec Xaa Ter"
)
_LETTERS = dict(zip(_THREE_LETTERS.split(), "ARNDCQEGHILKMFPSTWYVUX*", strict=True))
_RESIDUE = re.compile("|".join(_LETTERS))
_MOST_RESIDUES = 6  # that a change spells out


class Effect(NamedTuple):
    """An Effect is what a file says that an allele does to one gene, or to one transcript."""

    gene: str  # its ID, or else whatever names it
    symbol: str
    term: str
    change: str
    changes_protein: bool
    joint_changes: tuple[str, ...] = ()  # of bases, as 101A>G, if it takes several on a haplotype

    @property
    def breaks_protein(self) -> bool:
        return self.changes_protein and self.term in _BREAKING

    def gravity(self) -> tuple[bool, int, bool, str]:
        """Give a key that sorts the gravest effect first, whatever the order of the file."""
        return not self.changes_protein, _rank(self.term), not self.change, self.change


def effect(
    gene: str, symbol: str, terms: str, change: str = "", biotype: str = ""
) -> Effect | None:
    """Make the Effect of the gravest of these terms, or give None if it concerns no gene."""
    term, changes_protein = _gravest(terms, biotype)
    if not (gene or symbol) or term in ("", "intergenic_variant"):
        return None
    return Effect(gene, symbol, term, change if changes_protein else "", changes_protein)


def _plain(term: str) -> str:
    return re.sub(r"(variant|mutation|snv)$", "", re.sub(r"[\W_]", "", term).lower())


_BY_PLAIN_NAME = {
    _plain(spelling): term
    for term in RANKS
    for spelling in [term, *_SYNONYMS.get(term, "").split()]
}


def _rank(term: str) -> int:
    return RANKS.get(term, len(RANKS))


@lru_cache(maxsize=1 << 12)
def _gravest(written: str, biotype: str) -> tuple[str, bool]:
    """Give the gravest of one transcript's terms, and say whether it changes a protein."""
    parts = [part.strip() for part in re.split(r"[,&;+|]", written)]
    terms = {_BY_PLAIN_NAME.get(_plain(part), part) for part in parts if part}
    # A structural variant also has these terms where it takes only an intron or a UTR.
    if "coding_sequence_variant" not in terms and len(terms) > 1:
        terms.discard("feature_truncation")
    if terms & {"5_prime_UTR_truncation", "3_prime_UTR_truncation"}:
        terms.discard("exon_loss_variant")
    term = min(sorted(terms), key=_rank, default="")
    if term in _OF_ANY_TRANSCRIPT and (terms & _NON_CODING or _NON_CODING_BIOTYPE.search(biotype)):
        return term, False
    return term, term in (*_BREAKING, *_ALTERING)


def trimmed(position: int, reference: str, alternative: str) -> tuple[int, str, str]:
    """Remove the bases or residues that two alleles share, from the start and then the end."""
    leading = len(commonprefix([reference, alternative]))  # noqa: RUF071
    reference = reference[leading:]
    alternative = alternative[leading:]
    trailing = len(commonprefix([reference[::-1], alternative[::-1]]))  # noqa: RUF071
    return (
        position + leading,
        reference[: len(reference) - trailing],
        alternative[: len(alternative) - trailing],
    )


def change_of_residues(place: str, residues: str) -> str:
    """Write VEP's Protein_position and Amino_acids, such as 791 and I/S, as I791S."""
    number = re.match(r"\d+", place)
    before, slash, after = residues.replace("-", "").partition("/")
    if number is None or not slash:
        return ""
    if after.endswith("X"):
        return f"{before[:1]}{number[0]}fs"
    if not before:  # VEP gives the residues on either side
        return f"{number[0]}ins{_abridged(after)}"
    first, lost, gained = trimmed(int(number[0]), before, after)
    if not lost:
        return f"{first - 1}ins{_abridged(gained)}" if gained else ""
    if not gained:
        return f"{_abridged(lost)}{first}del"
    kind = "" if len(lost) == len(gained) else "delins"
    return f"{_abridged(lost)}{first}{kind}{_abridged(gained)}"


def change_of_bcftools(written: str, terms: str) -> str:
    """Write a change such as 791I>791S as I791S."""
    match = re.fullmatch(r"(\d+)([^>]+)>\d+(.*)", written)
    if match is None:
        return ""
    number, before, after = match.groups()
    return change_of_residues(number, f"{before}/{'X' if 'frameshift' in terms else after}")


def change_of_hgvs(written: str) -> str:
    """Write a change such as ENSP01:p.Ile791Ser as I791S."""
    change = unquote(written).rpartition("p.")[2] if "p." in written else written
    change = _RESIDUE.sub(lambda match: _LETTERS[match[0]], change.strip("()"))
    if change in ("?", "0", "0?", "="):  # unknown, no protein, or the same
        return ""
    return re.sub(r"(?<=\d)[A-Z]?fs.*", "fs", change)


def _abridged(residues: str) -> str:
    return residues if len(residues) <= _MOST_RESIDUES else f"{residues[0]}…{residues[-1]}"
