#include "likelihood/family.hpp"

#include <algorithm>
#include <cmath>

namespace causeqtl {
namespace {

// Added to the diagonal, so that duplicate genes and SNPs need no case of their own.
constexpr double kRidge = 1e-9;
// Two parents may be worth their penalties only together, so forward selection asks for less.
constexpr double kPromisingShare = 0.4;

}  // namespace

int Pool::find(int variable) const {
  const auto place = std::find(members.begin(), members.end(), variable);
  return place == members.end() ? 0 : static_cast<int>(place - members.begin());
}

bool Family::has(int place) const {
  return std::find(parents.begin(), parents.end(), place) != parents.end();
}

Selector::Selector(const Pool& pool, const Scoring& scoring, const double* effects)
    : pool_(pool),
      scoring_(scoring),
      effects_(effects),
      promising_ratio_(std::expm1(2 * kPromisingShare * scoring.penalty / scoring.samples)),
      variance_(pool.size()),
      target_(pool.size()) {
  rows_.reserve(8 * pool.size());
}

void Selector::reset(const std::vector<int>& parents) {
  chosen_.clear(), rows_.clear(), reduced_.clear();
  value_ = 0;
  for (int place = 0; place < pool_.size(); ++place) {
    variance_[place] = pool_.gram[place][place] + kRidge;
    target_[place] = effects_ ? effects_[place] : 0;
  }
  target_[0] = 1;
  for (int place = 0; place <= pool_.given; ++place) add(place);
  for (const int place : parents) {
    if (place > pool_.given) add(place);
  }
}

void Selector::add(int place) {
  const std::size_t size = pool_.size(), earlier = chosen_.size();
  rows_.insert(rows_.end(), pool_.gram[place], pool_.gram[place] + size);
  double* row = rows_.data() + earlier * size;
  row[place] += kRidge;
  for (std::size_t k = 0; k < earlier; ++k) {
    add_scaled(row, -rows_[k * size + place], rows_.data() + k * size, size);
  }
  const double scale = 1 / std::sqrt(variance_[place]), reduced = target_[place] * scale;
  for (std::size_t i = 0; i < size; ++i) {
    row[i] *= scale;
    variance_[i] = std::max(variance_[i] - row[i] * row[i], kRidge);
    target_[i] -= row[i] * reduced;
  }
  target_[place] = 0;
  chosen_.push_back(place);
  reduced_.push_back(reduced);
  value_ += reduced * reduced;
}

double Selector::score() const {
  const double penalised = static_cast<double>(chosen_.size() - 1 - pool_.given);
  return scoring_.samples / 2 * std::log(value_) - scoring_.penalty * penalised;
}

Family Selector::family() const { return {{chosen_.begin() + 1, chosen_.end()}, score()}; }

double Selector::gain(int place) const {
  return scoring_.samples / 2 *
         std::log1p(target_[place] * target_[place] / variance_[place] / value_);
}

bool Selector::is_promising(int place) const {
  return target_[place] * target_[place] > promising_ratio_ * value_ * variance_[place];
}

int Selector::best_candidate(const Allowed& allowed) const {
  int best = 0;
  double highest = promising_ratio_ * value_;
  for (int place = pool_.given + 1; place < pool_.size(); ++place) {
    if (allowed[place] && target_[place] * target_[place] > highest * variance_[place]) {
      best = place;
      highest = target_[place] * target_[place] / variance_[place] * (1 + 1e-7);
    }
  }
  return best;
}

// S^-1 a, and the rows of L^-1 as a square matrix.
void Selector::solve(std::vector<double>& solution, std::vector<double>& inverse) const {
  const std::size_t count = chosen_.size(), size = pool_.size();
  inverse.assign(count * count, 0);
  solution.assign(count, 0);
  for (std::size_t i = 0; i < count; ++i) {
    double* row = inverse.data() + i * count;
    row[i] = 1;
    for (std::size_t k = 0; k < i; ++k) {
      add_scaled(row, -rows_[k * size + chosen_[i]], inverse.data() + k * count, k + 1);
    }
    const double scale = 1 / rows_[i * size + chosen_[i]];
    for (std::size_t k = 0; k <= i; ++k) solution[k] += (row[k] *= scale) * reduced_[i];
  }
}

bool Selector::drop_weakest() {
  thread_local std::vector<double> solution, inverse;
  solve(solution, inverse);
  const std::size_t count = chosen_.size();
  std::size_t weakest = 0;
  double lowest = -std::expm1(-2 * scoring_.penalty / scoring_.samples) * value_;
  for (std::size_t k = count - 1; k > static_cast<std::size_t>(pool_.given); --k) {
    double diagonal = 0;
    for (std::size_t i = k; i < count; ++i)
      diagonal += inverse[i * count + k] * inverse[i * count + k];
    if (const double loss = solution[k] * solution[k] / diagonal; loss < lowest) {
      weakest = k, lowest = loss * (1 - 1e-7);
    }
  }
  if (!weakest) return false;
  std::vector<int> rest = chosen_;
  rest.erase(rest.begin() + weakest);
  reset(rest);
  return true;
}

void Selector::improve(const Allowed& allowed) {
  for (;;) {
    const Family before = family();
    while (chosen_.size() <= scoring_.most_parents + pool_.given) {
      const int place = best_candidate(allowed);
      if (!place) break;
      add(place);
    }
    while (drop_weakest()) continue;
    if (score() > before.score + kLeastGain) continue;
    if (score() < before.score - kLeastGain) reset(before.parents);
    return;
  }
}

void Selector::polish(const Allowed& allowed) {
  improve(allowed);
  Family best = family();
  Allowed others = allowed;
  for (std::size_t k = pool_.given; k < best.parents.size(); ++k) {
    std::vector<int> rest = best.parents;
    const int left_out = rest[k];
    rest.erase(rest.begin() + k);
    reset(rest);
    others[left_out] = false;
    improve(others);
    others[left_out] = true;
    if (score() > best.score + kLeastGain) best = family(), k = pool_.given - 1;
  }
  reset(best.parents);
}

Family Selector::select(const std::vector<int>& start, const Allowed& allowed) {
  std::vector<int> kept;
  for (const int place : start) {
    if (allowed[place]) kept.push_back(place);
  }
  reset(kept);
  improve(allowed);
  const Family warm = family();
  if (kept.size() <= static_cast<std::size_t>(pool_.given)) return warm;
  reset({});
  improve(allowed);
  return score() > warm.score + kLeastGain ? family() : warm;
}

std::vector<Estimate> Selector::estimates() const {
  std::vector<double> solution, inverse;
  solve(solution, inverse);
  const std::size_t count = chosen_.size();
  const auto entry = [&](std::size_t j, std::size_t k) {  // of S^-1
    double sum = 0;
    for (std::size_t i = 0; i < count; ++i) sum += inverse[i * count + j] * inverse[i * count + k];
    return sum;
  };
  const double freedom = std::max(scoring_.samples - static_cast<double>(count), 1.0);
  std::vector<Estimate> estimates;
  for (std::size_t k = 1; k < count; ++k) {
    // The solution has covariance a' S^-1 a S^-1 / n, apart from its scale, which the ratio drops.
    const double weight = -solution[k] / solution[0];
    const double spread = entry(k, k) + 2 * weight * entry(0, k) + weight * weight * entry(0, 0);
    const double loss = solution[k] * solution[k] / entry(k, k) / value_;
    estimates.push_back({weight, std::sqrt(value_ * spread / freedom) / std::abs(solution[0]),
                         -scoring_.samples / 2 * std::log1p(-loss) - scoring_.penalty});
  }
  return estimates;
}

double Selector::score_of(const std::vector<int>& parents,
                          const std::vector<double>& weights) const {
  double residual = pool_.gram[0][0] + kRidge, determinant = 1;
  for (std::size_t j = 0; j < parents.size(); ++j) {
    const double* products = pool_.gram[parents[j]];
    residual += weights[j] * (kRidge * weights[j] - 2 * products[0]);
    for (std::size_t k = 0; k < parents.size(); ++k) {
      residual += weights[j] * weights[k] * products[parents[k]];
    }
    if (effects_) determinant -= weights[j] * effects_[parents[j]];
  }
  return scoring_.samples / 2 * std::log(determinant * determinant / residual) -
         scoring_.penalty * static_cast<double>(parents.size() - pool_.given);
}

}  // namespace causeqtl
