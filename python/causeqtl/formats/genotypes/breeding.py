"""Read genotypes as breeders' programs write them: HapMap, TASSEL and GeneNetwork's geno."""

import re
from dataclasses import replace

import numpy as np

from causeqtl.base.arrays import Floats
from causeqtl.base.errors import InputError, examples
from causeqtl.formats.annotation.columns import standardise
from causeqtl.formats.tables.delimited import NUMBER, DelimitedFile
from causeqtl.formats.tables.grid import NO_WORD, Grid, text_index
from causeqtl.formats.tables.raw import Sheet
from causeqtl.formats.tables.splitting import Lines

IUPAC = {
    **{base: base * 2 for base in "ACGT"},
    **{"R": "AG", "Y": "CT", "S": "CG", "W": "AT", "K": "GT", "M": "AC", "N": ""},
}
_SITES = ["CHROM", "POS", "REF", "ALT"]
_HAPMAP_START = ["RS", "ALLELES", "CHROM", "POS"]
_HAPMAP_FIELDS = 11  # the columns before the first sample
# GeneNetwork's codes, unless the file defines others, and the paternal alleles that each means.
_USUAL_CODES = {"mat": "B", "het": "H", "pat": "D", "unk": "U"}
_COUNTS = {"mat": 0, "het": 1, "pat": 2, "unk": np.nan}
# GeneNetwork does not say how inbred lines were made. Most of its panels are rodents.
_CROSS_KINDS = {"riset": "risib", "intercross": "f2", "backcross": "bc"} | {
    kind: kind for kind in ("f2", "bc", "riself", "risib", "dh", "haploid", "ail")
}
_INSERTION_AND_DELETION = str.maketrans("+-", "ID")


def read(sheet: Sheet) -> Grid | None:
    """Read HapMap, or dosages by site, as (samples, SNPs), or return None for any other table."""
    site_fields = [name for name in sheet.names[:5] if name != "ID"]
    if sheet.role == "genotypes" and site_fields[:4] == _SITES:
        return _dosages(sheet)
    if [name.rstrip("#.") for name in sheet.names[:4]] == _HAPMAP_START:
        return _hapmap(sheet)
    return None


def _hapmap(sheet: Sheet) -> Grid:
    """Read HapMap, spelling every genotype as a pair of alleles.

    In the row of an indel, + and - are the alleles, and 0 is their heterozygote. Such rows get a
    second list of words, in which the alleles are I and D.
    """
    grid, leading = sheet.parted(_HAPMAP_FIELDS, 0)
    snp_words = [IUPAC.get(word.upper(), word) for word in grid.words]
    indel_words = [_indel_pair(word) for word in snp_words]
    words = [word or "NN" for word in [*snp_words, *indel_words, "ID"]]
    heterozygote_code = len(words) - 1

    is_indel = leading.iloc[:, 1].str.contains("[+-]").to_numpy(bool)[:, np.newaxis]
    codes = np.full(grid.numbers.shape, NO_WORD) if grid.word_codes is None else grid.word_codes
    codes = np.where(is_indel & (codes != NO_WORD), codes + len(snp_words), codes)
    codes = np.where(is_indel & (grid.numbers == 0), heterozygote_code, codes).astype(np.int32)
    places = leading.iloc[:, 2:4].set_axis(["chromosome", "bp"], axis=1)
    annotation = standardise(places, sheet.source)
    return replace(grid, words=words, word_codes=codes, annotation=annotation).oriented("columns")


def _indel_pair(word: str) -> str:
    """Spell an indel's genotype with I and D. One sign is a homozygote, and a long word no call."""
    if len(word) > 2:
        return ""
    pair = word + word if len(word) == 1 else word
    return pair.translate(_INSERTION_AND_DELETION)


def _dosages(sheet: Sheet) -> Grid:
    """Read the copies of ALT as bcftools query writes them, naming the sites as a VCF's are."""
    has_ids = "ID" in sheet.names[:5]
    field_count = 5 if has_ids else 4
    grid, sites = sheet.parted(field_count, 0)
    sites = sites.set_axis(sheet.names[: sites.shape[1]], axis=1)
    renamed = sites.rename(columns={"REF": "other_allele", "ALT": "counted_allele"})
    table = standardise(renamed, sheet.source)
    position_and_alleles = [sites[name].to_numpy() for name in _SITES[1:]]
    names = table["chromosome"].astype(str).str.cat(position_and_alleles, ":")
    if has_ids:
        names = names.where(sites["ID"].isin([".", ""]), sites["ID"])
    ids = text_index(names)
    return replace(grid, rows=ids, annotation=table.set_axis(ids)).oriented("columns")


