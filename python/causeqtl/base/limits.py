"""The sizes that causeqtl accepts; docs/inputs.md lists them."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from causeqtl.base.errors import InputError

FEWEST_SAMPLES = 10
MOST = {"samples": 100_000, "genes": 1_000_000, "SNPs": 100_000_000}
# Squares of larger values, summed, would overflow.
LARGEST_VALUE = 1e100

OWN_CGROUPS, CGROUP_ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# For version 2 and version 1: the file with the limit, and the entry of memory.stat that counts.
_CGROUP_FILES = {"": ("memory.max", "anon"), "memory": ("memory.limit_in_bytes", "total_rss")}


def check_count(source: str, kind: str, count: int) -> None:
    if count > MOST[kind]:
        raise InputError(
            f"{source} has {count:,} {kind}; the limit is {MOST[kind]:,}. Analyse it in parts."
        )


def available_memory() -> float:
    """Gives the least bytes that the machine, ulimit, the control groups and SLURM leave."""
    process = psutil.Process()
    used, room = process.memory_info(), [psutil.virtual_memory().available, *_room_in_cgroups()]
    if hasattr(process, "rlimit"):
        for limit, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (most := process.rlimit(limit)[0]) != psutil.RLIM_INFINITY:
                room.append(most - taken)
    slurm = {
        name: int(value)
        for name, value in os.environ.items()
        if name.startswith("SLURM_") and value.isdecimal()
    }
    by_processor = slurm.get("SLURM_MEM_PER_CPU", 0) * slurm.get("SLURM_CPUS_ON_NODE", 1)
    if megabytes := slurm.get("SLURM_MEM_PER_NODE") or by_processor:
        room.append(megabytes * 2**20 - used.rss)
    return float(max(min(room), 0))


def _room_in_cgroups() -> Iterator[int]:
    """Gives the bytes left under each control group's limit. Cached files can be evicted."""
    for line in OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else []:
        _, controllers, name = line.split(":", 2)
        if controllers not in _CGROUP_FILES:
            continue
        limit, anonymous = _CGROUP_FILES[controllers]
        for group in (Path(name), *Path(name).parents):
            folder = CGROUP_ROOT / controllers / group.relative_to("/")
            with suppress(OSError, ValueError, KeyError):  # no such group here, or no limit
                usage = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                yield int((folder / limit).read_text()) - int(usage[anonymous])


def require_memory(size: float, what: str, remedy: str) -> None:
    """Refuses, before it is attempted, an allocation of `size` bytes that cannot fit."""
    if size > 1e8 and size > (available := available_memory()):
        raise InputError(
            f"{what} needs about {size / 1e9:.1f} GB of memory, and {available / 1e9:.1f} GB is "
            f"free. {remedy}"
        )


def require_table_memory(source: str, rows: int, columns: int) -> None:
    """Refuses a table that cannot be held as doubles, and copied twice into a Study."""
    check_count(source, "samples", min(rows, columns))
    require_memory(
        24 * rows * columns,
        f"{source}, at {rows:,} rows and {columns:,} columns,",
        "Use fewer genes; give genotypes as PLINK files or VCF, which stay on disk.",
    )
