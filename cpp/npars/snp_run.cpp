#include "npars/snp_run.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <utility>

#include "common/vector_path.hpp"

namespace causeqtl {
namespace {

constexpr std::uint32_t kMostRoundings = 192;
constexpr float kStrongSnp =
    -2;  // a log Bayes factor; few SNPs have it, but many connected triplets

// How often a sum of so many samples is rounded, on the way from any of them.
std::uint32_t roundings_of(std::uint32_t count) {
  std::uint32_t halvings = 0;
  for (; count > kLongestRun; count = (count + 1) / 2) ++halvings;
  return halvings + count;
}

// With g the relative error of a sum, the entries of the classes' posterior matrices are off by at
// most 5 g n in all. That moves `full` by at most 5 g n trace / determinant and a single link by
// half as much, and the evidence holds at most `full` and two links. The 24 spare roundings cover
// the conversion to float and the arithmetic after the sums.
float error_scale(std::uint32_t roundings, std::size_t samples) {
  return 10 * 0x1p-24f * static_cast<float>((24 + roundings) * samples);
}

// A row of bits for each of the three genotypes, and one for the missing calls.
void pack(const std::int8_t* calls, std::size_t samples, std::size_t words, std::uint64_t* masks) {
  constexpr std::uint64_t kLowBits = 0x0101010101010101, kGather = 0x0102040810204080;
  for (std::size_t word = 0; word < words; ++word) {
    const std::size_t count = std::min<std::size_t>(64, samples - 64 * word);
    std::uint64_t octets[8] = {}, low = 0, high = 0;
    std::memcpy(octets, calls + 64 * word, count);
    for (int i = 0; i < 8; ++i) {
      low |= (octets[i] & kLowBits) * kGather >> 56 << 8 * i;
      high |= (octets[i] >> 1 & kLowBits) * kGather >> 56 << 8 * i;
    }
    masks[word] = ~(low | high) & ~std::uint64_t{0} >> (64 - count);
    masks[words + word] = low & ~high;
    masks[2 * words + word] = high & ~low;
    masks[3 * words + word] = low & high;
  }
}

// The last few screened SNPs, each at its number modulo kRemembered.
struct Recent {
  Recent(std::size_t words, std::size_t traits)
      : listed(2 * kRemembered * words), missing(kRemembered * words), sums(kRemembered * traits) {}

