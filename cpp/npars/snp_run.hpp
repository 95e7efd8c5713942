// Neighbouring SNPs laid out as the screen reads them. LD makes that cheap: a SNP with the calls of
// an earlier one is not screened again, and one that differs little lists only its differences.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernels/screen.hpp"
#include "npars/tiles.hpp"
#include "npars/triplet.hpp"

namespace causeqtl {

constexpr std::size_t kSnpsPerRun = 128;

struct RunOptions {
  bool use_ld;  // not if the screen may skip some SNPs
  // Connected triplets are counted for the SNPs that are associated with the trait, and for one in
  // so many of the others, chosen by its values. With 0, none are.
  int count_every;
};

class SnpRun {
 public:
  SnpRun() = default;
  SnpRun(Calls calls, const StandardTraits& traits, const TripletScorer& scorer,
         RunOptions options);

  const std::vector<ScreenSnp>& snps() const { return snps_; }
  // The rows of `calls` that a screened SNP stands for: the first, and each one's next or -1.
  int first_copy(std::size_t snp) const { return rows_[snp]; }
  int next_copy(int row) const { return next_[row]; }

 private:
  std::vector<ScreenSnp> snps_;
  std::vector<int> rows_, next_;
  std::vector<TraitTerms<float>> terms_;
  std::vector<std::uint32_t> samples_;
  std::vector<float> signs_;
};

}  // namespace causeqtl
