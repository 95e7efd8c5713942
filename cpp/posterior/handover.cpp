#include <algorithm>
#include <cmath>
#include <numeric>

#include "posterior/fit.hpp"
#include "posterior/moves.hpp"

namespace causeqtl {
namespace {

constexpr std::size_t kUnderQtl = 3, kAnywhere = 2;  // how many heirs of each kind are tried
constexpr double kLeastLikeness = 0.2, kQtlChiSquare = 10, kLeastMrnaWeight = 0.3;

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
        own_products_(genes_) {
    for (int gene = 0; gene < genes_; ++gene) {
      const int local = state.evidence.local[gene];
      mrnas_.push_back(state.mrna(gene));
      variants_.push_back(local == kNone ? 0 : local);
      if (local != kNone) own_products_[gene] = state.rows.product(state.rows[mrnas_[gene]], local);
    }
  }

  // All choices are made on one fit, before any changes the network.
  void run() {
    std::vector<Plan> plans;
    for (const int hub : state_.shuffled_genes()) {
      if (touched_[hub] || state_.graph.children(hub).size() < kHubTargets) continue;
      Plan best{hub, kNone, 0, {}, {}};
      for (const int heir : heirs(hub)) {
        set_signal(hub, heir);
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
    std::vector<double> likeness(genes_), of_variants(genes_);
    state_.rows.products(signal_[0], mrnas_.data(), genes_, likeness.data());
    state_.rows.products(signal_[0], variants_.data(), genes_, of_variants.data());
    std::vector<int> anywhere, under_qtl, found;
    for (int gene = 0; gene < genes_; ++gene) {
      const double qtl = state_.evidence.local[gene] == kNone ? 0 : of_variants[gene];
      const double own = own_products_[gene], beyond = likeness[gene] - qtl * own;
      likeness[gene] = beyond * beyond / std::max((1 - qtl * qtl) * (1 - own * own), 1e-3);
      if (gene == hub || touched_[gene] || likeness[gene] < kLeastLikeness) continue;
      anywhere.push_back(gene);
      if (state_.evidence.samples * qtl * qtl > kQtlChiSquare) under_qtl.push_back(gene);
      if (state_.graph.has(gene, hub)) found.push_back(gene);
    }
    for (auto [list, most] : {std::pair{&anywhere, kAnywhere}, {&under_qtl, kUnderQtl}}) {
      const auto end = list->begin() + std::min(most, list->size());
      std::partial_sort(list->begin(), end, list->end(), [&](int a, int b) {
        return std::pair(likeness[a], a) > std::pair(likeness[b], b);
      });
      found.insert(found.end(), list->begin(), end);
    }
    std::sort(found.begin(), found.end());
    found.erase(std::unique(found.begin(), found.end()), found.end());
    return found;
  }

  // The variables are the pool of both genes' parents, the two mRNAs, and the signal.
  Account account(int owner, int other, int hub) {
    std::vector<int> pool;
    for (const int gene : {owner, other}) {
      for (const int parent : state_.graph.parents(gene)) pool.push_back(parent);
      pool.push_back(state_.evidence.local[gene]);
    }
    std::sort(pool.begin(), pool.end());
    pool.erase(std::unique(pool.begin(), pool.end()), pool.end());
    for (const int gone : {kNone, owner, other})
      pool.erase(std::remove(pool.begin(), pool.end(), gone), pool.end());
    const int of_owner = static_cast<int>(pool.size()), of_other = of_owner + 1;
    const int of_signal = of_owner + 2;
    const Sweep start = gram(pool, owner, other);

    Account best;
    for (const bool is_target : {true, false}) {
      Account next{0, is_target, {}, {}};
      Sweep owners = start, others = start;
      const int forced = is_target ? of_signal : of_other;
      (is_target ? others : owners).toggle(forced);
      next.score += choose(owners, of_owner, owner, pool, is_target ? kNone : other) +
                    choose(others, of_other, other, pool, kNone) +
                    signal_score(start, owners, pool, owner);
      const int size = static_cast<int>(state_.graph.children(hub).size());
      const int rest = other == hub ? 0 : state_.targets(other);
      next.score -= state_.price_with(hub, is_target ? size : rest);
      for (int i = 0; i < of_owner; ++i) {
        if (owners.has(i)) next.owner_parents.push_back(pool[i]);
        if (others.has(i)) next.other_parents.push_back(pool[i]);
      }
      if (next.score > best.score) best = std::move(next);
    }
    return best;
  }

  Sweep gram(std::vector<int> members, int owner, int other) const {
    members.insert(members.end(), {mrnas_[owner], mrnas_[other]});
    const std::size_t last = members.size(), size = last + 1;
    std::vector<double> cells(size * size, 1);
    for (std::size_t i = 0; i < size; ++i) {
      const std::int16_t* probe = i < last ? state_.rows[members[i]] : signal_[0];
      state_.rows.products(probe, members.data(), last, &cells[i * size]);
    }
    for (std::size_t i = 0; i < last; ++i) cells[i * size + last] = cells[last * size + i];
    Sweep sweep;
    sweep.reset(std::move(cells), static_cast<int>(size));
    return sweep;
  }

  // The local variant of a `regulator` stands for its coding effect, so costs only BIC's share.
  double choose(Sweep& sweep, int response, int gene, const std::vector<int>& pool, int regulator) {
    std::vector<double> prices(sweep.size(), INFINITY);
    for (std::size_t i = 0; i < pool.size(); ++i) {
      if (state_.is_given(pool[i], gene)) {
        if (sweep.can_toggle(i)) sweep.toggle(i);
      } else if (regulator != kNone && pool[i] == state_.evidence.local[regulator]) {
        prices[i] = share();
      } else if (state_.may_regulate(pool[i], gene)) {
        prices[i] = state_.price(pool[i], gene);
      }
    }
    return sweep.select(response, state_.evidence.samples, prices);
  }

  // How well the owner's mRNA, local variant and parents' prediction explain the signal.
  double signal_score(const Sweep& start, const Sweep& owners, const std::vector<int>& pool,
                      int owner) const {
    const int size = start.size(), of_owner = static_cast<int>(pool.size());
    std::vector<std::vector<double>> parts(4, std::vector<double>(size));
    parts[0][of_owner] = parts[3][size - 1] = 1;
    for (int i = 0; i < size; ++i) {
      parts[1][i] = i < of_owner && pool[i] == state_.evidence.local[owner];
      parts[2][i] = owners.has(i) ? owners.weight(of_owner, i) : 0;
    }
    std::vector<double> cells(16);
    for (int cell = 0; cell < 16; ++cell) {
      for (int i = 0; i < size; ++i) {
        for (int j = 0; j < size && parts[cell / 4][i] != 0; ++j)
          cells[cell] += parts[cell / 4][i] * start(i, j) * parts[cell % 4][j];
      }
    }
    Sweep sweep;
    sweep.reset(std::move(cells), 4);
    sweep.toggle(0);
    const bool leans = sweep(2, 3) * sweep.weight(3, 0) > 0;
    return sweep.select(3, state_.evidence.samples,
                        {INFINITY, share(), leans ? share() : INFINITY, INFINITY});
  }

  double share() const { return std::log(state_.evidence.samples) / 2; }

  void join(int source, int target) {
    if (state_.may_regulate(source, target) && !state_.graph.has(source, target) &&
        state_.has_room(target, state_.graph.parents(target).size() + 1))
      state_.link(source, target);
  }

  void carry_out(Plan& plan) {
    const int hub = plan.hub, heir = plan.heir;
    for (const int gene : {hub, heir}) {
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
    const double qtl = state_.evidence.local[heir] == kNone
                           ? 0
                           : state_.rows.product(state_.rows[heir], variants_[heir]);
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
  std::vector<int> mrnas_, variants_;
  std::vector<double> own_products_, estimate_;
};

}  // namespace

void hand_over_hubs(State& state) { Handover(state).run(); }

}  // namespace causeqtl
