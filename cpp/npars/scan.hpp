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
  std::vector<double> best;  // by trait and gene, over connected triplets; -infinity if none
  std::vector<std::size_t> connected;  // by trait
};

struct Bounds {
  int snp, gene, trait;
  float lower, upper;
};

class Scanner {
 public:
  // `genes` lists the rows of `measurements` to scan; results follow the order of that list.
  Scanner(Measurements measurements, std::vector<int> genes, const Control& control);
  Scanner(Measurements measurements, const Control& control);  // all of them

  // Each gene's highest evidence. Counting the connected triplets costs a little more.
  ScanSummary best_evidence(const CallTable& calls, bool count_connected, Control& control) const;

  // Visits every triplet with more evidence than `lowest` as (position in `genes`, SNP, triplet),
  // from many threads, but never with the same gene in two of them at once.
  using Visitor = std::function<void(int, int, const Triplet&)>;
  void visit_above(const CallTable& calls, double lowest, const Visitor& visit,
                   Control& control) const;

  // The screen's bounds on every triplet, for testing that they hold.
  std::vector<Bounds> bounds(const CallTable& calls, Control& control) const;

  const TripletScorer& scorer() const { return scorer_; }

 private:
  struct Batch;
  template <class Handler>
  void for_each_batch(const CallTable& calls, bool split_snps, Control& control,
                      const Handler& handle) const;
  std::optional<Triplet> exact(const Batch& batch, const Bounds& hit) const;

  Measurements measurements_;
  std::vector<int> genes_;
  const VectorPath& path_;
  TripletScorer scorer_;
  GeneTiles tiles_;
};

}  // namespace causeqtl
