#include <algorithm>
#include <cmath>

#include "posterior/moves.hpp"

namespace causeqtl {
namespace {

constexpr std::size_t kNewGenes = 12, kNewSnps = 4, kMostCandidates = 36;

// Each gene's residual, with one parent or none left out, as a Gibbs step would see it.
FixedRows probes(State& state) {
  FixedRows found(state.evidence.genes, state.rows.columns());
  std::vector<double> residual;
  Sweep sweep;
  for (int gene = 0; gene < state.evidence.genes; ++gene) {
    const std::vector<int>& parents = state.graph.parents(gene);
    const int count = static_cast<int>(parents.size());
    const int left_out = static_cast<int>(state.random.below(count + 1));
    state.regress(gene, sweep);
    if (sweep.has(left_out)) sweep.toggle(left_out);
    residual.assign(found.columns(), 0);
    state.rows.add_to(residual.data(), 1, state.mrna(gene));
    for (int k = 0; k < count; ++k) {
      if (sweep.has(k)) state.rows.add_to(residual.data(), -sweep.weight(count, k), parents[k]);
    }
    found.set(gene, residual.data());
  }
  return found;
}

// Adds, for each gene, the `most` of these variables that come nearest to being worth their price.
void screen(const State& state, const FixedRows& probes, int first, int count, std::size_t most,
            std::vector<std::vector<int>>& found) {
  if (!count) return;
  std::vector<double> weights;
  for (int source = first; source < first + count; ++source)
    weights.push_back(1 /
                      std::sqrt(std::max(state.price_with(source, state.targets(source)), 1.0)));
  const double largest = *std::max_element(weights.begin(), weights.end());
  for (double& weight : weights) weight /= largest;

  const std::size_t genes = probes.rows();
  // Among many, a correlation within 1.5 standard errors is never worth a place.
  const double least = count > 100 ? 1.5 / std::sqrt(state.evidence.samples) : 0;
  const double smallest = *std::min_element(weights.begin(), weights.end());
  std::vector<std::int32_t> floors(genes,
                                   static_cast<std::int32_t>(least * smallest * kFixedProduct));
  std::vector<std::pair<std::int32_t, int>> best(genes * most, {0, kNone});
  const auto offer = [&](std::size_t gene, std::size_t source, std::int32_t product) {
    const std::int32_t size = std::abs(product);
    if (size <= floors[gene] || !state.may_regulate(source, gene)) return;
    auto* own = &best[gene * most];
    std::size_t place = most - 1;
    for (; place && own[place - 1].first < size; --place) own[place] = own[place - 1];
    own[place] = {size, source};
    floors[gene] = std::max(floors[gene], own[most - 1].first);
  };
  Panel(state.rows, first, count, weights).search(probes, 0, genes, floors.data(), offer);
  for (std::size_t i = 0; i < best.size(); ++i) {
    if (best[i].second != kNone) found[i / most].push_back(best[i].second);
  }
}

}  // namespace

void renew_candidates(State& state) {
  const Evidence& evidence = state.evidence;
  const FixedRows residuals = probes(state);
  std::vector<std::vector<int>> found(evidence.genes);
  screen(state, residuals, 0, evidence.genes, kNewGenes, found);
  if (state.distant_eqtls) screen(state, residuals, evidence.genes, evidence.snps, kNewSnps, found);

  std::vector<int> taken_by(evidence.genes + evidence.snps, kNone);
  for (int gene = 0; gene < evidence.genes; ++gene) {
    std::vector<int> renewed;
    const auto take = [&](int source) {
      if (source == kNone || taken_by[source] == gene || !state.may_regulate(source, gene)) return;
      taken_by[source] = gene;
      renewed.push_back(source);
    };
    take(evidence.local[gene]);
    for (const int source : found[gene]) take(source);
    for (const int parent : state.graph.parents(gene)) take(parent);
    // What could replace a parent is too like it to show in a residual that has it.
    for (const int parent : state.graph.parents(gene)) {
      if (parent >= evidence.genes || renewed.size() >= kMostCandidates) continue;
      for (const int source : state.graph.parents(parent)) take(source);
    }
    for (const int source : state.candidates[gene]) {
      if (renewed.size() < kMostCandidates) take(source);
    }
    state.candidates[gene] = std::move(renewed);
  }
}

}  // namespace causeqtl
