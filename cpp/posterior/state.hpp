// Where one chain stands: a network, and each gene's activity.
//
// A gene's mRNA is a linear function of SNPs and of its regulators' activities. An activity is the
// regulator's mRNA, plus a coding effect of its local variant; a hub's also leans on its parents'
// prediction, and has an unmeasured part. A hub may also be one more target of an unknown
// regulator, whose activity then takes the place of its own. docs/networks.md gives the model.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include "common/fixed_rows.hpp"
#include "common/random.hpp"
#include "common/sweep.hpp"
#include "posterior/graph.hpp"
#include "regulatory/edges.hpp"

namespace causeqtl {

constexpr int kNone = -1;
constexpr std::size_t kHubTargets = 5;

struct Evidence {
  // The genes' activities as they start, the SNPs, and the genes' mRNA.
  FixedRows rows;
  int genes, snps;
  std::vector<int> local;               // each gene's local variant, or kNone
  std::vector<std::vector<int>> given;  // its eQTLs that are always parents
  std::vector<SnpRange> ranges;         // where it may look for others, among the SNPs
  double samples;                       // less the covariates
  double searched_snps;                 // among which these were screened
  std::size_t most_parents;             // beyond the given
};

// The graph has no node for an unknown regulator. It uses that of one target, its stand-in, whose
// parents are dealt out between the two.
struct UnknownRegulator {
  std::vector<int> inputs;
  std::vector<int> parents_of_stand_in;
};

class State {
 public:
  State(const Evidence& evidence, std::uint64_t seed);

  int mrna(int gene) const { return evidence.genes + evidence.snps + gene; }
  bool is_given(int source, int target) const {
    return std::count(evidence.given[target].begin(), evidence.given[target].end(), source);
  }
  bool may_regulate(int source, int target) const;
  bool has_room(int gene, std::size_t parents) const {
    return parents <= evidence.most_parents + evidence.given[gene].size();
  }

  // What the edge would cost in log posterior: BIC's share, and its prior odds. These grow with the
  // source's other targets.
  double price(int source, int target) const {
    return source == evidence.local[target] ? local_price_ : price_with(source, targets_[source]);
  }
  double price_with(int source, int targets) const {
    return prices_[source >= evidence.genes][targets];
  }
  double weight_price() const { return std::log(evidence.samples) / 2; }  // BIC's share
  int targets(int source) const { return targets_[source]; }
  void count(int source, int target, int change) {
    if (source != evidence.local[target]) targets_[source] += change;
  }

  bool link(int source, int target);  // false if it would close a loop
  void unlink(int source, int target);

  // The gene's regression on its parents, which are the sweep's first members. The gene is last.
  void regress(int gene, Sweep& sweep) { regress(mrna(gene), graph.parents(gene), sweep); }
  void regress(int row, const std::vector<int>& parents, Sweep& sweep);
  std::vector<int> shuffled_genes();

  const Evidence& evidence;
  // Whether any gene has a local variant. Without, nothing tells a regulator from its stand-in.
  const bool has_variants;
  Random random;
  Graph graph;
  FixedRows rows;  // with activities of unit length
  // The weight of a gene's own mRNA in its activity.
  std::vector<double> mrna_weights;
  std::vector<std::optional<UnknownRegulator>> unknown_regulators;  // by their stand-ins
  std::vector<std::vector<int>> candidates;
  double heat = 1;            // the power to which the likelihood is raised
  bool distant_eqtls = true;  // whether SNPs other than a gene's local variant may be drawn

 private:
  std::vector<int> targets_, members_;
  std::vector<double> prices_[2];
  double local_price_;
};

}  // namespace causeqtl
