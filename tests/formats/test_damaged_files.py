"""Seeded fuzzing of the readers."""

import gzip
import random

import pytest

import causeqtl as cq
from support.saved_files import (
    CALLS,
    EXPRESSION_FILES,
    GENE_FILES,
    GENES,
    GENOTYPE_FILES,
    MARKER_FILES,
    TRAIT_FILES,
    study_of,
)

SEEDS = [
    (role, name, content)
    for role, files in {
        "genotypes": GENOTYPE_FILES | {"g.csv": CALLS.to_csv()},
        "expression": EXPRESSION_FILES | {"e.csv.gz": GENES.to_csv()},
        "phenotypes": TRAIT_FILES,
        "covariates": TRAIT_FILES,
        "markers": MARKER_FILES,
        "genes": GENE_FILES,
    }.items()
    for name, content in files.items()
]
JUNK = [
    "",
    "\n",
    "\t",
    ",",
    ";",
    " ",
    '"',
    "#",
    "NA",
    "-",
    "0",
    "é",
    "1e999",
    "9" * 30,
    "\t\t",
    "id",
]


def mutated(content, chooser):
    for _ in range(chooser.choice([1, 1, 2, 5])):
        lines, at = (
            content.splitlines(True) or [""],
            chooser.randrange(min(len(content), chooser.choice([80, 10**6])) + 1),
        )
        line = chooser.randrange(len(lines))
        content = chooser.choice(
            [
                content[:at],
                content[:at] + chooser.choice(JUNK) + content[at + chooser.choice([0, 1, 6]) :],
                content[:at] + chooser.choice(JUNK) + content[at + chooser.choice([0, 1, 6]) :],
                content.replace(content[at : at + 2] or "?", chooser.choice(JUNK)),
                "".join(lines[:line] + lines[line + 1 :]),
                "".join(lines[: line + 1] + lines[line:]),
            ]
        )
    return content


@pytest.mark.parametrize(("role", "name", "content"), SEEDS, ids=[f"{r}-{n}" for r, n, _ in SEEDS])
def test_a_damaged_file_is_read_or_refused_but_never_crashes(
    role, name, content, tmp_path, rounds=15
):
    chooser, refused = random.Random(role + name), 0
    for _ in range(rounds):
        data = mutated(content, chooser).encode()
        try:
            study_of(
                role, name, gzip.compress(data) if name.endswith(".gz") else data, tmp_path
            ).account()
        except cq.InputError:
            refused += 1
    assert refused
