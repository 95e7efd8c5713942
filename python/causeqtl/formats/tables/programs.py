"""The table of exports: by which columns each instrument's program is known, and what they hold."""

from typing import NamedTuple

# Regular expressions for the whole name of a column, in any case. They are alternatives, in order
# of preference: the first that matches any column counts.
Patterns = tuple[str, ...]


class Flag(NamedTuple):
    """A Flag is a column, or a labelled row, in which a program rejects some of its own results."""

    name: str  # a pattern
    reason: str  # as it follows "left out 2 rows"
    cells: str = ""  # a pattern for the cells that reject
    above: float | None = None  # or else the number above which they do
    of_samples: bool = False  # and not of features
    only_warns: bool = False  # so the values are kept, and the user is told


class Export(NamedTuple):
    """An Export says by which columns a program's table is recognised, and what they hold.

    A table is recognised if it has the columns of `features`, `values`, and any `samples` and
    `signature`. With `samples` it is in long form. Otherwise each column of `values` is one sample,
    whose name is the group that the pattern captures.
    """

    program: str
    features: Patterns  # the features' IDs
    values: Patterns
    symbols: Patterns = ()  # the features' genes
    samples: Patterns = ()
    names: Patterns = ()  # what the features are called, if not by their IDs
    accessions: Patterns = ()  # in UniProt, if the IDs are not those
    signature: Patterns = ()
    flags: tuple[Flag, ...] = ()
    zero_is_missing: bool = False
    missing_word: str = ""


class Stacked(NamedTuple):
    """A Stacked export has labelled rows that describe the features, and then a row per sample."""

    program: str
    features: str  # the label of the row of IDs
    symbols: Patterns  # for the label of the row of genes
    accessions: Patterns  # for the label of the row of UniProt's IDs
    names: Patterns = ()  # for the label of the row of names, if features do not go by their IDs
    samples: str = ""  # the column of sample IDs, if it has a name; otherwise it is the first
    others: str = ""  # a pattern for the ID, or the SampleType, of a row that is no sample
    flags: tuple[Flag, ...] = ()


def _any_column_but(annotation: str) -> Patterns:
    return (f"(?!(?:{annotation})$)(.+)",)


_DECOY = "marked as decoy or contaminant"
_CONTROL_ASSAYS = "of control assays"
_FAILED = "that failed quality control"
_WARNED = "with a warning from quality control"
# These are the levels that DIA-NN and Spectronaut apply to their own matrices of proteins.
_UNSURE = "of proteins above a q-value of 1% in the experiment, or of 5% in the run"
_LEVEL_IN_EXPERIMENT = 0.01
_LEVEL_IN_RUN = 0.05

