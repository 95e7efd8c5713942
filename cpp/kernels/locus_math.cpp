#include "kernels/locus_math.hpp"

#include "kernels/doubles.hpp"

namespace causeqtl {
namespace {

double dot(const double* x, const double* y, std::size_t length) {
  Doubles even{}, odd{};
  std::size_t i = 0;
  for (; i + 2 * kDoubleLanes <= length; i += 2 * kDoubleLanes) {
    even += vector_at(x + i) * vector_at(y + i);
    odd += vector_at(x + i + kDoubleLanes) * vector_at(y + i + kDoubleLanes);
  }
  for (; i < length; i += kDoubleLanes) {
    even += some_at(x + i, length - i) * some_at(y + i, length - i);
  }
  return add_lanes(even + odd);
}

void remove_direction(double* row, const double* direction, std::size_t length) {
  const double slope = dot(row, direction, length);
  for (std::size_t i = 0; i < length; i += kDoubleLanes) {
    vector_at(row + i) -= slope * vector_at(direction + i);
  }
}

std::size_t orthonormalise(LocusColumns columns, const double* held, std::size_t held_count,
                           std::size_t rank, double floor) {
  const std::size_t length = columns.length;
  const auto column = [&](std::size_t number) { return columns.rows + number * length; };
  for (std::size_t h = 0; h < held_count; ++h) {
    for (std::size_t c = 0; c < columns.count; ++c) {
      remove_direction(column(c), held + h * length, length);
    }
  }
  for (std::size_t made = 0; made < rank; ++made) {
    double *longest = nullptr, most = floor;
    for (std::size_t c = made; c < columns.count; ++c) {
      if (made > 0) remove_direction(column(c), column(made - 1), length);
      const double squares = dot(column(c), column(c), length);
      if (squares > most) longest = column(c), most = squares;
    }
    if (!longest) return made;
    const double scale = 1 / __builtin_sqrt(most);
    for (std::size_t i = 0; i < length; i += kDoubleLanes) {
      const Doubles unit = vector_at(longest + i) * scale;
      vector_at(longest + i) = vector_at(column(made) + i);
      vector_at(column(made) + i) = unit;
    }
  }
  return rank;
}

void mixture_density(const double* x, const double* noise, std::size_t count, const double* weights,
                     const double* variances, std::size_t components, double* out) {
  constexpr double kOverRootTwoPi = 0.3989422804014327;
  for (std::size_t k = 0; k < components; ++k) {
    const Doubles common = Doubles{} + 1 / __builtin_sqrt(variances[k]);
    const double weight = kOverRootTwoPi * weights[k];
    for (std::size_t i = 0; i < count; i += kDoubleLanes) {
      const std::size_t left = count - i;
      const Doubles scale =
          noise ? 1 / square_root(variances[k] + some_at(noise + i, left)) : common;
      const Doubles z = some_at(x + i, left) * scale;
      const Doubles so_far = k ? some_at(out + i, left) : Doubles{};
      store_some(out + i, left, so_far + weight * scale * exponential(-0.5 * z * z));
    }
  }
}

template <Doubles (*kFunction)(Doubles)>
void each(double* values, std::size_t count) {
  for (std::size_t i = 0; i < count; i += kDoubleLanes) {
    store_some(values + i, count - i, kFunction(some_at(values + i, count - i)));
  }
}

Doubles inverse_tanh(Doubles x) { return 0.5 * logarithm((1 + x) / (1 - x)); }
Doubles inverse_root(Doubles x) { return 1 / square_root(x); }
Doubles inverse_cube(Doubles x) { return 1 / (x * x * x); }

void multiply(const double* x, const double* y, std::size_t count, double* out) {
  for (std::size_t i = 0; i < count; i += kDoubleLanes) {
    store_some(out + i, count - i, some_at(x + i, count - i) * some_at(y + i, count - i));
  }
}

void combine(const double* factors, const double* const* rows, std::size_t row_count,
             std::size_t length, double* out) {
  constexpr std::size_t kVectors = 4;  // independent sums, which keep the processor busy
  std::size_t i = 0;
  for (; i + kVectors * kDoubleLanes <= length; i += kVectors * kDoubleLanes) {
    Doubles sums[kVectors] = {};
    for (std::size_t row = 0; row < row_count; ++row) {
#pragma GCC unroll 4
      for (std::size_t v = 0; v < kVectors; ++v) {
        sums[v] += factors[row] * vector_at(rows[row] + i + v * kDoubleLanes);
      }
    }
#pragma GCC unroll 4
    for (std::size_t v = 0; v < kVectors; ++v) vector_at(out + i + v * kDoubleLanes) += sums[v];
  }
  for (; i < length; i += kDoubleLanes) {
    Doubles sum{};
    for (std::size_t row = 0; row < row_count; ++row) {
      sum += factors[row] * some_at(rows[row] + i, length - i);
    }
    store_some(out + i, length - i, some_at(out + i, length - i) + sum);
  }
}

}  // namespace

namespace CAUSEQTL_PATH {
const LocusKernels locus_math = {orthonormalise,
                                 mixture_density,
                                 each<exponential>,
                                 each<logarithm>,
                                 each<inverse_tanh>,
                                 each<inverse_root>,
                                 each<inverse_cube>,
                                 multiply,
                                 dot,
                                 combine};
}

}  // namespace causeqtl
