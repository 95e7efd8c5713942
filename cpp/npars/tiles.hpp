// Genes and SNPs laid out as the screen reads them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "common/control.hpp"
#include "kernels/screen.hpp"
#include "npars/data.hpp"
#include "npars/triplet.hpp"

namespace causeqtl {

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

  MatrixView<const double> traits() const {
    return {traits_.data(), trait_count_, traits_.size() / trait_count_};
  }
  const float* screen_traits() const { return screen_traits_.data(); }

 private:
  struct alignas(64) CacheLine {
    float values[16];
  };
  struct Tile {
    std::vector<CacheLine> storage;
    ScreenTile view;
  };

  std::size_t width_, trait_count_;
  std::vector<double> traits_;
  std::vector<float> screen_traits_;
  std::vector<int> lanes_;
  std::vector<std::size_t> places_;
  std::vector<Tile> tiles_;
};

class SnpBlock {
 public:
  SnpBlock(Calls calls, MatrixView<const double> standardised_traits, const TripletScorer& scorer,
           const Control& control);

  const ScreenSnp* snps() const { return snps_.data(); }

 private:
  std::vector<ScreenSnp> snps_;
  std::vector<TraitTerms<float>> terms_;
  std::vector<std::vector<std::uint32_t>> samples_;
};

}  // namespace causeqtl
