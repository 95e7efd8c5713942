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

OWN_CGROUPS = Path("/proc/self/cgroup")  # lists the control groups of this process
CGROUP_ROOT = Path("/sys/fs/cgroup")
# For versions 2 and 1 of control groups, by their controllers: the file that holds the limit, and
# the entry of memory.stat that holds the memory in use.
_CGROUP_FILES = {"": ("memory.max", "anon"), "memory": ("memory.limit_in_bytes", "total_rss")}


def check_count(source: str, kind: str, count: int) -> None:
    if count > MOST[kind]:
        raise InputError(
            f"{source} has {count:,} {kind}; the limit is {MOST[kind]:,}. Analyse it in parts."
        )


def available_memory() -> float:
    """Gives the free bytes under the strictest limit: the machine, ulimit, cgroups or SLURM."""
    process = psutil.Process()
    used = process.memory_info()
    free_bytes = [psutil.virtual_memory().available, *_free_in_cgroups()]
    if hasattr(process, "rlimit"):
        for resource, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            soft_limit, _ = process.rlimit(resource)
            if soft_limit != psutil.RLIM_INFINITY:
                free_bytes.append(soft_limit - taken)
    if megabytes := _slurm_megabytes():
        free_bytes.append(megabytes * 2**20 - used.rss)
    return float(max(min(free_bytes), 0))


def _slurm_megabytes() -> int:
    """Gives the memory that SLURM allows this job on this node, or 0 if it sets no limit."""
    slurm = {
        name: int(value)
        for name, value in os.environ.items()
        if name.startswith("SLURM_") and value.isdecimal()
    }
    by_processor = slurm.get("SLURM_MEM_PER_CPU", 0) * slurm.get("SLURM_CPUS_ON_NODE", 1)
    return slurm.get("SLURM_MEM_PER_NODE") or by_processor


def _free_in_cgroups() -> Iterator[int]:
    """Gives the bytes left under each control group's limit.

    Cached files count as free, since they can be evicted.
    """
    if not OWN_CGROUPS.exists():
        return
    for line in OWN_CGROUPS.read_text().splitlines():
        _, controllers, name = line.split(":", 2)
        if controllers not in _CGROUP_FILES:
            continue
        limit_file, usage_entry = _CGROUP_FILES[controllers]
        for group in (Path(name), *Path(name).parents):
            folder = CGROUP_ROOT / controllers / group.relative_to("/")
            with suppress(OSError, ValueError, KeyError):  # no such group here, or no limit
                usage = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                yield int((folder / limit_file).read_text()) - int(usage[usage_entry])


def require_memory(size: float, what: str, remedy: str) -> None:
    """Refuses, before it is attempted, an allocation of `size` bytes that cannot fit."""
    if size <= 1e8:  # too small to be worth asking the system
        return
    available = available_memory()
    if size > available:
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
