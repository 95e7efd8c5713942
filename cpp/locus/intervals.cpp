#include "locus/intervals.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace causeqtl {
namespace {

constexpr double kCredible = 0.95;

// The likelihoods over the highest of them.
Values likelihoods_of(Values lods, double flattening) {
  const double highest = shift_of(lods.data(), lods.size());
  for (double& lod : lods) lod = (lod - highest) / flattening * std::log(10.0);
  return exps(std::move(lods));
}

// Lists places by falling density, until they hold enough of the mass. Places that tie with the
// last one are listed too.
Indices likeliest(const Values& densities, const Values& masses) {
  Indices order;
  for (std::size_t place = 0; place < densities.size(); ++place) {
    if (densities[place] > 0) order.push_back(place);
  }
  std::stable_sort(order.begin(), order.end(),
                   [&](auto i, auto j) { return densities[i] > densities[j]; });
  const double enough = kCredible * sum(masses);
  std::size_t count = 0;
  for (double held = 0; count < order.size() && held < enough; ++count)
    held += masses[order[count]];
  const double least = count ? densities[order[count - 1]] * (1 - 1e-6) : 0;
  while (count < order.size() && densities[order[count]] >= least) ++count;
  order.resize(count);
  return order;
}

}  // namespace

CredibleSet credible_set(const Indices& markers, const Values& lods) {
  const Values of_loci = likelihoods_of(lods, 1);
  Indices order(markers.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](auto i, auto j) { return markers[i] < markers[j]; });
  Indices distinct;
  Values likelihoods;
  for (const std::ptrdiff_t locus : order) {
    if (distinct.empty() || distinct.back() != markers[locus]) {
      distinct.push_back(markers[locus]);
      likelihoods.push_back(0);
    }
    likelihoods.back() += of_loci[locus];
  }

  CredibleSet found;
  const double total = sum(likelihoods);
  for (const std::ptrdiff_t member : likeliest(likelihoods, likelihoods)) {
    found.markers.push_back(distinct[member]);
    found.probabilities.push_back(likelihoods[member] / total);
  }
  return found;
}

std::pair<double, double> posterior_interval(const Values& places, const Values& lods,
                                             double flattening) {
  const Values densities = likelihoods_of(lods, flattening);
  const auto last = static_cast<std::ptrdiff_t>(places.size()) - 1;
  const auto place = [&](std::ptrdiff_t i) {
    return places[std::clamp<std::ptrdiff_t>(i, 0, last)];
  };
  Values masses(places.size());
  for (std::ptrdiff_t i = 0; i <= last; ++i) {
    // A place stands for the stretch that is nearest to it. A lone place needs some length too.
    masses[i] = densities[i] * ((place(i + 1) - place(i - 1)) / 2 + 1e-12);
  }
  const Indices inside = likeliest(densities, masses);
  if (inside.empty()) return {kNaN, kNaN};
  const auto [lowest, highest] = std::minmax_element(inside.begin(), inside.end());
  return {place(*lowest - 1), place(*highest + 1)};
}

}  // namespace causeqtl
