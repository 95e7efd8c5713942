#include "npars/triplet.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "npars/data.hpp"
#include "npars/moments.hpp"
#include "score/deal.hpp"
#include "score/special.hpp"

namespace causeqtl {
namespace {

double logarithm(double x) { return std::log(x); }
double larger(double a, double b) { return std::max(a, b); }
double smaller(double a, double b) { return std::min(a, b); }

}  // namespace
}  // namespace causeqtl

#include "kernels/triplet_math.hpp"

namespace causeqtl {
namespace {

constexpr double kOffsetPerValue = 1.4189385332046727;  // ln(2 pi e) / 2

double look_up(const double* table, double position) { return table[static_cast<int>(position)]; }

struct TabledConstants {
  CountConstants<double> operator()(const TraitTerms<double>& d, double n) const {
    double single[3], pair[3];
    for (int c = 0; c < 3; ++c) {
      single[c] = look_up(tables.class_single, d.count[c]);
      pair[c] = look_up(tables.class_pair, d.count[c]);
    }
    return {total(single), total(pair), look_up(tables.pooled_single, 4 * n + d.levels),
            look_up(tables.pooled_pair, 4 * n + d.levels)};
  }
  CountTables<double> tables;
};

template <class Real>
CountTables<Real> lay_out(const Real* storage, std::size_t samples) {
  const std::size_t size = samples + 1;
  return {storage, storage + size, storage + 2 * size, storage + 6 * size};
}

// A cell's score, were its posterior matrix `spread` times the identity.
double table_entry(double weight, double scale, double m, int dimension, double spread) {
  return cell_constant(weight, scale, m, dimension) + kOffsetPerValue * m * dimension -
         (weight + dimension - 1 + m) / 2 * dimension * std::log(spread / scale);
}

}  // namespace

std::array<double, kStructureCount> Triplet::gains() const {
  return {0,
          snp_gene,
          snp_trait,
          gene_trait,
          snp_trait + gene_trait,
          full - snp_gene,
          snp_gene + snp_trait,
          full - snp_trait,
          snp_gene + gene_trait,
          full};
}

Structure Triplet::best_connected() const {
  const auto gain = gains();
  int best = kReactive;
  for (int structure = kReactive + 1; structure < kStructureCount; ++structure) {
    if (rounded(gain[structure] - gain[best]) > 0) best = structure;
  }
  return static_cast<Structure>(best);
}

double Triplet::null_score() const {
  switch (best_connected()) {
    case kReactive:
      return empty_score + gene_trait;
    case kConvergePhenotype:
      return empty_score;
    case kConvergeGene:
      return score();
    default:
      return empty_score + snp_gene;
  }
}

double Triplet::evidence() const {
  return rounded(triplet_evidence(snp_gene, snp_trait, gene_trait, full));
}

double Triplet::snp_cut_cost() const { return rounded(gain() - std::max(gene_trait, 0.0)); }

TripletScorer::TripletScorer(std::size_t samples) : samples_(samples), tables_(10 * (samples + 1)) {
  const CountTables<double> layout = tables();
  const auto entry = [&](const double* table, std::size_t position) -> double& {
    return tables_[table - tables_.data() + position];
  };
  for (std::size_t count = 0; count <= samples; ++count) {
    const double m = static_cast<double>(count);
    entry(layout.class_single, count) = table_entry(2, 1, m, 1, m + 2);
    entry(layout.class_pair, count) = table_entry(2, 1, m, 2, m + 2);
    for (int k = 2; k <= 3; ++k) {
      entry(layout.pooled_single, 4 * count + k) = table_entry(2 * k, k, m, 1, m + k);
      entry(layout.pooled_pair, 4 * count + k) = table_entry(2 * k, k, m, 2, m + k);
    }
  }
  screen_tables_.assign(tables_.begin(), tables_.end());
}

CountTables<double> TripletScorer::tables() const { return lay_out(tables_.data(), samples_); }

CountTables<float> TripletScorer::screen_tables() const {
  return lay_out(screen_tables_.data(), samples_);
}

std::optional<Triplet> TripletScorer::score(const std::int8_t* calls, const double* gene,
                                            const double* trait) const {
  const auto moments =
      moments_by_cell<4>(gene, trait, samples_, [&](std::size_t i) { return calls[i]; });
  double plain[3], square[3], with_trait[3], count[3], trait_sum[3], trait_square[3];
  for (int c = 0; c < 3; ++c) {
    const Moments& m = moments[c];
    plain[c] = m.sums[0], square[c] = m.squares[0], with_trait[c] = m.count_and_product[1];
    count[c] = m.count_and_product[0], trait_sum[c] = m.sums[1], trait_square[c] = m.squares[1];
  }
  const double n = total(count);
  if (n < kFewestCompleteSamples) return std::nullopt;
  const auto d = trait_terms(count, trait_sum, trait_square, TabledConstants{tables()});
  if (d.levels < 2 || !(d.variance * n > kConstant * total(trait_square))) return std::nullopt;
  const auto e = gene_terms<false>(plain, square, d);
  if (!(e.variance * n > kConstant * total(square))) return std::nullopt;
  const auto pair = pair_terms<false>(e, with_trait, d);

  double smallest = n, class_terms[3];
  for (int c = 0; c < 3; ++c) {
    if (count[c] > 0) smallest = std::min(smallest, count[c]);
    class_terms[c] = log_rising(2, count[c]);
  }
  const double standard_normal =
      look_up(tables().pooled_single, 4 * n + d.levels) - kOffsetPerValue * n;
  const double empty_score = total(class_terms) - log_rising(2 * d.levels, n) +
                             2 * standard_normal -
                             n / 2 * (std::log(e.variance) + std::log(d.variance));
  return Triplet{static_cast<int>(n),
                 static_cast<int>(smallest),
                 empty_score,
                 e.snp_gene,
                 d.snp_trait,
                 gene_trait_factor(pair.product, e.inverse_variance, d),
                 pair.full};
}

TraitTerms<float> TripletScorer::screen_terms(const double (&count)[3], const double (&sum)[3],
                                              const double (&square)[3]) const {
  const TraitTerms<double> exact = trait_terms(count, sum, square, TabledConstants{tables()});
  constexpr std::size_t kFields = sizeof exact / sizeof(double);
  std::array<double, kFields> wide;
  std::array<float, kFields> narrow;
  TraitTerms<float> terms;
  std::memcpy(wide.data(), &exact, sizeof exact);
  std::copy(wide.begin(), wide.end(), narrow.begin());
  std::memcpy(&terms, narrow.data(), sizeof terms);
  return terms;
}

}  // namespace causeqtl
