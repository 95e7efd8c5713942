#include "regulatory/sml_solver.hpp"

#include <algorithm>
#include <cmath>

namespace causeqtl {
namespace {

constexpr double kRounding = 1e-15;  // what a removed edge leaves behind in the total effects
constexpr int kPassesPerRow = 50;

// One coefficient x, with everything else fixed: the objective is
//   curvature x^2 / 2 - pull x + limit |x| - ln|intercept - slope x|.
struct Coordinate {
  double curvature, pull, limit, intercept, slope;

  double objective(double x) const {
    return (curvature * x / 2 - pull) * x + limit * std::abs(x) -
           std::log(std::abs(intercept - slope * x));
  }

  double best(double current) const {
    if (slope == 0) return std::copysign(std::max(std::abs(pull) - limit, 0.0), pull) / curvature;
    double best_x = 0, lowest = objective(0);
    for (const double sign : {1.0, -1.0}) {
      // Stationary points solve (curvature x - p)(intercept - slope x) + slope = 0.
      const double p = pull - sign * limit;
      const double a = curvature * slope, b = curvature * intercept + p * slope;
      const double c = p * intercept - slope;
      const double q = (b + std::copysign(std::sqrt(b * b - 4 * a * c), b)) / 2;
      for (const double x : {c / q, q / a}) {
        if (!(x * sign > 0)) continue;
        const double value = objective(x);
        if (value < lowest) best_x = x, lowest = value;
      }
    }
    return std::isfinite(lowest) ? best_x : current;
  }
};

}  // namespace

SmlProblem::SmlProblem(const Split& split, const SnpLists& eqtls, const Dense& start,
                       const std::vector<double>& variances, const Control& control)
    : split_(split), start_(start), variances_(variances), eqtls_(variances.size()) {
  for (int gene = 0; gene < genes(); ++gene) {
    control.stop_if_cancelled();
    const GeneRegression& regression = regressions_.emplace_back(split, gene, eqtls[gene]);
    Eqtls& own = eqtls_[gene];
    std::vector<double> products;
    for (int snp = genes(); snp < static_cast<int>(regression.size()); ++snp) {
      products.clear();
      for (const int other : own.variables) products.push_back(regression.entry(snp, other));
      if (own.gram.append(products.data(), regression.entry(snp, snp), 1e-9)) {
        own.variables.push_back(snp);
      }
    }
    own.whitened = Dense(own.variables.size(), genes());
    products.resize(own.variables.size());
    for (int j = 0; j < genes(); ++j) {
      for (std::size_t k = 0; k < products.size(); ++k) {
        products[k] = regression.entry(own.variables[k], j);
      }
      own.gram.forward(products.data());
      for (std::size_t k = 0; k < products.size(); ++k) own.whitened[k][j] = products[k];
    }
  }
}

double SmlProblem::weight(int gene, int source) const { return 1 / std::abs(start_[gene][source]); }

double SmlProblem::entry(int gene, int i, int j) const {
  const Dense& whitened = eqtls_[gene].whitened;
  double covariance = split_.gene_gram[i][j];
  for (std::size_t k = 0; k < whitened.rows(); ++k) covariance -= whitened[k][i] * whitened[k][j];
  return covariance / variances_[gene];
}

void SmlProblem::descent(int gene, const Terms& row, double* out) const {
  const double precision = 1 / variances_[gene];
  std::fill_n(out, genes(), 0.0);
  add_scaled(out, precision, split_.gene_gram[gene], genes());
  for (const auto& [j, value] : row)
    add_scaled(out, -value * precision, split_.gene_gram[j], genes());
  const Dense& whitened = eqtls_[gene].whitened;
  for (std::size_t k = 0; k < whitened.rows(); ++k) {
    double left = whitened[k][gene];
    for (const auto& [j, value] : row) left -= value * whitened[k][j];
    add_scaled(out, -left * precision, whitened[k], genes());
  }
}

Terms SmlProblem::with_eqtl_effects(int gene, const Terms& row) const {
  const Eqtls& own = eqtls_[gene];
  std::vector<double> effects;
  for (std::size_t k = 0; k < own.variables.size(); ++k) {
    double& left = effects.emplace_back(own.whitened[k][gene]);
    for (const auto& [j, value] : row) left -= value * own.whitened[k][j];
  }
  own.gram.backward(effects.data());
  Terms terms = row;
  for (std::size_t k = 0; k < effects.size(); ++k) terms.push_back({own.variables[k], effects[k]});
  return terms;
}

SmlSolver::SmlSolver(const SmlProblem& problem, double tolerance, Control& control)
    : problem_(problem),
      tolerance_(tolerance),
      control_(control),
      rows_(problem.genes()),
      effects_(problem.genes(), problem.genes()) {
  for (int gene = 0; gene < problem.genes(); ++gene) effects_[gene][gene] = 1;
}

double SmlSolver::entry_penalty() const {
  double highest = 0;
  for (int gene = 0; gene < problem_.genes(); ++gene) {
    for (int j = 0; j < problem_.genes(); ++j) {
      highest =
          std::max(highest, std::abs(problem_.entry(gene, gene, j)) / problem_.weight(gene, j));
    }
  }
  return highest;
}

// Appends the zero coefficients that break the optimality conditions.
void SmlSolver::admit(int gene, double penalty, Terms& row) const {
  std::vector<double> descent(problem_.genes());
  problem_.descent(gene, row, descent.data());
  add_scaled(descent.data(), -1, effects_[gene], descent.size());
  for (const Term& term : row) descent[term.variable] = 0;
  for (int j = 0; j < problem_.genes(); ++j) {
    if (std::abs(descent[j]) > penalty * problem_.weight(gene, j) * (1 + 1e-9) &&
        problem_.entry(gene, j, j) * problem_.variance(gene) > 1e-9) {
      row.push_back({j, 0});
    }
  }
}

// The determinant is linear in a row, with cofactors that the row itself does not affect. So the
// row is solved on its own, and the inverse is updated once afterwards.
double SmlSolver::update_row(int gene, double penalty, bool screen) {
  Terms& row = rows_[gene];
  if (screen) admit(gene, penalty, row);
  const std::size_t size = row.size();
  Terms change = row;
  std::vector<double> gram(size * size), descent(size);
  for (std::size_t a = 0; a < size; ++a) {
    for (std::size_t b = 0; b <= a; ++b) {
      gram[a * size + b] = gram[b * size + a] =
          problem_.entry(gene, row[a].variable, row[b].variable);
    }
    descent[a] = problem_.entry(gene, gene, row[a].variable);
  }
  for (std::size_t a = 0; a < size; ++a) {
    add_scaled(descent.data(), -row[a].value, &gram[a * size], size);
  }

  double ratio = 1;  // of the determinant to what it was
  for (int pass = 0; pass < kPassesPerRow; ++pass) {
    double largest = 0;
    for (std::size_t a = 0; a < size; ++a) {
      auto& [source, value] = row[a];
      const double curvature = gram[a * size + a], slope = effects_[gene][source];
      const Coordinate coordinate{curvature, descent[a] + curvature * value,
                                  penalty * problem_.weight(gene, source), ratio + slope * value,
                                  slope};
      const double best = coordinate.best(value), step = best - value;
      const double gain = curvature * step * step;
      if (step == 0 || (best != 0 && gain < tolerance_ / 100)) continue;
      add_scaled(descent.data(), -step, &gram[a * size], size);
      ratio -= slope * step;
      value = best;
      largest = std::max(largest, gain);
    }
    if (largest < tolerance_ / 10) break;
  }

  double largest = 0;
  for (std::size_t a = 0; a < size; ++a) {
    change[a].value = row[a].value - change[a].value;
    largest = std::max(largest, gram[a * size + a] * change[a].value * change[a].value);
  }
  if (largest > 0) update_inverse(gene, change, ratio);
  row.erase(std::remove_if(row.begin(), row.end(), [](const Term& t) { return t.value == 0; }),
            row.end());
  return largest;
}

// Sherman-Morrison. Only genes upstream of the changed sources gain any effect.
void SmlSolver::update_inverse(int gene, const Terms& change, double determinant_ratio) {
  const std::vector<double> downstream(effects_[gene], effects_[gene] + problem_.genes());
  std::vector<int> reached;
  for (int j = 0; j < problem_.genes(); ++j) {
    if (std::abs(downstream[j]) > kRounding) reached.push_back(j);
  }
  for (int origin = 0; origin < problem_.genes(); ++origin) {
    double* effects = effects_[origin];
    double factor = 0;
    for (const auto& [source, step] : change) factor += step * effects[source];
    if (std::abs(factor) < kRounding) continue;
    factor /= determinant_ratio;
    if (4 * reached.size() > downstream.size()) {
      add_scaled(effects, factor, downstream.data(), downstream.size());
    } else {
      for (const int j : reached) effects[j] += factor * downstream[j];
    }
  }
  log_determinant_ += std::log(std::abs(determinant_ratio));
}

double SmlSolver::sweep(double penalty, bool screen) {
  double largest = 0;
  for (int gene = 0; gene < problem_.genes(); ++gene) {
    control_.stop_if_cancelled();
    largest = std::max(largest, update_row(gene, penalty, screen));
  }
  return largest;
}

bool SmlSolver::settle(double penalty, int& sweeps_left) {
  while (sweeps_left-- > 0) {
    if (sweep(penalty, false) < tolerance_) return true;
  }
  control_.count_unconverged();
  return false;
}

void SmlSolver::solve(double penalty) {
  int sweeps_left = control_.most_sweeps();
  while (sweep(penalty, true) >= tolerance_ && settle(penalty, --sweeps_left)) {
  }
}

SmlSolver SmlSolver::refitted() const {
  SmlSolver copy = *this;
  int sweeps_left = control_.most_sweeps();
  copy.settle(0, sweeps_left);
  return copy;
}

}  // namespace causeqtl
