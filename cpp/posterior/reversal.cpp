#include <algorithm>
#include <array>
#include <cmath>

#include "posterior/moves.hpp"

namespace causeqtl {
namespace {

// Each end's new parents are drawn from those of both ends: all enter, and each in turn may leave.
// The chance of drawing the old ones in the same way makes the step reversible.
class Reversal {
 public:
  Reversal(State& state, bool exact) : state_(state), exact_(exact) {}

  void attempt(int source, int target) {
    // A large hub's edges seldom turn, so few are tried. The test is the same on the way back.
    if (std::max(state_.targets(source) - 1, state_.targets(target)) >= kLargeHub &&
        state_.random.below(8))
      return;
    const std::array<int, 2> ends{source, target};
    for (const int end : {0, 1}) old_[end] = state_.graph.parents(ends[end]), next_[end].clear();
    if (!gather(ends, old_)) return;

    double margin = -std::log(state_.random.uniform());
    for (const int end : {0, 1}) {
      state_.regress(ends[end], sweep_);
      margin -= log_likelihood(sweep_.size() - 1);
    }
    count(ends, old_, -1);
    for (const int end : {0, 1}) {
      const double chance = deal(ends, end, end == 0, next_[end], true);
      margin += log_likelihood(shared_ + 2 + end) - exact_ * std::log(chance);
    }
    const double price = count(ends, next_, 1);
    count(ends, next_, -1);
    margin += count(ends, old_, 1) - price;
    if (!(margin > 0) || !can_return(ends, next_)) return;
    if (exact_) {  // this can only lower the margin, so it is seldom needed
      count(ends, old_, -1);
      for (const int end : {0, 1}) margin += std::log(deal(ends, end, end == 1, old_[end], false));
      count(ends, old_, 1);
      if (!(margin > 0)) return;
    }
    if (!replace(ends, next_)) replace(ends, old_);
  }

 private:
  using Families = std::array<std::vector<int>, 2>;

  bool is_local(int variable, const std::array<int, 2>& ends) const {
    return variable == state_.evidence.local[ends[0]] || variable == state_.evidence.local[ends[1]];
  }

  // The members are the shared pool, both activities, and both mRNAs.
  bool gather(const std::array<int, 2>& ends, const Families& families) {
    members_.clear();
    for (const int end : {0, 1}) {
      for (const int parent : families[end]) {
        if (parent != ends[0]) members_.push_back(parent);
      }
      if (const int local = state_.evidence.local[ends[end]]; local != kNone)
        members_.push_back(local);
    }
    std::sort(members_.begin(), members_.end());
    members_.erase(std::unique(members_.begin(), members_.end()), members_.end());
    shared_ = static_cast<int>(members_.size());
    members_.insert(members_.end(), {ends[0], ends[1], state_.mrna(ends[0]), state_.mrna(ends[1])});
    full_.reset(state_.rows, members_);
    for (int i = 0; i < shared_; ++i) {
      if (full_.can_toggle(i)) full_.toggle(i);
    }
    return full_.can_toggle(shared_) && full_.can_toggle(shared_ + 1);
  }

  // Draws `parents`, or follows them. Returns their chance, and leaves their regression.
  double deal(const std::array<int, 2>& ends, int end, bool is_target, std::vector<int>& parents,
              bool draw) {
    const int gene = ends[end], response = shared_ + 2 + end;
    const double power = state_.heat * state_.evidence.samples / 2;
    sweep_ = full_;
    if (is_target) sweep_.toggle(shared_ + 1 - end);
    if (is_target && draw) parents.push_back(ends[1 - end]);
    double chance = 1;
    for (int i = 0; i < shared_; ++i) {
      const int member = members_[i];
      bool stays = state_.is_given(member, gene);
      if (!stays && sweep_.has(i) && state_.may_regulate(member, gene)) {
        const double gain =
            power * std::log(sweep_.rss_if_toggled(response, i) / sweep_.rss(response)) -
            state_.price(member, gene);
        // A weak parent may be needed once others have left, so none is ever ruled out.
        const double odds = std::exp(std::clamp(gain, -kSurest, 2 * kSurest));
        stays = draw ? state_.random.uniform() * (1 + odds) < odds
                     : std::count(parents.begin(), parents.end(), member);
        chance *= (stays ? odds : 1) / (1 + odds);
      }
      if (stays && draw) parents.push_back(member);
      if (!stays && sweep_.has(i)) sweep_.toggle(i);
    }
    return chance;
  }

  double log_likelihood(int response) const {
    return -state_.heat * state_.evidence.samples / 2 * std::log(sweep_.rss(response));
  }

  // Changes the counts of targets alone. Returns the price of the edges, if they are being added.
  double count(const std::array<int, 2>& ends, const Families& families, int change) {
    double price = 0;
    for (const int end : {0, 1}) {
      for (const int parent : families[end]) {
        if (change > 0) price += state_.price(parent, ends[end]);
        state_.count(parent, ends[end], change);
      }
    }
    return price;
  }

  // The way back must start from the same pool.
  bool can_return(const std::array<int, 2>& ends, const Families& families) const {
    const auto is_kept = [&](int member) {
      return !exact_ || is_local(member, ends) ||
             std::any_of(families.begin(), families.end(), [&](const std::vector<int>& parents) {
               return std::count(parents.begin(), parents.end(), member);
             });
    };
    return std::all_of(members_.begin(), members_.begin() + shared_, is_kept) &&
           state_.has_room(ends[0], families[0].size()) &&
           state_.has_room(ends[1], families[1].size());
  }

  bool replace(const std::array<int, 2>& ends, const Families& families) {
    for (const int end : {0, 1}) {
      const std::vector<int>& parents = state_.graph.parents(ends[end]);
      for (std::size_t slot = parents.size(); slot-- > 0;) {
        if (!std::count(families[end].begin(), families[end].end(), parents[slot]))
          state_.unlink(parents[slot], ends[end]);
      }
    }
    for (const int end : {0, 1}) {
      for (const int parent : families[end]) {
        if (!state_.graph.has(parent, ends[end]) && !state_.link(parent, ends[end])) return false;
      }
    }
    return true;
  }

  static constexpr double kSurest = 6;
  static constexpr int kLargeHub = 12;

  State& state_;
  bool exact_;
  std::vector<int> members_;
  int shared_ = 0;
  Families old_, next_;
  Sweep full_, sweep_;
};

}  // namespace

void reverse_edges(State& state, bool exact) {
  // Slots are drawn, not edges, so that an edge's chance does not depend on how many there are.
  std::size_t slots = 0;
  for (const auto& given : state.evidence.given) slots = std::max(slots, given.size());
  slots += state.evidence.most_parents;
  Reversal reversal(state, exact);
  const std::size_t genes = state.evidence.genes;
  for (std::size_t attempt = 0; attempt < genes * slots; ++attempt) {
    const std::size_t drawn = state.random.below(genes * slots), slot = drawn / genes;
    const std::vector<int>& parents = state.graph.parents(drawn % genes);
    if (slot < parents.size() && parents[slot] < state.evidence.genes)
      reversal.attempt(parents[slot], drawn % genes);
  }
}

}  // namespace causeqtl
