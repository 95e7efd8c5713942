// Effects in the input's units, each from the samples that have all that it involves.
#pragma once

#include <array>

#include "common/rows.hpp"
#include "prepare/covariates.hpp"

namespace causeqtl {

// Weighs the samples of some rows and removes the covariates, on the samples that all of them have,
// so that the relations between the rows stay exact. The others get 0, and are counted.
std::size_t adjust_complete_cases(MatrixView<double> rows, Covariates covariates,
                                  const CovariateFit& on_all_samples, const double* scales);

// The adjusted rows of one regression.
struct AdjustedPair {
  // They come in this order: any loci that are held fixed, the locus's columns, and the responses.
  AdjustedPair(MatrixView<const double> rows, std::size_t held, std::size_t width,
               int degrees_of_freedom);

  Dense locus, responses;  // beyond the loci that are held
  int degrees_of_freedom;  // that those leave
};

// The effects of a locus's columns on the one response, and then their standard errors. Founders'
// effects add up to 0. All are NaN if the pair cannot be fitted.
Values slopes_with_errors(const AdjustedPair& pair, int rank);

// An estimate, and the two ends of its interval.
using Estimate = std::array<double, 3>;

// For a gene and a trait as the responses: the gene's effect on the trait, the share that it
// mediates, and the locus's effect on the gene. The last is NaN for a locus with several columns.
// The `quantiles` of Student's t are by degrees of freedom.
std::array<Estimate, 3> through_gene(const AdjustedPair& pair, int rank, const double* quantiles);

// Of a ratio's numerator and denominator.
struct RatioCovariances {
  double of_numerator, between, of_denominator;
};

// By Fieller's theorem. It is unbounded unless the denominator differs significantly from 0.
Estimate ratio_interval(double numerator, double denominator, RatioCovariances covariances,
                        double quantile);

}  // namespace causeqtl
