#include "likelihood/ordering.hpp"

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include "likelihood/trials.hpp"

namespace causeqtl {
namespace {

// Bounds on the work of one kick, and on the passes, each of which must gain.
constexpr std::size_t kMostTucked = 10, kMostSettled = 8;
constexpr int kMostPasses = 50, kMostKickPasses = 4;

// A gene that has the other among its candidates, or is among the other's.
struct Link {
  int gene;
  int here, there;  // its place in the other's pool, and the other's in its; 0 for none
};
using Links = std::vector<std::vector<Link>>;

Links link_genes(const std::vector<Pool>& pools) {
  const int genes = static_cast<int>(pools.size());
  Links links(genes);
  for (int gene = 0; gene < genes; ++gene) {
    for (int place = 1; place < pools[gene].size(); ++place) {
      const int other = pools[gene].members[place];
      if (other >= genes) continue;
      const int back = pools[other].find(gene);
      links[gene].push_back({other, place, back});
      if (!back) links[other].push_back({gene, 0, place});
    }
  }
  return links;
}

class Order {
 public:
  Order(const Problem& problem, const Candidates& candidates, const Links& links,
        const std::vector<int>& ranks)
      : problem_(problem),
        pools_(candidates.pools),
        links_(links),
        genes_(problem.genes),
        changed_at_(problem.genes) {
    for (int gene = 0; gene < problem.genes; ++gene) genes_[gene].position = ranks[gene];
    for (int gene = 0; gene < problem.genes; ++gene)
      refit(gene, candidates.families[gene].parents, true);
    keep();
  }

  const Family& family(int gene) const { return genes_[gene].family; }
  double gain() const { return gain_; }
  void keep() {
    for (const auto& entry : log_) changed_at_[entry.first] = clock_;
    log_.clear(), gain_ = 0;
  }

  // Begins a pass, and returns its time.
  int tick() { return ++clock_; }
  // Whether the gene, a parent or a child has changed since the pass of that time began.
  bool stirred_since(int gene, int time) const {
    return changed_at_[gene] >= time ||
           std::any_of(links_[gene].begin(), links_[gene].end(), [&](const Link& link) {
             return changed_at_[link.gene] >= time && are_adjacent(gene, link);
           });
  }
  void undo() {
    for (auto entry = log_.rbegin(); entry != log_.rend(); ++entry)
      genes_[entry->first] = std::move(entry->second);
    log_.clear(), gain_ = 0;
  }

  // Also spreads the positions out again, as moves halve the gaps between them.
  std::vector<int> ranks() {
    std::vector<int> order(genes_.size()), ranks(genes_.size());
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(), [&](int a, int b) { return before(a, b); });
    for (std::size_t i = 0; i < order.size(); ++i)
      genes_[order[i]].position = ranks[order[i]] = static_cast<int>(i);
    return ranks;
  }

  void move_to_best_place(int gene) {
    std::vector<Link> others = links_[gene];
    if (others.empty()) return;
    std::sort(others.begin(), others.end(),
              [&](const Link& a, const Link& b) { return before(a.gene, b.gene); });
    const std::size_t count = others.size();
    std::size_t now = 0;
    while (now < count && before(others[now].gene, gene)) ++now;

    // Walks away from the present place, in each direction, passing one gene at a time.
    std::vector<std::optional<Family>> passed(count);  // where a gene's family would change
    Family best_family;
    std::size_t best = now;
    double best_gain = kLeastGain;
    Selector selector(pools_[gene], problem_.scoring);
    for (const bool later : {false, true}) {
      Allowed allowed = allowed_for(gene);
      Family own = family(gene);
      selector.reset(own.parents);
      double others_gain = 0;
      for (std::size_t slot = now; later ? slot < count : slot > 0;) {
        const std::size_t index = later ? slot++ : --slot;
        const Link& link = others[index];
        passed[index] = with_candidate(link.gene, link.there, !later);
        if (passed[index]) others_gain += passed[index]->score - family(link.gene).score;
        allowed[link.here] = later;
        if (link.here && (later ? selector.is_promising(link.here) : own.has(link.here))) {
          own = revised(selector, own, allowed, later);
          selector.reset(own.parents);
        }
        const double gain = others_gain + own.score - family(gene).score;
        if (gain > best_gain && has_room(others, slot))
          best = slot, best_gain = gain + kLeastGain, best_family = own;
      }
    }
    if (best == now) return;
    const auto [low, high] = gap(others, best);
    edit(gene).position = (low + high) / 2;
    adopt(gene, best_family.parents);
    for (std::size_t i = std::min(best, now); i < std::max(best, now); ++i) {
      if (passed[i] && passed[i]->parents != family(others[i].gene).parents)
        adopt(others[i].gene, passed[i]->parents);
    }
  }

