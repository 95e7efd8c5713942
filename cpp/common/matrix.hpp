#pragma once

#include <cstddef>

namespace causeqtl {

// A borrowed row-major array. Throughout the core, a row is a variable and a column a sample.
template <class T>
struct MatrixView {
  T* data = nullptr;
  std::size_t rows = 0;
  std::size_t columns = 0;

  T* operator[](std::size_t row) const { return data + row * columns; }
};

}  // namespace causeqtl
