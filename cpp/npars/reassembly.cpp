#include "npars/reassembly.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

namespace causeqtl {
namespace {

int size_of(const NodeList& nodes) {
  return static_cast<int>(nodes.snps.size() + nodes.genes.size()) + 1;
}

class Reassembler {
 public:
  Reassembler(const Assembler& assembler, Control& control)
      : assembler_(assembler),
        options_(assembler.options),
        count_(static_cast<int>(assembler.triplets.size())),
        control_(control) {}

  std::vector<Network> run() {
    const std::vector<Network> pairs = fit_pairs();
    std::vector<Network> best = take_varied(pairs);
    if (options_.max_nodes <= 5) return best;

    std::vector<std::optional<Network>> grown(best.begin(), best.end());
    control_.expect(grown.size());
    parallel_for(control_, grown.size(), [&](std::size_t i) {
      while (std::optional<Network> larger = grow(*grown[i])) grown[i] = std::move(larger);
      control_.advance();
    });
    // Growth leads many networks to the same genes. Other pairs fill the places that this frees.
    std::vector<Network> choice = assembler_.ranked(std::move(grown));
    const auto is_new = [&](const Network& network) {
      return std::none_of(best.begin(), best.end(), [&](const Network& start) {
        return !(start.nodes < network.nodes) && !(network.nodes < start.nodes);
      });
    };
    std::copy_if(pairs.begin(), pairs.end(), std::back_inserter(choice), is_new);
    best = take_varied(choice);
    return assembler_.ranked({best.begin(), best.end()});
  }

 private:
  std::vector<Network> fit_pairs() {
    std::map<NodeList, std::size_t> numbers;
    std::vector<std::pair<NodeList, std::vector<int>>> lists;
    std::vector<std::size_t> list_of_pair(count_ * count_);
    for (int second = 0; second < count_; ++second) {
      control_.stop_if_cancelled();
      for (int first = 0; first < (count_ == 1 ? 1 : second); ++first) {
        NodeList nodes = assembler_.with_triplet(assembler_.with_triplet({}, first), second);
        const auto [entry, is_new] = numbers.try_emplace(nodes, lists.size());
        if (is_new) lists.push_back({std::move(nodes), {first, second}});
        list_of_pair[first * count_ + second] = list_of_pair[second * count_ + first] =
            entry->second;
      }
    }
    std::vector<std::optional<Network>> fitted(lists.size());
    control_.expect(lists.size());
    parallel_for(control_, lists.size(), [&](std::size_t i) {
      fitted[i] = assembler_.fit(lists[i].first, lists[i].second, control_);
      control_.advance();
    });
    constexpr double kUnfitted = -1e100;
    for (const std::size_t list : list_of_pair) {
      pair_keys_.push_back(fitted[list] ? assembler_.key(*fitted[list]) : kUnfitted);
    }
    return assembler_.ranked(std::move(fitted));
  }

  // The best network with one more triplet. It must be larger and, unless by phi, better supported.
  std::optional<Network> grow(const Network& network) const {
    // The cost of a fit doubles with each node. Triplets are tried in the order of how well they
    // paired with the network's own, a few at a time, until one of them helps.
    const int size = network.node_count();
    const std::size_t per_round = size <= 6 ? count_ : size <= 10 ? 16 : 4, most = 4 * per_round;
    std::set<NodeList> seen{network.nodes};
    std::multimap<double, int> promising;
    for (int triplet = 0; triplet < count_; ++triplet) {
      const NodeList nodes = assembler_.with_triplet(network.nodes, triplet);
      if (size_of(nodes) > options_.max_nodes || !seen.insert(nodes).second) continue;
      double paired = 0;
      for (const int member : network.triplets) paired += pair_keys_[member * count_ + triplet];
      promising.emplace(-paired, triplet);
    }

    std::optional<Network> best;
    std::size_t tried = 0;
    for (const auto& [order, triplet] : promising) {
      std::vector<int> members = network.triplets;
      members.push_back(triplet);
      std::optional<Network> next =
          assembler_.fit(assembler_.with_triplet(network.nodes, triplet), members, control_);
      if (next && next->node_count() > size && assembler_.may_report(*next) &&
          assembler_.standing(*next) >= assembler_.standing(network) &&
          (options_.ranking.by_phi || next->support() > network.support()) &&
          (!best || assembler_.ranks_before(*next, *best))) {
        best = std::move(next);
      }
      if (++tried == most || (best && tried % per_round == 0)) break;
    }
    return best;
  }

  std::vector<Network> take_varied(const std::vector<Network>& networks) const {
    std::vector<Network> taken;
    std::map<int, std::size_t> uses;
    for (const Network& network : networks) {
      if (taken.size() == options_.top) break;
      const std::vector<int>& genes = network.nodes.genes;
      const auto used_up = [&](int gene) { return uses[gene] >= options_.networks_per_gene; };
      if (std::any_of(genes.begin(), genes.end(), used_up)) continue;
      for (const int gene : genes) ++uses[gene];
      taken.push_back(network);
    }
    return taken;
  }

  const Assembler& assembler_;
  const Reassembly& options_;
  const int count_;
  Control& control_;
  std::vector<double> pair_keys_;
};

}  // namespace

std::vector<Network> reassemble(const Assembler& assembler, Control& control) {
  return Reassembler(assembler, control).run();
}

std::optional<Network> best_of_all_fives(const Assembler& assembler, Control& control) {
  const auto pairs_below = [](std::size_t count) {
    std::vector<std::vector<int>> pairs;
    for (int second = 1; second < static_cast<int>(count); ++second) {
      for (int first = 0; first < second; ++first) pairs.push_back({first, second});
    }
    return pairs;
  };
  const auto snps = pairs_below(assembler.data.calls.rows);
  const auto genes = pairs_below(assembler.data.residuals.genes.rows);
  std::optional<Network> best;
  std::mutex mutex;
  control.expect(snps.size() * genes.size());
  parallel_for(control, snps.size() * genes.size(), [&](std::size_t i) {
    const NodeList nodes{snps[i / genes.size()], genes[i % genes.size()]};
    std::optional<Network> network = assembler.fit(nodes, {}, control);
    control.advance();
    const std::lock_guard<std::mutex> lock(mutex);
    if (network && (!best || assembler.ranks_before(*network, *best))) best = std::move(network);
  });
  return best;
}

}  // namespace causeqtl
