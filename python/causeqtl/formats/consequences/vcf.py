"""Read the alleles of a VCF or BCF, with its consequences and its strains' calls."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from causeqtl.base.errors import InputError, optional_library, reading
from causeqtl.formats.bgzip import index_beside
from causeqtl.formats.consequences.alleles import (
    HAS_ALLELE,
    HAS_OTHER,
    UNCALLED,
    Allele,
    Lineages,
    Regions,
)
from causeqtl.formats.consequences.info_fields import (
    BcftoolsFields,
    NamedFields,
    Site,
    declared_fields,
)
from causeqtl.formats.consequences.stored import StoredRegions
from causeqtl.formats.genotypes.variants import fails
from causeqtl.formats.genotypes.vcf_structure import survey

# These stand for a deletion that another record has, or for any allele that was not seen.
NO_VARIANTS = {"*", "<*>", "<NON_REF>", "<X>", "."}
_REMEMBERED_GENOTYPES = 1 << 12


class VcfVariants:
    """VcfVariants open a VCF or BCF, which is read by region if a tbi or csi lies beside it."""

    def __init__(self, path: Path, source: str) -> None:
        # An absolute path, so that htslib cannot take the name for a URL.
        self._path = path.absolute()
        self._source = source
        self._is_indexed = index_beside(path, source, "bcftools index") is not None
        with reading(source):
            self._count, self._contigs = (None, []) if self._is_indexed else survey(path, source)
        with _opened(self._path, source) as file:
            declared = [line.info() for line in file.header_iter()]
            self.strains = list(file.samples)
        keys = [line for line in declared if line["HeaderType"] == "INFO"]
        self._fields = declared_fields({key["ID"]: key.get("Description", "") for key in keys})
        self.has_consequences = bool(self._fields)
        formats = {line["ID"] for line in declared if line["HeaderType"] == "FORMAT"}
        if formats and "GT" not in formats:
            self.strains = []

    def regions(self, lineages: Lineages) -> Regions:
        wanted = {strain for lineage in lineages for strain in lineage}
        samples = [strain for strain in self.strains if strain in wanted]
        members = [np.flatnonzero(np.isin(samples, lineage)) for lineage in lineages]
        records = _Records(self._source, self._fields, samples, members)
        with _opened(self._path, self._source, samples) as file:
            if self._is_indexed:
                return _IndexedVcf(self._path, records, list(file.seqnames))
            # cyvcf2 hands over a record that failed to parse, if its contig was not declared.
            for contig in self._contigs:
                file.add_to_header(f"##contig=<ID={contig}>")
            return StoredRegions(records.alleles(islice(file, self._count)))


@contextmanager
def _opened(path: Path, source: str, samples: list[str] | None = None) -> Iterator[Any]:
    cyvcf2 = optional_library("cyvcf2", source)
    if hasattr(cyvcf2.cyvcf2, "set_htslib_log_level"):  # not in the releases for NumPy 1
        cyvcf2.cyvcf2.set_htslib_log_level(0)
    with reading(source), closing(cyvcf2.VCF(str(path), samples=samples)) as file:
        yield file


@dataclass(frozen=True)
class _Records:
    """_Records turn cyvcf2's records into alleles."""

    source: str
    fields: Sequence[NamedFields | BcftoolsFields]
    samples: list[str]  # those that are read
    members: Sequence[np.ndarray]  # of each lineage, among the samples

    def alleles(self, records: Iterable[Any]) -> Iterator[tuple[str, Allele]]:
        calls_of = lru_cache(_REMEMBERED_GENOTYPES)(self._calls)
        for record in records:
            alternatives = [allele.upper() for allele in record.ALT]
            site = Site(record.POS, record.REF.upper(), alternatives)
            texts = [(field, record.INFO.get(field.key)) for field in self.fields]
            statements = [field.read(text, site) for field, text in texts if isinstance(text, str)]
            joint_at = tuple(place for stated in statements for place in stated.joint_at)
            calls = self._calls_of_record(record, calls_of)
            for number, alternative in enumerate(alternatives):
                if alternative in NO_VARIANTS:
                    continue
                name = record.ID or ""
                allele = Allele(
                    position=site.position,
                    end=record.end if alternative.startswith("<") else 0,
                    id=name,
                    reference=site.reference,
                    alternative=alternative,
                    calls=calls(number + 1),
                    effects=tuple(e for stated in statements for e in stated.effects[number]),
                    passes=not fails(record.FILTER),
                    joint_at=joint_at,
                )
                yield record.CHROM, allele

    def _calls_of_record(
        self, record: Any, calls_of: Callable[[bytes, int], bytes]
    ) -> Callable[[int], bytes]:
        """Give a function from the number of an ALT allele to the lineages' calls."""
        if not self.samples:
            return lambda _: b""
        genotypes = np.full((len(self.samples), 1), -1, np.int16)
        if "GT" in record.FORMAT:
            genotypes = record.genotype.array()[:, :-1]  # the last column is the phase
            if genotypes.max() > len(record.ALT):
                raise InputError(
                    f"{self.source}: {record.CHROM}:{record.POS} has a GT that names an allele "
                    "beyond ALT. Correct it."
                )
        return partial(calls_of, genotypes.tobytes())

    def _calls(self, genotypes: bytes, number: int) -> bytes:
        """Give each lineage's call of an ALT allele, from GT as (samples, ploidy)."""
        alleles = np.frombuffer(genotypes, np.int16).reshape(len(self.samples), -1)
        bits = np.where(alleles == number, HAS_ALLELE, HAS_OTHER)
        bits[alleles < 0] = UNCALLED
        return bytes(int(np.bitwise_or.reduce(bits[rows], axis=None)) for rows in self.members)


@dataclass
class _IndexedVcf:
    path: Path
    records: _Records
    chromosomes: list[str]
    is_indexed: bool = True

    def read(self, chromosome: str, start: int, end: int) -> Iterator[Allele]:
        # Each reading opens the file anew, so that threads and forked workers share no handle.
        with _opened(self.path, self.records.source, self.records.samples) as file:
            overlapping = file(f"{chromosome}:{max(start, 1)}-{end}")
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "no intervals found")
                first = list(islice(overlapping, 1))
            for records in (first, overlapping):
                for _, allele in self.records.alleles(records):
                    if allele.position >= start:
                        yield allele
