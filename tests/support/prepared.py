"""The genome that `mediate` would scan, without the scan."""

import causeqtl as cq
from causeqtl.analyses.mediation.settings import MediationSettings
from causeqtl.cohort.preparation import prepare
from causeqtl.cohort.selection import select
from causeqtl.data.traits import Trait
from causeqtl.execution.runtime import Runtime
from support.studies import noise_for


def genome_of(genotypes, markers=None, covariates=None):
    noise = noise_for(genotypes.index, 3)
    study = cq.Study(genotypes, noise.iloc[:, 1:], None, covariates, markers)
    trait = Trait.of("y", noise.iloc[:, 0].loc[study.samples].to_numpy())
    settings = MediationSettings(kinship=False, drop_duplicates=False)
    (prepared,) = prepare(select(study, settings), [trait], Runtime(1))
    return prepared.genome
