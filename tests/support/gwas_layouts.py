"""A GWAS as each program or consortium writes it, with its own columns and rounding."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import norm


class Program(NamedTuple):
    layout: str  # as causeqtl names it
    header: str
    row: str  # a format for one row, whose cells are parted by spaces
    separator: str = "\t"  # or "" for aligned columns
    above: str = ""


def pan_ukb(population):
    """A population's columns, after those of another with other results."""
    columns = "af_{0} beta_{0} se_{0} neglog10_pval_{0} low_confidence_{0}".format
    return Program(
        f"Pan-UKB ({population})",
        f"chr pos ref alt {columns('OTH')} {columns(population)}",
        "{chr} {pos} {oa} {ea} 0.5 1.0 0.1 22.8 true {f:.3e} {b:.3e} {se:.3e} {lp:.3e} false",
    )


VCF_START = "##fileformat=VCFv4.2\n##contig=<ID=5>\n"
PROGRAMS = {
    "GWAS-SSF": Program(
        "GWAS-SSF",
        "chromosome base_pair_location effect_allele other_allele beta standard_error "
        "effect_allele_frequency p_value rsid rs_id hm_code odds_ratio",
        "{chr} {pos} {ea} {oa} {b:.6g} {se:.6g} {f:.6g} {p:.3E} {id} {id} 10 NA",
    ),
    "the Catalog, whose author counted the other allele": Program(
        "the GWAS Catalog",
        "hm_rsid hm_chrom hm_pos hm_other_allele hm_effect_allele hm_beta hm_odds_ratio "
        "hm_effect_allele_frequency hm_code other_allele effect_allele beta z standard_error "
        "p_value effect_allele_frequency",
        "{id} {chr} {pos} {oa} {ea} {b:.4f} NA {f:.4f} 11 {ea} {oa} {nb:.4f} {nz:.3f} {se:.4f} "
        "{p:.3g} {nf:.4f}",
    ),
    "PLINK 2": Program(
        "PLINK 2",
        "#CHROM POS ID REF ALT A1 A1_FREQ TEST OBS_CT BETA SE T_STAT P ERRCODE",
        "{chr} {pos} {id} {ref} {alt} {ea} {f:.6g} ADD {n} {b:.6g} {se:.6g} {z:.6g} {p:.6g} .\n"
        "{chr} {pos} {id} {ref} {alt} {ea} {f:.6g} SEX {n} 1 0.1 10 1.5e-23 .",
    ),
    "PLINK 2, logistic": Program(
        "PLINK 2",
        "#CHROM POS ID REF ALT A1 FIRTH? TEST OBS_CT OR LOG(OR)_SE Z_STAT LOG10_P",
        "{chr} {pos} {id} {ref} {alt} {ea} N ADD {n} {or:.6g} {se:.6g} {z:.6g} {lp:.6g}",
    ),
    "PLINK 1.9, linear": Program(
        "PLINK 1.9",
        "CHR SNP BP A1 TEST NMISS BETA STAT P",
        "{chr} {id} {pos} {ea} ADD {n} {b:.4g} {z:.4g} {p:.4g}",
        "",
    ),
    "PLINK 1.9, allelic": Program(
        "PLINK 1.9",
        "CHR SNP BP A1 F_A F_U A2 CHISQ P OR",
        "{chr} {id} {pos} {ea} {f:.4g} {f:.4g} {oa} {chi:.4g} {p:.4g} {or:.4g}",
        "",
    ),
    "regenie": Program(
        "regenie",
        "CHROM GENPOS ID ALLELE0 ALLELE1 A1FREQ N TEST BETA SE CHISQ LOG10P EXTRA",
        "{chr} {pos} {id} {oa} {ea} {f:.6g} {n} ADD {b:.6g} {se:.6g} {chi:.6g} {lp:.6g} NA",
        " ",
    ),
    "SAIGE": Program(
        "SAIGE",
        "CHR POS MarkerID Allele1 Allele2 AF_Allele2 BETA SE Tstat p.value N_case N_ctrl",
        "{chr} {pos} {id} {oa} {ea} {f:.6g} {b:.6g} {se:.6g} 7 {p:.6E} 20000 20000",
    ),
    "SAIGE, with METAL's name for the IDs": Program(
        "SAIGE",
        "MarkerName Allele1 Allele2 AC_Allele2 BETA SE p.value",
        "{id} {oa} {ea} {ac:.0f} {b:.6g} {se:.6g} {p:.6E}",
    ),
    "BOLT-LMM": Program(
        "BOLT-LMM",
        "SNP CHR BP GENPOS ALLELE1 ALLELE0 A1FREQ BETA SE P_BOLT_LMM_INF",
        "{id} {chr} {pos} 0.3 {ea} {oa} {f:.6g} {b:.6g} {se:.6g} {p:.1E}",
    ),
    "GEMMA": Program(
        "GEMMA",
        "chr rs ps n_miss allele1 allele0 af beta se logl_H1 l_remle p_wald",
        "{chr} {id} {pos} 0 {ea} {oa} {f:.3f} {b:.6e} {se:.6e} -1.5e+03 4.3e+00 {p:.6e}",
    ),
    "fastGWA": Program(
        "fastGWA",
        "CHR SNP POS A1 A2 N AF1 BETA SE P",
        "{chr} {id} {pos} {ea} {oa} {n} {f:.6g} {b:.6g} {se:.6g} {p:.6g}",
    ),
    "ma": Program(
        "GCTA",
        "SNP A1 A2 freq b se p N",
        "{id} {ea} {oa} {f:.4f} {b:.4f} {se:.4f} {p:.4g} {n}",
        " ",
    ),
    "METAL": Program(
        "METAL",
        "MarkerName Allele1 Allele2 Freq1 Effect StdErr P-value Direction HetPVal",
        "{chr}:{pos} {e} {o} {f:.4f} {b:.4f} {se:.4f} {p:.4g} +- 0.5",
    ),
    "METAL, by sample size": Program(
        "METAL",
        "MarkerName Allele1 Allele2 Weight Zscore log(P) Direction",
        "{id} {e} {o} {n:.2f} {z:.3f} -{lp:.2f} +-",
    ),
    "GIANT 2014": Program(
        "GIANT",
        "MarkerName Allele1 Allele2 Freq.Allele1.HapMapCEU b SE p N",
        "{id} {ea} {oa} {f:.3f} {b:.2g} {se:.2g} {p:.2g} {n}",
    ),
    "GIANT 2015": Program(
        "GIANT",
        "SNP A1 A2 Freq1.Hapmap b se p N",
        "{id} {ea} {oa} {f:.4f} {b:.4f} {se:.4f} {p:.4g} {n}",
    ),
    "GIANT 2018": Program(
        "GIANT",
        "CHR POS SNP Tested_Allele Other_Allele Freq_Tested_Allele_in_HRS BETA SE P N",
        "{chr} {pos} {id} {ea} {oa} {f:.4f} {b:.4f} {se:.4f} {p:.2e} {n}",
    ),
    "daner": Program(
        "the PGC",
        "CHR SNP BP A1 A2 FRQ_A_18381 FRQ_U_21619 INFO OR SE P ngt Direction HetPVa Nca Nco",
        "{chr} {id} {pos} {ea} {oa} {f:.3g} {f:.3g} 0.99 {or:.5f} {se:.4f} {p:.4g} 0 +- 0.5 18 21",
    ),
    "the PGC's VCF": Program(
        "the PGC",
        "#CHROM POS ID A1 A2 BETA SE PVAL NGT FCAS FCON IMPINFO NEFFDIV2 NCAS NCON DIRE",
        "{chr} {pos} {id} {ea} {oa} {b:.15g} {se:.4f} {p:.4g} 0 {f:.3g} {f:.3g} 0.9 19.5 18 21 +-",
        above="##fileFormat=PGCsumstatsVCFv1.0\n" * 70,
    ),
    "the PGC's depression": Program(
        "the PGC",
        "#CHROM POS ID EA NEA BETA SE PVAL FCAS FCON",
        "{chr} {pos} {id} {ea} {oa} {b:.4f} {se:.4f} {p:.4g} {f:.3g} {f:.3g}",
    ),
    "EPACTS": Program(
        "EPACTS",
        "#CHROM BEGIN END MARKER_ID NS AC CALLRATE MAF PVALUE BETA SEBETA TSTAT R2",
        "{chr} {pos} {pos} {chr}:{pos}_{oa}/{ea}_Intron:ABC {n} {ac:.5g} 1 {maf:.5g} {p:.5g} "
        "{b:.5g} {se:.5g} {z:.5g} 0.1",
    ),
    "EPACTS, score test": Program(
        "EPACTS",
        "#CHROM BEGIN END MARKER_ID NS AC CALLRATE MAF PVALUE SCORE N.CASE N.CTRL",
        "{chr} {pos} {pos} {chr}:{pos}_{oa}/{ea} {n} {ac:.5g} 1 {maf:.5g} {p:.5g} {z:.5g} 18 21",
    ),
    "the Neale lab": Program(
        "the Neale lab",
        "variant minor_allele minor_AF low_confidence_variant n_complete_samples AC ytx beta se "
        "tstat pval",
        "{chr}:{pos}:{oa}:{ea} {minor} {maf:.5e} false {n} {ac:.5e} 1.5 {b:.5e} {se:.5e} {z:.5e} "
        "{p:.5e}",
    ),
    "the Neale lab, first round": Program(
        "the Neale lab",
        "variant rsid nCompleteSamples AC ytx beta se tstat pval",
        "{chr}:{pos}:{oa}:{ea} {id} {n} {ac:.5e} 1.5 {b:.5e} {se:.5e} {z:.5e} {p:.5e}",
    ),
    "FinnGen": Program(
        "FinnGen",
        "#chrom pos ref alt rsids nearest_genes pval mlogp beta sebeta af_alt af_alt_cases",
        "{chr} {pos} {oa} {ea} {id},rs9999 ABC,DEF {p:.6g} {lp:.6g} {b:.6g} {se:.6g} {f:.6g} 0.5",
    ),
    **{
        f"Pan-UKB, {population}": pan_ukb(population)
        for population in ("EUR", "meta_hq", "meta", "CSA", "AFR", "EAS", "MID", "AMR")
    },
    "GWAS-VCF": Program(
        "GWAS-VCF",
        "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT HR",
        "{chr} {pos} {id} {oa} {ea} . PASS . ES:SE:LP:AF:SS {b:.6g}:{se:.6g}:{lp:.6g}:{f:.6g}:{n}",
        above=VCF_START,
    ),
    "GWAS-VCF of z-scores": Program(
        "GWAS-VCF",
        "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT trait",
        "{chr} {pos} {id} {oa} {ea} . PASS . NS:EZ:AF {n}:{z:.6g}:{f:.6g}",
        above=VCF_START,
    ),
    "errors of one digit": Program(
        "",
        "MarkerName CHR POS EA NEA EAF Beta SE Pval",
        "{id} {chr} {pos} {ea} {oa} {f:.4f} {b:.3f} {se:.3f} {p:.3g}",
    ),
    "odds ratios and p": Program(
        "", "rsid EA NEA EAF OR P", "{id} {ea} {oa} {f:.3f} {or:.4f} {p:.3g}"
    ),
}
WITHOUT_FREQUENCIES = (
    "PLINK 2, logistic",
    "PLINK 1.9, linear",
    "SAIGE, with METAL's name for the IDs",
    "METAL, by sample size",
)


