#include "regression/ridge.hpp"

#include <algorithm>

#include "common/cholesky.hpp"

namespace causeqtl {

SampleProducts::SampleProducts(const Dense& training_rows, const Dense& test_rows,
                               const Control& control) {
  const Dense samples = training_rows.transposed();
  training = row_products(samples, samples, control);
  held_out = row_products(test_rows.transposed(), samples, control);
}

Ridge::Ridge(const Split& split, const std::vector<RidgePenalty>& penalties, const Control& control)
    : split_(split), gene_penalty_(penalties[0].penalty) {
  const std::size_t size = split.genes.columns();
  Cholesky factor;
  Dense whitening(size, size), held_out(split.test_genes.columns(), size);
  for (std::size_t i = 0; i < size; ++i) {
    control.stop_if_cancelled();
    std::vector<double> row(i + 1);
    for (const auto& [products, penalty] : penalties) {
      add_scaled(row.data(), 1 / penalty, products.training[i], i + 1);
    }
    factor.append(row.data(), 1 + row[i], 0);
    whitening[i][i] = 1;
    factor.backward(whitening[i]);
  }
  for (std::size_t i = 0; i < held_out.rows(); ++i) {
    for (const auto& [products, penalty] : penalties) {
      add_scaled(held_out[i], 1 / penalty, products.held_out[i], size);
    }
  }
  genes_ = row_products(split.genes, whitening, control);
  held_out_ = row_products(held_out, whitening, control);
  if (penalties.size() == 1) snps_ = row_products(split.snps, whitening, control);
  for (std::size_t gene = 0; gene < genes_.rows(); ++gene) {
    own_share_.push_back(1 / (gene_penalty_ - genes_.row_times(gene, genes_[gene])));
  }
}

double Ridge::snp_product(int gene, int first, int second) const {
  return snps_.row_times(first, snps_[second]) + own_share_[gene] *
                                                     snps_.row_times(first, genes_[gene]) *
                                                     snps_.row_times(second, genes_[gene]);
}

Dense Ridge::dual(int gene, const Terms& snp_effects) const {
  const std::size_t size = genes_.columns();
  Dense result(1, size);
  std::copy_n(genes_[gene], size, result[0]);
  for (const auto& [snp, effect] : snp_effects) add_scaled(result[0], -effect, snps_[snp], size);
  add_scaled(result[0], own_share_[gene] * genes_.row_times(gene, result[0]), genes_[gene], size);
  return result;
}

void Ridge::snp_descent(int gene, const Terms& snp_effects, int first, int count,
                        double* out) const {
  snps_.times(dual(gene, snp_effects)[0], first, count, out);
}

Terms Ridge::unpenalised_effects(int gene, const std::vector<int>& snps) const {
  const Dense target = dual(gene, {});
  Terms effects;
  Cholesky factor;
  std::vector<double> products, solution;
  for (const int snp : snps) {
    products.clear();
    for (const Term& other : effects) products.push_back(snp_product(gene, snp, other.variable));
    const double square = snp_product(gene, snp, snp);
    if (!factor.append(products.data(), square, 1e-9 * square + 1e-14)) continue;
    effects.push_back({snp, 0});
    solution.push_back(snps_.row_times(snp, target[0]));
  }
  factor.solve(solution.data());
  for (std::size_t k = 0; k < effects.size(); ++k) effects[k].value = solution[k];
  return effects;
}

void Ridge::gene_coefficients(int gene, const Terms& snp_effects, double* out) const {
  genes_.times(dual(gene, snp_effects)[0], 0, genes_.rows(), out);
  for (std::size_t j = 0; j < genes_.rows(); ++j) out[j] /= gene_penalty_;
  out[gene] = 0;
}

double Ridge::test_error(int gene, const Terms& snp_effects) const {
  const std::size_t n = held_out_.rows();
  const Dense weights = dual(gene, snp_effects);
  std::vector<double> errors(n);
  held_out_.times(weights[0], 0, n, errors.data());
  // That prediction includes a coefficient of the gene on itself.
  const double own = genes_.row_times(gene, weights[0]) / gene_penalty_;
  add_scaled(errors.data(), -1 - own, split_.test_genes[gene], n);
  for (const auto& [snp, effect] : snp_effects) {
    add_scaled(errors.data(), effect, split_.test_snps[snp], n);
  }
  return dot(errors.data(), errors.data(), n) / static_cast<double>(n);
}

}  // namespace causeqtl
