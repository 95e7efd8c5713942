#include "mediation/explanations.hpp"

#include <algorithm>
#include <cmath>

#include "mediation/peers.hpp"
#include "mediation/slope.hpp"
#include "mediation/strength.hpp"

namespace causeqtl::mediation {
namespace {

// A likelihood at each acting variant has two parts. The gene's fit would underflow, so it is left
// out of them: the first is to be multiplied by B, and the second by the fit of an eQTL anywhere.
struct Likelihood {
  explicit Likelihood(std::size_t acting) : at_variant(acting), anywhere(acting) {}
  Values at_variant, anywhere;
};

// Takes the means of a feature's likelihoods over the acting variants, in one way to weigh them.
class Mean {
 public:
  Mean(Values log_weights, const Values& log_at_variant, double log_anywhere)
      : log_anywhere_(log_anywhere) {
    const double log_total = log_sum(log_weights);
    for (double& weight : log_weights) weight -= log_total;
    with_fits_ = log_weights;
    add_scaled(with_fits_.data(), 1, log_at_variant.data(), with_fits_.size());
    shift_ = shift_of(with_fits_.data(), with_fits_.size());
    for (double& weight : with_fits_) weight -= shift_;
    with_fits_ = exps(std::move(with_fits_));
    weights_ = exps(std::move(log_weights));
  }

  double log_at_variant(const Values& parts) const {
    return shift_ + std::log(inner(with_fits_.data(), parts.data(), parts.size()));
  }
  double log_anywhere(const Values& parts) const {
    return log_anywhere_ + std::log(inner(weights_.data(), parts.data(), parts.size()));
  }

 private:
  double log_anywhere_, shift_;
  Values weights_, with_fits_;
};

class Explanations {
 public:
  Explanations(const Evidence& seen, const Candidates& candidates, const VariantPriors& variants,
               const Values& log_likelihoods, const Priors& priors)
      : seen_(seen),
        candidates_(candidates),
        priors_(priors),
        local_(seen.eqtls.without_zero()),
        strength_(seen, priors),
        peers_(seen, priors),
        tight_peers_(peers_.frequencies(0)),
        loose_peers_(peers_.frequencies(square(priors.loose_correlation))),
        holders_(at_acting(variants.holders.data())),
        log_likelihoods_(at_acting(log_likelihoods.data())),
        log_acting_priors_(logs(at_acting(variants.acting.data()))) {}

  Explained of(std::size_t feature) const;

 private:
  Values at_acting(const double* by_variant) const;
  Values log_at_variant(std::size_t feature) const;
  double log_anywhere(std::size_t feature, const double* log_regulatory) const;

