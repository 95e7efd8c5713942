"""What the preparation of a study found and did, in words."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from typing_extensions import assert_never

from causeqtl.base.errors import counted, examples
from causeqtl.cohort import events
from causeqtl.cohort.preparation import Prepared
from causeqtl.data.covariates import describe_covariate
from causeqtl.data.dropped import closing_lines, describe_dropped
from causeqtl.results.wording.gwas import has_tissues
from causeqtl.stats.hidden_markov import ERROR_RATE

SETS_NAMED = 20  # the most sets of replicates whose samples are named on standard error


def sentence(event: events.Event) -> str:
    """Words an event. The sentence goes into the result, so it names no sample."""
    match event:
        case events.ReplicatesAveraged():
            return _averaged(event)
        case events.MappedApart(samples, layers):
            parts = [
                f"the {name} on {layer_samples:,}, of which {shared_samples:,} have the trait"
                for name, (layer_samples, shared_samples) in layers.items()
            ]
            return f"The trait was mapped on {samples:,} samples, and {'; '.join(parts)}."
        case events.InLayer(layer, layer_event):
            return f"For the {layer}: {sentence(layer_event)}"
        case events.CovariatesInPart(names):
            return (
                f"Only the samples with expression have {examples(names)}; the others were kept, "
                "at the mean."
            )
        case events.NoDominance():
            return "Dominance was not tested: the markers have only two genotypes."
        case events.GenotypesAsBlocks():
            return "A genotype's means in different groups share a random effect."
        case events.FactorsRemoved(factors, share):
            return (
                f"Genes were scanned both with and without {counted(factors, 'hidden factor')}, "
                f"which make up {share:.0%} of their variance; error rates allow for both."
            )
        case events.MixUpsDropped(samples, eqtls):
            return (
                f"By {eqtls:,} strong local eQTLs, the expression of {counted(samples, 'sample')} "
                "did not match the genotypes, and was left out."
            )
        case events.EqtlsWeakened(samples, eqtls):
            return (
                f"In {counted(samples, 'sample')}, {eqtls:,} strong local eQTLs are weak or "
                "absent, as after a treatment or with poor RNA. No other genotypes clearly fit, "
                "so none was left out for that."
            )
        case events.NoLocalEqtls(genes, with_eqtl):
            return (
                f"Of {genes:,} genes tried, {with_eqtl or 'none'} had a local eQTL, as by chance. "
                "Real studies have many: if the samples are mixed up, no verdict on a gene holds."
            )
        case events.CountsScaled(fold):
            return (
                f"The expression is raw counts, whose depth differs {fold:,.1f}-fold between "
                "samples; they were divided by size factors, and effects refer to scaled counts."
            )
        case events.FamilyMeansRemoved(families):
            return f"The means of {families:,} families were removed."
        case events.CovariatesUsed(given, added, from_genotypes):
            origin = "the X chromosome" if from_genotypes else "the files"
            uses = [describe_covariate(name, categories) for name, categories in given.items()]
            uses += [f"{name}, taken from {origin}" for name in added]
            return f"Covariates: {'; '.join(uses)}."
        case events.KinshipUsed(markers, None):
            kinship = f"kinship from {markers:,} markers" if markers else "the kinship given"
            return f"Relatedness was removed by a mixed model, with {kinship}."
        case events.KinshipUsed(markers, structure):
            shown = f"The genotypes show ancestry or relatives ({structure:.0f} standard errors)."
            return f"{shown} {sentence(events.KinshipUsed(markers, None))}"
        case events.ChromosomeLeftOut(None):
            return "A scan leaves out its own chromosome."
        case events.ChromosomeLeftOut(inflation):
            return (
                "A scan leaves out its own chromosome. That inflates the tests up to "
                f"{inflation:.1f}-fold; without the setting kinship, the chromosome stays in."
            )
        case events.ThresholdRaised():
            return "The threshold for loci is raised by any inflation of the trait's tests."
        case events.TestedWithChromosome():
            return "Loci are tested with their chromosome in the kinship, which gives lod_tested."
        case events.ChromosomeKeptIn():
            return "Scans keep their own chromosome in it: without that, tests would be inflated."
        case events.ShufflesStratified():
            return _stratified(event)
        case events.CallsFilled(snps):
            return (
                f"At {counted(snps, 'SNP')}, calls are missing more at one end of the trait; "
                "they were filled in the way that most weakens the association."
            )
        case events.GenotypesImputed():
            return _imputed(event)
        case events.TiesSpread(genes, share):
            return (
                f"For triplets, ties were ranked at random in {counted(genes, 'gene')} with one "
                f"value in over {share:.0%} of samples."
            )
        case events.SpreadsEqualised():
            return (
                "For the evidence of triplets, the groups that shuffles stay within were scaled to "
                "one spread, in any gene or trait where they differed."
            )
        case events.CopiesBlurred(genes, correlation):
            return (
                f"For the evidence of triplets, noise was added to {counted(genes, 'gene')} "
                f"correlated above {correlation} with the trait."
            )
        case events.TraitIsBinary(trait, counts):
            (control, controls), (case, cases) = counts.items()
            return (
                f"{trait} is binary: {case!r} is the case ({cases:,} samples), and {control!r} "
                f"the control ({controls:,})."
            )
        case events.TraitIsCount(trait):
            return f"{trait} was taken as a quantity from 0 to 2, not as PLINK's case and control."
    assert_never(event)


def _averaged(event: events.ReplicatesAveraged) -> str:
    text = (
        f"The {event.samples:,} samples have {event.genotypes:,} genotypes. Replicates were "
        "averaged"
    )
    if event.apart:
        text += f", apart for each {' and '.join(event.apart)}"
    if event.by_counts is None:
        text += "."
    elif event.by_counts:
        text += ", and weighted by their numbers."
    else:
        text += ", and weighted by their precision, which their numbers would overstate."
    if event.found:
        text += f" Their calls showed {counted(len(event.found), 'set')} of them."
    return text


def _stratified(event: events.ShufflesStratified) -> str:
    strata = []
    if event.families:
        strata.append("families")
    if event.ancestry_groups:
        strata.append(f"{event.ancestry_groups} ancestry groups")
    return f"Shuffles stay within {', '.join(strata + event.covariates)}."


def _imputed(event: events.GenotypesImputed) -> str:
    if event.expansion:
        cross = "inbred lines"
    elif event.dosages == (0, 1, 2):
        cross = "an intercross"
    elif event.dosages == (0, 1):
        cross = "a backcross or haploids"
    else:
        cross = "haploids or inbred lines"
    opening = "The samples are" if event.declared else "The genotypes are those of"
    points = f" and at {counted(event.points, 'point')} between them" if event.points else ""
    distances = "the genetic map" if event.map_trusted else "distances estimated from the calls"
    return (
        f"{opening} {cross} from two parents. Dosages at the markers{points} come from a hidden "
        f"Markov model, with {distances}, Haldane's function and an error rate of {ERROR_RATE:g}."
    )


def _gene_count(prepared: Prepared) -> int:
    return sum(len(layer.genes) for layer in prepared.layers)


def record(
    prepared: Prepared, counts: Mapping[str, object], first: Sequence[events.Event] = ()
) -> dict[str, Any]:
    """Gives run.json the sizes, an analysis's own `counts`, and what the checks did."""
    cohort = prepared.cohort
    all_events = [*first, *cohort.events]
    on_relatives = [event for event in all_events if isinstance(event, events.Relatedness)]
    sizes = {
        "samples": len(cohort.rows),
        "snps": prepared.genome.markers,
        "genes": _gene_count(prepared),
        "covariate_terms": cohort.design.terms,
    }
    return {
        "counts": {**sizes, **counts},
        "adjustments": [sentence(event) for event in all_events],
        "relatedness": [sentence(event) for event in on_relatives],
        "seconds": dict(cohort.runtime.seconds),
    }


