#include "npars/data.hpp"

#include <limits>
#include <utility>

namespace causeqtl {
namespace {

// Indicators of the heterozygote and of one homozygote: the one met first, whichever allele it is.
void add_class_indicators(const std::int8_t* calls, const std::vector<char>& incomplete,
                          std::vector<std::vector<double>>& indicators) {
  std::vector<double> heterozygous(incomplete.size()), homozygous(incomplete.size());
  int chosen = -1;
  for (std::size_t i = 0; i < incomplete.size(); ++i) {
    if (incomplete[i]) continue;
    if (chosen < 0 && calls[i] != 1) chosen = calls[i];
    heterozygous[i] = calls[i] == 1;
    homozygous[i] = calls[i] == chosen;
  }
  indicators.push_back(std::move(heterozygous));
  indicators.push_back(std::move(homozygous));
}

}  // namespace

std::vector<std::vector<double>> continuous_columns(const NparsData& data, const NodeList& nodes,
                                                    Adjustment adjustment) {
  const std::size_t n = data.samples();
  const Measurements& source = adjustment == Adjustment::kJoint ? data.unadjusted : data.residuals;
  std::vector<std::vector<double>> columns;
  std::vector<char> incomplete(n);
  for (const int snp : nodes.snps) {
    const CallBlock calls = data.calls[snp];
    for (std::size_t i = 0; i < n; ++i) incomplete[i] |= calls[i] == kMissingCall;
  }
  for (const int gene : nodes.genes) {
    const double* values = source.genes[gene];
    for (std::size_t i = 0; i < n; ++i) incomplete[i] |= std::isnan(values[i]);
    columns.emplace_back(values, values + n);
  }
  columns.emplace_back(source.trait, source.trait + n);

  std::vector<std::size_t> absent;
  for (std::size_t i = 0; i < n; ++i) {
    if (incomplete[i]) absent.push_back(i);
  }
  if (adjustment == Adjustment::kJoint && data.needs_joint_fit()) {
    std::vector<std::vector<double>> indicators;
    for (const int snp : nodes.snps)
      add_class_indicators(data.calls[snp].data(), incomplete, indicators);
    const CovariateFit fit(data.covariates, absent, std::move(indicators));
    for (std::vector<double>& column : columns) fit.remove_from(column.data());
  }
  for (std::vector<double>& column : columns) {
    for (const std::size_t i : absent) column[i] = std::numeric_limits<double>::quiet_NaN();
  }
  return columns;
}

}  // namespace causeqtl
