"""Whether `mediate` finds the drivers of yeast's hotspots, and none where they are unmeasured."""

import causeqtl as cq
from support.paths import data_folder
from support.timing import show
from support.yeast_targets import MEASURED, UNMEASURED, judge

if __name__ == "__main__":
    folder = data_folder() / "yeast_smith2008"
    yeast = cq.Study(
        **{
            role: folder / f"{role}.csv.gz"
            for role in ("genotypes", "expression", "markers", "genes")
        }
    )
    places = {
        name: tuple(yeast.genes.loc[gene, ["chromosome", "position"]])
        for name, gene in MEASURED.items()
    }
    rows = [
        judge(yeast, name, place, MEASURED.get(name))
        for name, place in (places | UNMEASURED).items()
    ]
    show("The strongest distant targets of each hotspot, each taken as a trait", rows)
