#include "common/vector_path.hpp"

#include <stdexcept>

namespace causeqtl {

const std::vector<VectorPath>& vector_paths() {
  static const std::vector<VectorPath> paths = [] {
    std::vector<VectorPath> found;
#ifdef CAUSEQTL_X86
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq")) {
      found.push_back({"avx512", 16, avx512::screen});
    }
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
      found.push_back({"avx2", 8, avx2::screen});
    }
#endif
    found.push_back({"portable", 4, portable::screen});
    return found;
  }();
  return paths;
}

const VectorPath& vector_path(const std::string& name) {
  for (const VectorPath& path : vector_paths()) {
    if (path.name == name) return path;
  }
  throw std::invalid_argument("this processor has no vector path called " + name);
}

}  // namespace causeqtl
