// One SNP (L), gene (E) and trait (D), scored exactly.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "kernels/screen.hpp"

namespace causeqtl {

// The ten equivalence classes of the twelve graphs. The last six are connected.
enum Structure {
  kEmpty,              // G1
  kSnpGene,            // G2
  kSnpTrait,           // G3
  kGeneTrait,          // G4, G5
  kReactive,           // G6
  kConvergePhenotype,  // G7
  kIndependent,        // G8
  kConvergeGene,       // G9
  kCausal,             // G10
  kFull,               // G11, G12
  kStructureCount
};
constexpr std::array<const char*, kStructureCount> kStructureNames = {
    "empty",         "snp_gene",
    "snp_phenotype", "gene_phenotype",
    "reactive",      "converge_phenotype",
    "independent",   "converge_gene",
    "causal",        "full"};

struct Triplet {
  int samples, smallest_class;
  double empty_score;
  double snp_gene, snp_trait, gene_trait, full;  // log Bayes factors against the empty graph

  std::array<double, kStructureCount> gains() const;
  Structure best_connected() const;
  double gain() const { return gains()[best_connected()]; }
  double score() const { return empty_score + gain(); }
  double null_score() const;  // without the edges into the trait
  double evidence() const;    // rounded; positive if the triplet is connected
  double snp_cut_cost() const;
};

inline double phi(double score, double null_score, double lambda, int nodes) {
  return (lambda * (score - null_score) + (1 - lambda) * score) / nodes;
}

class TripletScorer {
 public:
  explicit TripletScorer(std::size_t samples);

  // On the samples with a call and a gene value. Nothing if too few, or if a node is then constant.
  std::optional<Triplet> score(const std::int8_t* calls, const double* gene,
                               const double* trait) const;

  // For the screen: from a standardised trait's sums in each class.
  TraitTerms<float> screen_terms(const double (&count)[3], const double (&sum)[3],
                                 const double (&square)[3]) const;
  CountTables<float> screen_tables() const;

 private:
  CountTables<double> tables() const;

  std::size_t samples_;
  std::vector<double> tables_;
  std::vector<float> screen_tables_;
};

}  // namespace causeqtl
