"""Serve the variants that can segregate in a study, a stretch of genome at a time."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from causeqtl.base.arrays import Mask
from causeqtl.data.sequence import Consequences, Stretch
from causeqtl.formats.consequences.alleles import (
    HAS_ALLELE,
    HAS_OTHER,
    MOST_SHARED_BASES,
    Allele,
    Regions,
    grouped,
)
from causeqtl.formats.consequences.genes import GeneIndex
from causeqtl.formats.consequences.info_fields import part_in
from causeqtl.formats.consequences.terms import Effect

# Files are read a tile at a time, and the latest tiles are kept, since loci overlap.
_BASES_IN_A_TILE = 1_000_000
_KEPT_TILES = 256
LAST_BASE = 2**31 - 2  # the furthest that htslib can be asked for
_SHARE_OF_CALL = np.array([0.5, 0.0, 1.0, 0.5])  # by its bits HAS_OTHER and HAS_ALLELE
_MOST_BASES_IN_AN_ID = 20


@dataclass(frozen=True)
class MatchedFile:
    """A MatchedFile is read by the names that the study has for its chromosomes."""

    regions: Regions
    written_as: dict[str, list[str]]

    def read(self, chromosome: str, start: int, end: int) -> Iterator[Allele]:
        """Yield the alleles that passed the FILTER, with any effects that they share."""
        for written in self.written_as.get(chromosome, ()):
            for allele in self.regions.read(written, start, end):
                if allele.passes:
                    yield self._with_joint_effects(allele, written) if allele.joint_at else allele

    def _with_joint_effects(self, allele: Allele, chromosome: str) -> Allele:
        effects = list(allele.effects)
        for position in allele.joint_at:
            for partner in self.regions.read(chromosome, position, position):
                effects += part_in(
                    partner.effects, allele.position, allele.reference, allele.alternative
                )
        return allele._replace(effects=tuple(effects))


class _Tile(NamedTuple):
    ids: pa.Array
    positions: np.ndarray
    calls: np.ndarray  # (variants, lineages)
    consequences: Consequences
    is_past_the_end: bool = False  # of all the files, on its chromosome


class StudyVariants:
    """StudyVariants join the files of a study's variants, and match their genes to its own.

    A copy that is sent to a worker reads any indexed file by its path.
    """

    def __init__(
        self, files: Sequence[MatchedFile], genes: GeneIndex, lineage_count: int, by_founder: bool
    ) -> None:
        self._files = files
        self._genes = genes
        self._lineage_count = lineage_count
        self._by_founder = by_founder
        self._tile = lru_cache(_KEPT_TILES)(self._read_tile)

    def __reduce__(self) -> tuple[Any, ...]:
        return StudyVariants, (self._files, self._genes, self._lineage_count, self._by_founder)

    def between(self, chromosome: object, start: float, end: float) -> Stretch:
        """Read the variants from `start` to `end` inclusive, in base pairs of a chromosome."""
        first, last = (math.floor(np.clip(place, 0, LAST_BASE)) for place in (start, end))
        numbers = range(first // _BASES_IN_A_TILE, max(first, last) // _BASES_IN_A_TILE + 1)
        parts = []
        variant_count = 0
        for number in numbers:
            tile = self._tile(str(chromosome), number)
            part = _cut(tile, start, end, variant_count)
            parts.append(part)
            variant_count += len(part.positions)
            if tile.is_past_the_end:
                break
        splits = np.ones((variant_count, 1))
        if self._by_founder:
            splits = _SHARE_OF_CALL[np.concatenate([part.calls for part in parts])]
        consequences = {
            field.name: np.concatenate([getattr(part.consequences, field.name) for part in parts])
            for field in fields(Consequences)
        }
        return Stretch(
            ids=pa.concat_arrays([part.ids for part in parts]).to_numpy(zero_copy_only=False),
            positions=np.concatenate([part.positions for part in parts]).astype(float),
            splits=splits,
            consequences=Consequences(**consequences),
        )

    def _read_tile(self, chromosome: str, number: int) -> _Tile:
        start = number * _BASES_IN_A_TILE
        end = start + _BASES_IN_A_TILE - 1
        reach = (max(start - MOST_SHARED_BASES, 0), min(end + MOST_SHARED_BASES, LAST_BASE))
        groups = grouped(allele for file in self._files for allele in file.read(chromosome, *reach))
        groups = [group for group in groups if start <= group[0].position <= end]
        groups.sort(key=lambda group: group[0].site)
        ids = _ids(groups, chromosome)
        calls = self._calls(groups)
        kept = np.flatnonzero(self._segregate(calls))
        groups = [groups[variant] for variant in kept]
        return _Tile(
            ids=pa.array(ids, pa.string()).take(kept),
            positions=np.array([group[0].position for group in groups], np.int32),
            calls=calls[kept],
            consequences=self._consequences(groups, chromosome),
            is_past_the_end=not ids and not self._has_any_from(chromosome, reach[0]),
        )

    def _has_any_from(self, chromosome: str, start: int) -> bool:
        return any(next(file.read(chromosome, start, LAST_BASE), None) for file in self._files)

    def _calls(self, groups: list[list[Allele]]) -> np.ndarray:
        """Give the bits HAS_OTHER and HAS_ALLELE of each variant and lineage."""
        calls = np.zeros((len(groups), self._lineage_count), np.uint8)
        stated = [(row, allele.calls) for row, group in enumerate(groups) for allele in group]
        rows = [row for row, called in stated if called]
        if rows:
            bits = np.frombuffer(b"".join(called for _, called in stated), np.uint8)
            np.bitwise_or.at(calls, rows, bits.reshape(len(rows), -1))
        # A strain has the reference allele wherever its file lists no variant.
        calls[calls == 0] = HAS_OTHER
        return calls & (HAS_OTHER | HAS_ALLELE)

    def _segregate(self, calls: np.ndarray) -> Mask:
        """Mark the variants that some lineage has, unless all are known to have nothing else."""
        if not self._lineage_count:
            return np.ones(len(calls), bool)
        can_segregate = (calls & HAS_ALLELE).any(axis=1) & (calls != HAS_ALLELE).any(axis=1)
        if self._by_founder:
            can_segregate &= np.ptp(_SHARE_OF_CALL[calls], axis=1) > 0
        return np.asarray(can_segregate)

    def _consequences(self, groups: list[list[Allele]], chromosome: str) -> Consequences:
        named = cache(self._genes.named)

        def gravest(effects: tuple[Effect, ...], position: int) -> list[tuple[int, Effect]]:
            """List each row of the annotation that the effects concern, with its gravest."""
            by_gene: dict[int, Effect] = {}
            for effect in sorted(effects, key=Effect.gravity):
                if genes := named(effect.gene, effect.symbol):
                    by_gene.setdefault(self._genes.nearest(genes, chromosome, position), effect)
            return [(row, by_gene[g]) for g in sorted(by_gene) for row in self._genes.rows[g]]

        # Neighbouring variants mostly have the same effects, which are then matched once.
        matched: dict[tuple[Effect, ...], list[tuple[int, Effect]]] = {}
        variants: list[int] = []
        found: list[tuple[int, Effect]] = []
        for variant, group in enumerate(groups):
            effects = tuple(effect for allele in group for effect in allele.effects)
            of_variant = matched.get(effects)
            if of_variant is None:
                of_variant = gravest(effects, group[0].position)
                if all(len(named(effect.gene, effect.symbol)) < 2 for effect in effects):
                    matched[effects] = of_variant
            variants += [variant] * len(of_variant)
            found += of_variant
        return Consequences(
            variants=np.array(variants, np.intp),
            gene_ids=self._genes.labels[[row for row, _ in found]],
            terms=np.array([effect.term for _, effect in found], object),
            changes=np.array([effect.change for _, effect in found], object),
            changes_protein=np.array([effect.changes_protein for _, effect in found], bool),
            breaks_protein=np.array([effect.breaks_protein for _, effect in found], bool),
        )


def _ids(groups: list[list[Allele]], chromosome: str) -> list[str]:
    """Name a variant without an ID by its place and alleles, and add the alleles to a shared ID."""
    ids = [group[0].id or next((a.id for a in group if a.id), "") for group in groups]
    counts = Counter(ids)
    for variant, name in enumerate(ids):
        if not name or counts[name] > 1:
            allele = groups[variant][0]
            letters = [_shortened(allele.reference), _shortened(allele.alternative)]
            ids[variant] = ":".join(
                [name or f"{chromosome}:{allele.position}", *filter(None, letters)]
            )
    return ids


def _shortened(bases: str) -> str:
    return bases if len(bases) <= _MOST_BASES_IN_AN_ID else f"{len(bases)}bp"


def _cut(tile: _Tile, start: float, end: float, first_number: int) -> _Tile:
    """Take a tile's variants from `start` to `end`, and number them from `first_number`."""
    first = int(tile.positions.searchsorted(start))
    last = max(int(tile.positions.searchsorted(end, side="right")), first)
    rows = slice(*tile.consequences.variants.searchsorted([first, last]))
    columns = {name: column[rows] for name, column in vars(tile.consequences).items()}
    columns["variants"] = columns["variants"] - first + first_number
    variants = slice(first, last)
    return _Tile(
        tile.ids[variants], tile.positions[variants], tile.calls[variants], Consequences(**columns)
    )
