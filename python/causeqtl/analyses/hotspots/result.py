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
# A name on a figure reads as an answer, so it needs to be likelier than all others together.
NAMED_ABOVE = 0.5


class HotspotResult(Result):
    """The tables `hotspots`, `drivers`, `targets` and `eqtls`; see docs/hotspots.md."""

    analysis = "hotspots"
    table_specs: ClassVar[dict[str, TableSpec]] = {
        "hotspots": TableSpec(
            "Loci with more distant targets than shuffles give.",
            "targets",
            leading="hotspot chromosome position targets p_fwer best_symbol best_gene p_best "
            "shortlist p_none",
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
        """Gives the lowest LOD at which a gene counted as a target."""
        return float(self.run["counts"].get("target_lod", LEVELS[0]))

    def _eqtl_count(self, kind: str) -> int:
        return int((self.eqtls["kind"] == kind).sum())

    def _local_and_distant(self) -> str:
        """Counts both kinds in words, such as "3 local eQTLs and 12 distant"."""
        local = counted(self._eqtl_count("local"), "local eQTL")
        return f"{local} and {self._eqtl_count('distant'):,} distant"

    def _unplaced_genes(self) -> list[str]:
        """Says what became of the genes without a position, if there are any."""
        counts = self.run["counts"]
        if not counts["unplaced_genes"]:
            return []
        opening = f"Genes without a place on the markers' map ({counts['unplaced_genes']:,})"
        if "target_lod" not in counts:  # in a result of version 0.2
            return [f"{opening} count as distant from every SNP."]
        eqtls = counted(self._eqtl_count("unplaced"), "more eQTL")
        return [f"{opening} have {eqtls}. Those may be local, so they make no hotspot."]

    def _answer(self, hotspot: int) -> Answer:
        """Gives what can be said of one hotspot's driver."""
        drivers = self.drivers[self.drivers["hotspot"] == hotspot]
        genes = drivers.assign(p_expression=drivers["probability"])
        return Answer(genes, self.dropped, self.run["counts"])

    def likeliest_drivers(self) -> pd.DataFrame:
        """Gives the `name` and `p_causal` of each driver that is more likely than not."""
        best = self.drivers.drop_duplicates("hotspot")
        symbols = best.get("symbol", best["gene"])
        has_symbol = symbols.notna() & (symbols != "")
        named = best.assign(
            p_causal=best.get("p_causal", best["probability"]),
            name=symbols.where(has_symbol, best["gene"]),
        )
        return named[named["p_causal"] > NAMED_ABOVE].set_index("hotspot")

    def summary(self) -> str:
        counts = self.run["counts"]
        lines = [
            f"At a false discovery rate of 10%: {self._local_and_distant()}.",
            "A local eQTL is tested only near its gene, so more pass than in a genome-wide scan.",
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
        if len(self.hotspots):
            # The genes without a place have had their sentence.
            lines += annotation_advice(counts | {"unplaced_genes": 0})
        sizes = (
            f"Scanned {counted(counts['snps'], 'SNP')} and {counted(counts['genes'], 'gene')}, on "
            f"{counts['samples']:,} samples."
        )
        closing = [sizes, *self.account_lines()]
        return "\n".join([self.title, "", *lines, "", *closing])

    def findings(self) -> Findings:
        count = len(self.hotspots)
        if count == 0:
            loci_change = "No loci change"
        elif count == 1:
            loci_change = "1 locus changes"
        else:
            loci_change = f"{count} loci change"
        sentences = [
            f"{loci_change} more distant genes than chance allows.",
            f"In all, there are {self._local_and_distant()}, at a false discovery rate of 10%.",
            *self._unplaced_genes(),
        ]
        if count > HOTSPOTS_DESCRIBED:
            sentences.append(f"The {HOTSPOTS_DESCRIBED} largest are shown.")
        shown = self.hotspots.head(HOTSPOTS_DESCRIBED).itertuples()
        return Findings(sentences, [self._card(row) for row in shown])

    def _card(self, row: Any) -> Card:
        """Describes a row of `hotspots` for the report."""
        answer = self._answer(row.hotspot)
        targets = self.targets[self.targets["hotspot"] == row.hotspot]
        strongest = ", ".join(map(gene_name, targets.head(GENES_LISTED).itertuples()))
        significance = genome_wide(row.p_fwer, self.run["settings"]["permutations"])
        facts = {
            "Where": f"The 95% interval lies {extent(row.start, row.end, self.unit)}.",
            "How sure": f"Genome-wide {significance}.",
            "Targets": f"{counted(row.targets, 'distant gene')}, most strongly {strongest}.",
        }
        title = f"Hotspot {row.hotspot}: {location(row, self.unit)}"
        sentences = answer.which() + answer.how()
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
        sentences = [opening, *preparation_sentences(self.run)]
        if "target_lod" in counts:  # a result of version 0.2 held no local eQTLs fixed
            sentences.append(
                "A distant eQTL was at a locus unlinked to a gene of known position, and was "
                "tested with the gene's local eQTLs held fixed."
            )
        sentences.append(
            f"Error rates came from {self.run['settings']['permutations']} shuffles of the "
            "genotypes [1], which kept LD and co-expression. A hotspot had more distant targets, "
            f"at one of five levels from LOD {self._target_lod:g}, than any SNP in 95% of "
            "shuffles, allowing for those levels."
        )
        if not counts.get("pools_targets"):  # in a result of format 2 or 3
            sentences.append("A sum of its targets was then taken as a trait.")
        sentences += model_sentences(counts, "near it")
        return Methods(sentences, [PERMUTATIONS])
