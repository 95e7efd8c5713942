// NumPy's arrays as the core's own small ones, and back. Each conversion copies.
#pragma once

#include "bindings/support.hpp"
#include "common/rows.hpp"

namespace causeqtl {

// It converts an array of another type or order, where `Array` would refuse it.
template <class T>
using Converted = py::array_t<T, py::array::c_style | py::array::forcecast>;

template <class T>
std::vector<T> vector_of(const py::object& object) {
  const Converted<T> array(object);
  return {array.data(), array.data() + array.size()};
}

inline Values values_of(const py::object& object) { return vector_of<double>(object); }
inline Indices indices_of(const py::object& object) { return vector_of<std::ptrdiff_t>(object); }

// The last axis gives the columns, and all others together the rows.
inline Dense dense_of(const py::object& object) {
  const Converted<double> array(object);
  require(array.ndim() >= 2, "expected a matrix");
  std::size_t rows = 1;
  for (py::ssize_t axis = 0; axis + 1 < array.ndim(); ++axis) rows *= array.shape(axis);
  const auto columns = static_cast<std::size_t>(array.shape(array.ndim() - 1));
  return Dense(MatrixView<const double>{array.data(), rows, columns});
}

inline Array<double> to_array(const Dense& matrix) {
  Array<double> array({matrix.rows(), matrix.columns()});
  double* out = array.mutable_data();
  for (std::size_t row = 0; row < matrix.rows(); ++row) {
    out = std::copy_n(matrix[row], matrix.columns(), out);
  }
  return array;
}

}  // namespace causeqtl
