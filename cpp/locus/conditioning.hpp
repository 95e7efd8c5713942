// What a locus explains of a trait and of features, each with the other held fixed.
#pragma once

#include "common/rows.hpp"

namespace causeqtl {

// Gives two rows: the share that the locus explains of each feature beyond the trait, and of the
// trait beyond each feature. The `correlations` are those of the features with the trait, and then
// with each of the locus's orthonormal columns.
Dense left_to_the_locus(const Dense& correlations, const Values& trait_with_locus);

}  // namespace causeqtl
