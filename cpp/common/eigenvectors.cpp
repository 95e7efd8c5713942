// The eigenvectors of a small symmetric matrix, by Householder's reflections to a tridiagonal one
// and then QR steps with Wilkinson's shift (Golub and Van Loan, Matrix Computations, 8.3).
#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/rows.hpp"

namespace causeqtl {
namespace {

constexpr int kMostSteps = 30;  // for each eigenvalue, which as a rule takes two

// The matrix is the transpose of `axes`, times the tridiagonal one, times `axes`.
struct Tridiagonal {
  Values diagonal, beside;
  Dense axes;
};

// Multiplies the matrix from the left by I - v v', where v is zero before `first`.
void reflect_rows(Dense& matrix, const Values& v, std::size_t first) {
  const RowList rows = rows_of(matrix);
  Values along(matrix.stride());
  kernels().combine(&v[first], &rows[first], rows.size() - first, along.size(), along.data());
  for (std::size_t row = first; row < rows.size(); ++row) {
    add_scaled(matrix[row], -v[row], along.data(), matrix.columns());
  }
}

Tridiagonal tridiagonal(Dense matrix) {
  const std::size_t size = matrix.rows();
  Tridiagonal result{Values(size), Values(size), Dense(size, size)};
  for (std::size_t i = 0; i < size; ++i) result.axes[i][i] = 1;
  Values v(size), w(size);
  for (std::size_t k = 0; k < size; ++k) {
    const std::size_t first = k + 1, count = size - first;
    result.diagonal[k] = matrix[k][k];
    const double length = std::sqrt(inner(matrix[k] + first, matrix[k] + first, count));
    if (length < 1e-150) continue;  // nothing lies beside the diagonal, and squares would underflow
    result.beside[k] = -std::copysign(length, matrix[k][first]);

    // The reflection that leaves only that of this row.
    std::copy_n(matrix[k] + first, count, &v[first]);
    v[first] -= result.beside[k];
    const double scale = std::sqrt(2 / inner(&v[first], &v[first], count));
    for (std::size_t i = first; i < size; ++i) v[i] *= scale;

    // Applied from both sides, it subtracts v w' + w v'.
    for (std::size_t i = first; i < size; ++i) w[i] = inner(matrix[i] + first, &v[first], count);
    add_scaled(&w[first], -inner(&v[first], &w[first], count) / 2, &v[first], count);
    for (std::size_t i = first; i < size; ++i) {
      add_scaled(matrix[i] + first, -v[i], &w[first], count);
      add_scaled(matrix[i] + first, -w[i], &v[first], count);
    }
    reflect_rows(result.axes, v, first);
  }
  return result;
}

// Makes the entry beside the diagonal at `last` - 1 smaller, by rotations from `first` to `last`.
void qr_step(Tridiagonal& matrix, std::size_t first, std::size_t last) {
  Values &diagonal = matrix.diagonal, &beside = matrix.beside;
  const double half_gap = (diagonal[last - 1] - diagonal[last]) / 2;
  const double root = std::copysign(std::hypot(half_gap, beside[last - 1]), half_gap);
  const double shift = diagonal[last] - square(beside[last - 1]) / (half_gap + root);

  double kept = diagonal[first] - shift, bulge = beside[first];
  for (std::size_t k = first; k < last; ++k) {
    const double length = std::sqrt(square(kept) + square(bulge));
    const double cosine = length > 0 ? kept / length : 1, sine = length > 0 ? bulge / length : 0;
    if (k > first) beside[k - 1] = length;
    const double gap = diagonal[k + 1] - diagonal[k];
    const double moved = sine * (sine * gap + 2 * cosine * beside[k]);
    beside[k] = cosine * sine * gap + (square(cosine) - square(sine)) * beside[k];
    diagonal[k] += moved;
    diagonal[k + 1] -= moved;
    kept = beside[k];
    if (k + 1 < last) {
      bulge = sine * beside[k + 1];
      beside[k + 1] *= cosine;
    }
    double *upper = matrix.axes[k], *lower = matrix.axes[k + 1];
    for (std::size_t i = 0; i < matrix.axes.columns(); ++i) {
      const double above = upper[i], below = lower[i];
      upper[i] = cosine * above + sine * below;
      lower[i] = cosine * below - sine * above;
    }
  }
}

}  // namespace

Eigenvectors eigenvectors(Dense symmetric) {
  const std::size_t size = symmetric.rows();
  if (!size) return {};
  Tridiagonal matrix = tridiagonal(std::move(symmetric));
  double largest = 0;
  for (std::size_t k = 0; k < size; ++k) {
    largest = std::max(largest, std::abs(matrix.diagonal[k]) + std::abs(matrix.beside[k]));
  }
  const auto is_coupled = [&](std::size_t k) {
    return std::abs(matrix.beside[k]) > 1e-15 * largest;
  };
  for (std::size_t last = size - 1; last > 0; --last) {
    for (int step = 0; step < kMostSteps && is_coupled(last - 1); ++step) {
      std::size_t first = last - 1;
      while (first > 0 && is_coupled(first - 1)) --first;
      qr_step(matrix, first, last);
    }
  }

  std::vector<int> order(size);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](int i, int j) { return matrix.diagonal[i] > matrix.diagonal[j]; });
  Eigenvectors result{{}, matrix.axes.take_rows(order)};
  for (const int k : order) result.values.push_back(matrix.diagonal[k]);
  return result;
}

}  // namespace causeqtl
