// An acyclic network of genes, with SNPs as further sources. It keeps the genes in an order in
// which all edges point forward, so most new edges need no search.
#pragma once

#include <vector>

namespace causeqtl {

// Variables are numbered genes first, then SNPs.
class Graph {
 public:
  explicit Graph(const std::vector<int>& ranks);  // a first order of the genes

  int genes() const { return static_cast<int>(parents_.size()); }
  const std::vector<int>& parents(int gene) const { return parents_[gene]; }
  const std::vector<int>& children(int gene) const { return children_[gene]; }
  bool has(int source, int target) const;

  bool add(int source, int target);  // false, and no change, if it would close a loop
  void remove(int source, int target);

 private:
  bool reorder(int source, int target);
  void spread(double floor, double step);  // gives the moved genes even ranks, in their order

  std::vector<std::vector<int>> parents_, children_;
  std::vector<double> ranks_;
  std::vector<int> moved_;
  std::vector<char> seen_;
};

}  // namespace causeqtl
