#include "prepare/calls.hpp"

#include <algorithm>

namespace causeqtl {

void count_calls(Calls calls, MatrixView<int> counts) {
  for (std::size_t snp = 0; snp < calls.rows; ++snp) {
    const std::int8_t* row = calls[snp];
    int zeros = 0, ones = 0, twos = 0;
    for (std::size_t i = 0; i < calls.columns; ++i) {
      zeros += row[i] == 0, ones += row[i] == 1, twos += row[i] == 2;
    }
    counts[snp][0] = zeros, counts[snp][1] = ones, counts[snp][2] = twos;
  }
}

double squared_correlation(Calls calls, std::size_t first, std::size_t second) {
  const std::int8_t *a = calls[first], *b = calls[second];
  int n = 0, sum_a = 0, sum_b = 0, aa = 0, bb = 0, ab = 0;
  for (std::size_t i = 0; i < calls.columns; ++i) {
    const std::int8_t both = (a[i] != kMissingCall) & (b[i] != kMissingCall);
    const std::int8_t x = a[i] & -both, y = b[i] & -both;
    n += both, sum_a += x, sum_b += y, aa += x * x, bb += y * y, ab += x * y;
  }
  const auto scatter = [&](double product, double x, double y) { return n * product - x * y; };
  const double shared = scatter(ab, sum_a, sum_b);
  return shared == 0 ? 0
                     : shared * shared / (scatter(aa, sum_a, sum_a) * scatter(bb, sum_b, sum_b));
}

std::vector<int> assign_loci(Calls calls, const std::vector<int>& snps, double r2) {
  std::vector<int> leads, loci;
  for (const int snp : snps) {
    const auto found = std::find_if(leads.begin(), leads.end(), [&](int lead) {
      return squared_correlation(calls, snp, lead) >= r2;
    });
    loci.push_back(found == leads.end() ? leads.emplace_back(snp) : *found);
  }
  return loci;
}

}  // namespace causeqtl
