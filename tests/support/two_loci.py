"""This simulated study has one locus that is mediated and one that is not."""

import causeqtl as cq

SIMULATED = cq.simulate("two_loci", samples=800, seed=1)


FRAMES = {
    role: getattr(SIMULATED, role) for role in ("genotypes", "expression", "markers", "genes")
}
