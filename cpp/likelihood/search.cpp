#include "likelihood/search.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "common/cholesky.hpp"
#include "likelihood/feedback.hpp"
#include "likelihood/ordering.hpp"
#include "search/equivalence.hpp"

namespace causeqtl {
namespace {

constexpr int kUnorderedRounds = 2, kRoughRounds = 2, kKickRound = 2, kRounds = 4;

// Without an order, each gene's parents are its Markov blanket, which holds its true ones.
void fit_blankets(const Problem& problem, Candidates& candidates, const Control& control) {
  parallel_for(control, problem.genes, [&](std::size_t gene) {
    const Pool& pool = candidates.pools[gene];
    Family& family = candidates.families[gene];
    family = Selector(pool, problem.scoring).select(family.parents, Allowed(pool.size(), true));
  });
}

// Genes that their own SNPs explain best go first: they are the likeliest to have no other parent.
// Then come the most connected. Left to their names, the first genes would become hubs.
std::vector<int> first_order(const Problem& problem, const Candidates& candidates) {
  std::vector<std::tuple<double, double, int>> order;
  for (int gene = 0; gene < problem.genes; ++gene) {
    const Pool& pool = candidates.pools[gene];
    Allowed snps;
    for (const int member : pool.members) snps.push_back(member >= problem.genes);
    const double score = Selector(pool, problem.scoring).select({}, snps).score;
    const double connection = dot(pool.gram[0], pool.gram[0], pool.members.size());
    order.emplace_back(-std::nearbyint(score * 1e3), -std::nearbyint(connection * 1e6), gene);
  }
  std::sort(order.begin(), order.end());
  std::vector<int> ranks(order.size());
  for (std::size_t i = 0; i < order.size(); ++i) ranks[std::get<2>(order[i])] = static_cast<int>(i);
  return ranks;
}

// An order in which each gene follows its parents.
std::vector<int> order_of(const ParentLists& parents) {
  const int genes = static_cast<int>(parents.size());
  std::vector<std::vector<int>> children(genes);
  std::vector<int> unplaced_parents(genes), order;
  for (int gene = 0; gene < genes; ++gene) {
    for (const int parent : parents[gene]) {
      if (parent >= genes) continue;
      children[parent].push_back(gene);
      ++unplaced_parents[gene];
    }
    if (!unplaced_parents[gene]) order.push_back(gene);
  }
  std::vector<int> ranks(genes);
  for (std::size_t rank = 0; rank < order.size(); ++rank) {
    ranks[order[rank]] = static_cast<int>(rank);
    for (const int child : children[order[rank]]) {
      if (--unplaced_parents[child] == 0) order.push_back(child);
    }
  }
  return ranks;
}

}  // namespace

std::vector<FittedEdge> search_likelihood(const Problem& problem, Effort effort,
                                          const ParentLists& start, Control& control) {
  const bool afresh = start.empty();
  const int rough_rounds = afresh ? kRoughRounds : 1;
  const int rounds = effort == Effort::kRough ? rough_rounds : kRounds;
  const int unordered_rounds = afresh ? kUnorderedRounds : 0;
  control.expect(unordered_rounds + rounds + 1);
  Candidates candidates(problem);
  if (!afresh) candidates.start_from(problem, start, control);
  for (int round = 0; round < unordered_rounds; ++round) {
    candidates.renew(problem, control);
    fit_blankets(problem, candidates, control);
    control.advance();
  }
  std::vector<int> ranks = afresh ? first_order(problem, candidates) : order_of(start);
  for (int round = 0; round < rounds; ++round) {
    candidates.renew(problem, control);
    improve_order(problem, candidates, ranks, round == kKickRound, control);
    control.advance();
  }
  const auto estimates =
      fit_with_loops(problem, candidates, ranks, effort == Effort::kWithLoops, control);

  std::vector<FittedEdge> fitted;
  std::vector<Edge> edges;
  for (int gene = 0; gene < problem.genes; ++gene) {
    for (std::size_t k = 0; k < estimates[gene].size(); ++k) {
      const int source = candidates.pools[gene].members[candidates.families[gene].parents[k]];
      const bool from_snp = source >= problem.genes;
      const Estimate& estimate = estimates[gene][k];
      const Regulation regulation{source - from_snp * problem.genes, gene, from_snp,
                                  estimate.weight};
      fitted.push_back({regulation, estimate.standard_error, estimate.gain, true});
      edges.push_back({source, gene});
    }
  }
  mark_directed(edges, static_cast<int>(problem.variables.rows()),
                [&](int source, int) { return source >= problem.genes; });
  for (std::size_t i = 0; i < edges.size(); ++i) fitted[i].directed = edges[i].directed;
  return fitted;
}

}  // namespace causeqtl