def tassel(lines: Lines, sheet: Sheet) -> Grid:
    """Read TASSEL's numeric genotypes as (samples, SNPs), doubling a scale of 0 to 1."""
    _, first_line = lines[0]
    if not first_line.lower().startswith(("<numeric>", "<marker>")) or sheet.role != "genotypes":
        raise InputError(
            f"{sheet.source} is one of TASSEL's phenotype files. Remove the lines above the "
            "traits' names, such as <Phenotype> and 'taxa data', and call the first column taxa."
        )
    table = [(number, text) for number, text in lines if not text.lower().startswith("<numeric>")]
    file = DelimitedFile(table, sheet.source, sheet.notes)
    grid, _ = replace(sheet, cells=file).parted(1, 0)
    if not (grid.numbers > 1).any():
        sheet.notes.append("doubled TASSEL's 0, 0.5 and 1 into counts of alleles")
        grid = replace(grid, numbers=2 * grid.numbers)
    return grid.oriented("rows")


def genenetwork(lines: Lines, sheet: Sheet) -> Grid:
    """Read a GeneNetwork geno file as counts of the paternal allele, (samples, SNPs).

    Lines such as @mat:B define its genotype codes.
    """
    codes = dict(_USUAL_CODES)
    table = []
    for number, text in lines:
        if definition := re.match(r"@(\w+)\s*:\s*(\S+)", text):
            codes[definition[1]] = definition[2]
        if not text.lstrip('"').startswith(("@", "#")):
            table.append((number, text))
    sheet = replace(sheet, cells=DelimitedFile(table, sheet.source, sheet.notes))
    if sheet.names[:2] != ["CHR", "LOCUS"]:
        raise InputError(f"{sheet.source} is GeneNetwork's, but lacks its columns Chr and Locus.")
    position_columns = [name for name in sheet.names[2:] if re.fullmatch(r"(CM|MB)(_\w+)?", name)]
    grid, leading = sheet.parted(2 + len(position_columns), 1)
    counts = _paternal_counts(grid, codes, sheet.source)
    markers = standardise(leading, sheet.source)
    markers = markers.assign(counted_allele=codes["pat"], other_allele=codes["mat"])
    plain = replace(grid, numbers=counts, words=(), word_codes=None, annotation=markers)
    cross_kind = _CROSS_KINDS.get(codes.get("type", "").lower())
    return replace(plain, is_cross=True, cross_kind=cross_kind).oriented("columns")


def _paternal_counts(grid: Grid, codes: dict[str, str], source: str) -> Floats:
    """Translate GeneNetwork's codes, as (SNPs, samples), and refuse any other cell."""
    counts = np.full(grid.numbers.shape, np.nan)
    understood = np.isnan(grid.numbers) & ~grid.word_cells()  # the missing cells
    for kind, count in _COUNTS.items():
        cells = grid.cells_with(codes[kind])
        counts[cells] = count
        understood |= cells
    if not understood.all():
        _, place = grid.transposed().place(~understood.T)
        raise InputError(
            f"{source}: the genotype of {place} is none of "
            f"GeneNetwork's codes here, {examples([codes[kind] for kind in _COUNTS])}."
        )
    return counts


def refuse_without_ids(file: DelimitedFile) -> None:
    """Refuse BIMBAM, which has no sample IDs, and PLINK's ped, which has no SNP IDs."""
    rows = [file.header, *file.examined[:5]]
    if min(map(len, rows)) < 8:
        return
    if all(map(_is_bimbam_row, rows)):
        raise InputError(
            f"{file.source} is BIMBAM, which has no sample IDs. Remove its two columns of alleles "
            "and add a header that names the samples, or give the PLINK files or VCF it came from."
        )
    if all(map(_is_ped_row, rows)):
        raise InputError(f"{file.source} is PLINK's ped. Convert it with plink --make-bed.")


def _is_bimbam_row(cells: list[str]) -> bool:
    """Say whether a row has an ID, two alleles and then a dosage."""
    has_alleles = all(re.fullmatch(r"[ACGTDI0-]+|[A-Z]", cell) for cell in cells[1:3])
    return has_alleles and cells[1].isalpha() and bool(NUMBER.fullmatch(cells[3]))


def _is_ped_row(cells: list[str]) -> bool:
    """Say whether a row has four IDs, a sex, a phenotype and then bases."""
    sex, phenotype, *alleles = cells[4:]
    has_bases = bool(re.match(r"[ACGT]", max(alleles)))  # a missing allele, 0, sorts first
    return sex in "012" and bool(NUMBER.fullmatch(phenotype)) and has_bases
