#include "posterior/graph.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace causeqtl {
namespace {

constexpr double kLeastStep = 1e-7;  // ranks any closer are dealt out afresh
constexpr std::size_t kUsualParents = 10;

void erase(std::vector<int>& list, int item) {
  *std::find(list.rbegin(), list.rend(), item) = list.back();
  list.pop_back();
}

}  // namespace

Graph::Graph(const std::vector<int>& ranks)
    : parents_(ranks.size()),
      children_(ranks.size()),
      ranks_(ranks.begin(), ranks.end()),
      seen_(ranks_.size()) {
  // Lists that are made together lie together in memory.
  for (std::vector<int>& parents : parents_) parents.reserve(kUsualParents);
}

bool Graph::has(int source, int target) const {
  return std::count(parents_[target].begin(), parents_[target].end(), source);
}

bool Graph::add(int source, int target) {
  if (source < genes()) {
    if (source == target || (ranks_[source] >= ranks_[target] && !reorder(source, target)))
      return false;
    children_[source].push_back(target);
  }
  parents_[target].push_back(source);
  return true;
}

void Graph::remove(int source, int target) {
  erase(parents_[target], source);
  if (source < genes()) erase(children_[source], target);
}

// The source, and its ancestors behind the target, move into the gap just ahead of the target.
bool Graph::reorder(int source, int target) {
  const double ceiling = ranks_[target];
  double floor = ceiling - 1;
  bool met = false;
  moved_.assign(1, source);
  for (std::size_t i = 0; i < moved_.size() && !met; ++i) {
    for (const int parent : parents_[moved_[i]]) {
      if (parent >= genes()) continue;
      met |= parent == target;
      if (ranks_[parent] < ceiling) {
        floor = std::max(floor, ranks_[parent]);
      } else if (!std::exchange(seen_[parent], true)) {
        moved_.push_back(parent);
      }
    }
  }
  for (const int gene : moved_) seen_[gene] = false;
  if (met) return false;

  const double step = (ceiling - floor) / (moved_.size() + 1);
  if (step < kLeastStep) {
    moved_.resize(genes());
    std::iota(moved_.begin(), moved_.end(), 0);
    spread(0, 1);
    return ranks_[source] < ranks_[target] || reorder(source, target);
  }
  spread(floor, step);
  return true;
}

void Graph::spread(double floor, double step) {
  std::sort(moved_.begin(), moved_.end(),
            [&](int a, int b) { return std::pair(ranks_[a], a) < std::pair(ranks_[b], b); });
  for (const int gene : moved_) ranks_[gene] = floor += step;
}

}  // namespace causeqtl
