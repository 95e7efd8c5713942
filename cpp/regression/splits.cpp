#include "regression/splits.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/cholesky.hpp"

namespace causeqtl {
namespace {

// Replaces each row by its coordinates in an orthonormal basis of all the rows.
void shorten_rows(Split& split, const Control& control) {
  const std::size_t genes = split.genes.rows(), count = genes + split.snps.rows();
  Dense stacked(count, split.samples);
  for (std::size_t i = 0; i < count; ++i) {
    std::copy_n(i < genes ? split.genes[i] : split.snps[i - genes], split.samples, stacked[i]);
  }
  const Dense gram = row_products(stacked, stacked, control);
  split.genes = Dense(genes, count);
  split.snps = Dense(count - genes, count);
  Cholesky factor;
  std::vector<std::size_t> independent;
  for (std::size_t i = 0; i < count; ++i) {
    control.stop_if_cancelled();
    double* row = i < genes ? split.genes[i] : split.snps[i - genes];
    for (std::size_t k = 0; k < independent.size(); ++k) row[k] = gram[i][independent[k]];
    if (factor.append(row, gram[i][i], 1e-11)) {
      std::copy_n(factor.row(independent.size()), factor.size(), row);
      independent.push_back(i);
    } else {
      factor.forward(row);
    }
  }
}

}  // namespace

Splits::Splits(const Dense& genes, const Dense& snps, const std::vector<int>& fold_of_sample,
               const Control& control)
    : splits_(*std::max_element(fold_of_sample.begin(), fold_of_sample.end()) + 2) {
  const Dense whole = row_products(genes, genes, control);
  parallel_for(control, splits_.size(), [&](std::size_t fold) {
    std::vector<std::size_t> training, held_out;
    for (std::size_t i = 0; i < fold_of_sample.size(); ++i) {
      (fold_of_sample[i] == static_cast<int>(fold) ? held_out : training).push_back(i);
    }
    Split& split = splits_[fold];
    split.samples = training.size();
    const double n = static_cast<double>(split.samples);
    split.genes = genes.take_columns(training, 1 / std::sqrt(n));
    split.snps = snps.take_columns(training, 1 / std::sqrt(n));
    split.test_genes = genes.take_columns(held_out, 1);
    split.test_snps = snps.take_columns(held_out, 1);
    split.gene_gram = row_products(split.test_genes, split.test_genes, control);
    for (std::size_t i = 0; i < genes.rows(); ++i) {
      double* row = split.gene_gram[i];
      for (std::size_t j = 0; j < genes.rows(); ++j) row[j] = (whole[i][j] - row[j]) / n;
    }
    if (genes.rows() + snps.rows() < split.samples) shorten_rows(split, control);
  });
}

void ErrorCurve::add(const std::vector<double>& fold_errors) {
  const double folds = static_cast<double>(fold_errors.size());
  const double mean = std::accumulate(fold_errors.begin(), fold_errors.end(), 0.0) / folds;
  double scatter = 0;
  for (const double error : fold_errors) scatter += (error - mean) * (error - mean);
  means_.push_back(std::isnan(mean) ? HUGE_VAL : mean);
  standard_errors_.push_back(std::sqrt(scatter / (folds - 1) / folds));
}

std::size_t ErrorCurve::lowest() const {
  // Steps with the same fit tie; rounding must not choose among them.
  std::size_t best = 0;
  for (std::size_t step = 1; step < means_.size(); ++step) {
    if (means_[step] < means_[best] - 1e-9 * std::abs(means_[step])) best = step;
  }
  return best;
}

std::size_t ErrorCurve::simplest_near_lowest() const {
  const std::size_t best = lowest();
  std::size_t step = 0;
  while (means_[step] > means_[best] + standard_errors_[best]) ++step;
  return step;
}

bool ErrorCurve::has_turned() const {
  constexpr std::size_t kPatience = 4;
  const std::size_t best = lowest();
  return best + kPatience < means_.size() && means_.back() > means_[best] + standard_errors_[best];
}

}  // namespace causeqtl
