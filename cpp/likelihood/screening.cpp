#include "likelihood/screening.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "common/vector_path.hpp"

namespace causeqtl {
namespace {

constexpr std::size_t kTopGenes = 10, kTopSnps = 4, kPoolSize = 64;
constexpr std::size_t kBlock = 64;

// The highest few, with ties to the first offered.
class Top {
 public:
  explicit Top(std::size_t most) : most_(most) {}
  void offer(double value, int variable) {
    if (value <= floor_) return;
    auto place = entries_.end();
    while (place != entries_.begin() && value > (place - 1)->first + kTie) --place;
    entries_.emplace(place, value, variable);
    if (entries_.size() > most_) entries_.pop_back();
    if (entries_.size() == most_) floor_ = entries_.back().first + kTie;
  }
  void append_to(std::vector<int>& variables) const {
    for (const auto& entry : entries_) variables.push_back(entry.second);
  }

 private:
  static constexpr double kTie = 1e-9;
  std::size_t most_;
  double floor_ = 1e-7;
  std::vector<std::pair<double, int>> entries_;
};

// For each gene, the genes and SNPs most correlated with its residual.
std::vector<std::vector<int>> residual_correlates(const Problem& problem, const Candidates& now,
                                                  const Control& control) {
  const Dense& variables = problem.variables;
  const std::size_t genes = problem.genes;
  std::vector<std::vector<int>> found(genes);
  parallel_for(control, (genes + kBlock - 1) / kBlock, [&](std::size_t block) {
    const std::size_t first = block * kBlock, count = std::min(kBlock, genes - first);
    Dense residuals(count, variables.columns()), products(count, kBlock);
    SnpRange span{static_cast<int>(variables.rows()), 0};
    for (std::size_t i = 0; i < count; ++i) {
      const Pool& pool = now.pools[first + i];
      const std::vector<int>& parents = now.families[first + i].parents;
      std::copy_n(variables[first + i], variables.columns(), residuals[i]);
      const SnpRange range = problem.ranges[first + i];
      if (range.first < range.second)
        span = {std::min(span.first, range.first), std::max(span.second, range.second)};
      if (pool.gram.rows() == 0) continue;
      Selector selector(pool, problem.scoring);
      selector.reset(parents);
      const std::vector<Estimate> estimates = selector.estimates();
      for (std::size_t k = 0; k < parents.size(); ++k) {
        add_scaled(residuals[i], -estimates[k].weight, variables[pool.members[parents[k]]],
                   variables.columns());
      }
    }
    for (const bool snps : {false, true}) {
      std::vector<Top> tops(count, Top(snps ? kTopSnps : kTopGenes));
      const std::size_t end = genes + (snps ? span.second : 0);
      for (std::size_t from = snps ? genes + span.first : 0; from < end; from += kBlock) {
        control.stop_if_cancelled();
        const std::size_t width = std::min(kBlock, end - from);
        active_path().products(residuals[0], count, variables[from], width, variables.stride(),
                               products[0], products.stride());
        for (std::size_t i = 0; i < count; ++i) {
          for (std::size_t j = 0; j < width; ++j) {
            const int variable = static_cast<int>(from + j);
            if (problem.may_regulate(variable, static_cast<int>(first + i))) {
              tops[i].offer(std::abs(products[i][j]), variable);
            }
          }
        }
      }
      for (std::size_t i = 0; i < count; ++i) tops[i].append_to(found[first + i]);
    }
  });
  return found;
}

}  // namespace

Candidates::Candidates(const Problem& problem) : pools(problem.genes), families(problem.genes) {}

void Candidates::renew(const Problem& problem, const Control& control) {
  const std::vector<std::vector<int>> residual = residual_correlates(problem, *this, control);
  if (correlates_.empty()) correlates_ = residual;
  const int genes = problem.genes;
  std::vector<std::vector<int>> parents(genes), children(genes), suitors(genes);
  for (int gene = 0; gene < genes; ++gene) {
    for (const int place : families[gene].parents) {
      parents[gene].push_back(pools[gene].members[place]);
      if (parents[gene].back() < genes) children[parents[gene].back()].push_back(gene);
    }
    for (std::size_t k = 0; k < std::min<std::size_t>(3, residual[gene].size()); ++k) {
      if (residual[gene][k] < genes) suitors[residual[gene][k]].push_back(gene);
    }
  }

  parallel_for(control, genes, [&](std::size_t index) {
    const int gene = static_cast<int>(index);
    const std::vector<int> earlier = std::move(pools[gene].members);
    Pool& pool = pools[gene];
    pool.members = {gene};
    for (const int snp : problem.given[gene]) pool.members.push_back(genes + snp);
    pool.given = pool.size() - 1;
    const auto take = [&](const std::vector<int>& variables) {
      for (const int variable : variables) {
        if (pool.members.size() > kPoolSize + pool.given) return;
        if (problem.may_regulate(variable, gene) && !pool.find(variable))
          pool.members.push_back(variable);
      }
    };
    take(parents[gene]);
    take(residual[gene]);
    take(children[gene]);
    take(correlates_[gene]);
    take(suitors[gene]);
    for (const int child : children[gene]) take(parents[child]);
    for (const int parent : parents[gene]) {
      if (parent < genes) take(parents[parent]);
    }
    take(earlier);
    std::sort(pool.members.begin() + pool.given + 1, pool.members.end());

    const Dense rows = problem.variables.take_rows(pool.members);
    pool.gram = row_products(rows, rows, control);
    std::vector<int> places;
    for (const int parent : parents[gene]) places.push_back(pool.find(parent));
    Selector selector(pool, problem.scoring);
    selector.reset(places);
    families[gene] = selector.family();
  });
}

}  // namespace causeqtl
