#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "posterior/fit.hpp"
#include "posterior/moves.hpp"
#include "posterior/signal.hpp"

namespace causeqtl {
namespace {

constexpr std::size_t kUnderQtl = 3, kAnywhere = 2;  // how many heirs of each kind are tried
constexpr double kLeastLikeness = 0.2, kQtlChiSquare = 10;

// One account of a hub and another gene: the owner regulates the hub's targets, and the other
// gene either is one of them or regulates the owner.
struct Account {
  double score = -INFINITY;
  bool other_is_target = false;
  std::vector<int> owner_parents, other_parents;
};

class Handover {
 public:
  explicit Handover(State& state)
      : state_(state),
        genes_(state.evidence.genes),
        fit_(state),
        signal_(1, state.rows.columns()),
        touched_(genes_),
        own_products_(genes_),
        likeness_(genes_) {
    for (int gene = 0; gene < genes_; ++gene) {
      const int local = state.evidence.local[gene];
      mrnas_.push_back(state.mrna(gene));
      if (local != kNone) variants_.push_back(local);
      if (local != kNone) own_products_[gene] = state.rows.product(state.rows[mrnas_[gene]], local);
    }
    std::sort(variants_.begin(), variants_.end());
    variants_.erase(std::unique(variants_.begin(), variants_.end()), variants_.end());
    for (const int local : state.evidence.local) {
      const auto place = local == kNone
                             ? variants_.end()
                             : std::lower_bound(variants_.begin(), variants_.end(), local);
      places_.push_back(place - variants_.begin());
    }
    of_variants_.resize(variants_.size() + 1);
  }

  // All choices are made on one fit, before any changes the network.
  void run() {
    std::vector<Plan> plans;
    for (const int hub : state_.shuffled_genes()) {
      if (touched_[hub] || state_.graph.children(hub).size() < kHubTargets) continue;
      Plan best{hub, kNone, 0, {}, {}};
      int left_out = kNone;  // of the signal, as `heirs` leaves it
      for (const int heir : heirs(hub)) {
        const int target = state_.graph.has(hub, heir) ? heir : kNone;
        if (std::exchange(left_out, target) != target) set_signal(hub, target);
        const Account after = account(heir, hub, hub);
        const double chance = state_.random.uniform();
        const double gain =
            after.score - account(hub, heir, hub).score + std::log(chance / (1 - chance));
        if (gain > best.gain) best = {hub, heir, gain, after, estimate_};
      }
      if (best.heir == kNone) continue;
      touched_[hub] = touched_[best.heir] = true;
      plans.push_back(std::move(best));
    }
    for (Plan& plan : plans) carry_out(plan);
  }

 private:
  struct Plan {
    int hub, heir;
    double gain;
    Account account;
    std::vector<double> activity;
  };

  void set_signal(int hub, int except) {
    fit_.estimate_activity(hub, estimate_, except);
    signal_.set(0, estimate_.data());
  }

  // The hub's parents, and the genes whose mRNA is most like its targets' signal, beyond their
  // local variant.
  std::vector<int> heirs(int hub) {
    set_signal(hub, kNone);
    state_.rows.products(signal_[0], mrnas_.data(), genes_, likeness_.data());
    state_.rows.products(signal_[0], variants_.data(), variants_.size(), of_variants_.data());
    std::vector<int> anywhere, under_qtl, found;
    for (int gene = 0; gene < genes_; ++gene) {
      const double qtl = of_variants_[places_[gene]];
      const double own = own_products_[gene], beyond = likeness_[gene] - qtl * own;
      const double most = std::max((1 - qtl * qtl) * (1 - own * own), 1e-3);
      if (beyond * beyond < kLeastLikeness * most || gene == hub || touched_[gene]) continue;
      likeness_[gene] = beyond * beyond / most;
      anywhere.push_back(gene);
      if (state_.evidence.samples * qtl * qtl > kQtlChiSquare) under_qtl.push_back(gene);
    }
    for (const int parent : state_.graph.parents(hub)) {
      if (std::binary_search(anywhere.begin(), anywhere.end(), parent)) found.push_back(parent);
    }
    for (auto [list, most] : {std::pair{&anywhere, kAnywhere}, {&under_qtl, kUnderQtl}}) {
      const auto end = list->begin() + std::min(most, list->size());
      std::partial_sort(list->begin(), end, list->end(), [&](int a, int b) {
        return std::pair(likeness_[a], a) > std::pair(likeness_[b], b);
      });
      found.insert(found.end(), list->begin(), end);
    }
    std::sort(found.begin(), found.end());
    found.erase(std::unique(found.begin(), found.end()), found.end());
    return found;
  }

