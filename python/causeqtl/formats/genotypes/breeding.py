"""Read genotypes as breeders' programs write them: HapMap, TASSEL and GeneNetwork's geno."""

import re
from dataclasses import replace

import numpy as np

from causeqtl.base.errors import InputError, examples
from causeqtl.formats.annotation.columns import standardise
from causeqtl.formats.tables.delimited import NUMBER, DelimitedFile, Lines
from causeqtl.formats.tables.grid import NO_WORD, Grid, text_index
from causeqtl.formats.tables.raw import Sheet

IUPAC = {
    **{base: base * 2 for base in "ACGT"},
    **{"R": "AG", "Y": "CT", "S": "CG", "W": "AT", "K": "GT", "M": "AC", "N": ""},
}
_SITES = ["CHROM", "POS", "REF", "ALT"]
_COUNTS = {"mat": 0, "het": 1, "pat": 2, "unk": np.nan}
# GeneNetwork does not say how inbred lines were made. Most of its panels are rodents.
_CROSS_KINDS = {"riset": "risib", "intercross": "f2", "backcross": "bc"} | {
    kind: kind for kind in ("f2", "bc", "riself", "risib", "dh", "haploid", "ail")
}
_INSERTION_AND_DELETION = str.maketrans("+-", "ID")


def read(sheet: Sheet) -> Grid | None:
    """Read HapMap, or dosages by site, as (samples, SNPs), or return None for any other table.

    In the row of an indel, + and - are the alleles, and 0 is their heterozygote.
    """
    if sheet.role == "genotypes" and [n for n in sheet.names[:5] if n != "ID"][:4] == _SITES:
        return _dosages(sheet)
    if [name.rstrip("#.") for name in sheet.names[:4]] != ["RS", "ALLELES", "CHROM", "POS"]:
        return None
    grid, leading = sheet.parted(11, 0)
    words = [IUPAC.get(word.upper(), word) for word in grid.words]
    indels = [(word * (3 - len(word))).translate(_INSERTION_AND_DELETION) for word in words]
    is_indel = leading.iloc[:, 1].str.contains("[+-]").to_numpy(bool)[:, np.newaxis]
    codes = np.full(grid.numbers.shape, NO_WORD) if grid.word_codes is None else grid.word_codes
    codes = np.where(is_indel & (codes != NO_WORD), codes + len(words), codes)
    codes = np.where(is_indel & (grid.numbers == 0), 2 * len(words), codes).astype(np.int32)
    words = [word or "NN" for word in [*words, *indels, "ID"]]
    table = standardise(leading.iloc[:, 2:4].set_axis(["chromosome", "bp"], axis=1), sheet.source)
    return replace(grid, words=words, word_codes=codes, annotation=table).oriented("columns")


def _dosages(sheet: Sheet) -> Grid:
    """Read the copies of ALT as bcftools query writes them, naming the sites as a VCF's are."""
    grid, sites = sheet.parted(4 + ("ID" in sheet.names[:5]), 0)
    sites = sites.set_axis(sheet.names[: sites.shape[1]], axis=1)
    table = standardise(
        sites.rename(columns={"REF": "other_allele", "ALT": "counted_allele"}), sheet.source
    )
    ids = (
        table["chromosome"]
        .astype(str)
        .str.cat([sites[name].to_numpy() for name in _SITES[1:]], ":")
    )
    ids = text_index(ids.where(sites.get("ID", ids).isin([".", ""]), sites.get("ID", ids)))
    return replace(grid, rows=ids, annotation=table.set_axis(ids)).oriented("columns")


def tassel(lines: Lines, sheet: Sheet) -> Grid:
    """Read TASSEL's numeric genotypes as (samples, SNPs), doubling a scale of 0 to 1."""
    if not lines[0][1].lower().startswith(("<numeric>", "<marker>")) or sheet.role != "genotypes":
        raise InputError(
            f"{sheet.source} is one of TASSEL's phenotype files. Remove the lines above the "
            "traits' names, such as <Phenotype> and 'taxa data', and call the first column taxa."
        )
    table = [line for line in lines if not line[1].lower().startswith("<numeric>")]
    file = DelimitedFile(table, sheet.source, sheet.notes)
    grid = replace(sheet, cells=file).parted(1, 0)[0]
    if not (grid.numbers > 1).any():
        sheet.notes.append("doubled TASSEL's 0, 0.5 and 1 into counts of alleles")
        grid = replace(grid, numbers=2 * grid.numbers)
    return grid.oriented("rows")


def genenetwork(lines: Lines, sheet: Sheet) -> Grid:
    """Read a GeneNetwork geno file as counts of the paternal allele, (samples, SNPs).

    Lines such as @mat:B define its genotype codes.
    """
    stated = (re.match(r"@(\w+)\s*:\s*(\S+)", line) for _, line in lines)
    codes = {"mat": "B", "het": "H", "pat": "D", "unk": "U"} | {m[1]: m[2] for m in stated if m}
    table = [line for line in lines if not line[1].lstrip('"').startswith(("@", "#"))]
    sheet = replace(sheet, cells=DelimitedFile(table, sheet.source, sheet.notes))
    if sheet.names[:2] != ["CHR", "LOCUS"]:
        raise InputError(f"{sheet.source} is GeneNetwork's, but lacks its columns Chr and Locus.")
    places = [name for name in sheet.names[2:] if re.fullmatch(r"(CM|MB)(_\w+)?", name)]
    grid, leading = sheet.parted(2 + len(places), 1)
    counts = np.full(grid.numbers.shape, np.nan)
    known = np.isnan(grid.numbers) & ~grid.word_cells()
    for kind, count in _COUNTS.items():
        cells = grid.cells_with(codes[kind])
        counts[cells], known = count, known | cells
    if not known.all():
        raise InputError(
            f"{sheet.source}: the genotype of {grid.transposed().place(~known.T)[1]} is none of "
            f"GeneNetwork's codes here, {examples([codes[kind] for kind in _COUNTS])}."
        )
    markers = standardise(leading, sheet.source)
    markers = markers.assign(counted_allele=codes["pat"], other_allele=codes["mat"])
    plain = replace(grid, numbers=counts, words=(), word_codes=None, annotation=markers)
    declared = _CROSS_KINDS.get(codes.get("type", "").lower())
    return replace(plain, is_cross=True, cross_kind=declared).oriented("columns")


def refuse_without_ids(file: DelimitedFile) -> None:
    """Refuse BIMBAM, which has no sample IDs, and PLINK's ped, which has no SNP IDs."""
    rows = [file.header, *file.examined[:5]]
    if min(map(len, rows)) < 8:
        return
    alleles = re.compile(r"[ACGTDI0-]+")
    if all(
        all(map(alleles.fullmatch, c[1:3])) and c[1].isalpha() and NUMBER.fullmatch(c[3])
        for c in rows
    ):
        raise InputError(
            f"{file.source} is BIMBAM, which has no sample IDs. Remove its two columns of alleles "
            "and add a header that names the samples, or give the PLINK files or VCF it came from."
        )
    if all(
        c[4] in "012" and NUMBER.fullmatch(c[5]) and re.match(r"[ACGT]", max(c[6:])) for c in rows
    ):
        raise InputError(f"{file.source} is PLINK's ped. Convert it with plink --make-bed.")
