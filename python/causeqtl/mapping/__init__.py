"""From a prepared trait to its loci, each of which is then handed to the mediation model."""
