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
  if (i < length) even += vector_at(x + i) * vector_at(y + i);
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
  for (std::size_t i = 0; i < count; i += kDoubleLanes) vector_at(out + i) = Doubles{};
  for (std::size_t k = 0; k < components; ++k) {
    const Doubles common = 1 / square_root(Doubles{} + variances[k]);
    for (std::size_t i = 0; i < count; i += kDoubleLanes) {
      const Doubles scale = noise ? 1 / square_root(variances[k] + vector_at(noise + i)) : common;
      const Doubles z = vector_at(x + i) * scale;
      vector_at(out + i) += kOverRootTwoPi * weights[k] * scale * exponential(-0.5 * z * z);
    }
  }
}

}  // namespace

namespace CAUSEQTL_PATH {
const LocusKernels locus_math = {orthonormalise, mixture_density};
}

}  // namespace causeqtl
