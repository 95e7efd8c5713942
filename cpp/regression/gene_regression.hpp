// One gene on the other genes and a few SNPs.
#pragma once

#include <cstddef>
#include <vector>

#include "regression/lasso.hpp"
#include "regression/splits.hpp"

namespace causeqtl {

// Variables are all the genes, then the given SNPs. The gene itself must get no coefficient.
class GeneRegression final : public Quadratic {
 public:
  GeneRegression(const Split& split, int gene, std::vector<int> snps);

  std::size_t size() const override { return snp_rows_.columns(); }
  double entry(int i, int j) const override;
  void descent(const Terms& coefficients, double* out) const override;

  // Ones, and kExcluded for the gene itself.
  std::vector<double> equal_weights() const;
  // Unpenalised, on the same variables less any that the earlier ones determine.
  Terms refitted(const Terms& coefficients) const;
  double test_error(const Terms& coefficients) const;

 private:
  void add_column(int variable, double factor, double* out) const;

  const Split& split_;
  int gene_, genes_;
  std::vector<int> snps_;
  Dense snp_rows_;  // of the Gram matrix
};

}  // namespace causeqtl