_DIA_NN_FLAGS = (
    Flag("decoy", _DECOY, "1|true"),
    Flag("protein.group", _DECOY, "cRAP-.*"),
    Flag("(?:global|lib).pg.q.value", _UNSURE, above=_LEVEL_IN_EXPERIMENT),
    Flag("pg.q.value", _UNSURE, above=_LEVEL_IN_RUN),
)
_FRAGPIPE_FLAGS = (Flag("protein|index", _DECOY, "(?:rev|contam)_.*"),)
_SPECTRONAUT = Export(
    "Spectronaut",
    features=("pg.protein.?groups", "pg.protein.?accessions"),
    values=("pg.quantity",),
    symbols=("pg.genes",),
    samples=("r.file.?name",),
    flags=(
        Flag("eg.is.?decoy", _DECOY, "1|true"),
        Flag("pg.q.?value", _UNSURE, above=_LEVEL_IN_EXPERIMENT),
        Flag("pg.q.?value..run.wise.", _UNSURE, above=_LEVEL_IN_RUN),
    ),
    zero_is_missing=True,
    missing_word="Filtered",
)
_OLINK_SAMPLE_FLAGS = (
    Flag("sample.?qc|qc.warning", _FAILED, "fail(?:ed)?|excluded", of_samples=True),
    Flag("sample.?qc|qc.warning", _WARNED, ".*warn.*", of_samples=True, only_warns=True),
)
EXPORTS = (
    Export(
        "MaxQuant",
        features=("protein.ids", "majority.protein.ids"),
        values=("lfq.intensity.(.+)", "reporter.intensity.corrected.(.+)", "intensity.(.+)"),
        symbols=("gene.names",),
        flags=(
            Flag("reverse|decoy|(?:potential.)?contaminant|only.identified.by.site", _DECOY, r"\+"),
            Flag("(?:majority.)?protein.ids", _DECOY, "(?:REV|CON)__.*"),
        ),
        zero_is_missing=True,
    ),
    Export(
        "FragPipe",
        features=("modified.sequence", "peptide.sequence", "protein.id"),
        values=(
            "(.+).max.?lfq(?:.razor)?.intensity",
            "(.+).razor.intensity",
            "(.+)(?<!.unique)(?<!.total).intensity",
        ),
        symbols=("gene", "gene.names?"),
        signature=("protein.id",),
        flags=_FRAGPIPE_FLAGS,
        zero_is_missing=True,
    ),
    Export(
        "FragPipe's TMT-Integrator",
        features=("index",),
        values=_any_column_but(
            "index|numberpsm|gene|maxpepprob|referenceintensity|(?:indistinguishable.)?protein.*"
            "|entry.name|organism|peptide|sequencewindow|start|end"
        ),
        symbols=("gene",),
        signature=("referenceintensity",),
        flags=_FRAGPIPE_FLAGS,
    ),
    _SPECTRONAUT,
    _SPECTRONAUT._replace(samples=(), values=(r"(?:\[\d+\] )?(.+)\.pg\.quantity",)),
    Export(
        "DIA-NN",
        features=("protein.group",),
        values=("pg.maxlfq",),
        symbols=("genes",),
        samples=("run",),
        flags=_DIA_NN_FLAGS,
        zero_is_missing=True,
    ),
    Export(
        "DIA-NN",
        features=("precursor[._]id", "protein[._]group"),
        values=_any_column_but(
            r"(?:first.)?protein.\w+|genes|n.\w+.sequences|\w+.sequences?|proteotypic|precursor.\w+"
        ),
        symbols=("genes",),
        flags=_DIA_NN_FLAGS,
        zero_is_missing=True,
    ),
    Export(
        "DIA-NN",
        features=("genes",),
        values=(r"(.+\.(?:raw|d|mzml|wiff|dia))",),  # the file of each run
        zero_is_missing=True,
    ),
    Export(
        "Olink",
        features=("olinkid", "assay"),
        values=("npx", "quantified.value"),
        symbols=("assay",),
        samples=("sample.?id",),
        names=("assay",),
        accessions=("uniprot(?:.id)?",),
        flags=(
            Flag("sample.?type", "of control samples", ".*control.*|calibrator", of_samples=True),
            Flag("assay.?type", _CONTROL_ASSAYS, ".*ctrl"),
            Flag("assay", _CONTROL_ASSAYS, r"(?:incubation|extension|amplification) control.*"),
            Flag("normalization|assay.warning", "of assays that Olink excluded", "excluded"),
            *_OLINK_SAMPLE_FLAGS,
            Flag("assay.?qc|assay.warning", _WARNED, ".*warn.*", only_warns=True),
        ),
    ),
    Export(
        "GenomeStudio",
        features=("targetid", "id_ref"),
        values=(r"(.+)\.avg_beta", r"(.+)\.avg_signal"),
        symbols=("symbol",),
    ),
    Export("GEO's SOFT", features=("id_ref",), values=(r"(gsm\d+)",), symbols=("identifier",)),
)
STACKED = (
    Stacked(
        "SomaScan's ADAT",
        features="SeqId",
        symbols=("entrezgenesymbol", "target"),
        accessions=("uniprot",),
        samples="SampleId",
        others="Calibrator|QC|Buffer|Blank",
        flags=(
            Flag("type", _CONTROL_ASSAYS, "(?!protein$).+"),
            Flag("target", _CONTROL_ASSAYS, "Fc_MOUSE"),
            Flag("rowcheck", "that SomaLogic marks as FLAG", "flag|fail", of_samples=True),
        ),
    ),
    Stacked(
        "Olink",
        features="OlinkID",
        symbols=("assay",),
        accessions=("uniprot(?:.id)?",),
        names=("assay",),
        others=r"(?i)(\w+ )?(lod|l?[lu]loq)|missing data.*|normalization|unit|assay warning",
        flags=_OLINK_SAMPLE_FLAGS,
    ),
)
# Patterns for the lines before and after a table that is only a part of its file.
SECTIONS = (
    (r"\[assay\]", r"\[controls\]"),  # Illumina's manifests
    (r"!\w+_table_begin", r"!\w+_table_end"),  # GEO's SOFT
)
# A stacked export whose first line fits the first pattern has any number of lines above the second.
PREAMBLE = (r'"?(\^HEADER|!Checksum)', r"\^TABLE_BEGIN")
