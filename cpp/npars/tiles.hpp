// Genes and traits laid out as the screen reads them.
#pragma once

#include <cstddef>
#include <vector>

#include "common/control.hpp"
#include "kernels/screen.hpp"
#include "npars/data.hpp"

namespace causeqtl {

struct alignas(64) FloatLine {
  float values[16];
};

// With mean 0 and variance 1.
struct StandardTraits {
  explicit StandardTraits(MatrixView<const double> traits);
  const double* operator[](std::size_t trait) const { return exact.data() + trait * given.columns; }

  MatrixView<const double> given;
  std::vector<double> exact;
  std::vector<float> rounded;
};

// Genes with missing values share tiles, so that the others keep the faster arithmetic.
class GeneTiles {
 public:
  GeneTiles(Measurements measurements, const std::vector<int>& genes, std::size_t width,
            const Control& control);

  std::size_t count() const { return tiles_.size(); }
  const ScreenTile& operator[](std::size_t tile) const { return tiles_[tile].view; }
  // Positions in the constructor's `genes`, one a lane; -1 for padding.
  const int* genes(std::size_t tile) const { return lanes_.data() + tile * width_; }
  std::size_t lane(int gene) const { return places_[gene] % width_; }

  std::vector<float> totals(std::size_t tile, const StandardTraits& traits) const;  // of ScreenTask

 private:
  struct Tile {
    std::vector<FloatLine> storage;
    std::vector<float> own_totals;  // e, e e, and how many are present
    ScreenTile view;
  };

  std::size_t width_;
  std::vector<int> lanes_;
  std::vector<std::size_t> places_;
  std::vector<Tile> tiles_;
};

}  // namespace causeqtl
