#include "prepare/call_table.hpp"

#include <algorithm>
#include <stdexcept>

#ifdef _WIN32
#include <io.h>

#include <mutex>
#else
#include <unistd.h>
#endif

namespace causeqtl {
namespace {

bool read_at(int file, void* to, std::size_t size, std::uint64_t offset) {
#ifdef _WIN32
  static std::mutex mutex;
  const std::lock_guard<std::mutex> lock(mutex);
  return _lseeki64(file, offset, SEEK_SET) >= 0 &&
         _read(file, to, static_cast<unsigned>(size)) == static_cast<int>(size);
#else
  return pread(file, to, size, static_cast<off_t>(offset)) == static_cast<ssize_t>(size);
#endif
}

}  // namespace

// Byte i holds the samples i, i + size, i + 2 size and i + 3 size, so both directions vectorise.
void pack_calls(Calls calls, MatrixView<std::uint8_t> packed) {
  const std::size_t size = packed.columns;
  for (std::size_t snp = 0; snp < calls.rows; ++snp) {
    std::uint8_t* bytes = packed[snp];
    std::fill_n(bytes, size, 0);
    for (std::size_t first = 0, shift = 0; first < calls.columns; first += size, shift += 2) {
      const std::int8_t* from = calls[snp] + first;
      for (std::size_t i = 0, end = std::min(size, calls.columns - first); i < end; ++i)
        bytes[i] |= from[i] << shift;
    }
  }
}

CallBlock CallTable::block(std::size_t first, std::size_t count) const {
  first += first_row;
  if (file < 0) return {{}, {memory + first * columns, count, columns}};
  const std::size_t size = packed_size(columns);
  std::vector<std::uint8_t> packed(count * size);
  if (!read_at(file, packed.data(), packed.size(), first * size)) {
    throw std::runtime_error("the temporary file of genotypes could not be read");
  }
  CallBlock block{std::vector<std::int8_t>(count * columns), {}};
  for (std::size_t snp = 0; snp < count; ++snp) {
    const std::uint8_t* bytes = packed.data() + snp * size;
    for (std::size_t start = 0, shift = 0; start < columns; start += size, shift += 2) {
      std::int8_t* to = block.storage.data() + snp * columns + start;
      for (std::size_t i = 0, end = std::min(size, columns - start); i < end; ++i)
        to[i] = bytes[i] >> shift & 3;
    }
  }
  block.calls = {block.storage.data(), count, columns};
  return block;
}

double squared_correlation(const CallTable& calls, std::size_t first, std::size_t second) {
  return squared_correlation(calls[first].data(), calls[second].data(), calls.columns);
}

double squared_correlation(const std::int8_t* a, const std::int8_t* b, std::size_t samples) {
  int n = 0, sum_a = 0, sum_b = 0, aa = 0, bb = 0, ab = 0;
  for (std::size_t i = 0; i < samples; ++i) {
    const std::int8_t both = (a[i] != kMissingCall) & (b[i] != kMissingCall);
    const std::int8_t x = a[i] & -both, y = b[i] & -both;
    n += both, sum_a += x, sum_b += y, aa += x * x, bb += y * y, ab += x * y;
  }
  const auto scatter = [&](double product, double x, double y) { return n * product - x * y; };
  const double shared = scatter(ab, sum_a, sum_b);
  return shared == 0 ? 0
                     : shared * shared / (scatter(aa, sum_a, sum_a) * scatter(bb, sum_b, sum_b));
}

std::vector<int> assign_loci(const CallTable& calls, const std::vector<int>& snps, double r2) {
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
