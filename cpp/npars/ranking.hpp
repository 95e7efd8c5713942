// Fitting sets of nodes, and putting their networks in order.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "common/control.hpp"
#include "npars/network.hpp"
#include "npars/select.hpp"

namespace causeqtl {

struct Reassembly {
  Ranking ranking;
  bool snp_edges = false;
  std::size_t top = 20;
  std::size_t networks_per_gene = 3;
  int max_nodes = 5;
  bool intermediates_only = false;
};

using Triplets = std::vector<std::pair<int, int>>;  // (SNP, gene), best first

struct Assembler {
  const NparsData& data;
  const Triplets& triplets;
  const std::vector<bool>& passed;  // error control, for each triplet
  const Reassembly& options;

  // When clumping, a SNP in LD with one already there is the same node.
  NodeList with_triplet(NodeList nodes, int triplet) const;

  // Unless ranking by phi, without the nodes that have no support. `members` are the triplets that
  // the nodes came from; those left without a node of their own are not kept.
  std::optional<Network> fit(NodeList nodes, std::vector<int> members,
                             const Control& control) const;

  // Networks rank by whether all, some or none of their triplets passed, and then by their key.
  int standing(const Network& network) const;
  double key(const Network& network) const;
  bool ranks_before(const Network& a, const Network& b) const;
  bool may_report(const Network& network) const {
    return !options.intermediates_only || network.genes_are_intermediate();
  }

  // Those that may be reported, each set of nodes once, best first.
  std::vector<Network> ranked(std::vector<std::optional<Network>> fitted) const;
};

}  // namespace causeqtl
