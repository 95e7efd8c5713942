#include "common/vector_path.hpp"

#include <atomic>
#include <stdexcept>

namespace causeqtl {

const std::vector<VectorPath>& vector_paths() {
  static const std::vector<VectorPath> paths = [] {
    std::vector<VectorPath> found;
#ifdef CAUSEQTL_X86
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512bw")) {
      found.push_back({"avx512", 16, avx512::screen, avx512::mismatches, avx512::products,
                       &avx512::fixed_point, &avx512::locus_math});
    }
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
      found.push_back({"avx2", 8, avx2::screen, avx2::mismatches, avx2::products,
                       &avx2::fixed_point, &avx2::locus_math});
    }
#endif
    found.push_back({"portable", 4, portable::screen, portable::mismatches, portable::products,
                     &portable::fixed_point, &portable::locus_math});
    return found;
  }();
  return paths;
}

namespace {
std::atomic<const VectorPath*> active{&vector_paths().front()};
}

const VectorPath& active_path() { return *active.load(std::memory_order_relaxed); }

void use_vector_path(const std::string& name) {
  for (const VectorPath& path : vector_paths()) {
    if (path.name == name) return active.store(&path);
  }
  throw std::invalid_argument("this processor has no vector path called " + name);
}

}  // namespace causeqtl
