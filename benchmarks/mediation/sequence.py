"""What position and sequence say of a locus's gene, without expression or with a small panel.

python sequence.py [--seed S] [--count N] [known] [panel] [planted]
"""

import argparse

from support.planted import coding
from support.planted.known import (
    MOUSE,
    YEAST,
    YEAST_GTF,
    YEAST_VARIANTS,
    cross,
    known_loci,
    known_outcomes,
    known_scores,
    panel,
)
from support.timing import show

PARTS = ["known", "panel", "planted"]
PANEL_GENES = 30


def known() -> None:
    studies = {
        "yeast: spans": (YEAST, {}),
        "yeast: GTF": (YEAST, {"genes": YEAST_GTF}),
        "yeast: spans and variants": (YEAST, {"variants": YEAST_VARIANTS}),
        "yeast: GTF and variants": (YEAST, {"genes": YEAST_GTF, "variants": YEAST_VARIANTS}),
        "BXD mice: spans and biotypes": (MOUSE, {}),
    }
    rows = []
    for title, (name, inputs) in studies.items():
        outcomes = known_outcomes(cross(name, **inputs), known_loci(name))
        rows.append({"study": title, **known_scores(outcomes)})
    show("Known genes", rows)


def with_a_panel(seed: int) -> None:
    expression = panel(cross(YEAST), PANEL_GENES, seed)
    study = cross(YEAST, YEAST_GTF, YEAST_VARIANTS, expression)
    scores = known_scores(known_outcomes(study, known_loci(YEAST)))
    show(f"Yeast: GTF and variants, with {PANEL_GENES} measured genes", [scores])


def planted(seed: int, count: int) -> None:
    rows = []
    for name, plant in {"founders": coding.among_founders, "people": coding.among_people}.items():
        design = plant(seed, count)
        for with_variants in (False, True):
            outcomes = coding.coding_outcomes(design, with_variants)
            for is_listed, of_kind in outcomes.groupby("is_listed"):
                cause = "missense" if is_listed else "deletion"
                row = {"among": name, "cause": cause, "variants": with_variants}
                row |= known_scores(of_kind) | {"mean size": of_kind["shortlist"].mean()}
                rows.append(row)
    show("Planted causes", sorted(rows, key=lambda row: (row["among"], row["cause"])))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS)
    parser.add_argument("--seed", type=int, default=2038)
    parser.add_argument("--count", type=int, default=200, help="causes of each kind")
    given = parser.parse_args()
    if "known" in given.parts:
        known()
    if "panel" in given.parts:
        with_a_panel(given.seed)
    if "planted" in given.parts:
        planted(given.seed, given.count)