  struct Moments {
    double count[3], sum[3], square[3];  // of the second class, the third and the missing calls
  };
  std::vector<std::uint64_t> listed, missing;
  std::vector<Moments> sums;
  std::uint8_t genotypes[2 * kRemembered];  // of the listed classes
  std::uint32_t roundings[kRemembered];
  std::size_t numbers[kRemembered];
};

}  // namespace

SnpRun::SnpRun(Calls calls, const StandardTraits& traits, const TripletScorer& scorer,
               RunOptions options)
    : next_(calls.rows, -1) {
  const std::size_t n = calls.columns, words = (n + 63) / 64, trait_count = traits.given.rows;
  MismatchKernel* const mismatches = active_path().mismatches;
  Recent recent(words, trait_count);
  std::vector<std::uint64_t> masks(4 * words), none(2 * words), listed(2 * words);
  std::vector<std::array<std::ptrdiff_t, 2>> starts;  // in samples_ and signs_, while those grow
  for (std::size_t row = 0; row < calls.rows; ++row) {
    pack(calls[row], n, words, masks.data());
    const std::uint64_t* missing = &masks[3 * words];
    std::uint32_t differences[2 * kRemembered];
    const std::size_t known = options.use_ld ? std::min<std::size_t>(snps_.size(), kRemembered) : 0;
    mismatches(masks.data(), recent.listed.data(), recent.genotypes, known, words, differences);
    const std::size_t nearest =
        std::min_element(differences, differences + 2 * known) - differences;
    const std::size_t earlier = nearest / 2;
    if (known && !differences[nearest] &&
        std::equal(missing, missing + words, &recent.missing[earlier * words])) {
      const std::size_t same = recent.numbers[earlier];
      next_[row] = std::exchange(next_[rows_[same]], static_cast<int>(row));
      ++snps_[same].copies;
      continue;
    }

    // Unless differences are cheaper, the commonest class is the one left out.
    std::uint32_t sizes[2];
    constexpr std::uint8_t kWithoutFirst[] = {1, 2}, kWithoutSecond[] = {0, 2};
    mismatches(masks.data(), none.data(), kWithoutFirst, 1, words, sizes);
    std::uint8_t genotypes[2] = {1, static_cast<std::uint8_t>(sizes[0] <= sizes[1] ? 2 : 0)};
    std::uint32_t direct = std::min(sizes[0], sizes[1]);
    mismatches(masks.data(), none.data(), kWithoutSecond, 1, words, sizes);
    if (sizes[0] < direct) direct = sizes[0], genotypes[0] = 0, genotypes[1] = 2;
    const bool derived = known && 3 * differences[nearest] + 8 < 2 * direct &&
                         recent.roundings[earlier] + differences[nearest] <= kMostRoundings;
    for (int c = 0; derived && c < 2; ++c) {
      const std::uint8_t theirs = recent.genotypes[2 * earlier + c];
      genotypes[c] = nearest % 2 ? 2 - theirs : theirs;
    }

    const std::size_t place = snps_.size() % kRemembered, start = samples_.size();
    ScreenSnp snp{nullptr, nullptr, {},     static_cast<std::uint8_t>(earlier), kRemembered, 0, 0,
                  1,       0,       nullptr};
    starts.push_back({static_cast<std::ptrdiff_t>(start),
                      derived ? static_cast<std::ptrdiff_t>(signs_.size()) : -1});
    const std::size_t first_sign = signs_.size();
    std::uint32_t longest = 0;
    for (int c = 0; c < 3; ++c) {
      const std::uint64_t* own = c < 2 ? &masks[genotypes[c] * words] : missing;
      const bool changes = derived && c < 2;
      const std::uint64_t* before =
          changes ? &recent.listed[(2 * earlier + c) * words] : none.data();
      const std::size_t begin = samples_.size();
      for (std::size_t word = 0; word < words; ++word) {
        for (std::uint64_t bits = own[word] ^ before[word]; bits; bits &= bits - 1) {
          const int bit = __builtin_ctzll(bits);
          samples_.push_back(static_cast<std::uint32_t>(64 * word + bit));
          if (changes) signs_.push_back(static_cast<float>(own[word] >> bit & 1) * 2 - 1);
        }
      }
      const auto count = static_cast<std::uint32_t>(samples_.size() - begin);
      longest =
          std::max(longest, changes ? recent.roundings[earlier] + count : roundings_of(count));
      snp.ends[c] = static_cast<std::uint32_t>(samples_.size() - start);
      if (c < 2) std::copy_n(own, words, &listed[c * words]);
    }
    snp.error_scale = error_scale(longest, n);

    for (std::size_t t = 0; t < trait_count; ++t) {
      Recent::Moments own = derived ? recent.sums[earlier * trait_count + t] : Recent::Moments{};
      own.count[2] = own.sum[2] = own.square[2] = 0;
      // A standardised trait sums to 0, and its squares to n.
      double count = static_cast<double>(n), sum = 0, square = count;
      for (std::uint32_t c = 0, i = 0; c < 3; ++c) {
        double members = 0, plain = 0, squared = 0;
        for (; i < snp.ends[c]; ++i) {
          const double sign = derived && c < 2 ? signs_[first_sign + i] : 1;
          const double d = traits[t][samples_[start + i]];
          members += sign, plain += sign * d, squared += sign * d * d;
        }
        count -= own.count[c] += members, sum -= own.sum[c] += plain;
        square -= own.square[c] += squared;
      }
      recent.sums[place * trait_count + t] = own;
      terms_.push_back(scorer.screen_terms({count, own.count[0], own.count[1]},
                                           {sum, own.sum[0], own.sum[1]},
                                           {square, own.square[0], own.square[1]}));
      // Digits that are as good as random, and the same however the classes are arranged.
      const double mark = sum * sum + own.sum[0] * own.sum[0] + own.sum[1] * own.sum[1];
      const bool strong = terms_.back().snp_trait > kStrongSnp;
      snp.strong |= strong << t;
      if (options.count_every &&
          (strong || static_cast<std::int64_t>(mark * 1e4) % options.count_every == 0))
        snp.counted |= 1 << t;
    }

    if (derived) snps_[recent.numbers[earlier]].place = static_cast<std::uint8_t>(earlier);
    std::copy(listed.begin(), listed.end(), &recent.listed[2 * place * words]);
    std::copy_n(missing, words, &recent.missing[place * words]);
    std::copy_n(genotypes, 2, &recent.genotypes[2 * place]);
    recent.roundings[place] = longest, recent.numbers[place] = snps_.size();
    snps_.push_back(snp);
    rows_.push_back(static_cast<int>(row));
  }
  for (std::size_t i = 0; i < snps_.size(); ++i) {
    snps_[i].samples = samples_.data() + starts[i][0];
    // Not null even if the list is empty.
    static const float kNoSign = 0;
    if (starts[i][1] >= 0)
      snps_[i].signs = signs_.empty() ? &kNoSign : signs_.data() + starts[i][1];
    snps_[i].traits = &terms_[i * trait_count];
  }
}

}  // namespace causeqtl