  // The variables are the pool of both genes' parents, the two mRNAs, and the signal.
  Account account(int owner, int other, int hub) {
    const std::vector<int> pool = pool_of(state_, {owner, other});
    const int of_owner = static_cast<int>(pool.size()), of_other = of_owner + 1;
    const int of_signal = of_owner + 2;
    std::vector<int> members = pool;
    members.insert(members.end(), {mrnas_[owner], mrnas_[other]});
    const Sweep start = with_signal(state_, members, signal_[0]);

    Sweep owners;
    double owners_score = 0;
    Account best;
    // The signal has the targets' noise. So where the owner's mRNA is the whole activity, another
    // target follows that mRNA more closely than it follows the signal.
    for (const int cause : {of_signal, of_owner, of_other}) {
      const bool is_target = cause != of_other;
      const int regulator_of_other = cause == of_owner ? owner : kNone;
      Account next{0, is_target, {}, {}};
      if (cause != of_owner) {  // the owner's part is the same wherever the other is a target
        owners = start;
        if (!is_target) owners.toggle(cause);
        owners_score = choose(owners, of_owner, owner, pool, is_target ? kNone : other);
        owners_score += signal_score(state_, start, owners, pool, owner);
      }
      Sweep others = start;
      if (is_target) others.toggle(cause);
      next.score = owners_score + choose(others, of_other, other, pool, regulator_of_other);
      const int size = static_cast<int>(state_.graph.children(hub).size());
      const int rest = other == hub ? 0 : state_.targets(other);
      next.score -= state_.price_with(hub, is_target ? size : rest);
      for (int i = 0; i < of_owner; ++i) {
        if (owners.has(i)) next.owner_parents.push_back(pool[i]);
        const bool is_coding = cause == of_owner && pool[i] == state_.evidence.local[owner] &&
                               !state_.is_given(pool[i], other);
        if (others.has(i) && !is_coding) next.other_parents.push_back(pool[i]);
      }
      if (next.score > best.score) best = std::move(next);
    }
    return best;
  }

  // The local variant of a `regulator` stands for its coding effect, so costs only BIC's share.
  double choose(Sweep& sweep, int response, int gene, const std::vector<int>& pool, int regulator) {
    prices_.assign(sweep.size(), INFINITY);
    for (std::size_t i = 0; i < pool.size(); ++i) {
      if (state_.is_given(pool[i], gene)) {
        if (sweep.can_toggle(i)) sweep.toggle(i);
      } else if (regulator != kNone && pool[i] == state_.evidence.local[regulator]) {
        prices_[i] = state_.weight_price();
      } else if (state_.may_regulate(pool[i], gene)) {
        prices_[i] = state_.price(pool[i], gene);
      }
    }
    return sweep.select(response, state_.evidence.samples, prices_);
  }

  void join(int source, int target) {
    if (state_.may_regulate(source, target) && !state_.graph.has(source, target) &&
        state_.has_room(target, state_.graph.parents(target).size() + 1))
      state_.link(source, target);
  }

  void carry_out(Plan& plan) {
    const int hub = plan.hub, heir = plan.heir;
    for (const int gene : {hub, heir}) {
      state_.unknown_regulators[gene].reset();
      for (const int parent : std::vector<int>(state_.graph.parents(gene))) {
        if (!state_.is_given(parent, gene)) state_.unlink(parent, gene);
      }
    }
    for (const int child : std::vector<int>(state_.graph.children(hub))) {
      state_.unlink(hub, child);
      join(heir, child);
    }
    plan.account.other_is_target ? join(heir, hub) : join(hub, heir);
    for (const int parent : plan.account.owner_parents) join(parent, heir);
    for (const int parent : plan.account.other_parents) join(parent, hub);

    state_.rows.set(heir, plan.activity.data());
    const int local = state_.evidence.local[heir];
    const double qtl = local == kNone ? 0 : state_.rows.product(state_.rows[heir], local);
    const double own = own_products_[heir];
    const double slope = (state_.rows.product(state_.rows[heir], mrnas_[heir]) - qtl * own) /
                         std::max(1 - own * own, 1e-3);
    if (slope < 0) {
      for (double& value : plan.activity) value = -value;
      state_.rows.set(heir, plan.activity.data());
    }
    state_.mrna_weights[heir] = std::max(std::abs(slope), kLeastMrnaWeight);
    state_.rows.copy(hub, state_.rows[mrnas_[hub]]);
    state_.mrna_weights[hub] = 1;
  }

  State& state_;
  int genes_;
  Fit fit_;
  FixedRows signal_;  // the hub's activity, as its targets have it
  std::vector<char> touched_;
  std::vector<int> mrnas_;
  std::vector<int> variants_;        // the local ones, each once
  std::vector<double> of_variants_;  // the signal's products with those, and then a 0
  std::vector<int> places_;  // of each gene's variant among them; that of the 0 if it has none
  std::vector<double> own_products_, likeness_, estimate_, prices_;
};

}  // namespace

void hand_over_hubs(State& state) { Handover(state).run(); }

}  // namespace causeqtl
