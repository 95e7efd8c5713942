// One gene's choice of parents, on the Gram matrix of its candidates.
//
// With the other genes' weights fixed, det(I - B) is linear in this gene's: 1 - sum b[j] T[j],
// where T[j] is this gene's total effect on j. The best log likelihood of a set of parents is then
// (n / 2) ln(a' S^-1 a), with S the Gram matrix of the gene and its parents, and a = (1, T).
// Without loops T is 0, and that is -(n / 2) ln RSS.
#pragma once

#include <cstddef>
#include <vector>

#include "common/dense.hpp"

namespace causeqtl {

// Smaller gains are rounding, and must not decide between equivalent networks.
constexpr double kLeastGain = 1e-6;

struct Scoring {
  double samples;  // less the covariates
  double penalty;  // for each parent
  // Two parents may be worth their penalties only together, so one is tried if it gains this much.
  double promising_gain;
  std::size_t most_parents;
};

// Variables are numbered genes first, then SNPs.
struct Pool {
  std::vector<int> members;  // the gene itself, its given eQTLs, then its candidates
  int given = 0;
  Dense gram;

  int size() const { return static_cast<int>(members.size()); }
  int find(int variable) const;  // 0 if it is no candidate
};

struct Family {
  std::vector<int> parents;  // places in the pool
  double score = 0;

  bool has(int place) const;
};

struct Estimate {
  double weight, standard_error, gain;
};

using Allowed = std::vector<char>;  // for each place in the pool

class Selector {
 public:
  // `effects` holds T for each place, or is null.
  Selector(const Pool& pool, const Scoring& scoring, const double* effects = nullptr);

  // The given eQTLs are always parents.
  void reset(const std::vector<int>& parents);
  Family family() const;

  // Whether adding this candidate gains enough to be tried; it may then displace other parents.
  bool is_promising(int place) const;
  double gain(int place) const;  // before the penalty

  void improve(const Allowed& allowed);  // forward selection, a little too far, then backward
  void polish(const Allowed& allowed);   // the same, with each parent left out in turn

  // The better of starting from nothing and from the allowed ones of `start`.
  Family select(const std::vector<int>& start, const Allowed& allowed);

  std::vector<Estimate> estimates() const;  // in the order of family().parents
  double score_of(const std::vector<int>& parents, const std::vector<double>& weights) const;

 private:
  void add(int place);
  int best_candidate(const Allowed& allowed) const;
  void drop_weak();
  void truncate(std::size_t count);
  void solve(std::vector<double>& solution, std::vector<double>& inverse) const;
  double score() const;

  const Pool& pool_;
  const Scoring& scoring_;
  const double* effects_;
  double promising_ratio_;
  std::vector<int> chosen_;      // the gene itself first
  std::vector<double> reduced_;  // L^-1 a
  double value_ = 0;             // a' S^-1 a
  // For none of the chosen, then for each more, across the whole pool: each place's variance and
  // entry of a, given those chosen; and the row of the Cholesky factor L.
  std::vector<double> levels_;
  const double* row(std::size_t k) const { return levels_.data() + (3 * k + 5) * pool_.size(); }
  const double *variance_, *target_;  // of the last level
};

}  // namespace causeqtl
