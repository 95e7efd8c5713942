#include <algorithm>
#include <optional>

#include "bindings/support.hpp"
#include "common/dense.hpp"
#include "common/vector_path.hpp"

namespace causeqtl {
namespace {

template <class T>
Array<double> orthonormal_bases(const Array<T>& matrices, const Array<double>& floors,
                                const std::optional<Array<double>>& factors,
                                const Array<double>& held, std::size_t rank) {
  require(matrices.ndim() == 3, "expected a matrix for each locus");
  const std::size_t loci = matrices.shape(0), width = matrices.shape(1), size = matrices.shape(2);
  const Dense fixed(view(held));
  require(static_cast<std::size_t>(floors.size()) == loci && rank <= width &&
              (!factors || static_cast<std::size_t>(factors->size()) == size) &&
              (fixed.rows() == 0 || fixed.columns() == size),
          "shapes differ");
  Array<double> bases({loci, rank, size});
  const T* from = matrices.data();
  const double *scales = factors ? factors->data() : nullptr, *floor = floors.data();
  double* to = bases.mutable_data();

  const py::gil_scoped_release release;
  Dense work(width, size);
  for (std::size_t locus = 0; locus < loci; ++locus) {
    for (std::size_t c = 0; c < width; ++c, from += size) {
      if (scales) {
        std::transform(from, from + size, scales, work[c], std::multiplies<double>());
      } else {
        std::copy_n(from, size, work[c]);
      }
    }
    const std::size_t made = active_path().locus_math->orthonormalise(
        {work[0], width, work.stride()}, fixed[0], fixed.rows(), rank, floor[locus]);
    for (std::size_t c = 0; c < made; ++c) to = std::copy_n(work[c], size, to);
    to = std::fill_n(to, (rank - made) * size, 0.0);
  }
  return bases;
}

// BLAS would first copy all of the many rows, which takes longer than multiplying a few by them.
Array<double> few_times_many(const Array<double>& few, const Array<double>& many) {
  const auto left = view(few), right = view(many);
  const std::size_t length = left.columns, whole = length / 8 * 8;
  require(length == right.columns && length >= 8, "shapes differ");
  Dense padded(left.rows, length);
  for (std::size_t row = 0; row < left.rows; ++row) {
    std::copy_n(left[row], whole, padded[row]);
    std::copy_backward(left[row] + whole, left[row] + length, padded[row] + padded.stride());
  }
  Array<double> result({left.rows, right.rows});
  double* out = result.mutable_data();
  const std::size_t step = std::max<std::size_t>(2048 / length / 4, 1) * 4;  // stays in the cache
  const py::gil_scoped_release release;
  for (std::size_t first = 0; first < right.rows; first += step) {
    active_path().products(padded[0], left.rows, right[first], std::min(step, right.rows - first),
                           length, out + first, right.rows);
  }
  return result;
}

Array<double> mixture_density(const Array<double>& x, const std::optional<Array<double>>& noise,
                              const Array<double>& weights, const Array<double>& variances) {
  require(weights.size() == variances.size() && (!noise || noise->size() == x.size()),
          "shapes differ");
  Array<double> densities(std::vector<py::ssize_t>(x.shape(), x.shape() + x.ndim()));
  constexpr py::ssize_t kPiece = 256;
  double values[kPiece] = {}, spreads[kPiece] = {}, out[kPiece];
  for (py::ssize_t first = 0; first < x.size(); first += kPiece) {
    const py::ssize_t count = std::min(kPiece, x.size() - first);
    std::copy_n(x.data() + first, count, values);
    if (noise) std::copy_n(noise->data() + first, count, spreads);
    active_path().locus_math->mixture_density(values, noise ? spreads : nullptr,
                                              (count + 7) / 8 * 8, weights.data(), variances.data(),
                                              weights.size(), out);
    std::copy_n(out, count, densities.mutable_data() + first);
  }
  return densities;
}

}  // namespace

void register_locus(py::module_& module) {
  module.def("orthonormal_bases", &orthonormal_bases<double>, "matrices"_a, "floors"_a, "factors"_a,
             "held"_a, "rank"_a);
  module.def("orthonormal_bases", &orthonormal_bases<float>, "matrices"_a, "floors"_a, "factors"_a,
             "held"_a, "rank"_a);
  module.def("few_times_many", &few_times_many, "few"_a, "many"_a);
  module.def("mixture_density", &mixture_density, "x"_a, "noise"_a, "weights"_a, "variances"_a);
}

}  // namespace causeqtl