  // Puts `child`, with its ancestors that follow `parent`, just before `parent`.
  void kick(int parent, int child) {
    if (!before(parent, child)) return;
    std::vector<int> moved{child};
    for (std::size_t i = 0; i < moved.size(); ++i) {
      if (moved.size() > kMostTucked) return;
      for (const int place : family(moved[i]).parents) {
        const int source = pools_[moved[i]].members[place];
        if (source < problem_.genes && before(parent, source)) enlist(moved, source);
      }
    }
    std::sort(moved.begin(), moved.end(), [&](int a, int b) { return before(b, a); });
    double position = genes_[parent].position;
    std::vector<int> disturbed;
    for (const int gene : moved) {
      position -= 1e-3;
      for (const Link& link : links_[gene]) {
        const Gene& other = genes_[link.gene];
        if (other.position < position || before(gene, link.gene)) continue;
        if (link.here && family(gene).has(link.here)) enlist(disturbed, gene);
        if (link.there && other.promising[link.there]) enlist(disturbed, link.gene);
      }
      edit(gene).position = position;
    }
    for (const int gene : disturbed) refit(gene, family(gene).parents, false);
    // Settling the two first would only undo the kick.
    std::vector<int> queue;
    for (const int gene : {child, parent}) {
      for (const Link& link : links_[gene]) {
        if (are_adjacent(gene, link) && link.gene != parent && link.gene != child)
          enlist(queue, link.gene);
      }
    }
    queue.resize(std::min(queue.size(), kMostSettled / 2));
    enlist(queue, parent), enlist(queue, child);
    for (std::size_t i = 0; i < std::min(queue.size(), kMostSettled); ++i) {
      const std::size_t logged = log_.size();
      move_to_best_place(queue[i]);
      for (std::size_t k = logged; k < log_.size(); ++k) enlist(queue, log_[k].first);
    }
  }

 private:
  struct Gene {
    double position = 0;
    Family family;
    Allowed promising;
  };

  bool are_adjacent(int gene, const Link& link) const {
    return (link.here && family(gene).has(link.here)) ||
           (link.there && family(link.gene).has(link.there));
  }

  static void enlist(std::vector<int>& list, int gene) {
    if (std::find(list.begin(), list.end(), gene) == list.end()) list.push_back(gene);
  }

  bool before(int a, int b) const {
    return std::pair(genes_[a].position, a) < std::pair(genes_[b].position, b);
  }

  std::pair<double, double> gap(const std::vector<Link>& others, std::size_t slot) const {
    const auto at = [&](std::size_t i) { return genes_[others[i].gene].position; };
    return {slot ? at(slot - 1) : at(0) - 1, slot < others.size() ? at(slot) : at(slot - 1) + 1};
  }
  bool has_room(const std::vector<Link>& others, std::size_t slot) const {
    const auto [low, high] = gap(others, slot);
    return high - low > 1e-9;
  }

  Allowed allowed_for(int gene) const {
    Allowed allowed;
    allowed.reserve(pools_[gene].size());
    for (const int member : pools_[gene].members)
      allowed.push_back(member >= problem_.genes || before(member, gene));
    return allowed;
  }

