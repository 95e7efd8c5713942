#include "likelihood/screening.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace causeqtl {
namespace {

constexpr std::size_t kTopGenes = 10, kTopSnps = 4, kPoolSize = 64;
constexpr std::size_t kBlock = 64, kPanelRows = 256;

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
  double floor() const { return floor_; }
  void append_to(std::vector<int>& variables) const {
    for (const auto& entry : entries_) variables.push_back(entry.second);
  }

 private:
  static constexpr double kTie = 1e-9;
  std::size_t most_;
  double floor_ = 1e-7;
  std::vector<std::pair<double, int>> entries_;
};

// The residuals of some consecutive genes, given their present parents.
Dense residuals_of(const Problem& problem, const Candidates& now, std::size_t first,
                   std::size_t count) {
  const Dense& variables = problem.variables;
  Dense residuals(count, variables.columns());
  for (std::size_t i = 0; i < count; ++i) {
    const Pool& pool = now.pools[first + i];
    const std::vector<int>& parents = now.families[first + i].parents;
    std::copy_n(variables[first + i], variables.columns(), residuals[i]);
    if (pool.gram.rows() == 0) continue;
    Selector selector(pool, problem.scoring);
    selector.reset(parents);
    const std::vector<Estimate> estimates = selector.estimates();
    for (std::size_t k = 0; k < parents.size(); ++k) {
      add_scaled(residuals[i], -estimates[k].weight, variables[pool.members[parents[k]]],
                 variables.columns());
    }
  }
  return residuals;
}

// The variables from `first` to `end`, in panels of kPanelRows.
std::vector<Panel> panels_of(const Dense& variables, std::size_t first, std::size_t end) {
  std::vector<Panel> panels;
  for (; first < end; first += kPanelRows) {
    FixedRows rows(std::min(kPanelRows, end - first), variables.columns());
    for (std::size_t row = 0; row < rows.rows(); ++row) rows.set(row, variables[first + row]);
    panels.emplace_back(rows, 0, rows.rows());
  }
  return panels;
}

// Some consecutive genes, in search of the variables that correlate most with their residuals.
// Products in fixed point rule out nearly all, and the rest are worked out exactly.
class Seekers {
 public:
  Seekers(const Problem& problem, std::size_t first_gene, Dense residuals)
      : problem_(problem),
        first_gene_(first_gene),
        residuals_(std::move(residuals)),
        probes_(residuals_.rows(), residuals_.columns()),
        // Each of two rows of unit length is rounded by at most half a step in every sample.
        rounding_(1.01 * std::sqrt(residuals_.columns()) / kFixedOne) {
    for (std::size_t i = 0; i < probes_.rows(); ++i)
      lengths_.push_back(std::max(probes_.set(i, residuals_[i]), 1e-12));
  }

  // The panels start at `first_variable`. Only those that reach into their rows `span` are read.
  std::vector<Top> best(std::size_t most, const std::vector<Panel>& panels, int first_variable,
                        SnpRange span, const Control& control) const {
    std::vector<Top> tops(probes_.rows(), Top(most));
    std::vector<std::int32_t> floors(probes_.rows());
    const std::size_t end = span.second;
    for (std::size_t panel = span.first / kPanelRows; panel * kPanelRows < end; ++panel) {
      control.stop_if_cancelled();
      const auto offer = [&](std::size_t i, std::size_t row, std::int32_t product) {
        const int variable = first_variable + static_cast<int>(panel * kPanelRows + row);
        const int gene = static_cast<int>(first_gene_ + i);
        if (std::abs(product) <= floors[i] || !problem_.may_regulate(variable, gene)) return;
        tops[i].offer(std::abs(problem_.variables.row_times(variable, residuals_[i])), variable);
        const double least = std::clamp(tops[i].floor() / lengths_[i] - rounding_, 0.0, 1.0);
        floors[i] = static_cast<std::int32_t>(least * kFixedProduct);
      };
      panels[panel].search(probes_, 0, probes_.rows(), floors.data(), offer);
    }
    return tops;
  }

 private:
  const Problem& problem_;
  std::size_t first_gene_;
  Dense residuals_;
  FixedRows probes_;
  std::vector<double> lengths_;
  double rounding_;
};

}  // namespace

Candidates::Candidates(const Problem& problem)
    : pools(problem.genes),
      families(problem.genes),
      gene_panels_(panels_of(problem.variables, 0, problem.genes)),
      snp_panels_(panels_of(problem.variables, problem.genes, problem.variables.rows())) {}

std::vector<std::vector<int>> Candidates::residual_correlates(const Problem& problem,
                                                              const Control& control) const {
  const std::size_t genes = problem.genes;
  std::vector<std::vector<int>> found(genes);
  parallel_for(control, (genes + kBlock - 1) / kBlock, [&](std::size_t block) {
    const std::size_t first = block * kBlock, count = std::min(kBlock, genes - first);
    SnpRange span{static_cast<int>(problem.variables.rows()), 0};
    for (std::size_t gene = first; gene < first + count; ++gene) {
      const SnpRange range = problem.ranges[gene];
      if (range.first < range.second)
        span = {std::min(span.first, range.first), std::max(span.second, range.second)};
    }
    const Seekers seekers(problem, first, residuals_of(problem, *this, first, count));
    const auto of_genes = seekers.best(kTopGenes, gene_panels_, 0, {0, problem.genes}, control);
    const auto of_snps = seekers.best(kTopSnps, snp_panels_, problem.genes, span, control);
    for (std::size_t i = 0; i < count; ++i) {
      of_genes[i].append_to(found[first + i]);
      of_snps[i].append_to(found[first + i]);
    }
  });
  return found;
}

void Candidates::start_from(const Problem& problem, const ParentLists& parents,
                            const Control& control) {
  parallel_for(control, problem.genes, [&](std::size_t gene) {
    fill_pool(problem, static_cast<int>(gene), parents[gene], {}, control);
  });
}

void Candidates::fill_pool(const Problem& problem, int gene, const std::vector<int>& parents,
                           const std::vector<const std::vector<int>*>& further,
                           const Control& control) {
  Pool& pool = pools[gene];
  pool.members = {gene};
  for (const int snp : problem.given[gene]) pool.members.push_back(problem.genes + snp);
  pool.given = pool.size() - 1;
  const auto take = [&](const std::vector<int>& variables) {
    for (const int variable : variables) {
      if (pool.members.size() > kPoolSize + pool.given) return;
      if (problem.may_regulate(variable, gene) && !pool.find(variable))
        pool.members.push_back(variable);
    }
  };
  take(parents);
  for (const std::vector<int>* variables : further) take(*variables);
  std::sort(pool.members.begin() + pool.given + 1, pool.members.end());

  const Dense rows = problem.variables.take_rows(pool.members);
  pool.gram = row_products(rows, rows, control);
  std::vector<int> places;
  for (const int parent : parents) places.push_back(pool.find(parent));
  Selector selector(pool, problem.scoring);
  selector.reset(places);
  families[gene] = selector.family();
}

void Candidates::renew(const Problem& problem, const Control& control) {
  const std::vector<std::vector<int>> residual = residual_correlates(problem, control);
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
    std::vector<const std::vector<int>*> further{&residual[gene], &children[gene],
                                                 &correlates_[gene], &suitors[gene]};
    for (const int child : children[gene]) further.push_back(&parents[child]);
    for (const int parent : parents[gene]) {
      if (parent < genes) further.push_back(&parents[parent]);
    }
    further.push_back(&earlier);
    fill_pool(problem, gene, parents[gene], further, control);
  });
}

}  // namespace causeqtl
