"""The result of `hotspots`."""

from collections.abc import Iterator
from typing import Any, ClassVar

import pandas as pd

from causeqtl.base.errors import counted
from causeqtl.results.methods import preparation_sentences
from causeqtl.results.result import DROPPED, Illustration, Methods, Plots, Result, TableSpec
from causeqtl.stats.mediation.locus import CALL
from causeqtl.stats.mediation.text import unit_name

HOTSPOTS_DESCRIBED = 20
WORTH_NAMING = 0.1  # the probability of a driver


class HotspotResult(Result):
    """`hotspots`, their `drivers` and `targets`, and all `eqtls`; see docs/hotspots.md."""

    analysis = "hotspots"
    table_specs: ClassVar[dict[str, TableSpec]] = {
        "hotspots": TableSpec("Loci with more distant targets than shuffles give.", "targets"),
        "drivers": TableSpec("The probability that a gene carries the effect.", "probability"),
        "targets": TableSpec("The distant genes that reach LOD 3 at each hotspot.", "lod"),
        "eqtls": TableSpec("Each gene's eQTLs, at a false discovery rate of 10%.", "lod"),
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

    def likeliest_drivers(self) -> pd.DataFrame:
        """By hotspot, where one is worth naming; `name` is its symbol, or else its ID."""
        best = self.drivers.drop_duplicates("hotspot").query(f"probability >= {WORTH_NAMING}")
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
            lines.append(f"  {row.hotspot}. {self._place(row)}: {counted(row.targets, 'target')}.")
            if row.hotspot in best.index:
                name, chance = best.loc[row.hotspot, ["name", "probability"]]
                role = "Driver" if chance > CALL else "Undecided; likeliest driver"
                lines[-1] += f" {role} {name} ({min(chance, 0.99):.2f})."
            else:
                lines[-1] += " No measured gene is a likely driver."
        if len(self.hotspots) > HOTSPOTS_DESCRIBED:
            lines.append("  The table `hotspots` has the others.")
        if counts["unplaced_genes"]:
            lines.append(
                f"Genes without a place on the markers' map ({counts['unplaced_genes']:,}) count "
                "as distant from every SNP."
            )
        sizes = (
            f"Scanned {counted(counts['snps'], 'SNP')} and {counted(counts['genes'], 'gene')}, on "
            f"{counts['samples']:,} samples."
        )
        closing = [sizes, *self.account_lines()]
        return "\n".join([self.title, "", *lines, "", *closing])

    def _place(self, row: Any) -> str:
        unit = self.run["counts"]["unit"]
        divisor, name = 1e6 if unit == "bp" else 1, unit_name(unit)
        return f"{row.snp}, chromosome {row.chromosome}, {row.position / divisor:.4g} {name}"

    @property
    def plots(self) -> Plots:
        from causeqtl.analyses.hotspots.figures import draw_eqtls, draw_targets

        return {"hotspots": draw_targets, "eqtls": draw_eqtls}

    def illustrations(self) -> Iterator[Illustration]:
        yield Illustration("Distant targets along the genome, and likely drivers.", "hotspots")
        if len(self.eqtls):
            yield Illustration("Each gene's position against its eQTLs'.", "eqtls")

    def methods(self) -> Methods:
        counts = self.run["counts"]
        opening = (
            f"We mapped eQTLs with causeqtl {self.run['package_version']}, on {counts['samples']} "
            f"samples, {counts['snps']} SNPs and {counts['genes']} genes, by linear regression."
        )
        rest = (
            f"Error rates came from {self.run['settings']['permutations']} shuffles of the "
            "genotypes, which kept LD and co-expression. A hotspot had more distant targets, at "
            "LOD 3, 4, 5, 7 or 10, than any SNP in 95% of shuffles, allowing for the five levels. "
            "Its candidate drivers competed to mediate the sum of its ten strongest targets."
        )
        return Methods([opening, *preparation_sentences(self.run), rest], [])
