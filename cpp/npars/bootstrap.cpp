#include "npars/bootstrap.hpp"

#include <mutex>

#include "common/random.hpp"

namespace causeqtl {
namespace {

std::vector<std::size_t> draw(const Resampling& resampling, std::size_t number) {
  Random random(resampling.seed * 0x9e3779b97f4a7c15 + number);
  std::vector<std::size_t> samples;
  for (std::size_t i = 0; i < resampling.units.size(); ++i) {
    const auto& unit = resampling.units[random.below(resampling.units.size())];
    samples.insert(samples.end(), unit.begin(), unit.end());
  }
  return samples;
}

}  // namespace

std::vector<EdgeCounts> bootstrap_edges(const NparsData& data, const std::vector<Network>& networks,
                                        bool snp_edges, const Resampling& resampling,
                                        Control& control) {
  std::vector<EdgeCounts> counts;
  std::mutex mutex;
  control.expect(networks.size() * resampling.count);
  for (const Network& network : networks) {
    const auto columns = continuous_columns(data, network.nodes, Adjustment::kJoint);
    const std::size_t first = counts.size();
    counts.resize(first + network.edges.size());
    parallel_for(control, resampling.count, [&](std::size_t number) {
      control.advance();
      const auto table = complete_table(data, network.nodes, columns, draw(resampling, number));
      if (!table) return;
      const ExactSearch search = search_table(*table, snp_edges, control);
      const std::vector<Edge> found = list_edges(search.best_graph(), search.constraints());
      const std::lock_guard<std::mutex> lock(mutex);
      for (std::size_t i = 0; i < network.edges.size(); ++i) {
        const Edge& edge = network.edges[i];
        for (const Edge& other : found) {
          const bool same = other.source == edge.source && other.target == edge.target;
          const bool reversed = other.source == edge.target && other.target == edge.source;
          counts[first + i].present += same || reversed;
          counts[first + i].directed += same && other.directed;
        }
      }
    });
  }
  return counts;
}

}  // namespace causeqtl
