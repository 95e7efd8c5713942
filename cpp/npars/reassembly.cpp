#include "npars/reassembly.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

namespace causeqtl {
namespace {

void insert_sorted(std::vector<int>& values, int value) {
  const auto place = std::lower_bound(values.begin(), values.end(), value);
  if (place == values.end() || *place != value) values.insert(place, value);
}

// When clumping, a SNP in LD with one already there is the same node.
NodeList with_triplet(NodeList nodes, std::pair<int, int> triplet, Calls calls,
                      const Ranking& ranking) {
  const auto in_ld = [&](int snp) {
    return squared_correlation(calls, snp, triplet.first) >= ranking.proxy_r2;
  };
  if (!ranking.clump || std::none_of(nodes.snps.begin(), nodes.snps.end(), in_ld)) {
    insert_sorted(nodes.snps, triplet.first);
  }
  insert_sorted(nodes.genes, triplet.second);
  return nodes;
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

// Fits each node list, and returns the distinct networks, best first.
std::vector<Network> rank_networks(const NparsData& data, const std::set<NodeList>& candidates,
                                   const Reassembly& options, Control& control) {
  const Ranking& ranking = options.ranking;
  const std::vector<NodeList> lists(candidates.begin(), candidates.end());
  std::vector<std::optional<Network>> fitted(lists.size());
  control.expect(lists.size());
  parallel_for(control, lists.size(), [&](std::size_t i) {
    fitted[i] = ranking.by_phi ? fit_network(data, lists[i], options.snp_edges, control)
                               : fit_supported(data, lists[i], options.snp_edges, control);
    control.advance();
  });

  std::map<std::tuple<double, double, NodeList>, Network> ranked;
  for (std::optional<Network>& network : fitted) {
    if (!network) continue;
    const double key = ranking.by_phi ? rounded(phi(network->score, network->null_score,
                                                    ranking.lambda, network->node_count()))
                                      : network->support();
    auto order = std::tuple(-key, -rounded(network->score - network->empty_score), network->nodes);
    ranked.try_emplace(std::move(order), std::move(*network));
  }
  std::vector<Network> networks;
  for (auto& entry : ranked) networks.push_back(std::move(entry.second));
  return networks;
}

std::vector<Network> take_varied(const std::vector<Network>& ranked, const Reassembly& options) {
  std::vector<Network> taken;
  std::map<int, std::size_t> uses;
  for (const Network& network : ranked) {
    if (taken.size() == options.top) break;
    const std::vector<int>& genes = network.nodes.genes;
    const auto used_up = [&](int gene) { return uses[gene] >= options.networks_per_gene; };
    if (std::any_of(genes.begin(), genes.end(), used_up)) continue;
    for (const int gene : genes) ++uses[gene];
    taken.push_back(network);
  }
  return taken;
}

}  // namespace

std::vector<Network> reassemble(const NparsData& data,
                                const std::vector<std::pair<int, int>>& triplets,
                                const Reassembly& options, Control& control) {
  std::set<NodeList> candidates;
  for (std::size_t first = 0; first < triplets.size(); ++first) {
    control.stop_if_cancelled();
    const NodeList alone{{triplets[first].first}, {triplets[first].second}};
    if (triplets.size() == 1) candidates.insert(alone);
    for (std::size_t second = first + 1; second < triplets.size(); ++second) {
      candidates.insert(with_triplet(alone, triplets[second], data.calls, options.ranking));
    }
  }
  return take_varied(rank_networks(data, candidates, options, control), options);
}

}  // namespace causeqtl