def announce(prepared: Prepared) -> None:
    """Completes the study's account, on standard error, with what this analysis dropped and did."""
    cohort = prepared.cohort
    if not cohort.runtime.progress:
        return
    dropped_by_analysis = cohort.dropped.table().iloc[len(cohort.study.dropped) :]
    lines = closing_lines(dropped_by_analysis)
    for event in cohort.events:
        lines.append(sentence(event))
        if isinstance(event, events.ReplicatesAveraged):
            for sample_ids in event.found[:SETS_NAMED]:
                lines.append(f"The same genotypes: {examples(sample_ids, 20)}.")
    snps = counted(prepared.genome.markers, "SNP")
    genes = counted(_gene_count(prepared), "gene")
    if cohort.study.eqtl_sources:
        genes = "eQTL statistics"
    lines.append(f"Analysing {len(cohort.rows):,} samples, {snps} and {genes}.")
    cohort.runtime.say("\n".join(lines))


def preparation_sentences(run: Mapping[str, Any]) -> list[str]:
    """Describes the preparation for a methods paragraph."""
    ranked = run["settings"].get("transform") == "rank_normal" or run["counts"].get("ranked")
    is_measured = not has_tissues(run["counts"])
    sentences = ["Measurements were rank-normalised."] if ranked and is_measured else []
    return [*sentences, *run["adjustments"]]


def study_checks(
    run: Mapping[str, Any], dropped: pd.DataFrame, samples: str | None = None
) -> dict[str, list[str]]:
    """Answers what a referee asks of any study, by heading.

    `samples` words their number, where that differs between traits.
    """
    relatedness = _relatedness_sentences(run)
    checks = {
        "Samples matched": _matching_sentences(run, dropped, samples),
        "Ancestry and relatives": relatedness,
        "Adjustments": [line for line in run["adjustments"] if line not in relatedness],
        "Left out, and noted": closing_lines(dropped.query("kind != 'sample'"), run["notes"]),
    }
    return {heading: lines for heading, lines in checks.items() if lines}


def _matching_sentences(
    run: Mapping[str, Any], dropped: pd.DataFrame, samples: str | None
) -> list[str]:
    sizes = [
        f"{description['size'].partition(' ')[0]} in the {role}"
        for role, description in run["inputs"].items()
        if "size" in description
    ]
    if not sizes:
        return []
    left_out = describe_dropped(dropped, "sample")
    analysed = samples or f"{run['counts']['samples']:,}"
    of_all = "None was left out." if samples is None else "None was left out for all traits."
    return [
        f"{analysed} samples were matched by ID and analysed, of {', '.join(sizes)}.",
        f"Left out: {left_out}." if left_out else of_all,
    ]


def _relatedness_sentences(run: Mapping[str, Any]) -> list[str]:
    if run["relatedness"]:
        return list(run["relatedness"])
    if not run["counts"]["samples"]:
        return []
    if "drop_duplicates" not in run["settings"]:
        return []  # a release without that setting did not look for relatives
    if run["inputs"].get("kinship", {}).get("name") == "none":
        return ["This was not checked."]
    return ["None was found in the genotypes."]
