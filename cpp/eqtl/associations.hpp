// The scan's kernel: the strongest associations between many loci and many responses.
//
// Pairs are screened in fixed point. All that is reported is in double precision.
#pragma once

#include <cstddef>
#include <vector>

#include "common/control.hpp"
#include "common/fixed_rows.hpp"

namespace causeqtl {

using Ranges = MatrixView<const std::ptrdiff_t>;  // by response: a first locus, and one past a last

// Each response's highest squared correlation, or 0. Of equal loci the first is named.
struct Strongest {
  explicit Strongest(std::size_t responses) : squares(responses), loci(responses) {}
  void offer(std::size_t response, std::size_t locus, double square) {
    if (square > squares[response]) squares[response] = square, loci[response] = locus;
  }

  std::vector<double> squares;
  std::vector<std::ptrdiff_t> loci;
};

struct Associations {
  Strongest local, distant;
  std::vector<std::ptrdiff_t> counts;  // by locus and level, the distant responses that reach it
};

// Loci and responses are rows of unit length, or zeros.
class ResponseTable {
 public:
  explicit ResponseTable(MatrixView<const double> responses);  // they must outlive this
  MatrixView<const double> responses() const { return responses_; }

  Strongest strongest(MatrixView<const double> loci, Ranges within, const Control& control) const;

  // A locus outside `linked` is distant. Distant pairs below the first of the ascending `levels`
  // are passed over.
  Associations associate(MatrixView<const double> loci, Ranges local, Ranges linked,
                         const std::vector<double>& levels, const Control& control) const;

 private:
  double square(const double* locus, std::size_t response) const;
  double slack() const;

  MatrixView<const double> responses_;
  FixedRows fixed_;
  Panel panel_;
};

}  // namespace causeqtl
