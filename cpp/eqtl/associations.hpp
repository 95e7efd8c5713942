// Every SNP of a stretch of one chromosome against every gene.
//
// Distant pairs are screened in fixed point. All that is reported is in double precision.
#pragma once

#include <cstddef>
#include <vector>

#include "common/control.hpp"
#include "common/fixed_rows.hpp"

namespace causeqtl {

struct Stretch {
  MatrixView<const double> snps;  // of unit length
  const double* places;           // ascending
  const double *starts, *ends;    // of each gene; infinite if it is on another chromosome
  double reach, far;  // a local SNP is within the first, a distant one not in the second
};

// As squared correlations. Of equal SNPs the first is named.
struct Associations {
  std::vector<double> best;            // by kind (local, distant) and gene; 0 if there is none
  std::vector<std::ptrdiff_t> snps;    // which those are
  std::vector<std::ptrdiff_t> counts;  // by SNP and level, its distant targets
};

class GeneTable {
 public:
  explicit GeneTable(MatrixView<const double> genes);  // of unit length; they must outlive this
  MatrixView<const double> genes() const { return genes_; }

  // Distant pairs below the first of the ascending `levels` are passed over.
  Associations associate(const Stretch& stretch, const std::vector<double>& levels,
                         const Control& control) const;

 private:
  MatrixView<const double> genes_;
  Panel panel_;
};

}  // namespace causeqtl
