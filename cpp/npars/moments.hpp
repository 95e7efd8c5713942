// Sums of a gene and the trait over the samples of each of some cells.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>

namespace causeqtl {

// The gene comes first in each pair, and the trait second.
typedef double Pair __attribute__((vector_size(16)));

struct Moments {
  Pair sums, squares, count_and_product;

  void operator+=(const Moments& other) {
    sums += other.sums, squares += other.squares, count_and_product += other.count_and_product;
  }
};

// A sample in which the gene is missing goes to the last cell.
template <int kCells, class Cell>
std::array<Moments, kCells> moments_by_cell(const double* gene, const double* trait,
                                            std::size_t samples, const Cell& cell_of) {
  // Neighbouring samples are summed apart, so that none waits for the one before.
  constexpr std::size_t kApart = kCells > 4 ? 2 : 4;
  std::array<Moments, kCells> parts[kApart] = {};
  const auto add = [&](std::size_t part, std::size_t i) {
    const Pair pair{gene[i], trait[i]};
    parts[part][cell_of(i) | (std::isnan(gene[i]) ? kCells - 1 : 0)] +=
        {pair, pair * pair, Pair{1, gene[i] * trait[i]}};
  };
  std::size_t i = 0;
  for (; i + kApart <= samples; i += kApart) {
    for (std::size_t part = 0; part < kApart; ++part) add(part, i + part);
  }
  for (; i < samples; ++i) add(0, i);
  for (std::size_t part = 1; part < kApart; ++part) {
    for (int cell = 0; cell < kCells; ++cell) parts[0][cell] += parts[part][cell];
  }
  return parts[0];
}

}  // namespace causeqtl
