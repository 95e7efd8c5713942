"""The result of `mediate`."""

from collections.abc import Iterator
from typing import ClassVar

from causeqtl.base.errors import counted
from causeqtl.base.references import FIELLER, PERMUTATIONS
from causeqtl.results.folder import Run
from causeqtl.results.loci import LOCUS_TABLES, LocusResult
from causeqtl.results.parts import Findings, Illustration, Methods, TableSpec
from causeqtl.results.result import DROPPED, Plots
from causeqtl.results.wording.checks import preparation_sentences
from causeqtl.results.wording.genes import has_expression
from causeqtl.results.wording.loci import describe_loci, method_sentences


class MediationResult(LocusResult):
    """This result holds a trait's `loci`, `genes` and `mediators`; see docs/outputs.md."""

    analysis = "mediation"
    table_specs: ClassVar[dict[str, TableSpec]] = {
        **LOCUS_TABLES,
        "dropped": DROPPED,
        **dict.fromkeys(("nodes", "edges", "chromosomes"), TableSpec()),
    }
    caution = (
        "A probability weighs explanations of these data; it is no experiment. A gene that lies or "
        "moves closely with the true one can take its place."
    )

    @property
    def title(self) -> str:
        return f"Genes behind {self.run['settings']['phenotype']}"

    def summary(self) -> str:
        counts = self.run["counts"]
        genes = f", with {counted(counts['genes'], 'gene')}," if has_expression(counts) else ""
        samples = f" on {counts['samples']:,} samples" if counts["samples"] else ""
        sizes = f"Scanned {counted(counts['snps'], 'marker')}{genes}{samples}".rstrip(",") + "."
        closing = [sizes, *self.account_lines()]
        return "\n".join([self.title, "", *describe_loci(self.tables, counts), "", *closing])

    @property
    def plots(self) -> Plots:
        return {**self.locus_plots(), **super().plots}

    def findings(self) -> Findings:
        return self.locus_findings()

    def illustrations(self) -> Iterator[Illustration]:
        return self.locus_illustrations()

    def methods(self) -> Methods:
        return mediation_methods(self.run, self.run["settings"]["phenotype"])


def mediation_methods(run: Run, mapped: str, *more: str) -> Methods:
    """Describes the methods of a run that `mapped` a trait or several, with `more` sentences."""
    counts = run["counts"]
    sizes = f"{counts['samples']} samples and {counts['snps']} markers"
    cited = [] if "gwas" in counts else [PERMUTATIONS]
    effects = ""
    if has_expression(counts):
        sizes = f"{counts['samples']} samples, {counts['snps']} markers and {counts['genes']} genes"
        sizes = sizes.removeprefix("0 samples, ")  # a study of summary statistics alone
        cited.append(FIELLER)
        effects = (
            "A gene's effect is the ratio of the locus's two effects, with Fieller's interval "
            f"[{len(cited)}]."
        )
    opening = f"We mapped {mapped} with causeqtl {run['package_version']}, on {sizes}."
    return Methods(
        [opening, *preparation_sentences(run), *method_sentences(counts, 1), effects, *more],
        cited,
    )
