// Each gene's few candidate parents, so that no matrix of genes by genes is ever held.
#pragma once

#include <vector>

#include "common/fixed_rows.hpp"
#include "likelihood/family.hpp"
#include "regulatory/edges.hpp"
#include "score/deal.hpp"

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

  // Gives each gene these parents, and no other candidates yet.
  void start_from(const Problem& problem, const ParentLists& parents, const Control& control);

  // Renews the pools around the present families: what their residuals correlate with, what the
  // gene itself does, and its neighbours' families.
  void renew(const Problem& problem, const Control& control);

 private:
  // For each gene, the genes and SNPs most correlated with its residual.
  std::vector<std::vector<int>> residual_correlates(const Problem& problem,
                                                    const Control& control) const;
  // Fits the gene's parents, and fills up its pool from the `further` lists in turn.
  void fill_pool(const Problem& problem, int gene, const std::vector<int>& parents,
                 const std::vector<const std::vector<int>*>& further, const Control& control);

  std::vector<Panel> gene_panels_, snp_panels_;
  std::vector<std::vector<int>> correlates_;
};

}  // namespace causeqtl
