// A fitted SNP-gene regulatory network.
#pragma once

#include <utility>
#include <vector>

namespace causeqtl {

// The SNPs [first, second) that may be a gene's eQTLs.
using SnpRange = std::pair<int, int>;

struct Regulation {
  int source;  // a SNP or a gene
  int target;
  bool from_snp;
  double weight;  // between standardised variables
};

using Regulations = std::vector<Regulation>;

}  // namespace causeqtl
