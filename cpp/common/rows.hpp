// The linear algebra of one locus, on the caller's thread. A row is a variable.
#pragma once

#include <vector>

#include "common/dense.hpp"
#include "common/values.hpp"

namespace causeqtl {

// Rows of one length, wherever each is stored.
using RowList = std::vector<const double*>;

RowList rows_of(const Dense& matrix);
RowList rows_of(MatrixView<const double> matrix);
RowList joined(RowList first, const RowList& second);
Dense copy_of(const RowList& rows, std::size_t columns);

inline double inner(const double* x, const double* y, std::size_t length) {
  return kernels().dot(x, y, length);
}

// The product of each left row with each right row.
Dense products(const Dense& left, const Dense& right);
Dense products(const Dense& few, MatrixView<const double> many);

// The sums of the `rows`, each times its factor, for each row of `factors`.
Dense combinations(const Dense& factors, const RowList& rows, std::size_t columns);

// Scales each row to unit length. A row of zeros stays.
Dense unit_rows(Dense rows);

// What some orthonormal directions leave of each row.
Dense residuals(Dense rows, const Dense& directions);

// Turns each run of `width` rows into `rank` orthonormal ones, beyond the orthonormal `held`. A
// direction is zero if it has no more than the share `negligible` of its run's sum of squares.
Dense orthonormal(Dense rows, std::size_t width, std::size_t rank, const Dense& held,
                  double negligible);

struct Eigenvectors {
  Values values;  // descending
  Dense vectors;  // as rows
};

// Of a symmetric matrix.
Eigenvectors eigenvectors(Dense matrix);

}  // namespace causeqtl
