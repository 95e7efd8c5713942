"""The result of `hotspots`."""

from collections.abc import Iterator
from typing import Any, ClassVar

import pandas as pd

from causeqtl.analyses.hotspots.scan import LEVELS
from causeqtl.base.errors import counted
from causeqtl.base.references import PERMUTATIONS
from causeqtl.results.parts import OVERVIEW, Card, Findings, Illustration, Methods, TableSpec
from causeqtl.results.result import DROPPED, Plots, Result
from causeqtl.results.wording.checks import preparation_sentences
from causeqtl.results.wording.genes import (
    GENES_LISTED,
    Answer,
    annotation_advice,
    gene_name,
    model_sentences,
)
from causeqtl.results.wording.loci import extent, genome_wide, location

HOTSPOTS_DESCRIBED = 20
FAINTEST = 0.05  # the probability from which the likeliest driver is named


class HotspotResult(Result):
    """This result holds `hotspots`, `drivers`, `targets` and `eqtls`; see docs/hotspots.md."""

    analysis = "hotspots"
    table_specs: ClassVar[dict[str, TableSpec]] = {
        "hotspots": TableSpec(
            "Loci with more distant targets than shuffles give.",
            "targets",
            leading="hotspot chromosome position targets p_fwer best_gene p_best shortlist p_none",
        ),
        "drivers": TableSpec(
            "p_causal is the probability that a gene is the driver; probability, that it is so "
            "through its expression.",
            "p_causal",
            leading="hotspot symbol gene p_causal probability shortlisted verdict",
        ),
        "targets": TableSpec(
            "The distant genes that each hotspot changes.",
            "lod",
            leading="hotspot symbol gene",
        ),
        "eqtls": TableSpec(
            "Each gene's eQTLs, at a false discovery rate of 10%.",
            "lod",
            leading="symbol gene kind chromosome position lod q_value effect",
        ),
        "dropped": DROPPED,
        **dict.fromkeys(("profile", "nodes", "edges", "chromosomes"), TableSpec()),
    }
    caution = (
        "A probability weighs explanations of these data; it is no experiment. A target may be "
        "changed through other targets."
    )
    title = "eQTL hotspots"

    @property
    def hotspots(self) -> pd.DataFrame:
        return self.tables["hotspots"]

    @property
    def drivers(self) -> pd.DataFrame:
        return self.tables["drivers"]

    @property
    def targets(self) -> pd.DataFrame:
        return self.tables["targets"]

    @property
    def eqtls(self) -> pd.DataFrame:
        return self.tables["eqtls"]

    @property
    def _target_lod(self) -> float:
        return float(self.run["counts"].get("target_lod", LEVELS[0]))

    def _unplaced_genes(self) -> list[str]:
        counts, eqtls = self.run["counts"], (self.eqtls["kind"] == "unplaced").sum()
        fate = (
            f"have {counted(eqtls, 'more eQTL')}. Those may be local, so they make no hotspot."
            if "target_lod" in counts
            else "count as distant from every SNP."  # in a result of version 0.2
        )
        opening = f"Genes without a place on the markers' map ({counts['unplaced_genes']:,})"
        return [f"{opening} {fate}"] * bool(counts["unplaced_genes"])

    def _answer(self, hotspot: int) -> Answer:
        drivers = self.drivers[self.drivers["hotspot"] == hotspot]
        return Answer(
            drivers.assign(p_expression=drivers["probability"]), self.dropped, self.run["counts"]
        )

    def likeliest_drivers(self) -> pd.DataFrame:
        """Gives each hotspot's likeliest driver, with its `name` and its `p_causal`."""
        best = self.drivers.drop_duplicates("hotspot")
        best = best.assign(p_causal=best.get("p_causal", best["probability"]))
        symbols = best.get("symbol", best["gene"])
        names = symbols.where(symbols.notna() & (symbols != ""), best["gene"])
        return best.assign(name=names).query(f"p_causal >= {FAINTEST}").set_index("hotspot")

    def summary(self) -> str:
        counts, kinds = self.run["counts"], self.eqtls["kind"]
        lines = [
            f"At a false discovery rate of 10%: {counted((kinds == 'local').sum(), 'local eQTL')} "
            f"and {(kinds == 'distant').sum():,} distant.",
            f"{counted(len(self.hotspots), 'hotspot')} at p_fwer ≤ 0.05.",
        ]
        for row in self.hotspots.head(HOTSPOTS_DESCRIBED).itertuples():
            where = location(row, self.unit)
            lines.append(f"  {row.hotspot}. {where}: {counted(row.targets, 'target')}.")
            answer = self._answer(row.hotspot)
            lines += [f"    {line}" for line in answer.which() + answer.how()]
        if len(self.hotspots) > HOTSPOTS_DESCRIBED:
            lines.append("  The table `hotspots` has the others.")
        lines += self._unplaced_genes()
        lines += annotation_advice(counts | {"unplaced_genes": 0}) * bool(len(self.hotspots))
        sizes = (
            f"Scanned {counted(counts['snps'], 'SNP')} and {counted(counts['genes'], 'gene')}, on "
            f"{counts['samples']:,} samples."
        )
        closing = [sizes, *self.account_lines()]
        return "\n".join([self.title, "", *lines, "", *closing])

    def findings(self) -> Findings:
        kinds, count = self.eqtls["kind"], len(self.hotspots)
        sentences = [
            "1 locus changes more distant genes than chance allows."
            if count == 1
            else f"{count or 'No'} loci change more distant genes than chance allows.",
            f"In all, there are {counted((kinds == 'local').sum(), 'local eQTL')} and "
            f"{(kinds == 'distant').sum():,} distant, at a false discovery rate of 10%.",
            *self._unplaced_genes(),
            f"The {HOTSPOTS_DESCRIBED} largest are shown." * (count > HOTSPOTS_DESCRIBED),
        ]
        shown = self.hotspots.head(HOTSPOTS_DESCRIBED).itertuples()
        return Findings(sentences, [self._card(row) for row in shown])

    def _card(self, row: Any) -> Card:
        answer, targets = (
            self._answer(row.hotspot),
            self.targets[self.targets["hotspot"] == row.hotspot],
        )
        strongest = ", ".join(map(gene_name, targets.head(GENES_LISTED).itertuples()))
        tested = genome_wide(row.p_fwer, self.run["settings"]["permutations"])
        facts = {
            "Where": f"The 95% interval lies {extent(row.start, row.end, self.unit)}.",
            "How sure": f"Genome-wide {tested}.",
            "Targets": f"{counted(row.targets, 'distant gene')}, most strongly {strongest}.",
        }
        title, sentences = (
            f"Hotspot {row.hotspot}: {location(row, self.unit)}",
            answer.which() + answer.how(),
        )
        return Card(
            f"hotspot{row.hotspot}", title, answer.standing, sentences, facts, answer.rows()
        )

    @property
    def plots(self) -> Plots:
        from causeqtl.analyses.hotspots.figures import draw_eqtls, draw_targets

        return {
            "hotspots": lambda result: draw_targets(
                result, self.likeliest_drivers(), self._target_lod
            ),
            "eqtls": draw_eqtls,
        }

    def illustrations(self) -> Iterator[Illustration]:
        yield Illustration(
            "Distant targets along the genome, and likely drivers.", "hotspots", place=OVERVIEW
        )
        if len(self.eqtls):
            yield Illustration("Each gene's position against its eQTLs'.", "eqtls")

    def methods(self) -> Methods:
        counts = self.run["counts"]
        opening = (
            f"We mapped eQTLs with causeqtl {self.run['package_version']}, on {counts['samples']} "
            f"samples, {counts['snps']} SNPs and {counts['genes']} genes, by linear regression."
        )
        held = (
            "A distant eQTL was at a locus unlinked to a gene of known position, and was tested "
            "with the gene's local eQTLs held fixed. "
        ) * ("target_lod" in counts)
        rest = (
            f"{held}"
            f"Error rates came from {self.run['settings']['permutations']} shuffles of the "
            "genotypes [1], which kept LD and co-expression. A hotspot had more distant targets, "
            f"at one of five levels from LOD {self._target_lod:g}, than any SNP in 95% of "
            "shuffles, allowing for those levels. A sum of its targets was then taken as a trait."
        )
        sentences = [opening, *preparation_sentences(self.run), rest]
        return Methods([*sentences, *model_sentences(counts, "near it")], [PERMUTATIONS])
