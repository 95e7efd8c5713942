"""Check the structure of a VCF before htslib reads it.

htslib crashes on an empty line, and silently accepts a file that was cut between blocks or in its
last cell.
"""

import gzip
import re
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

from causeqtl.formats.bgzip import check_end
from causeqtl.formats.tables.grid import check_labels, text_index

_GZIP_START = b"\x1f\x8b"
_VCF_START = b"##fileformat"
_FIXED_COLUMNS = 9  # those before the first sample
_CONTIG_NAME = re.compile(rb'[^\s,<>="#\0][^\s,<>"\0]*')


def opened(path: Path) -> BinaryIO | gzip.GzipFile:
    """Open a file, unpacking it if it is gzip, whatever its name."""
    with path.open("rb") as stream:
        is_gzip = stream.read(len(_GZIP_START)) == _GZIP_START
    return gzip.open(path) if is_gzip else path.open("rb")


def survey(path: Path, source: str) -> tuple[int | None, list[str]]:
    """Check a file, and return its number of records and its contigs. BCF gives None and none."""
    check_end(path)
    with opened(path) as lines:
        signature = lines.read(len(_VCF_START))
        if signature.startswith(b"BCF"):
            return None, []
        if signature != _VCF_START:
            raise ValueError("it does not start with ##fileformat (nothing may come before that)")
        record_count, contigs = _check_lines(lines, source)
    for name in contigs:
        if not _CONTIG_NAME.fullmatch(name):
            raise ValueError(f"{name.decode(errors='replace')!r} is no name of a chromosome")
    return record_count, [name.decode() for name in contigs]


def _check_lines(lines: Iterable[bytes], source: str) -> tuple[int, list[bytes]]:
    """Check that every record is a whole line. Return their number, and their contigs in order."""
    record_count = 0
    header_tabs = 0
    first_empty_line = None  # after the header; empty lines may only end the file
    contigs: dict[bytes, None] = {}
    for number, line in enumerate(lines, 1):
        if number == 1 or (line.startswith(b"#") and not record_count):
            header_tabs = line.count(b"\t")
            if line.startswith(b"#CHROM") and header_tabs >= _FIXED_COLUMNS:
                samples = line.decode().strip().split("\t")[_FIXED_COLUMNS:]
                check_labels(source, "sample", text_index(samples))
        elif line.isspace():
            if header_tabs and first_empty_line is None:
                first_empty_line = number
        elif first_empty_line is not None:
            raise ValueError(f"line {first_empty_line} is empty")
        elif line.count(b"\t") != header_tabs or not header_tabs or not line.endswith(b"\n"):
            raise ValueError(f"line {number} lacks a line break, or a tab for each column")
        else:
            record_count += 1
            contig = line[: line.index(b"\t")]
            contigs[contig] = None
    return record_count, list(contigs)
