#include "npars/network.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace causeqtl {
namespace {

std::vector<bool> find_upstream(const std::vector<Edge>& edges, int trait) {
  std::vector<bool> reaches(trait + 1);
  reaches[trait] = true;
  for (int step = 0; step < trait; ++step) {
    for (const Edge& edge : edges) {
      if (reaches[edge.target]) reaches[edge.source] = true;
      if (reaches[edge.source] && !edge.directed) reaches[edge.target] = true;
    }
  }
  reaches.pop_back();
  return reaches;
}

}  // namespace

double Network::evidence() const {
  return *std::min_element(node_support.begin(), node_support.end());
}

double Network::support() const {
  return rounded(
      std::inner_product(node_support.begin(), node_support.end(), upstream.begin(), 0.0));
}

bool Network::genes_are_intermediate() const {
  const int trait = node_count() - 1, snps = static_cast<int>(nodes.snps.size());
  Graph parents(trait + 1);
  for (const Edge& edge : edges) {
    if (edge.directed) parents[edge.target] |= only(edge.source);
  }
  const NodeSet causes = with_ancestors(parents, only(trait));
  for (int gene = snps; gene < trait; ++gene) {
    if (!(causes & only(gene)) || !(with_ancestors(parents, only(gene)) & (only(snps) - 1))) {
      return false;
    }
  }
  return true;
}

std::optional<MixedTable> complete_table(const NparsData& data, const NodeList& nodes,
                                         Adjustment adjustment) {
  std::vector<std::size_t> samples(data.samples());
  std::iota(samples.begin(), samples.end(), 0);
  return complete_table(data, nodes, continuous_columns(data, nodes, adjustment),
                        std::move(samples));
}

std::optional<MixedTable> complete_table(const NparsData& data, const NodeList& nodes,
                                         const std::vector<std::vector<double>>& columns,
                                         std::vector<std::size_t> samples) {
  const auto incomplete = [&](std::size_t i) { return std::isnan(columns.back()[i]); };
  samples.erase(std::remove_if(samples.begin(), samples.end(), incomplete), samples.end());
  if (samples.size() < kFewestCompleteSamples) return std::nullopt;

  MixedTable table(samples.size());
  for (const int snp : nodes.snps) {
    const auto calls = data.calls[snp];
    std::vector<int> codes(samples.size());
    int code_of[3] = {-1, -1, -1}, levels = 0;
    for (std::size_t i = 0; i < samples.size(); ++i) {
      int& code = code_of[calls[samples[i]]];
      if (code < 0) code = levels++;
      codes[i] = code;
    }
    table.add_discrete(std::move(codes), levels);
  }
  for (const std::vector<double>& column : columns) {
    std::vector<double> values(samples.size());
    for (std::size_t i = 0; i < samples.size(); ++i) values[i] = column[samples[i]];
    if (!table.add_continuous(std::move(values))) return std::nullopt;
  }
  return table;
}

ExactSearch search_table(const MixedTable& table, bool snp_edges, const Control& control) {
  const int nodes = table.node_count();
  std::vector<NodeSet> allowed(nodes, (NodeSet{1} << nodes) - 1);
  std::fill_n(allowed.begin(), table.discrete_count(),
              snp_edges ? (NodeSet{1} << table.discrete_count()) - 1 : 0);
  return ExactSearch(all_set_scores(table, npars_prior(table.configurations()), control),
                     {allowed, Graph(nodes)}, nodes - 1, control);
}

std::optional<Network> fit_network(const NparsData& data, const NodeList& nodes, bool snp_edges,
                                   const Control& control) {
  const std::optional<MixedTable> table = complete_table(data, nodes, Adjustment::kJoint);
  if (!table) return std::nullopt;
  const ExactSearch search = search_table(*table, snp_edges, control);
  const int trait = table->node_count() - 1;

  Network network;
  network.nodes = nodes;
  network.samples = static_cast<int>(table->samples());
  Graph parents = search.best_graph();
  network.edges = list_edges(parents, search.constraints());
  network.upstream = find_upstream(network.edges, trait);
  network.score = search.score(parents) + table->unit_term();
  parents[trait] = 0;
  network.null_score = search.score(parents) + table->unit_term();
  network.empty_score = search.score(Graph(trait + 1)) + table->unit_term();

  std::vector<double> support = search.supports();
  if (data.needs_joint_fit()) {
    const std::optional<MixedTable> plain = complete_table(data, nodes, Adjustment::kResiduals);
    if (!plain) return std::nullopt;
    const std::vector<double> plain_support = search_table(*plain, snp_edges, control).supports();
    for (int node = 0; node < trait; ++node) {
      if (rounded(support[node]) > 0) support[node] = plain_support[node];
    }
  }
  for (int node = 0; node < trait; ++node) network.node_support.push_back(rounded(support[node]));
  return network;
}

}  // namespace causeqtl
