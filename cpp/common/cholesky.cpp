#include "common/cholesky.hpp"

#include <cmath>

namespace causeqtl {

double dot(const double* x, const double* y, std::size_t size) {
  // Independent partial sums let the compiler vectorise without reordering anything.
  constexpr std::size_t kWidth = 8;
  double partial[kWidth] = {};
  std::size_t i = 0;
  for (; i + kWidth <= size; i += kWidth) {
    for (std::size_t k = 0; k < kWidth; ++k) partial[k] += x[i + k] * y[i + k];
  }
  double sum = ((partial[0] + partial[4]) + (partial[2] + partial[6])) +
               ((partial[1] + partial[5]) + (partial[3] + partial[7]));
  for (; i < size; ++i) sum += x[i] * y[i];
  return sum;
}

void Cholesky::truncate(std::size_t size) {
  size_ = size;
  lower_.resize(size * (size + 1) / 2);
}

bool Cholesky::append(const double* products, double square, double tolerance) {
  const std::size_t start = lower_.size();
  lower_.insert(lower_.end(), products, products + size_);
  double* added = lower_.data() + start;
  forward(added);
  const double unexplained = square - dot(added, added, size_);
  if (!(unexplained > tolerance)) {
    lower_.resize(start);
    return false;
  }
  lower_.push_back(std::sqrt(unexplained));
  ++size_;
  return true;
}

void Cholesky::forward(double* vector) const {
  for (std::size_t i = 0; i < size_; ++i) {
    vector[i] = (vector[i] - dot(row(i), vector, i)) / row(i)[i];
  }
}

void Cholesky::backward(double* vector) const {
  for (std::size_t i = size_; i-- > 0;) {
    const double* factor = row(i);
    const double value = vector[i] /= factor[i];
    for (std::size_t k = 0; k < i; ++k) vector[k] -= factor[k] * value;
  }
}

}  // namespace causeqtl
