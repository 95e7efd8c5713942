"""An nPARS result in words."""

from collections.abc import Mapping

import pandas as pd

from causeqtl.base.errors import counted
from causeqtl.data.dropped import closing_lines
from causeqtl.results.folder import Run
from causeqtl.results.wording.genes import gene_name
from causeqtl.results.wording.loci import describe_loci
from causeqtl.stats.error_rates import FDR_LEVEL, FEWEST_USEFUL_ROUNDS, FWER_LEVEL

SHOWN = 5
EDGES_SHOWN = 10
MEANINGS = {
    "causal": "SNP → gene → phenotype; alone, that does not make a mediator",
    "reactive": "SNP → phenotype → gene",
    "independent": "the SNP acts on gene and phenotype separately",
    "converge_phenotype": "SNP and gene act on the phenotype separately",
    "converge_gene": "SNP and phenotype act on the gene separately",
    "full": "all three are linked; the gene-phenotype edge has no direction",
}


def summarise(run: Run, tables: Mapping[str, pd.DataFrame]) -> str:
    counts, triplets = run["counts"], tables["triplets"]
    sections = [[f"nPARS for {run['settings']['phenotype']}"], _mediators(run, tables)]
    if counts["connected_triplets"] == 0:
        sections.append(["No triplet is connected, so the tables are empty."])
    elif triplets.empty:
        sections.append(["No connected triplet has a selected structure, so the tables are empty."])
    else:
        sections += [
            [error_control(run, triplets), *_passing(triplets)],
            _structures(triplets, counts),
            _networks(run, tables),
        ]
    sections.append(
        [_scanned(counts), *run["adjustments"], *closing_lines(tables["dropped"], run["notes"])]
    )
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def error_control(run: Run, triplets: pd.DataFrame) -> str:
    counts = run["counts"]
    done, fitted = counts["permutations"], counts.get("error_rates") == "fitted"
    asked = counts.get("permutations_planned", run["settings"]["permutations"])
    if not done:
        return "No permutations were run, so any of these triplets may be chance."
    rounds = "a tail fitted to " * fitted + counted(done, "permutation round")
    if run["interrupted"]:
        rounds += f" of {asked:,}; the run was interrupted"
    elif done < asked:
        rounds += f" of {asked:,}, after which none could"
    passed, likely = (
        (triplets["p_fwer"] <= FWER_LEVEL).sum(),
        (triplets["q_value"] <= FDR_LEVEL).sum(),
    )
    if not fitted and done < FEWEST_USEFUL_ROUNDS and (run["interrupted"] or done == asked):
        return (
            f"Too few rounds for any triplet to pass ({rounds}; {FEWEST_USEFUL_ROUNDS} are needed)."
        )
    verdict = (
        f"{passed} of the top {len(triplets)} triplets pass" if passed else "No triplet passes"
    )
    return (
        f"{verdict} genome-wide error control (p_fwer ≤ {FWER_LEVEL}; {rounds}). "
        f"With q_value ≤ {FDR_LEVEL}: {likely or 'none'}."
    )


def _mediators(run: Run, tables: Mapping[str, pd.DataFrame]) -> list[str]:
    if "lod_threshold" in run["counts"]:
        return describe_loci(tables, run["counts"])
    if not (flagged := tables["triplets"].query("mediator")).empty:
        genes = ", ".join(dict.fromkeys(map(gene_name, flagged.itertuples())))
        return [
            f"Flagged as mediators by causeqtl {run['package_version']}, by a weaker rule: {genes}."
        ]
    return ["Loci and mediators were not judged: that takes permutations, or cq.mediate."]


def _passing(triplets: pd.DataFrame) -> list[str]:
    return [
        f"  #{row.rank:<3} {row.snp}, {gene_name(row)}: {row.structure}, "
        f"evidence {row.evidence:.1f}, p_fwer {row.p_fwer:.2g}"
        for row in triplets[triplets["p_fwer"] <= FWER_LEVEL].head(2 * SHOWN).itertuples()
    ]


def _structures(triplets: pd.DataFrame, counts: Run) -> list[str]:
    others = triplets["structure"].value_counts()
    lines = ["Triplets by their best-fitting structure"]
    for name, count in others.items():
        lines.append(f"  {count:>4} {name} ({MEANINGS[name]})")
    loci = sorted(counts["triplets_by_locus"].items(), key=lambda item: -item[1])
    more = f", and {len(loci) - SHOWN} more" if len(loci) > SHOWN else ""
    listed = ", ".join(f"{snp} ({count})" for snp, count in loci[:SHOWN])
    return [*lines, f"Triplets by locus: {listed}{more}"]


def _networks(run: Run, tables: Mapping[str, pd.DataFrame]) -> list[str]:
    networks, edges = tables["networks"], tables["edges"]
    if networks.empty:
        filtered = " with every gene an intermediate" * run["settings"]["intermediates_only"]
        return [f"Networks: no pair of these triplets holds together{filtered}."]
    nodes = tables["nodes"]
    symbols = dict(zip(nodes["node"], nodes.get("symbol", nodes["node"]), strict=True))
    lines = [f"Networks: the best {min(SHOWN, len(networks))} of {len(networks)}"]
    for row in networks.head(SHOWN).itertuples():
        texts = edge_texts(edges[edges["network"] == row.rank], symbols)
        more = f", and {len(texts) - EDGES_SHOWN} more" if len(texts) > EDGES_SHOWN else ""
        listed = ", ".join(texts[:EDGES_SHOWN]) + more
        passed = f", {row.triplets_passed} of {counted(row.triplets, 'triplet')} passed"
        lines += [
            f"  #{row.rank:<3} support {row.support:.1f}, phi {row.phi:.1f}, adjusted R² "
            f"{row.adj_r2:.2f}{passed if run['counts']['permutations'] else ''}",
            f"       {listed}",
        ]
    return [
        *lines,
        "  R² and its F test are computed after selection, so they flatter the networks.",
    ]


def edge_texts(edges: pd.DataFrame, symbols: Mapping[str, str]) -> list[str]:
    return [
        (" → " if directed else " — ").join(symbols.get(end) or end for end in ends)
        for *ends, directed in edges[["source", "target", "directed"]].to_numpy()
    ]


def _scanned(counts: Run) -> str:
    total, connected = counts["triplets"], counts["connected_triplets"]
    terms, about = counts["covariate_terms"], "about " * counts.get("connected_estimated", 0)
    connected = int(float(f"{connected:.2g}")) if about else connected
    return (
        f"Scanned {counted(counts['snps'], 'SNP')} × {counted(counts['genes'], 'gene')} on "
        f"{counts['samples']:,} samples{f', with {terms} covariate terms' if terms else ''}: "
        f"{about}{connected:,} of {counted(total, 'triplet')} "
        f"({connected / total:.1%}) are connected."
    )