  const Evidence& seen_;
  const Candidates& candidates_;
  const Priors& priors_;
  Mixture local_;  // ω₊
  Strength strength_;
  Peers peers_;
  Dense tight_peers_, loose_peers_;
  Values holders_, log_likelihoods_, log_acting_priors_;  // by acting variant
};

Values Explanations::at_acting(const double* by_variant) const {
  Values values(seen_.acting.size());
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = by_variant[seen_.acting[i]];
  return values;
}

// log B: the gene's fit at the acting variant, with the trait's pattern of founders.
Values Explanations::log_at_variant(std::size_t feature) const {
  Values fits = at_acting(seen_.gene_fits[feature]);
  if (seen_.rank == 1) return fits;
  for (std::size_t i = 0; i < fits.size(); ++i) {
    // The trait's pattern is an estimate too, whose error is correlated with the gene's.
    const double ratio = seen_.a[feature][i] / std::max(seen_.b[i], 1e-6);
    const double of_pattern = square(ratio) * seen_.gene_samples;
    const double in_common = 2 * ratio * std::tanh(seen_.z[feature][i]) * seen_.shared_samples;
    const double inflation = std::max(1 + (of_pattern - in_common) / seen_.trait_samples, 1e-6);
    fits[i] += log_normal(seen_.across[feature][i], inflation / seen_.gene_samples, seen_.rank - 1);
  }
  return fits;
}

// The log likelihood of a local eQTL at any variant.
double Explanations::log_anywhere(std::size_t feature, const double* log_regulatory) const {
  const std::size_t variants = candidates_.variants();
  const Values sizes = row_of(seen_.sizes[feature], variants);
  Values terms = logs(local_.density(sizes, 1.0 / seen_.gene_samples, seen_.rank));
  add_scaled(terms.data(), 1, log_regulatory, variants);
  add_scaled(terms.data(), 1, seen_.gene_fits[feature], variants);
  return log_sum(std::move(terms));
}

Explained Explanations::of(std::size_t feature) const {
  const std::size_t acting = seen_.acting.size();
  const std::size_t gene = candidates_.feature_genes[seen_.features[feature]];
  const double* log_regulatory = candidates_.places(kExpression, gene);
  const Values regulatory = exps(row_of(log_regulatory, candidates_.variants()));
  const double lacks_eqtl = 1 - sum(regulatory) * (1 - seen_.eqtls.weights[0]);

  const Values z = row_of(seen_.z[feature], acting);
  const Values f = seen_.background.density(z, 0);
  const Values loose_f = seen_.background.density(z, square(priors_.loose_correlation));
  const Values local = local_.density(row_of(seen_.a[feature], acting), 1.0 / seen_.gene_samples);
  const Peers::Densities c = peers_.densities(feature, tight_peers_);
  const Peers::Densities loose_c = peers_.densities(feature, loose_peers_);
  const Values h = strength_.densities(feature);
  const Values g = slope_densities(seen_, feature, priors_);
  const Values e = component_support(seen_, feature, priors_);

  Values no_eqtl(acting), linked_eqtl(acting), bystander(acting), mediator(acting);
  Likelihood changed_product(acting);
  for (std::size_t i = 0; i < acting; ++i) {
    double strong_enough = h[i], with_a_slope = 0;
    for (std::size_t cell = acting + i; cell < h.size(); cell += acting) {
      strong_enough += h[cell];
      with_a_slope += h[cell] * g[cell];
    }
    // The acting variant changes the gene's expression, and that changes the trait. A gene that it
    // switches off shows no slope, but may correlate with the trait for another reason.
    const double switched_off = g[i] + priors_.loose_switched_off * (loose_f[i] - g[i]);
    mediator[i] = h[i] * switched_off + with_a_slope * e[i];

    // Without the acting variant as its eQTL, a gene may be a target of the locus, as its peers
    // are.
    const double sharing = regulatory[seen_.acting[i]] / holders_[i];
    const double shares_variant = priors_.bystanders * sharing * strong_enough;
    no_eqtl[i] = lacks_eqtl * c.alone[i] * f[i];
    linked_eqtl[i] = c.with_local[i] / local[i] * f[i];
    bystander[i] = shares_variant * g[i];

    // The variant changes the gene's protein or RNA, so its expression is as if innocent. Some such
    // genes correlate with the trait all the same.
    const double tight = 1 - priors_.loose_products, loose = priors_.loose_products * loose_f[i];
    changed_product.at_variant[i] = tight * (no_eqtl[i] + bystander[i]) +
                                    loose * (lacks_eqtl * loose_c.alone[i] + shares_variant);
    changed_product.anywhere[i] = tight * linked_eqtl[i] + loose * loose_c.with_local[i] / local[i];
  }

  const Values log_b = log_at_variant(feature);
  const double log_linked = log_anywhere(feature, log_regulatory);
  const auto mean_by = [&](Values log_priors) {
    add_scaled(log_priors.data(), 1, log_likelihoods_.data(), acting);
    return Mean(std::move(log_priors), log_b, log_linked);
  };
  // If the gene is innocent, the variant lies wherever any gene would put it.
  const Mean if_innocent = mean_by(log_acting_priors_);
  const Mean if_mediator = mean_by(at_acting(log_regulatory));
  const Mean if_changed = mean_by(at_acting(candidates_.places(kProduct, gene)));

  const Values log_ways = {if_innocent.log_at_variant(no_eqtl),
                           if_innocent.log_anywhere(linked_eqtl),
                           if_innocent.log_at_variant(bystander)};
  const double log_innocent = log_sum(log_ways);
  const double log_changed = log_add(if_changed.log_at_variant(changed_product.at_variant),
                                     if_changed.log_anywhere(changed_product.anywhere));
  Explained explained;
  explained.log_factors = {if_mediator.log_at_variant(mediator) - log_innocent,
                           log_changed - log_innocent};
  for (std::size_t way = 0; way < log_ways.size(); ++way) {
    explained.innocence[way] = std::exp(log_ways[way] - log_innocent);
  }
  return explained;
}

}  // namespace

VariantPriors::VariantPriors(const Candidates& candidates, const Priors& priors) {
  const std::size_t variants = candidates.variants();
  const double unlisted = candidates.unlisted_per_variant(priors);
  acting.assign(variants, unlisted);
  holders.assign(variants, unlisted / route_prior(kProduct, priors));
  for (std::size_t gene = 0; gene < candidates.size(); ++gene) {
    for (const Route route : kRoutes) {
      const Values places = exps(row_of(candidates.places(route, gene), variants));
      const double weight = route_prior(route, priors) * candidates.weights[gene];
      add_scaled(acting.data(), weight, places.data(), variants);
      if (route == kProduct) {
        add_scaled(holders.data(), candidates.plausibilities[gene], places.data(), variants);
      }
    }
  }
}

std::vector<Explained> explain(const Evidence& seen, const Candidates& candidates,
                               const VariantPriors& variants, const Values& log_likelihoods,
                               const Priors& priors) {
  const Explanations explanations(seen, candidates, variants, log_likelihoods, priors);
  std::vector<Explained> explained;
  for (std::size_t feature = 0; feature < seen.features.size(); ++feature) {
    explained.push_back(explanations.of(feature));
  }
  return explained;
}

}  // namespace causeqtl::mediation
