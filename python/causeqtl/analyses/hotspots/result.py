"""The result of `hotspots`."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd

from causeqtl.analyses.hotspots.scan import LEVELS
from causeqtl.base import checks
from causeqtl.base.errors import InputError, counted
from causeqtl.base.references import PERMUTATIONS
from causeqtl.base.settings import Names
from causeqtl.base.text import printable
from causeqtl.results.locus_tables import empty_tables
from causeqtl.results.parts import OVERVIEW, Card, Findings, Illustration, Methods, TableSpec
from causeqtl.results.region_plot import plot_region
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

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from causeqtl.render.view import LocusView

HOTSPOTS_DESCRIBED = 20
GENE_SETS_NAMED = 3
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
        "gene_sets": TableSpec(
            "The gene sets that hold more of a hotspot's targets than expected, at a false "
            "discovery rate of 10%.",
            leading="hotspot gene_set measured targets expected q_value",
        ),
        "eqtls": TableSpec(
            "Each gene's eQTLs, at a false discovery rate of 10%.",
            "lod",
            leading="symbol gene kind chromosome position lod q_value effect",
        ),
        "dropped": DROPPED,
        **dict.fromkeys(
            ("profile", "curves", "gene_track", "nodes", "edges", "chromosomes"), TableSpec()
        ),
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
    def gene_sets(self) -> pd.DataFrame:
        if "gene_sets" not in self.tables:
            raise InputError("No gene sets were tested. Give a GMT file as gene_sets.")
        return self.tables["gene_sets"]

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

    def _in_common(self, hotspot: int) -> list[str]:
        """Names the gene sets that a hotspot's targets are richest in, if any were tested."""
        if "gene_sets" not in self.tables:
            return []
        sets = self.gene_sets[self.gene_sets["hotspot"] == hotspot]
        if sets.empty:
            return ["Its targets are rich in no gene set."]
        named = [
            f"{row.gene_set} ({row.targets} targets, {row.expected:.1f} expected, "
            f"q {row.q_value:.1g})"
            for row in sets.head(GENE_SETS_NAMED).itertuples()
        ]
        if len(sets) > GENE_SETS_NAMED:
            named.append(f"and {len(sets) - GENE_SETS_NAMED:,} more")
        return [f"Its targets are rich in {'; '.join(named)}."]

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
            lines += [
                f"    {line}"
                for line in answer.which() + answer.how() + self._in_common(row.hotspot)
            ]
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
        if in_common := self._in_common(row.hotspot):
            facts["In common"] = " ".join(in_common)
        title = f"Hotspot {row.hotspot}: {location(row, self.unit)}"
        sentences = answer.which() + answer.how()
        return Card(
            f"hotspot{row.hotspot}", title, answer.standing, sentences, facts, answer.rows()
        )

    @property
    def plots(self) -> Plots:
        from causeqtl.analyses.hotspots.figures import draw_eqtls, draw_targets

        plots: dict[str, Callable[..., Figure]] = {
            "hotspots": lambda result: draw_targets(
                result, self.likeliest_drivers(), self._target_lod
            ),
            "eqtls": draw_eqtls,
        }
        if "curves" in self.tables and len(self.hotspots):  # formats 2 and 3 kept no curves
            plots |= {"locus": HotspotResult._plot_locus, "region": HotspotResult._plot_region}
        return plots

    def _view(self, hotspot: int) -> "LocusView":
        from causeqtl.render.style import label
        from causeqtl.render.view import LocusView

        hotspot = checks.whole_number("hotspot", hotspot, 1, len(self.hotspots))
        row = next(self.hotspots[hotspot - 1 :].itertuples())
        curves = self.tables["curves"]
        return LocusView(
            title=printable(
                f"Hotspot {hotspot}: {location(row._replace(snp=label(row.snp)), self.unit)}"
            ),
            trait=f"its {counted(row.targets, 'target')}",
            locus=row,
            unit=self.unit,
            curves=curves[curves["hotspot"] == hotspot],
            genes=self._answer(hotspot).genes,
            owner="The targets' mean",
        )

    def _plot_locus(self, hotspot: int = 1) -> "Figure":
        from causeqtl.render.loci import draw_locus

        return draw_locus(self._view(hotspot))

    def _plot_region(
        self,
        hotspot: int = 1,
        genes: Names = (),
        start: float | None = None,
        end: float | None = None,
    ) -> "Figure":
        return plot_region(
            self, self._view(hotspot), empty_tables()["variants"], genes, (start, end)
        )

    def illustrations(self) -> Iterator[Illustration]:
        yield Illustration(
            "Distant targets along the genome, and likely drivers.", "hotspots", place=OVERVIEW
        )
        if "curves" in self.tables:
            caption = (
                "The mean LOD of its targets (top), and that of the likeliest genes (middle). "
                "Below: each candidate gene in its place."
            )
            for hotspot in self.hotspots["hotspot"][:HOTSPOTS_DESCRIBED]:
                yield Illustration(caption, "locus", {"hotspot": hotspot}, f"hotspot{hotspot}")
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
        if tested := counts.get("gene_sets"):
            sentences.append(
                f"Each hotspot's targets were tested for {counted(tested['sets'], 'gene set')} by "
                f"the hypergeometric test, against the {tested['genes']:,} measured genes with a "
                "position, with Benjamini and Hochberg's false discovery rate."
            )
        return Methods(sentences, [PERMUTATIONS])
