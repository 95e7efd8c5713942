#pragma once

namespace causeqtl {

// ln Gamma(a + h) - ln Gamma(a), for a > 0 and h >= 0. Unlike a difference of std::lgamma, it
// keeps its digits when a is large, and it is safe to call from several threads.
double log_rising(double a, double h);

}  // namespace causeqtl
