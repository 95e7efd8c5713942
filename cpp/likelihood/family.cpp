#include "likelihood/family.hpp"

#include <algorithm>
#include <cmath>

namespace causeqtl {
namespace {

// Added to the diagonal, so that duplicate genes and SNPs need no case of their own.
constexpr double kRidge = 1e-9;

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
      promising_ratio_(std::expm1(2 * scoring.promising_gain / scoring.samples)) {
  const std::size_t size = pool.size();
  levels_.reserve(3 * 10 * size);
  levels_.resize(3 * size);
  for (std::size_t place = 0; place < size; ++place) {
    levels_[place] = pool.gram[place][place] + kRidge;
    levels_[size + place] = place == 0 ? 1 : effects ? effects[place] : 0;
  }
  truncate(0);
  for (int place = 0; place <= pool.given; ++place) add(place);
}

void Selector::truncate(std::size_t count) {
  chosen_.resize(count), reduced_.resize(count);
  value_ = 0;
  for (const double reduced : reduced_) value_ += reduced * reduced;
  variance_ = levels_.data() + 3 * count * pool_.size();
  target_ = variance_ + pool_.size();
}

void Selector::reset(const std::vector<int>& parents) {
  std::size_t kept = pool_.given + 1;
  for (const int place : parents) {
    if (place <= pool_.given) continue;
    if (kept >= chosen_.size() || chosen_[kept] != place) {
      truncate(kept);
      add(place);
    }
    ++kept;
  }
  truncate(kept);
}

void Selector::add(int place) {
  const std::size_t size = pool_.size(), earlier = chosen_.size();
  levels_.resize(std::max(levels_.size(), 3 * (earlier + 2) * size));
  const double* __restrict before = levels_.data() + 3 * earlier * size;
  double* after = levels_.data() + 3 * (earlier + 1) * size;
  double* added = after + 2 * size;
  std::copy_n(pool_.gram[place], size, added);
  added[place] += kRidge;
  std::size_t k = 0;
  for (; k + 2 <= earlier; k += 2) {
    const double *first = row(k), *second = row(k + 1), a = first[place], b = second[place];
    for (std::size_t i = 0; i < size; ++i) added[i] -= a * first[i] + b * second[i];
  }
  if (k < earlier) add_scaled(added, -row(k)[place], row(k), size);
  const double scale = 1 / std::sqrt(before[place]), reduced = before[size + place] * scale;
  for (std::size_t i = 0; i < size; ++i) {
    const double entry = added[i] *= scale, left = before[i] - entry * entry;
    after[i] = left > kRidge ? left : kRidge;
    after[size + i] = before[size + i] - entry * reduced;
  }
  after[size + place] = 0;
  chosen_.push_back(place);
  reduced_.push_back(reduced);
  truncate(earlier + 1);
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
  const std::size_t count = chosen_.size();
  inverse.assign(count * count, 0);
  solution.assign(count, 0);
  for (std::size_t i = 0; i < count; ++i) {
    double* entries = inverse.data() + i * count;
    entries[i] = 1;
    for (std::size_t k = 0; k < i; ++k) {
      add_scaled(entries, -row(k)[chosen_[i]], inverse.data() + k * count, k + 1);
    }
    const double scale = 1 / row(i)[chosen_[i]];
    for (std::size_t k = 0; k <= i; ++k) solution[k] += (entries[k] *= scale) * reduced_[i];
  }
}

// Backward selection, by downdating S^-1 rather than the rows across the whole pool.
void Selector::drop_weak() {
  thread_local std::vector<double> solution, inverse, precision;
  solve(solution, inverse);
  const std::size_t count = chosen_.size();
  precision.assign(count * count, 0);
  for (std::size_t i = 0; i < count; ++i) {
    const double* entries = inverse.data() + i * count;
    for (std::size_t j = 0; j <= i; ++j)
      add_scaled(precision.data() + j * count, entries[j], entries, i + 1);
  }
  const double least_share = -std::expm1(-2 * scoring_.penalty / scoring_.samples);
  std::vector<int> rest = chosen_;  // 0 marks those dropped, and reset passes over it
  for (double value = value_;;) {
    std::size_t weakest = 0;
    double lowest = least_share * value;
    for (std::size_t k = count - 1; k > static_cast<std::size_t>(pool_.given); --k) {
      if (rest[k] && solution[k] * solution[k] < lowest * precision[k * count + k]) {
        weakest = k, lowest = solution[k] * solution[k] / precision[k * count + k] * (1 - 1e-7);
      }
    }
    if (!weakest) return reset(rest);
    rest[weakest] = 0;
    const double* pivot = precision.data() + weakest * count;
    value -= solution[weakest] * solution[weakest] / pivot[weakest];
    for (std::size_t k = 1; k < count; ++k) {
      if (!rest[k]) continue;
      solution[k] -= pivot[k] / pivot[weakest] * solution[weakest];
      add_scaled(precision.data() + k * count, -pivot[k] / pivot[weakest], pivot, count);
    }
  }
}

void Selector::improve(const Allowed& allowed) {
  for (;;) {
    const Family before = family();
    while (chosen_.size() <= scoring_.most_parents + pool_.given) {
      const int place = best_candidate(allowed);
      if (!place) break;
      add(place);
    }
    const std::size_t most = chosen_.size();
    drop_weak();
    if (score() < before.score - kLeastGain) return reset(before.parents);
    if (chosen_.size() == most || score() <= before.score + kLeastGain) return;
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
