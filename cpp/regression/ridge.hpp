// Ridge regression of every gene on all the others, from one factorisation.
//
// With the gene coefficients profiled out, the objective is r' (I + Y'Y / penalty)^-1 r / 2 for
// what the SNPs leave of the gene, r. That matrix is as small as the fewer of samples and
// variables. Whitening by it serves all genes, since leaving a gene out of Y is a rank-one change.
#pragma once

#include <cstddef>
#include <vector>

#include "regression/lasso.hpp"
#include "regression/splits.hpp"

namespace causeqtl {

// Products between a split's samples, over its genes or its SNPs.
struct SampleProducts {
  Dense training, held_out;

  SampleProducts(const Dense& training_rows, const Dense& test_rows, const Control& control);
};

struct RidgePenalty {
  const SampleProducts& products;
  double penalty;
};

class Ridge {
 public:
  // The first penalty is the genes'. A second puts all SNPs in the ridge too; without it, SNPs
  // enter through the `snp_effects` below.
  Ridge(const Split& split, const std::vector<RidgePenalty>& penalties, const Control& control);

  // The inner product of two SNPs, in the objective of this gene.
  double snp_product(int gene, int first, int second) const;
  // How steeply the objective falls along each SNP of a range.
  void snp_descent(int gene, const Terms& snp_effects, int first, int count, double* out) const;
  Terms unpenalised_effects(int gene, const std::vector<int>& snps) const;

  // 0 for the gene itself.
  void gene_coefficients(int gene, const Terms& snp_effects, double* out) const;
  double test_error(int gene, const Terms& snp_effects) const;

 private:
  Dense dual(int gene, const Terms& snp_effects) const;

  const Split& split_;
  double gene_penalty_;
  Dense genes_, snps_, held_out_;  // whitened
  std::vector<double> own_share_;  // the rank-one factor that takes each gene out of Y
};

// The paper's elastic net, as a lasso over a range of SNPs: L2 on the genes, L1 on the SNPs.
class SnpRegression final : public Quadratic {
 public:
  SnpRegression(const Ridge& ridge, int gene, int first, int count)
      : ridge_(ridge), gene_(gene), first_(first), count_(count) {}

  std::size_t size() const override { return count_; }
  double entry(int i, int j) const override {
    return ridge_.snp_product(gene_, first_ + i, first_ + j);
  }
  void descent(const Terms& coefficients, double* out) const override {
    ridge_.snp_descent(gene_, effects(coefficients), first_, count_, out);
  }
  Terms effects(Terms coefficients) const {
    for (Term& term : coefficients) term.variable += first_;
    return coefficients;
  }

 private:
  const Ridge& ridge_;
  int gene_, first_, count_;
};

}  // namespace causeqtl
