"""Check a file of bgzip and the tbi or csi index beside it, before htslib reads them."""

import gzip
import os
import struct
from pathlib import Path
from typing import NamedTuple

from causeqtl.base.errors import InputError, reading

_BGZIP_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
_LONGEST_BLOCK = 1 << 16
# The byte of an index at which it says, counting from 1, which columns give a row's place.
_PLACE_COLUMNS_AT = {b"TBI\1": 12, b"CSI\1": 20}


class PlaceColumns(NamedTuple):
    """PlaceColumns are those by which a table was indexed, counted from 0."""

    chromosome: int
    position: int


def check_end(path: Path) -> None:
    """Refuse a file of bgzip that was cut between blocks."""
    with path.open("rb") as stream:
        start = stream.read(len(_BGZIP_END))
        stream.seek(-len(start), os.SEEK_END)
        # Every block of bgzip, the end marker too, is gzip with an extra field called BC.
        is_bgzip = start[:4] == _BGZIP_END[:4] and start[12:14] == b"BC"
        if is_bgzip and stream.read() != _BGZIP_END:
            raise ValueError("bgzip's end marker is missing")


def index_beside(path: Path, source: str, indexer: str) -> Path | None:
    """Return a file's index, if it has one. A stale one is refused, naming the `indexer` to run."""
    indexes = [index for kind in ("tbi", "csi") if (index := Path(f"{path}.{kind}")).is_file()]
    with reading(source):
        for index in indexes:
            check_end(path)
            if not _is_index_of(path, index):
                raise InputError(
                    f"{source} does not fit its index, {index.name}. Remove that, and make it "
                    f"again with {indexer}."
                )
    return indexes[0] if indexes else None


def place_columns(index: Path) -> PlaceColumns:
    """Read from the index of a table which of its columns give a row's place."""
    with gzip.open(index) as stream:
        head = stream.read(max(_PLACE_COLUMNS_AT.values()) + 8)
    chromosome, position = struct.unpack_from("<2i", head, _PLACE_COLUMNS_AT[head[:4]])
    return PlaceColumns(chromosome - 1, position - 1)


def _is_index_of(path: Path, index: Path) -> bool:
    """Say whether a tbi or csi reaches just to the end of a file of bgzip.

    With the index of another file, htslib finds no records and does not complain. An index gives a
    place as the start of a block, in 48 bits, and an offset within its text, in 16.
    """
    size = path.stat().st_size
    with path.open("rb") as stream:
        tail_start = stream.seek(max(size - 2 * _LONGEST_BLOCK, 0))
        tail = stream.read().removesuffix(_BGZIP_END)
    last_block = tail_start + max(tail.rfind(_BGZIP_END[:16]), 0)
    text_length = int.from_bytes(tail[-4:], "little")
    ends = (size << 16, (tail_start + len(tail)) << 16, last_block << 16 | text_length)
    places = gzip.decompress(index.read_bytes())
    is_index = places[:4] in _PLACE_COLUMNS_AT
    return is_index and any(end.to_bytes(8, "little") in places for end in ends)
