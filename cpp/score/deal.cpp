#include "score/deal.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "score/special.hpp"

namespace causeqtl {
namespace {

constexpr double kPi = 3.14159265358979323846;

double discrete_score(const Cells& cells, const Prior& prior, std::size_t samples) {
  double score = -log_rising(prior.size, static_cast<double>(samples));
  for (std::size_t cell = 0; cell < cells.count(); ++cell) {
    score += log_rising(prior.size / cells.possible, cells[cell][0]);
  }
  return score;
}

// Writes the upper triangle of P / t - I. Leaving out the identity keeps the digits when t is huge.
void posterior_excess(const double* moments, int d, double weight, double scale, double* matrix) {
  const double* sums = moments + 1;
  const double* product = sums + d;
  const double shrink = 1 / (weight + moments[0]);
  for (int i = 0; i < d; ++i) {
    for (int j = i; j < d; ++j) {
      matrix[i * d + j] = (*product++ - sums[i] * sums[j] * shrink) / scale;
    }
  }
}

// Conditions the variables after `pivot` on it. `from` and `to` may be the same matrix.
void eliminate(const double* from, int d, int pivot, double* to) {
  const double* row = from + pivot * d;
  const double inverse = 1 / (1 + row[pivot]);
  for (int i = pivot + 1; i < d; ++i) {
    const double factor = row[i] * inverse;
    for (int j = i; j < d; ++j) to[i * d + j] = from[i * d + j] - factor * row[j];
  }
}

// Adds one cell's score to every subset of the continuous columns. Subsets are visited depth first,
// so each costs one logarithm and a shared step of elimination.
struct SubsetWalk {
  int d;
  int shift;               // the number of discrete nodes
  double exponent_offset;  // a + m - 1
  const double* constants;
  double* scores;

  void extend(double* matrix, int first, int size, NodeSet chosen, double log_determinant) const {
    for (int next = first; next < d; ++next) {
      const NodeSet set = chosen | NodeSet{1} << (next + shift);
      const double extended = log_determinant + std::log1p(matrix[next * d + next]);
      scores[set] += constants[size] - (exponent_offset + size) / 2 * extended;
      if (next + 1 == d) break;
      eliminate(matrix, d, next, matrix + d * d);
      extend(matrix + d * d, next + 1, size + 1, set, extended);
    }
  }
};

}  // namespace

Prior npars_prior(double configurations) {
  const double size = std::min(2 * configurations, 18.0);
  return {size, size / 2};
}

double cell_constant(double weight, double scale, double samples, int dimension) {
  double constant =
      dimension * (std::log(weight / (weight + samples)) - samples * std::log(kPi * scale)) / 2;
  for (int i = 0; i < dimension; ++i) constant += log_rising((weight + i) / 2, samples / 2);
  return constant;
}

double set_score(const MixedTable& table, const Prior& prior, std::vector<int> nodes) {
  std::sort(nodes.begin(), nodes.end());
  const auto split = std::lower_bound(nodes.begin(), nodes.end(), table.discrete_count());
  const Cells cells = tabulate(table, {nodes.begin(), split}, {split, nodes.end()});
  const int d = cells.dimension;
  const double weight = prior.size / cells.possible, scale = prior.scale / cells.possible;

  double score = discrete_score(cells, prior, table.samples());
  std::vector<double> matrix(d * d);
  for (std::size_t cell = 0; d > 0 && cell < cells.count(); ++cell) {
    const double m = cells[cell][0];
    posterior_excess(cells[cell], d, weight, scale, matrix.data());
    double log_determinant = 0;
    for (int i = 0; i < d; ++i) {
      log_determinant += std::log1p(matrix[i * d + i]);
      eliminate(matrix.data(), d, i, matrix.data());
    }
    score += cell_constant(weight, scale, m, d) - (weight + d - 1 + m) / 2 * log_determinant;
  }
  return score;
}

std::vector<double> all_set_scores(const MixedTable& table, const Prior& prior,
                                   const Control& control) {
  const int shift = table.discrete_count();
  std::vector<int> discrete(shift), continuous(table.node_count() - shift);
  std::iota(discrete.begin(), discrete.end(), 0);
  std::iota(continuous.begin(), continuous.end(), shift);
  return all_set_scores(table, tabulate(table, discrete, continuous), table.samples(), prior,
                        control);
}

std::vector<double> all_set_scores(const MixedTable& table, const Cells& finest,
                                   std::size_t samples, const Prior& prior,
                                   const Control& control) {
  const int shift = table.discrete_count(), d = finest.dimension;
  std::vector<int> discrete;
  std::vector<double> scores(std::size_t{1} << (shift + d));
  std::vector<double> matrices(d * d * d), constants(d + 1);
  for (NodeSet base = 0; base < NodeSet{1} << shift; ++base) {
    discrete.clear();
    for (int node = 0; node < shift; ++node) {
      if (base >> node & 1) discrete.push_back(node);
    }
    const Cells cells = coarsen(table, finest, discrete);
    const double weight = prior.size / cells.possible, scale = prior.scale / cells.possible;
    const double base_score = discrete_score(cells, prior, samples);
    for (NodeSet rest = 0; rest < NodeSet{1} << d; ++rest) {
      scores[base | rest << shift] = base_score;
    }
    for (std::size_t cell = 0; cell < cells.count(); ++cell) {
      control.stop_if_cancelled();
      const double m = cells[cell][0];
      const double shared = cell_constant(weight, scale, m, 1) - log_rising(weight / 2, m / 2);
      for (int size = 1; size <= d; ++size) {
        constants[size] = constants[size - 1] + shared + log_rising((weight + size - 1) / 2, m / 2);
      }
      posterior_excess(cells[cell], d, weight, scale, matrices.data());
      const SubsetWalk walk{d, shift, weight + m - 1, constants.data(), scores.data()};
      walk.extend(matrices.data(), 0, 1, base, 0.0);
    }
  }
  return scores;
}

double network_score(const MixedTable& table, const Prior& prior, const ParentLists& parents) {
  double score = table.unit_term();
  for (int node = 0; node < table.node_count(); ++node) {
    std::vector<int> family = parents[node];
    family.push_back(node);
    score += set_score(table, prior, family) - set_score(table, prior, parents[node]);
  }
  return score;
}

}  // namespace causeqtl