  // The gene's family once the candidate at `place` is allowed, or is not. Nothing if that
  // cannot matter to it.
  std::optional<Family> with_candidate(int gene, int place, bool is_allowed) const {
    if (!place || !(is_allowed ? genes_[gene].promising[place] : family(gene).has(place)))
      return std::nullopt;
    Allowed allowed = allowed_for(gene);
    allowed[place] = is_allowed;
    Selector selector(pools_[gene], problem_.scoring);
    return revised(selector, family(gene), allowed, is_allowed);
  }

  // After a gain of a candidate the parents are a good start; after a loss they may not be.
  static Family revised(Selector& selector, const Family& family, const Allowed& allowed,
                        bool gained) {
    if (!gained) return selector.select(family.parents, allowed);
    selector.reset(family.parents);
    selector.improve(allowed);
    return selector.family();
  }

  Gene& edit(int gene) {
    log_.emplace_back(gene, genes_[gene]);
    return genes_[gene];
  }

  void adopt(int gene, const std::vector<int>& parents) {
    Selector selector(pools_[gene], problem_.scoring);
    selector.reset(parents);
    Gene& entry = edit(gene);
    gain_ -= entry.family.score;
    entry.family = selector.family();
    gain_ += entry.family.score;
    entry.promising.resize(pools_[gene].size());
    for (int place = 0; place < pools_[gene].size(); ++place)
      entry.promising[place] = selector.is_promising(place);
  }

  void refit(int gene, const std::vector<int>& start, bool thoroughly) {
    Selector selector(pools_[gene], problem_.scoring);
    const Allowed allowed = allowed_for(gene);
    Family family = selector.select(start, allowed);
    if (thoroughly) {
      selector.reset(family.parents);
      selector.polish(allowed);
      family = selector.family();
    }
    adopt(gene, family.parents);
  }

  const Problem& problem_;
  const std::vector<Pool>& pools_;
  const Links& links_;
  std::vector<Gene> genes_;
  std::vector<std::pair<int, Gene>> log_;
  double gain_ = 0;
  std::vector<int> changed_at_;
  int clock_ = 0;
};

}  // namespace

void improve_order(const Problem& problem, Candidates& candidates, std::vector<int>& ranks,
                   bool kicks, const Control& control) {
  const Links links = link_genes(candidates.pools);
  Order order(problem, candidates, links, ranks);
  int last_settled = 0, last_kicked = 0;
  const auto settle = [&] {
    for (int pass = 0; pass < kMostPasses; ++pass) {
      std::vector<int> genes;
      for (int gene = 0; gene < problem.genes; ++gene) {
        if (order.stirred_since(gene, last_settled)) genes.push_back(gene);
      }
      last_settled = order.tick();
      const auto move = [&](Order& state, std::size_t i) {
        state.move_to_best_place(genes[i]);
        return state.gain() > 0;
      };
      const std::size_t moved = keep_gains(order, genes.size(), move, control);
      ranks = order.ranks();
      if (!moved) break;
    }
  };
  settle();
  for (int pass = 0; kicks && pass < kMostKickPasses; ++pass) {
    std::vector<std::pair<int, int>> edges;
    for (int gene = 0; gene < problem.genes; ++gene) {
      if (!order.stirred_since(gene, last_kicked)) continue;
      for (const int place : order.family(gene).parents) {
        const int source = candidates.pools[gene].members[place];
        if (source < problem.genes) edges.emplace_back(source, gene);
      }
    }
    last_kicked = order.tick();
    std::sort(edges.begin(), edges.end());
    const auto kick = [&](Order& state, std::size_t i) {
      state.kick(edges[i].first, edges[i].second);
      return state.gain() > 100 * kLeastGain;
    };
    if (!keep_gains(order, edges.size(), kick, control)) break;
    order.ranks();
    settle();
  }
  for (int gene = 0; gene < problem.genes; ++gene) candidates.families[gene] = order.family(gene);
}

}  // namespace causeqtl
