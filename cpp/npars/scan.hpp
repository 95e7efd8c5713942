// Every SNP against every gene: screened in single precision, with the survivors scored exactly.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "common/control.hpp"
#include "common/vector_path.hpp"
#include "npars/data.hpp"
#include "npars/snp_run.hpp"
#include "npars/tiles.hpp"
#include "npars/triplet.hpp"

namespace causeqtl {

struct ScanSummary {
  std::vector<double> best;  // by trait and gene, over connected triplets; -infinity if none
  // By trait, of weak and of strong SNPs: the connected triplets of the SNPs that were counted, and
  // how many SNPs those are.
  std::vector<std::size_t> connected, counted_snps;
};

struct Bounds {
  int snp, gene, trait;
  float lower, upper;
};

// It holds the genes in the screen's layout, so that it can serve many blocks of SNPs and traits.
class Scanner {
 public:
  // `genes` lists the rows of `measurements` to scan; results follow the order of that list.
  Scanner(Measurements measurements, std::vector<int> genes, const Control& control);
  Scanner(Measurements measurements, const Control& control);  // all of them

  // Each gene's highest evidence with each of at most kMostTraits traits.
  ScanSummary best_evidence(const CallTable& calls, MatrixView<const double> traits,
                            int count_every, Control& control) const;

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
  void for_each_batch(const CallTable& calls, MatrixView<const double> traits, int count_every,
                      bool split_snps, Control& control, const Handler& handle) const;
  MatrixView<const double> own_trait() const {
    return {measurements_.trait, 1, measurements_.genes.columns};
  }

  Measurements measurements_;
  std::vector<int> genes_;
  const VectorPath& path_;
  TripletScorer scorer_;
  GeneTiles tiles_;
};

}  // namespace causeqtl
