// Every SNP against every gene: screened in single precision, with the survivors scored exactly.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "common/control.hpp"
#include "common/vector_path.hpp"
#include "npars/data.hpp"
#include "npars/tiles.hpp"
#include "npars/triplet.hpp"

namespace causeqtl {

struct ScanSummary {
  std::vector<double> best;  // for each gene, over its connected triplets; -infinity if none
  std::size_t connected = 0;
};

struct Bounds {
  int snp, gene;
  float lower, upper;
};

class Scanner {
 public:
  // `genes` lists the rows of `measurements` to scan; results follow the order of that list.
  Scanner(Measurements measurements, std::vector<int> genes, const Control& control);

  // Each gene's highest evidence. Counting the connected triplets costs a little more.
  ScanSummary best_evidence(Calls calls, bool count_connected, Control& control) const;

  // Visits every connected triplet as (position in `genes`, SNP, triplet), from many threads, but
  // never with the same gene in two of them at once.
  using Visitor = std::function<void(int, int, const Triplet&)>;
  void visit_connected(Calls calls, const Visitor& visit, Control& control) const;

  // The screen's bounds on every triplet, for testing that they hold.
  std::vector<Bounds> bounds(Calls calls, Control& control) const;

  const TripletScorer& scorer() const { return scorer_; }

 private:
  struct Batch;
  template <class Handler>
  void for_each_batch(Calls calls, bool split_snps, Control& control, const Handler& handle) const;
  std::optional<Triplet> exact(Calls calls, const Bounds& hit) const;

  Measurements measurements_;
  std::vector<int> genes_;
  const VectorPath& path_;
  TripletScorer scorer_;
  GeneTiles tiles_;
};

}  // namespace causeqtl
