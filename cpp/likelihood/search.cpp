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

}  // namespace

std::vector<FittedEdge> search_likelihood(const Problem& problem, Effort effort, Control& control) {
  const int rounds = effort == Effort::kRough ? kRoughRounds : kRounds;
  control.expect(kUnorderedRounds + rounds + 1);
  Candidates candidates(problem);
  for (int round = 0; round < kUnorderedRounds; ++round) {
    candidates.renew(problem, control);
    fit_blankets(problem, candidates, control);
    control.advance();
  }
  std::vector<int> ranks = first_order(problem, candidates);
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
