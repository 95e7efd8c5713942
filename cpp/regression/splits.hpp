// Standardised genes and SNPs, cut for cross-validation.
#pragma once

#include <cstddef>
#include <vector>

#include "common/control.hpp"
#include "common/dense.hpp"

namespace causeqtl {

// Training rows are scaled so that their inner products are covariances. Where there are more
// samples than variables, they are replaced by shorter rows with the same inner products.
struct Split {
  std::size_t samples = 0;
  Dense genes, snps, gene_gram;
  Dense test_genes, test_snps;  // the held-out samples, unscaled
};

// One Split for each fold, then one that trains on all samples.
class Splits {
 public:
  Splits(const Dense& genes, const Dense& snps, const std::vector<int>& fold_of_sample,
         const Control& control);

  std::size_t folds() const { return splits_.size() - 1; }
  const Split& operator[](std::size_t index) const { return splits_[index]; }
  const Split& all() const { return splits_.back(); }
  std::size_t gene_count() const { return all().genes.rows(); }

 private:
  std::vector<Split> splits_;
};

// Held-out errors along a path of falling penalties.
class ErrorCurve {
 public:
  void add(const std::vector<double>& fold_errors);

  std::size_t lowest() const;
  // The first step within one standard error of the lowest.
  std::size_t simplest_near_lowest() const;
  // Whether the error has been clearly above its lowest for long enough to stop the path.
  bool has_turned() const;

 private:
  std::vector<double> means_, standard_errors_;
};

}  // namespace causeqtl
