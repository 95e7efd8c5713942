#pragma once

#include <cstddef>
#include <vector>

namespace causeqtl {

double dot(const double* x, const double* y, std::size_t size);

// The Cholesky factor of a Gram matrix, built one variable at a time.
class Cholesky {
 public:
  std::size_t size() const { return size_; }
  void truncate(std::size_t size);  // keeps the first `size` variables

  // Adds a variable, given its products with the earlier ones and with itself. Returns false, and
  // adds nothing, if the part of `square` that they leave unexplained is at most `tolerance`.
  bool append(const double* products, double square, double tolerance);

  void forward(double* vector) const;   // L^-1 vector, in place
  void backward(double* vector) const;  // L^-T vector, in place
  void solve(double* vector) const {
    forward(vector);
    backward(vector);
  }
  const double* row(std::size_t i) const { return lower_.data() + i * (i + 1) / 2; }

 private:
  std::vector<double> lower_;
  std::size_t size_ = 0;
};

}  // namespace causeqtl
