// Arrays of numbers, and sums of those that are held as logarithms because they would underflow.
#pragma once

#include <cstddef>
#include <limits>
#include <vector>

#include "common/vector_path.hpp"

namespace causeqtl {

using Values = std::vector<double>;
using Indices = std::vector<std::ptrdiff_t>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

inline const LocusKernels& kernels() { return *active_path().locus_math; }
inline double square(double x) { return x * x; }

// To the nearest whole number, for sizes below 2^51. It is far quicker than the library's call.
inline double nearest_whole(double x) { return x + 0x1.8p52 - 0x1.8p52; }

// To nine decimals, so that numbers which differ only by rounding errors tie.
double to_nine_decimals(double x);

// Of values that differ only by rounding errors, the first counts as the highest.
std::size_t first_highest(const Values& values);

Values exps(Values logs);
Values logs(Values values);
Values row_of(const double* row, std::size_t count);
double sum(const Values& values);

// The highest of some logarithms, or 0 if they are all of zeros.
double shift_of(const double* logs, std::size_t count);

double log_add(double first, double second);
double log_sum(Values logs);

// The logarithm of a weighted mean of two numbers.
double log_mixed(double first, double second, double share_of_first);
Values log_mixed(const Values& first, const Values& second, double share_of_first);

}  // namespace causeqtl
