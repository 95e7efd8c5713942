#include "npars/ranking.hpp"

#include <algorithm>
#include <tuple>

namespace causeqtl {
namespace {

void insert_sorted(std::vector<int>& values, int value) {
  const auto place = std::lower_bound(values.begin(), values.end(), value);
  if (place == values.end() || *place != value) values.insert(place, value);
}

// Removing a node changes the complete samples and the prior, so the rest is fitted again.
std::optional<Network> fit_supported(const NparsData& data, NodeList nodes, bool snp_edges,
                                     const Control& control) {
  while (!nodes.snps.empty() && !nodes.genes.empty()) {
    std::optional<Network> network = fit_network(data, nodes, snp_edges, control);
    if (!network || network->evidence() > 0) return network;
    auto support = network->node_support.begin();
    for (std::vector<int>* kind : {&nodes.snps, &nodes.genes}) {
      std::vector<int> supported;
      for (const int node : *kind) {
        if (*support++ > 0) supported.push_back(node);
      }
      *kind = supported;
    }
  }
  return std::nullopt;
}

bool take_out(std::vector<int>& values, int value) {
  const auto place = std::find(values.begin(), values.end(), value);
  if (place == values.end()) return false;
  values.erase(place);
  return true;
}

}  // namespace

NodeList Assembler::with_triplet(NodeList nodes, int triplet) const {
  const int snp = triplets[triplet].first;
  const auto in_ld = [&](int other) {
    return squared_correlation(data.calls, other, snp) >= options.ranking.proxy_r2;
  };
  if (!options.ranking.clump || std::none_of(nodes.snps.begin(), nodes.snps.end(), in_ld)) {
    insert_sorted(nodes.snps, snp);
  }
  insert_sorted(nodes.genes, triplets[triplet].second);
  return nodes;
}

std::optional<Network> Assembler::fit(NodeList nodes, std::vector<int> members,
                                      const Control& control) const {
  std::optional<Network> network = options.ranking.by_phi
                                       ? fit_network(data, nodes, options.snp_edges, control)
                                       : fit_supported(data, nodes, options.snp_edges, control);
  if (!network) return network;
  NodeList unclaimed = network->nodes;
  std::sort(members.begin(), members.end());
  for (const int member : members) {
    const bool has_snp = take_out(unclaimed.snps, triplets[member].first);
    const bool has_gene = take_out(unclaimed.genes, triplets[member].second);
    if (has_snp || has_gene) network->triplets.push_back(member);
  }
  return network;
}

int Assembler::standing(const Network& network) const {
  std::size_t count = 0;
  for (const int triplet : network.triplets) count += passed[triplet];
  return count == 0 ? 0 : count < network.triplets.size() ? 1 : 2;
}

double Assembler::key(const Network& network) const {
  if (!options.ranking.by_phi) return network.support();
  return rounded(
      phi(network.score, network.null_score, options.ranking.lambda, network.node_count()));
}

bool Assembler::ranks_before(const Network& a, const Network& b) const {
  const auto order = [&](const Network& network) {
    const std::vector<int>& members = network.triplets;
    return std::tuple(-key(network), -rounded(network.score - network.empty_score), network.nodes,
                      members.empty() ? 0 : members.back(), members);
  };
  const std::pair first{standing(a), key(a)}, second{standing(b), key(b)};
  return first != second ? first > second : order(a) < order(b);
}

std::vector<Network> Assembler::ranked(std::vector<std::optional<Network>> fitted) const {
  std::map<NodeList, Network*> distinct;
  for (std::optional<Network>& network : fitted) {
    if (!network || !may_report(*network)) continue;
    Network*& kept = distinct[network->nodes];
    if (!kept || ranks_before(*network, *kept)) kept = &*network;
  }
  std::vector<Network> networks;
  for (const auto& entry : distinct) networks.push_back(std::move(*entry.second));
  std::sort(networks.begin(), networks.end(),
            [&](const Network& a, const Network& b) { return ranks_before(a, b); });
  return networks;
}

}  // namespace causeqtl
