// Each gene's few candidate parents, so that no matrix of genes by genes is ever held.
#pragma once

#include <vector>

#include "likelihood/family.hpp"
#include "regulatory/edges.hpp"

namespace causeqtl {

struct Problem {
  Dense variables;  // the genes, then the SNPs; each of unit length or zero
  int genes;
  std::vector<std::vector<int>> given;  // each gene's eQTLs, numbered among the SNPs
  std::vector<SnpRange> ranges;         // where it may look for others
  Scoring scoring;

  bool may_regulate(int variable, int gene) const {
    if (variable < genes) return variable != gene;
    return ranges[gene].first <= variable - genes && variable - genes < ranges[gene].second;
  }
};

struct Candidates {
  std::vector<Pool> pools;
  std::vector<Family> families;

  explicit Candidates(const Problem& problem);

  // Renews the pools around the present families: what their residuals correlate with, what the
  // gene itself does, and its neighbours' families.
  void renew(const Problem& problem, const Control& control);

 private:
  std::vector<std::vector<int>> correlates_;
};

}  // namespace causeqtl
