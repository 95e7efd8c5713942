// The instruction sets that cpp/kernels was compiled for, and which of them this processor runs.
#pragma once

#include <string>
#include <vector>

#include "kernels/fixed_point.hpp"
#include "kernels/locus_math.hpp"
#include "kernels/products.hpp"
#include "kernels/screen.hpp"

namespace causeqtl {

struct VectorPath {
  std::string name;
  int lanes;  // floats in a vector
  ScreenKernel* screen;
  MismatchKernel* mismatches;
  ProductsKernel* products;
  const FixedKernels* fixed_point;
  const LocusKernels* locus_math;
};

// Fastest first.
const std::vector<VectorPath>& vector_paths();

// The fastest, unless another was asked for.
const VectorPath& active_path();
void use_vector_path(const std::string& name);

}  // namespace causeqtl
