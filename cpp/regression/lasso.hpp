// Minimises  b' G b / 2 - c' b + penalty * sum of weight_j |b_j|  by coordinate descent.
#pragma once

#include <cstddef>
#include <limits>
#include <vector>

#include "common/cholesky.hpp"
#include "common/control.hpp"

namespace causeqtl {

constexpr double kExcluded = std::numeric_limits<double>::infinity();  // as a weight

struct Term {
  int variable;
  double value;
};
using Terms = std::vector<Term>;  // a sparse vector

// G and c. Only the entries that the solver asks for need ever exist.
class Quadratic {
 public:
  virtual ~Quadratic() = default;
  virtual std::size_t size() const = 0;
  virtual double entry(int i, int j) const = 0;
  // c - G b
  virtual void descent(const Terms& coefficients, double* out) const = 0;
};

// Keeps its solution from one call to the next, so a falling penalty gives a warm-started path.
class Lasso {
 public:
  Lasso(const Quadratic& problem, std::vector<double> weights, Control& control);

  // The lowest penalty at which every penalised variable is zero. Call it before `solve`.
  double entry_penalty();
  void set_weights(std::vector<double> weights);
  // Counts a failure to converge in the Control.
  void solve(double penalty);
  Terms coefficients() const;

 private:
  bool admit(double penalty);
  bool descend(double penalty, int& sweeps_left);
  void move(std::size_t member, double value);
  bool newton_step(double penalty);
  double threshold(std::size_t member, double penalty) const;

  const Quadratic& problem_;
  std::vector<double> weights_;
  Control& control_;
  std::vector<double> descent_;  // of every variable
  double tolerance_ = 0, last_penalty_ = 0;

  // The working set: the variables that screening has let in.
  std::vector<int> members_;
  std::vector<char> is_member_;
  std::vector<std::vector<double>> gram_;
  std::vector<double> values_, member_descent_;
  // The last Newton step's factor, whose leading part the next can use again.
  Cholesky factor_;
  std::vector<std::size_t> factored_;
};

}  // namespace causeqtl
