#include "regression/gene_regression.hpp"

#include <algorithm>
#include <utility>

#include "common/cholesky.hpp"

namespace causeqtl {

GeneRegression::GeneRegression(const Split& split, int gene, std::vector<int> snps)
    : split_(split),
      gene_(gene),
      genes_(static_cast<int>(split.genes.rows())),
      snps_(std::move(snps)),
      snp_rows_(snps_.size(), genes_ + snps_.size()) {
  for (std::size_t i = 0; i < snps_.size(); ++i) {
    const double* snp = split.snps[snps_[i]];
    split.genes.times(snp, 0, genes_, snp_rows_[i]);
    for (std::size_t j = 0; j < snps_.size(); ++j) {
      snp_rows_[i][genes_ + j] = split.snps.row_times(snps_[j], snp);
    }
  }
}

double GeneRegression::entry(int i, int j) const {
  if (i < j) std::swap(i, j);
  return i < genes_ ? split_.gene_gram[j][i] : snp_rows_[i - genes_][j];
}

void GeneRegression::add_column(int variable, double factor, double* out) const {
  if (variable >= genes_) return add_scaled(out, factor, snp_rows_[variable - genes_], size());
  add_scaled(out, factor, split_.gene_gram[variable], genes_);
  for (std::size_t i = 0; i < snps_.size(); ++i) out[genes_ + i] += factor * snp_rows_[i][variable];
}

void GeneRegression::descent(const Terms& coefficients, double* out) const {
  std::fill_n(out, size(), 0.0);
  add_column(gene_, 1, out);
  for (const Term& term : coefficients) add_column(term.variable, -term.value, out);
}

std::vector<double> GeneRegression::equal_weights() const {
  std::vector<double> weights(size(), 1.0);
  weights[gene_] = kExcluded;
  return weights;
}

Terms GeneRegression::refitted(const Terms& coefficients) const {
  Terms kept;
  Cholesky factor;
  std::vector<double> products, solution;
  for (const Term& term : coefficients) {
    products.clear();
    for (const Term& other : kept) products.push_back(entry(term.variable, other.variable));
    if (!factor.append(products.data(), entry(term.variable, term.variable), 1e-10)) continue;
    kept.push_back(term);
    solution.push_back(entry(term.variable, gene_));
  }
  factor.solve(solution.data());
  for (std::size_t k = 0; k < kept.size(); ++k) kept[k].value = solution[k];
  return kept;
}

double GeneRegression::test_error(const Terms& coefficients) const {
  const std::size_t n = split_.test_genes.columns();
  std::vector<double> residuals(split_.test_genes[gene_], split_.test_genes[gene_] + n);
  for (const auto& [j, value] : coefficients) {
    const double* row = j < genes_ ? split_.test_genes[j] : split_.test_snps[snps_[j - genes_]];
    add_scaled(residuals.data(), -value, row, n);
  }
  return dot(residuals.data(), residuals.data(), n) / static_cast<double>(n);
}

}  // namespace causeqtl
