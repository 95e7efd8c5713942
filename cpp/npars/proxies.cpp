#include "npars/proxies.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "npars/moments.hpp"
#include "score/deal.hpp"
#include "search/exact.hpp"

namespace causeqtl {

bool is_proxy(const NparsData& data, int snp, int lead, int gene, double r2,
              const Control& control) {
  const CallBlock leading = data.calls[lead], own = data.calls[snp];
  if (squared_correlation(leading.data(), own.data(), data.samples()) >= r2) return true;

  const auto moments =
      moments_by_cell<16>(data.residuals.genes[gene], data.residuals.trait, data.samples(),
                          [&](std::size_t i) { return 4 * leading[i] + own[i]; });
  std::vector<Moments> occupied;
  std::vector<int> codes[2];
  int code_of[2][3] = {{-1, -1, -1}, {-1, -1, -1}}, levels[2] = {};
  Moments all{};
  for (const int index : {0, 1, 2, 4, 5, 6, 8, 9, 10}) {
    const Moments& cell = moments[index];
    if (cell.count_and_product[0] == 0) continue;
    occupied.push_back(cell);
    all += cell;
    for (const int node : {0, 1}) {
      int& code = code_of[node][node ? index % 4 : index / 4];
      codes[node].push_back(code = code < 0 ? levels[node]++ : code);
    }
  }
  const double n = all.count_and_product[0];
  if (n < kFewestCompleteSamples) return false;
  const Pair mean = all.sums / n, variance = all.squares / n - mean * mean;
  for (const int node : {0, 1}) {
    if (!(variance[node] * n > kConstant * all.squares[node])) return false;
  }

  const Pair scale{1 / std::sqrt(variance[0]), 1 / std::sqrt(variance[1])};
  MixedTable table(occupied.size());
  for (const int node : {0, 1}) table.add_discrete(std::move(codes[node]), levels[node]);
  Cells cells{2, table.configurations(), {}, {}};
  for (const Moments& cell : occupied) {
    const double count = cell.count_and_product[0];
    const Pair centred = cell.sums - count * mean, sums = centred * scale;
    const Pair squares = (cell.squares - mean * (cell.sums + centred)) * scale * scale;
    const double product =
        cell.count_and_product[1] - mean[0] * cell.sums[1] - mean[1] * centred[0];
    cells.first_sample.push_back(cells.count());
    cells.moments.insert(cells.moments.end(), {count, sums[0], sums[1], squares[0],
                                               product * scale[0] * scale[1], squares[1]});
  }
  const Prior prior = npars_prior(table.configurations());
  const ExactSearch search(
      all_set_scores(table, cells, static_cast<std::size_t>(n), prior, control),
      {{0, 0, 15, 15}, Graph(4)}, 3, control);
  return rounded(search.supports()[1]) <= 0;
}

}  // namespace causeqtl
