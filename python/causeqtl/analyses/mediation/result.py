"""The result of `mediate`."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from causeqtl.base.errors import counted
from causeqtl.base.references import FIELLER, PERMUTATIONS
from causeqtl.results.folder import Run
from causeqtl.results.loci import LOCUS_TABLES, LocusResult
from causeqtl.results.parts import Findings, Illustration, Methods, TableSpec
from causeqtl.results.result import DROPPED, Plots
from causeqtl.results.wording.checks import preparation_sentences
from causeqtl.results.wording.genes import has_expression
from causeqtl.results.wording.gwas import has_tissues
from causeqtl.results.wording.loci import describe_loci, method_sentences, study_size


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
        closing = [study_size(counts, f"{counts['samples']:,}"), *self.account_lines()]
        return "\n".join([self.title, "", *describe_loci(self.tables, counts), "", *closing])

    @property
    def plots(self) -> Plots:
        return {**self.locus_plots(), **super().plots}

    def findings(self) -> Findings:
        return self.locus_findings()

    def illustrations(self) -> Iterator[Illustration]:
        return self.locus_illustrations()

    def methods(self) -> Methods:
        samples = f"{self.run['counts']['samples']:,}"
        return mediation_methods(self.run, self.run["settings"]["phenotype"], samples)


def mediation_methods(run: Run, traits: str, samples: str, *more: str) -> Methods:
    """Describes a run on `traits` and `samples`, which are words, with `more` sentences."""
    counts = run["counts"]
    program = f"causeqtl {run['package_version']}"
    if "gwas" in counts:
        opening = _gwas_opening(counts, traits, program)
        cited = []
    else:
        genes = f" and {counted(counts['genes'], 'gene')}" if has_expression(counts) else ""
        if has_tissues(counts):
            genes = " and the summary statistics of eQTLs in other samples"
        markers = counted(counts["snps"], "marker")
        sizes = f"{samples} samples, with {markers}{genes}"
        opening = [f"We mapped {traits} with {program}, on {sizes}."]
        cited = [PERMUTATIONS]
    sentences = [*opening, *preparation_sentences(run), *method_sentences(counts, 1)]
    if has_expression(counts):
        cited.append(FIELLER)
        sentences.append(
            "A gene's effect is the ratio of the locus's two effects, with Fieller's interval "
            f"[{len(cited)}]."
        )
    return Methods([*sentences, *more], cited)


def _gwas_opening(counts: Mapping[str, Any], trait: str, program: str) -> list[str]:
    """Says whose trait it is, and what the study's own samples gave."""
    size = counts["gwas"].get("samples")  # which a file need not state
    of_people = f" in {size:,} individuals" if size else ""
    sentences = [
        f"We analysed the summary statistics of a GWAS of {trait}{of_people} with {program}, at "
        f"{counted(counts['snps'], 'variant')}."
    ]
    genes = counted(counts["genes"], "gene")
    if not has_tissues(counts):
        sentences.append(
            f"LD and the eQTLs of {genes} came from a cohort of {counts['samples']:,} samples."
        )
        return sentences
    sentences.append(f"The eQTLs of {genes} came from summary statistics too.")
    if counts["samples"]:
        sentences.append(f"LD came from the genotypes of {counts['samples']:,} samples.")
    return sentences
