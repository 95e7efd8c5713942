#include "posterior/signal.hpp"

#include <algorithm>
#include <cmath>

#include "common/cholesky.hpp"

namespace causeqtl {

std::vector<int> pool_of(const State& state, const std::vector<int>& genes) {
  std::vector<int> pool;
  for (const int gene : genes) {
    for (const int parent : state.graph.parents(gene)) pool.push_back(parent);
    if (state.evidence.local[gene] != kNone) pool.push_back(state.evidence.local[gene]);
  }
  std::sort(pool.begin(), pool.end());
  pool.erase(std::unique(pool.begin(), pool.end()), pool.end());
  for (const int gene : genes) pool.erase(std::remove(pool.begin(), pool.end(), gene), pool.end());
  return pool;
}

Sweep with_signal(const State& state, const std::vector<int>& members, const std::int16_t* signal) {
  const std::size_t last = members.size();
  const std::size_t size = last + 1;
  std::vector<double> cells(size * size, 1);
  for (std::size_t i = 0; i < size; ++i) {
    const std::int16_t* probe = i < last ? state.rows[members[i]] : signal;
    state.rows.products(probe, members.data(), std::min(i + 1, last), &cells[i * size]);
    for (std::size_t j = 0; j < i; ++j) cells[j * size + i] = cells[i * size + j];
  }
  Sweep sweep;
  sweep.reset(std::move(cells), static_cast<int>(size));
  return sweep;
}

Sweep combined(const Sweep& start, const std::vector<Combination>& combinations) {
  const std::size_t count = combinations.size();
  std::vector<double> cells(count * count);
  std::vector<double> products;  // of one combination with the variables of `start`
  for (std::size_t row = 0; row < count; ++row) {
    products.assign(start.size(), 0);
    for (int i = 0; i < start.size(); ++i) {
      const double weight = combinations[row][i];
      if (weight == 0) continue;
      for (int j = 0; j < start.size(); ++j) products[j] += weight * start(i, j);
    }
    for (std::size_t column = 0; column <= row; ++column) {
      cells[row * count + column] = cells[column * count + row] =
          dot(products.data(), combinations[column].data(), products.size());
    }
  }
  Sweep sweep;
  sweep.reset(std::move(cells), static_cast<int>(count));
  return sweep;
}

double signal_score(const State& state, const Sweep& start, const Sweep& family,
                    const std::vector<int>& pool, int owner) {
  enum Part { kMrna, kVariant, kPrediction, kSignal, kParts };
  const int of_owner = static_cast<int>(pool.size());
  std::vector<Combination> parts(kParts, Combination(start.size()));
  parts[kMrna][of_owner] = 1;
  parts[kSignal].back() = 1;
  for (int i = 0; i < of_owner; ++i) {
    if (pool[i] == state.evidence.local[owner]) parts[kVariant][i] = 1;
    if (family.has(i)) parts[kPrediction][i] = family.weight(of_owner, i);
  }
  Sweep sweep = combined(start, parts);
  sweep.toggle(kMrna);
  const bool leans = sweep(kPrediction, kSignal) * sweep.weight(kSignal, kMrna) > 0;
  const double price = state.weight_price();
  return sweep.select(kSignal, state.evidence.samples,
                      {INFINITY, price, leans ? price : INFINITY, INFINITY});
}

}  // namespace causeqtl
