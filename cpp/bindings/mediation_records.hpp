// The records of python/causeqtl/mediation as the core's, field by field.
#pragma once

#include "bindings/arrays.hpp"
#include "mediation/judgement.hpp"

namespace causeqtl::mediation {

inline Priors priors_of(const py::object& given) {
  const auto number = [&](const char* name) { return given.attr(name).cast<double>(); };
  Priors priors;
  priors.through_expression = number("through_expression");
  priors.unannotated = number("unannotated");
  priors.within = number("within");
  priors.steepness_within = number("steepness_within");
  priors.far = number("far");
  priors.most_components = number("most_components");
  priors.genes_per_component = number("genes_per_component");
  priors.samples_per_component = number("samples_per_component");
  priors.chance_chi_square = number("chance_chi_square");
  priors.faintest_eqtl = number("faintest_eqtl");
  priors.kappas = values_of(given.attr("kappas"));
  priors.kappa_shares = values_of(given.attr("kappa_shares"));
  priors.needed_kappas = values_of(given.attr("needed_kappas"));
  priors.bystanders = number("bystanders");
  priors.switched_off = number("switched_off");
  priors.loose_correlation = number("loose_correlation");
  priors.loose_products = number("loose_products");
  priors.loose_switched_off = number("loose_switched_off");
  priors.confounding = number("confounding");
  priors.peer_noise = number("peer_noise");
  priors.points_per_error = number("points_per_error");
  priors.crowd_worth = number("crowd_worth");
  priors.overlap_power = number("overlap_power");
  priors.independent_share = number("independent_share");
  priors.independence_power = number("independence_power");
  return priors;
}

inline Mixture mixture_of(const py::object& given) {
  return {values_of(given.attr("weights")), values_of(given.attr("sds"))};
}

inline Candidates candidates_of(const py::object& given) {
  return {indices_of(given.attr("feature_genes")), dense_of(given.attr("log_places")),
          values_of(given.attr("weights")), values_of(given.attr("plausibilities")),
          given.attr("unlisted").cast<double>()};
}

// The reference features are too many to copy, so the core borrows them.
inline MatrixView<const double> borrowed(const py::object& given) {
  require(py::isinstance<Array<double>>(given), "expected contiguous doubles");
  return view(py::reinterpret_borrow<Array<double>>(given));
}

inline std::shared_ptr<const Samples> samples_of(const py::object& given) {
  const py::object reference = given.attr("reference");
  const py::array variants = given.attr("variants");
  return std::make_shared<Samples>(Samples{
      dense_of(variants),
      static_cast<std::size_t>(variants.shape(1)),
      dense_of(given.attr("trait")),
      dense_of(given.attr("genes")),
      dense_of(given.attr("factors")),
      {borrowed(reference.attr("rows")), dense_of(reference.attr("held")),
       borrowed(reference.attr("leading")), borrowed(reference.attr("along_leading"))},
      given.attr("degrees_of_freedom").cast<int>(),
  });
}

inline Reading reading_of(const py::object& given) {
  const py::object with_trait = given.attr("with_trait"), with_genes = given.attr("with_genes");
  const py::object with_both = given.attr("with_both"), patterns = given.attr("patterns");
  Reading reading;
  reading.with_both = samples_of(with_both);
  reading.with_trait = with_trait.is(with_both) ? reading.with_both : samples_of(with_trait);
  reading.with_genes = with_genes.is(with_both) ? reading.with_both : samples_of(with_genes);
  reading.features = indices_of(given.attr("features"));
  reading.rows = indices_of(given.attr("rows"));
  reading.ceilings = values_of(given.attr("ceilings"));
  reading.lead = given.attr("lead").cast<std::size_t>();
  reading.unseen = values_of(given.attr("unseen"));
  if (!patterns.is_none()) reading.patterns = dense_of(patterns);
  reading.eqtls = mixture_of(given.attr("eqtls"));
  reading.found_eqtls = mixture_of(given.attr("eqtls").attr("size_biased"));

  const Converted<std::ptrdiff_t> reference_rows(given.attr("reference_rows"));
  const Converted<bool> is_elsewhere(given.attr("elsewhere"));
  for (py::ssize_t i = 0; i < reference_rows.size(); ++i) {
    const std::ptrdiff_t row = reference_rows.data()[i];
    if (!is_elsewhere.data()[row]) continue;
    reading.elsewhere.push_back(i);
    reading.elsewhere_rows.push_back(row);
  }
  return reading;
}

inline Terms terms_of(const py::object& candidates, const py::object& position,
                      const py::object& expression) {
  return {indices_of(candidates.attr("feature_genes")),
          {dense_of(position.attr("log_fits")), dense_of(position.attr("log_routes")),
           position.attr("log_unlisted").cast<double>()},
          {dense_of(expression.attr("log_factors")), dense_of(expression.attr("innocence")),
           indices_of(expression.attr("variants")), indices_of(expression.attr("signals")),
           values_of(expression.attr("z_scores")), values_of(expression.attr("slopes")),
           values_of(expression.attr("shared_samples"))}};
}

inline Crowd crowd_of(const py::object& given) {
  return {dense_of(given.attr("probabilities")), values_of(given.attr("held")),
          values_of(given.attr("counts")), values_of(given.attr("beyond_trait"))};
}

inline Causes causes_of(const py::object& given) {
  return {dense_of(given.attr("log_routes")), given.attr("log_unlisted").cast<double>()};
}

}  // namespace causeqtl::mediation