def cells_of(number, variant):
    """Gives all that a program may write of one row of a GWAS in the layout of GWAS-SSF."""
    effect_allele = variant["effect_allele"]
    other_allele = variant["other_allele"]
    frequency = variant["effect_allele_frequency"]
    beta = variant["beta"]
    z = beta / variant["standard_error"]
    tests_reference = number % 3 == 0
    return {
        "chr": variant["chromosome"],
        "pos": variant["base_pair_location"],
        "id": variant["rsid"],
        "ea": effect_allele,
        "oa": other_allele,
        "e": effect_allele.lower(),
        "o": other_allele.lower(),
        "ref": effect_allele if tests_reference else other_allele,
        "alt": other_allele if tests_reference else effect_allele,
        "minor": effect_allele if frequency < 0.5 else other_allele,
        "f": frequency,
        "nf": 1 - frequency,
        "maf": min(frequency, 1 - frequency),
        "ac": 2 * variant["n"] * frequency,
        "n": variant["n"],
        "b": beta,
        "nb": -beta,
        "or": np.exp(beta),
        "se": variant["standard_error"],
        "z": z,
        "nz": -z,
        "chi": z * z,
        "p": variant["p_value"],
        "lp": -(norm.logsf(abs(z)) + np.log(2)) / np.log(10),
    }


def as_written(gwas: pd.DataFrame, name, rounded=True):
    """Gives the text of a program's file."""
    program = PROGRAMS[name]
    row = program.row if rounded else re.sub(r":\.\d+[efgE]}", "}", program.row)
    variants = enumerate(gwas.to_dict("records"))
    text = "\n".join([program.header, *(row.format(**cells_of(*each)) for each in variants)])
    if program.separator:
        return program.above + text.replace(" ", program.separator) + "\n"
    lines = (" ".join(f"{cell:>10}" for cell in line.split()) for line in text.split("\n"))
    return " \n".join(lines) + " \n"
