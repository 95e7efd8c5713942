#include "prepare/hidden_markov.hpp"

#include <algorithm>
#include <utility>

namespace causeqtl {
namespace {

// Carries what the calls on one side of a place say of its genotypes, as (genotypes, samples).
class Pass {
 public:
  Pass(const GenotypeChain& chain, std::size_t samples)
      : chain_(chain), belief_(chain.prior.size(), samples), next_(chain.prior.size(), samples) {
    for (std::size_t genotype = 0; genotype < belief_.rows(); ++genotype) {
      std::fill_n(belief_[genotype], samples, chain.prior[genotype]);
    }
  }

  const Dense& belief() const { return belief_; }

  void observe(const std::int8_t* calls) {
    for (std::size_t genotype = 0; genotype < belief_.rows(); ++genotype) {
      const double* likelihoods = chain_.emissions[genotype];
      double* row = belief_[genotype];
      for (std::size_t i = 0; i < belief_.columns(); ++i) row[i] *= likelihoods[calls[i]];
    }
  }

  void cross(std::size_t gap) {
    const std::size_t genotypes = belief_.rows(), samples = belief_.columns();
    for (std::size_t after = 0; after < genotypes; ++after) {
      std::fill_n(next_[after], samples, 0);
      for (std::size_t before = 0; before < genotypes; ++before) {
        const double chance = chain_.transitions[gap][before * genotypes + after];
        add_scaled(next_[after], chance, belief_[before], samples);
      }
    }
    std::swap(belief_, next_);
    normalise(belief_[0], belief_.stride());  // or many wrong calls in a row would underflow
  }

  // Makes each sample's numbers sum to one over the genotypes, whose rows lie `stride` apart.
  void normalise(double* rows, std::size_t stride) {
    const std::size_t genotypes = belief_.rows(), samples = belief_.columns();
    scales_.assign(samples, 0);
    for (std::size_t genotype = 0; genotype < genotypes; ++genotype) {
      add_scaled(scales_.data(), 1, rows + genotype * stride, samples);
    }
    for (double& scale : scales_) scale = 1 / scale;
    for (std::size_t genotype = 0; genotype < genotypes; ++genotype) {
      for (std::size_t i = 0; i < samples; ++i) rows[genotype * stride + i] *= scales_[i];
    }
  }

 private:
  const GenotypeChain& chain_;
  Dense belief_, next_;
  Values scales_;
};

}  // namespace

void genotype_probabilities(const GenotypeChain& chain, MatrixView<const std::int8_t> calls,
                            double* probabilities) {
  const std::size_t genotypes = chain.prior.size(), samples = calls.columns;
  Pass forward(chain, samples);
  for (std::size_t place = 0; place < calls.rows; ++place) {
    if (place > 0) forward.cross(place - 1);
    forward.observe(calls[place]);
    for (std::size_t genotype = 0; genotype < genotypes; ++genotype) {
      double* row = probabilities + (place * genotypes + genotype) * samples;
      std::copy_n(forward.belief()[genotype], samples, row);
    }
  }

  // A reversible chain's backward pass is its forward pass from the other end. Both hold the prior.
  Pass backward(chain, samples);
  for (std::size_t place = calls.rows; place-- > 0;) {
    double* at_place = probabilities + place * genotypes * samples;
    for (std::size_t genotype = 0; genotype < genotypes; ++genotype) {
      const double* beyond = backward.belief()[genotype];
      const double without_prior = 1 / chain.prior[genotype];
      double* row = at_place + genotype * samples;
      for (std::size_t i = 0; i < samples; ++i) row[i] *= beyond[i] * without_prior;
    }
    backward.normalise(at_place, samples);
    backward.observe(calls[place]);
    if (place > 0) backward.cross(place - 1);
  }
}

}  // namespace causeqtl
