#include "score/table.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "common/cholesky.hpp"

namespace causeqtl {
namespace {

// Sets up `cells` for the given samples, and returns the cell of each.
std::vector<int> assign_cells(const MixedTable& table, const std::vector<int>& discrete,
                              const std::vector<std::size_t>& samples, Cells& cells) {
  std::vector<int> cell(samples.size(), 0), renumbered;
  int count = 1;
  for (const int node : discrete) {
    const std::size_t levels = table.levels(node);
    const int* codes = table.codes(node);
    renumbered.assign(count * levels, -1);
    count = 0;
    for (std::size_t i = 0; i < samples.size(); ++i) {
      int& number = renumbered[cell[i] * levels + codes[samples[i]]];
      if (number < 0) number = count++;
      cell[i] = number;
    }
    cells.possible *= static_cast<double>(levels);
  }
  cells.first_sample.resize(count);
  for (std::size_t i = samples.size(); i-- > 0;) cells.first_sample[cell[i]] = samples[i];
  cells.moments.assign(count * cells.stride(), 0.0);
  return cell;
}

}  // namespace

void MixedTable::add_discrete(std::vector<int> codes, int levels) {
  codes_.push_back(std::move(codes));
  levels_.push_back(levels);
}

bool MixedTable::add_continuous(std::vector<double> values) {
  const double n = static_cast<double>(samples_);
  const double origin = values[0];  // so that a constant column becomes exactly zero
  double sum = 0;
  for (double& value : values) sum += value -= origin;
  const double mean = sum / n;
  for (double& value : values) value -= mean;
  const double deviation = std::sqrt(dot(values.data(), values.data(), samples_) / n);
  if (!(deviation > 0)) return false;
  const double scale = 1 / deviation;
  for (double& value : values) value *= scale;
  unit_term_ -= n * std::log(deviation);
  values_.push_back(std::move(values));
  return true;
}

double MixedTable::configurations() const {
  double product = 1;
  for (const int levels : levels_) product *= levels;
  return product;
}

Cells tabulate(const MixedTable& table, const std::vector<int>& discrete,
               const std::vector<int>& continuous) {
  Cells cells;
  const int d = cells.dimension = static_cast<int>(continuous.size());
  std::vector<std::size_t> samples(table.samples());
  std::iota(samples.begin(), samples.end(), 0);
  const std::vector<int> cell = assign_cells(table, discrete, samples, cells);

  std::vector<const double*> columns;
  for (const int node : continuous) columns.push_back(table.values(node));
  const std::size_t stride = cells.stride();
  for (const std::size_t sample : samples) {
    double* moment = cells.moments.data() + cell[sample] * stride;
    *moment++ += 1;
    for (int i = 0; i < d; ++i) *moment++ += columns[i][sample];
    for (int i = 0; i < d; ++i) {
      const double value = columns[i][sample];
      for (int j = i; j < d; ++j) *moment++ += value * columns[j][sample];
    }
  }
  return cells;
}

Cells coarsen(const MixedTable& table, const Cells& fine, const std::vector<int>& discrete) {
  Cells cells;
  cells.dimension = fine.dimension;
  const std::vector<int> cell = assign_cells(table, discrete, fine.first_sample, cells);
  const std::size_t stride = cells.stride();
  for (std::size_t i = 0; i < fine.count(); ++i) {
    double* merged = cells.moments.data() + cell[i] * stride;
    for (std::size_t k = 0; k < stride; ++k) merged[k] += fine[i][k];
  }
  return cells;
}

}  // namespace causeqtl
