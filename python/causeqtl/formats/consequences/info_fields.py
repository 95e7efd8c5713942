"""Read the consequences that VEP, SnpEff and bcftools csq write into a VCF's INFO."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from causeqtl.formats.consequences.alleles import without_first_base
from causeqtl.formats.consequences.terms import (
    Effect,
    change_of_bcftools,
    change_of_hgvs,
    change_of_residues,
    effect,
    trimmed,
)

# The first fields of SnpEff's ANN, which its standard fixes, under VEP's names for them.
_ANN = "Allele Consequence IMPACT SYMBOL Gene Feature_type Feature BIOTYPE EXON HGVSc HGVSp"
_BCSQ_FIELDS = 7


class Site(NamedTuple):
    position: int
    reference: str
    alternatives: Sequence[str]


class Stated(NamedTuple):
    """A record states effects for each ALT allele, and may point to others that hold more."""

    effects: list[list[Effect]]
    joint_at: tuple[int, ...] = ()


@dataclass(frozen=True)
class NamedFields:
    """NamedFields are entries that start with their allele, as those of VEP and SnpEff do."""

    key: str
    names: Sequence[str]
    trims_alleles: bool  # as VEP does

    def read(self, text: str, site: Site) -> Stated:
        entries = [dict(zip(self.names, part.split("|"), strict=False)) for part in text.split(",")]
        labels: Sequence[str]
        if len(site.alternatives) > 1 and "ALLELE_NUM" in self.names:
            labels = [str(number) for number in range(1, len(site.alternatives) + 1)]
            stated = [entry.get("ALLELE_NUM", "") for entry in entries]
        else:
            stated = [entry.get("Allele", "") for entry in entries]
            labels = self._labels(site, set(stated))
            if len(labels) == 1 and labels[0] not in stated:  # as for a structural allele
                stated = [labels[0]] * len(entries)
        by_label: dict[str, list[Effect]] = {}
        for label, entry in zip(stated, entries, strict=True):
            by_label.setdefault(label, []).extend(_effects(entry))
        return Stated([by_label.get(label, []) for label in labels])

    def _labels(self, site: Site, stated: set[str]) -> Sequence[str]:
        """Write the ALT alleles in the way that accounts for most of those that the entries state.

        A record that was split after its annotation still has the entries of the other alleles.
        """
        if not self.trims_alleles or all(len(site.reference) == len(a) for a in site.alternatives):
            return site.alternatives
        shortest = [trimmed(0, site.reference, allele)[2] or "-" for allele in site.alternatives]
        ways = [site.alternatives, shortest]
        if all(allele[0] in (site.reference[0], "*", "<") for allele in site.alternatives):
            ways.insert(0, [a if a == "*" else without_first_base(a) for a in site.alternatives])
        return max(ways, key=lambda labels: len(stated.intersection(labels)))


def _effects(entry: Mapping[str, str]) -> list[Effect]:
    change = change_of_residues(entry.get("Protein_position", ""), entry.get("Amino_acids", ""))
    if not change and entry.get("HGVSp"):
        change = change_of_hgvs(entry["HGVSp"])
    # SnpEff joins the genes that one structural variant hits.
    genes = entry.get("Gene", "").split("&")
    symbols = entry.get("SYMBOL", "").split("&")
    if len(genes) != len(symbols):
        symbols = [""] * len(genes)
    terms = entry.get("Consequence", "")
    effects = [
        effect(gene, symbol, terms, change, entry.get("BIOTYPE", ""))
        for gene, symbol in zip(genes, symbols, strict=True)
    ]
    return list(filter(None, effects))


@dataclass(frozen=True)
class BcftoolsFields:
    """BcftoolsFields are entries that name their alleles only in a change of the coding sequence.

    Variants that act together on a haplotype have one entry, to which the others point.
    """

    key: str

    def read(self, text: str, site: Site) -> Stated:
        effects: list[list[Effect]] = [[] for _ in site.alternatives]
        joint_at = []
        for entry in text.split(","):
            if re.fullmatch(r"@\d+", entry):
                joint_at.append(int(entry[1:]))
                continue
            fields = [*entry.split("|"), *[""] * _BCSQ_FIELDS]
            terms, gene, _, biotype, _, residues, bases = fields[:_BCSQ_FIELDS]
            found = effect(gene, "", terms, change_of_bcftools(residues, terms), biotype)
            if found is None:
                continue
            if "+" in bases:
                found = found._replace(joint_changes=tuple(bases.split("+")))
            for of_allele, allele in zip(effects, site.alternatives, strict=True):
                if not bases or bases == _base_change(site.position, site.reference, allele):
                    of_allele.append(found)
                else:
                    of_allele += part_in([found], site.position, site.reference, allele)
        return Stated(effects, tuple(joint_at))


def _base_change(position: int, reference: str, alternative: str) -> str:
    return f"{position}{reference}>{alternative}"


def part_in(
    effects: Sequence[Effect], position: int, reference: str, alternative: str
) -> list[Effect]:
    """List what an allele does as a part of any of these joint effects.

    A frameshift is joint with every SNP that follows it, of which nothing more is then known.
    """
    base_change = _base_change(position, reference, alternative)
    parts = []
    for joint in effects:
        if base_change not in joint.joint_changes:
            continue
        sides = [change.lstrip("0123456789").split(">") for change in joint.joint_changes]
        has_indel = any(len(side[0]) != len(side[-1]) for side in sides)
        if has_indel and len(reference) == len(alternative):
            parts.append(Effect(joint.gene, joint.symbol, "coding_sequence_variant", "", False))
        else:
            parts.append(joint)
    return parts


def declared_fields(descriptions: Mapping[str, str]) -> list[NamedFields | BcftoolsFields]:
    """List the keys of INFO that hold consequences, from the header's description of each key."""
    fields: list[NamedFields | BcftoolsFields] = []
    for key, description in descriptions.items():
        names = re.split(r"\s*\|\s*", description.partition("Format:")[2].strip("\"' "))
        if key == "BCSQ" or "amino_acid_change" in description:
            fields.append(BcftoolsFields(key))
        elif "Consequence" in names:  # VEP's key is CSQ, unless its user chose another
            fields.append(NamedFields(key, names, trims_alleles=True))
        elif key == "ANN":
            fields.append(NamedFields(key, _ANN.split(), trims_alleles=False))
    return fields
