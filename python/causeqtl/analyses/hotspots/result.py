"""The result of `hotspots`."""

from collections.abc import Iterator
from typing import Any, ClassVar, Literal

import pandas as pd

from causeqtl.analyses.hotspots.scan import LEVELS
from causeqtl.base.errors import counted
from causeqtl.base.references import PERMUTATIONS
from causeqtl.mediation.model import CALL
from causeqtl.results.parts import OVERVIEW, Card, Findings, Illustration, Methods, TableSpec
from causeqtl.results.result import DROPPED, Plots, Result
from causeqtl.results.wording.cards import GENES_LISTED
from causeqtl.results.wording.checks import preparation_sentences
from causeqtl.results.wording.loci import chance, extent, gene_name, genome_wide, location

HOTSPOTS_DESCRIBED = 20
FAINTEST = 0.05  # the probability from which the likeliest driver is named


class HotspotResult(Result):
    """This result holds `hotspots`, `drivers`, `targets` and `eqtls`; see docs/hotspots.md."""

    analysis = "hotspots"
    table_specs: ClassVar[dict[str, TableSpec]] = {
        "hotspots": TableSpec(
            "Loci with more distant targets than shuffles give.",
            "targets",
            leading="hotspot chromosome position targets p_fwer p_none",
        ),
        "drivers": TableSpec(
            "The probability that a gene carries the effect.",
            "probability",
            leading="hotspot symbol gene probability verdict",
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
        "A driver that acts through a change in its protein, or that was not measured, cannot be "
        "found in expression. A target may be changed through other targets."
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

    def likeliest_drivers(self) -> pd.DataFrame:
        """Gives each hotspot's likeliest driver, whose `name` is its symbol or else its ID."""
        best = self.drivers.drop_duplicates("hotspot").query(f"probability >= {FAINTEST}")
        symbols = best.get("symbol", best["gene"])
        names = symbols.where(symbols.notna() & (symbols != ""), best["gene"])
        return best.assign(name=names).set_index("hotspot")

    def summary(self) -> str:
        counts, kinds, best = self.run["counts"], self.eqtls["kind"], self.likeliest_drivers()
        lines = [
            f"At a false discovery rate of 10%: {counted((kinds == 'local').sum(), 'local eQTL')} "
            f"and {(kinds == 'distant').sum():,} distant.",
            f"{counted(len(self.hotspots), 'hotspot')} at p_fwer ≤ 0.05.",
        ]
        for row in self.hotspots.head(HOTSPOTS_DESCRIBED).itertuples():
            where = location(row, self.unit)
            lines.append(f"  {row.hotspot}. {where}: {counted(row.targets, 'target')}.")
            if row.hotspot in best.index:
                name, probability = best.loc[row.hotspot, ["name", "probability"]]
                doubt = "Probably no measured gene" if row.p_none > CALL else "Undecided"
                role = "Driver" if probability > CALL else f"{doubt}; likeliest driver"
                lines[-1] += f" {role} {name} ({min(probability, 0.99):.2f})."
            else:
                lines[-1] += " No measured gene is a likely driver."
        if len(self.hotspots) > HOTSPOTS_DESCRIBED:
            lines.append("  The table `hotspots` has the others.")
        lines += self._unplaced_genes()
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
        drivers, targets = (t[t["hotspot"] == row.hotspot] for t in (self.drivers, self.targets))
        best = next(drivers.itertuples(), None)
        standing: Literal["found", "none", "undecided"]
        if best is not None and best.probability > CALL:
            standing, verdict = "found", f"{gene_name(best)} drives this hotspot."
        elif best is None or row.p_none > CALL:
            sure = f", with probability {chance(row.p_none)}" * (best is not None)
            standing, verdict = "none", f"No measured gene explains this hotspot{sure}."
        else:
            standing, verdict = (
                "undecided",
                f"The driver is undecided; the likeliest is {gene_name(best)}.",
            )
        sentences = [verdict]
        if standing == "none" and best is not None and best.probability >= FAINTEST:
            sentences.append(f"If it acts through a protein, test {gene_name(best)} first.")
        strongest = ", ".join(map(gene_name, targets.head(GENES_LISTED).itertuples()))
        tested = genome_wide(row.p_fwer, self.run["settings"]["permutations"])
        facts = {
            "Where": f"The 95% interval lies {extent(row.start, row.end, self.unit)}.",
            "How sure": f"Genome-wide {tested}.",
            "Targets": f"{counted(row.targets, 'distant gene')}, most strongly {strongest}.",
        }
        rows = [
            [f"The likeliest of {counted(len(drivers), 'candidate')}", "Probability"],
            *(
                [gene_name(g), chance(g.probability)]
                for g in drivers.head(GENES_LISTED).itertuples()
            ),
            ["None of them", chance(row.p_none)],
        ]
        title = f"Hotspot {row.hotspot}: {location(row, self.unit)}"
        return Card(f"hotspot{row.hotspot}", title, standing, sentences, facts, rows * bool(best))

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
            "shuffles, allowing for those levels. "
            "Its candidates competed to mediate the sum of its ten strongest targets."
        )
        return Methods([opening, *preparation_sentences(self.run), rest], [PERMUTATIONS])
