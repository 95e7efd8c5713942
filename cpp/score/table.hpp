// A complete table of discrete and continuous columns, and its sufficient statistics.
#pragma once

#include <cstddef>
#include <vector>

namespace causeqtl {

// Nodes are numbered with the discrete columns first.
class MixedTable {
 public:
  explicit MixedTable(std::size_t samples) : samples_(samples) {}

  void add_discrete(std::vector<int> codes, int levels);
  // Standardises the column. Returns false, and adds nothing, if it is constant.
  bool add_continuous(std::vector<double> values);

  std::size_t samples() const { return samples_; }
  int discrete_count() const { return static_cast<int>(codes_.size()); }
  int node_count() const { return discrete_count() + static_cast<int>(values_.size()); }
  int levels(int node) const { return levels_[node]; }
  const int* codes(int node) const { return codes_[node].data(); }
  const double* values(int node) const { return values_[node - discrete_count()].data(); }

  // K: the product of all level counts.
  double configurations() const;
  // What the columns' units add to the score of every graph: -n times the sum of ln sd.
  double unit_term() const { return unit_term_; }

 private:
  std::size_t samples_;
  std::vector<std::vector<int>> codes_;
  std::vector<int> levels_;
  std::vector<std::vector<double>> values_;
  double unit_term_ = 0;
};

// The occupied cells of some discrete columns, with the moments of some continuous ones. Cells are
// in order of first appearance, so relabelling a column's levels changes no bit of any score.
struct Cells {
  int dimension = 0;
  double possible = 1;                    // q: the number of cells, empty ones included
  std::vector<std::size_t> first_sample;  // of each cell
  std::vector<double> moments;            // for each cell: size, sums, upper triangle of products

  std::size_t count() const { return first_sample.size(); }
  std::size_t stride() const { return 1 + dimension + dimension * (dimension + 1) / 2; }
  const double* operator[](std::size_t cell) const { return moments.data() + cell * stride(); }
};

Cells tabulate(const MixedTable& table, const std::vector<int>& discrete,
               const std::vector<int>& continuous);

// Merges the cells of `fine` into those of `discrete`, a subset of its discrete columns.
Cells coarsen(const MixedTable& table, const Cells& fine, const std::vector<int>& discrete);

}  // namespace causeqtl
