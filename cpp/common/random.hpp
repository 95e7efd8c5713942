#pragma once

#include <cstddef>
#include <cstdint>
#include <random>

namespace causeqtl {

// The standard fixes this engine's output but not its distributions', so those are not used.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}
  std::size_t below(std::size_t bound) { return engine_() % bound; }

 private:
  std::mt19937_64 engine_;
};

}  // namespace causeqtl
