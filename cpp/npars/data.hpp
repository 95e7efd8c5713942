// The arrays that nPARS works on. Rows are in the order of their IDs, which settles exact ties.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "common/matrix.hpp"
#include "prepare/call_table.hpp"
#include "prepare/covariates.hpp"

namespace causeqtl {

// A triplet or network with fewer complete samples than this is not scored.
constexpr std::size_t kFewestCompleteSamples = 5;

// A variance below this share of the mean square is rounding: the column is constant.
constexpr double kConstant = 1e-12;

// Genes (NaN where missing) and a trait (never missing).
struct Measurements {
  MatrixView<const double> genes;
  const double* trait = nullptr;
  // For each gene, the first SNP that it is scanned with and one past the last. Empty for all.
  MatrixView<const std::ptrdiff_t> windows = {};
};

struct NparsData {
  CallTable calls;
  Measurements residuals;   // centred, with the covariates regressed out
  Measurements unadjusted;  // the same before that
  Covariates covariates;
  bool residuals_differ;  // from the unadjusted values, by more than the covariates

  std::size_t samples() const { return calls.columns; }
  bool needs_joint_fit() const { return residuals_differ || covariates.beyond_intercept(); }
};

// Scores that agree to eight decimals count as tied.
inline double rounded(double score) { return std::nearbyint(score * 1e8) / 1e8; }

// Some SNPs, some genes and the trait.
struct NodeList {
  std::vector<int> snps, genes;

  bool operator<(const NodeList& other) const {
    return snps != other.snps ? snps < other.snps : genes < other.genes;
  }
};

enum class Adjustment {
  kResiduals,  // as in the scan
  kJoint,      // covariate effects estimated together with the genotype classes
};

// The genes, then the trait, on all samples: NaN wherever any of the nodes is missing.
std::vector<std::vector<double>> continuous_columns(const NparsData& data, const NodeList& nodes,
                                                    Adjustment adjustment);

}  // namespace causeqtl
