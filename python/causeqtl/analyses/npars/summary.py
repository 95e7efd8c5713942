"""An nPARS result in words."""

from collections import Counter
from collections.abc import Mapping

import pandas as pd

from causeqtl.base.errors import counted
from causeqtl.data.dropped import closing_lines
from causeqtl.results.folder import Run
from causeqtl.results.wording.genes import gene_name
from causeqtl.results.wording.loci import describe_loci
from causeqtl.stats.error_rates import FDR_LEVEL, FEWEST_USEFUL_ROUNDS, FWER_LEVEL

TRIPLETS_SHOWN = 10
LOCI_SHOWN = 5
NETWORKS_SHOWN = 5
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
    counts = run["counts"]
    triplets = tables["triplets"]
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
    """Says how many triplets pass, and on how many permutation rounds that rests."""
    counts = run["counts"]
    done = counts["permutations"]
    if not done:
        return "No permutations were run, so any of these triplets may be chance."
    planned = counts.get("permutations_planned", run["settings"]["permutations"])
    has_fitted_tail = counts.get("error_rates") == "fitted"
    rounds = counted(done, "permutation round")
    if has_fitted_tail:
        rounds = f"a tail fitted to {rounds}"
    if run["interrupted"]:
        rounds += f" of {planned:,}; the run was interrupted"
    elif done < planned:
        rounds += f" of {planned:,}, after which none could"

    too_few_rounds = not has_fitted_tail and done < FEWEST_USEFUL_ROUNDS
    # Rounds that stopped early, because no triplet could pass, were enough for that verdict.
    if too_few_rounds and (run["interrupted"] or done == planned):
        return (
            f"Too few rounds for any triplet to pass ({rounds}; {FEWEST_USEFUL_ROUNDS} are needed)."
        )
    passed = (triplets["p_fwer"] <= FWER_LEVEL).sum()
    within_fdr = (triplets["q_value"] <= FDR_LEVEL).sum()
    verdict = (
        f"{passed} of the top {len(triplets)} triplets pass" if passed else "No triplet passes"
    )
    return (
        f"{verdict} genome-wide error control (p_fwer ≤ {FWER_LEVEL}; {rounds}). "
        f"With q_value ≤ {FDR_LEVEL}: {within_fdr or 'none'}."
    )


def _mediators(run: Run, tables: Mapping[str, pd.DataFrame]) -> list[str]:
    if "lod_threshold" in run["counts"]:
        return describe_loci(tables, run["counts"])
    flagged = tables["triplets"].query("mediator")
    if not flagged.empty:
        genes = ", ".join(dict.fromkeys(map(gene_name, flagged.itertuples())))
        return [
            f"Flagged as mediators by causeqtl {run['package_version']}, by a weaker rule: {genes}."
        ]
    return ["Loci and mediators were not judged: that takes permutations, or cq.mediate."]


def _passing(triplets: pd.DataFrame) -> list[str]:
    return [
        f"  #{row.rank:<3} {row.snp}, {gene_name(row)}: {row.structure}, "
        f"evidence {row.evidence:.1f}, p_fwer {row.p_fwer:.2g}"
        for row in triplets[triplets["p_fwer"] <= FWER_LEVEL].head(TRIPLETS_SHOWN).itertuples()
    ]


def _first_few(texts: list[str], most: int) -> str:
    """Joins the first few texts, and counts the rest."""
    listed = ", ".join(texts[:most])
    return f"{listed}, and {len(texts) - most} more" if len(texts) > most else listed


def _structures(triplets: pd.DataFrame, counts: Run) -> list[str]:
    lines = ["Triplets by their best-fitting structure"]
    for structure, count in triplets["structure"].value_counts().items():
        lines.append(f"  {count:>4} {structure} ({MEANINGS[structure]})")
    by_locus: Counter[str] = Counter(counts["triplets_by_locus"])
    loci = [f"{snp} ({count})" for snp, count in by_locus.most_common()]
    lines.append(f"Triplets by locus: {_first_few(loci, LOCI_SHOWN)}")
    return lines


def _networks(run: Run, tables: Mapping[str, pd.DataFrame]) -> list[str]:
    networks = tables["networks"]
    if networks.empty:
        only_intermediates = run["settings"]["intermediates_only"]
        condition = " with every gene an intermediate" if only_intermediates else ""
        return [f"Networks: no pair of these triplets holds together{condition}."]
    nodes = tables["nodes"]
    edges = tables["edges"]
    symbols = dict(zip(nodes["node"], nodes.get("symbol", nodes["node"]), strict=True))
    lines = [f"Networks: the best {min(NETWORKS_SHOWN, len(networks))} of {len(networks)}"]
    for network in networks.head(NETWORKS_SHOWN).itertuples():
        heading = (
            f"  #{network.rank:<3} support {network.support:.1f}, phi {network.phi:.1f}, "
            f"adjusted R² {network.adj_r2:.2f}"
        )
        if run["counts"]["permutations"]:
            heading += (
                f", {network.triplets_passed} of {counted(network.triplets, 'triplet')} passed"
            )
        texts = edge_texts(edges[edges["network"] == network.rank], symbols)
        lines += [heading, f"       {_first_few(texts, EDGES_SHOWN)}"]
    lines.append("  R² and its F test are computed after selection, so they flatter the networks.")
    return lines


def edge_texts(edges: pd.DataFrame, symbols: Mapping[str, str]) -> list[str]:
    texts = []
    for edge in edges.itertuples():
        source = symbols.get(edge.source) or edge.source
        target = symbols.get(edge.target) or edge.target
        texts.append(f"{source} → {target}" if edge.directed else f"{source} — {target}")
    return texts


def _scanned(counts: Run) -> str:
    total = counts["triplets"]
    connected = counts["connected_triplets"]
    about = ""
    if counts.get("connected_estimated"):
        about = "about "
        connected = int(float(f"{connected:.2g}"))  # an estimate gets two significant digits
    terms = counts["covariate_terms"]
    covariates = f", with {terms} covariate terms" if terms else ""
    return (
        f"Scanned {counted(counts['snps'], 'SNP')} × {counted(counts['genes'], 'gene')} on "
        f"{counts['samples']:,} samples{covariates}: "
        f"{about}{connected:,} of {counted(total, 'triplet')} "
        f"({connected / total:.1%}) are connected."
    )
