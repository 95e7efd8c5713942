#include "bindings/mediation_records.hpp"
#include "mediation/factors.hpp"
#include "mediation/likelihoods.hpp"

namespace causeqtl {
namespace {

using namespace mediation;
using Object = const py::object&;

std::vector<MeasuredLocus> measure_loci(const py::sequence& loci, const Priors& priors,
                                        const Job& job) {
  std::vector<std::vector<Reading>> readings(loci.size());
  std::vector<MeasuredLocus> measured(loci.size());
  for (std::size_t i = 0; i < measured.size(); ++i) {
    const py::object locus = loci[i];
    for (const py::object reading : py::sequence(locus.attr("readings"))) {
      readings[i].push_back(reading_of(reading));
    }
    measured[i].candidates = candidates_of(locus.attr("candidates"));
    measured[i].log_likelihoods = values_of(locus.attr("log_likelihoods"));
  }
  for_each_locus(job, measured.size(), [&](std::size_t i) {
    measured[i].readings =
        measure(readings[i], measured[i].candidates, measured[i].log_likelihoods, priors);
    readings[i].clear();
  });
  return measured;
}

py::list explain_loci(const std::vector<const MeasuredLocus*>& loci, const Priors& priors,
                      const Job& job) {
  std::vector<ExpressionEvidence> found(loci.size());
  for_each_locus(job, loci.size(),
                 [&](std::size_t i) { found[i] = expression_evidence(*loci[i], priors); });
  py::list records;
  for (const ExpressionEvidence& one : found) {
    records.append(py::make_tuple(to_array(one.log_factors), to_array(one.innocence),
                                  to_array(one.variants), to_array(one.signals),
                                  to_array(one.z_scores), to_array(one.slopes),
                                  to_array(one.shared_samples)));
  }
  return records;
}

py::tuple as_tuple(const Causes& causes) {
  return py::make_tuple(to_array(causes.log_routes), causes.log_unlisted);
}

// What is measured can be read and changed from Python, so that each step can be checked alone.
void register_evidence(py::module_& module) {
  py::class_<Mixture>(module, "Mixture")
      .def_readwrite("weights", &Mixture::weights)
      .def_readwrite("sds", &Mixture::sds);
  py::class_<Background>(module, "Background")
      .def_readwrite("rows", &Background::rows)
      .def_readwrite("a", &Background::a)
      .def_readwrite("levels", &Background::levels)
      .def_readwrite("cells", &Background::cells)
      .def_readwrite("correlations", &Background::correlations)
      .def_readwrite("noise", &Background::noise);
  py::class_<Evidence> evidence(module, "Evidence");
  evidence.def_readwrite("rows", &Evidence::rows)
      .def_readwrite("gene_samples", &Evidence::gene_samples)
      .def_readwrite("trait_samples", &Evidence::trait_samples)
      .def_readwrite("shared_samples", &Evidence::shared_samples)
      .def_readwrite("rank", &Evidence::rank)
      .def_readwrite("background", &Evidence::background)
      .def_readwrite("acting", &Evidence::acting)
      .def_readwrite("b", &Evidence::b)
      .def_readwrite("best_z", &Evidence::best_z)
      .def_readwrite("direct_trait", &Evidence::direct_trait)
      .def_readwrite("unseen", &Evidence::unseen)
      .def_readwrite("ceilings", &Evidence::ceilings)
      .def_readwrite("trait_loadings", &Evidence::trait_loadings);
  const std::pair<const char*, Dense Evidence::*> matrices[] = {
      {"gene_fits", &Evidence::gene_fits},
      {"sizes", &Evidence::sizes},
      {"a", &Evidence::a},
      {"across", &Evidence::across},
      {"z", &Evidence::z},
      {"direct_gene", &Evidence::direct_gene},
      {"gene_loadings", &Evidence::gene_loadings}};
  for (const auto& matrix : matrices) {
    const auto field = matrix.second;
    evidence.def_property(
        matrix.first, [field](const Evidence& seen) { return to_array(seen.*field); },
        [field](Evidence& seen, Object values) { seen.*field = dense_of(values); });
  }
  py::class_<MeasuredLocus>(module, "MeasuredLocus")
      .def_readonly("readings", &MeasuredLocus::readings);
}

void register_likelihoods(py::module_& module) {
  module.def(
      "mixture_density",
      [](Object mixture, Object values, double noise) {
        return to_array(mixture_of(mixture).density(values_of(values), noise));
      },
      "mixture"_a, "values"_a, "noise"_a);
  module.def(
      "fitted_weights",
      [](Object likelihoods) {
        const Dense by_sd = dense_of(likelihoods).transposed();
        return to_array(fitted_weights(by_sd, Values(by_sd.columns(), 1)));
      },
      "likelihoods"_a);
  module.def(
      "log_likelihoods",
      [](Object explained, int degrees_of_freedom) {
        return to_array(log_likelihoods_of(values_of(explained), degrees_of_freedom));
      },
      "explained"_a, "degrees_of_freedom"_a);
  module.def(
      "log_locus_factor",
      [](Object explained, std::size_t variants, int degrees_of_freedom, int rank, Object sds) {
        const EffectModel model{degrees_of_freedom, rank, values_of(sds)};
        return log_locus_factor(values_of(explained), variants, model);
      },
      "explained"_a, "variants"_a, "degrees_of_freedom"_a, "rank"_a, "sds"_a);
  module.def(
      "eqtl_likelihoods",
      [](Object explained, Object log_places, int degrees_of_freedom, int rank, Object sds) {
        const EffectModel model{degrees_of_freedom, rank, values_of(sds)};
        return to_array(eqtl_likelihoods(dense_of(explained), dense_of(log_places), model));
      },
      "explained"_a, "log_places"_a, "degrees_of_freedom"_a, "rank"_a, "sds"_a);
  module.def(
      "denoised",
      [](Object trait, Object lead, const py::sequence& factors_by_layer, int degrees_of_freedom,
         const Priors& priors) {
        std::vector<Dense> factors;
        for (const py::object of_layer : factors_by_layer) factors.push_back(dense_of(of_layer));
        return to_array(
            denoised(dense_of(trait), dense_of(lead), factors, degrees_of_freedom, priors));
      },
      "trait"_a, "lead"_a, "factors_by_layer"_a, "degrees_of_freedom"_a, "priors"_a);
}

}  // namespace

void register_mediation(py::module_& module) {
  py::class_<Priors>(module, "Priors").def(py::init(&priors_of), "priors"_a);
  register_evidence(module);
  register_likelihoods(module);

  module.def(
      "log_places",
      [](Object distances, double near, double far, const Priors& priors) {
        return to_array(log_places(dense_of(distances), {near, far}, priors));
      },
      "distances"_a, "near"_a, "far"_a, "priors"_a);
  module.def(
      "by_position",
      [](Object candidates, Object log_likelihoods, const Priors& priors) {
        const Position found =
            by_position(candidates_of(candidates), values_of(log_likelihoods), priors);
        return py::make_tuple(to_array(found.log_fits), to_array(found.log_routes),
                              found.log_unlisted);
      },
      "candidates"_a, "log_likelihoods"_a, "priors"_a);
  module.def("measure_loci", &measure_loci, "loci"_a, "priors"_a, "job"_a);
  module.def("explain_loci", &explain_loci, "loci"_a, "priors"_a, "job"_a);

  module.def(
      "causes_alone",
      [](Object candidates, Object position, Object expression) {
        return as_tuple(causes_alone(terms_of(candidates, position, expression)));
      },
      "candidates"_a, "position"_a, "expression"_a);
  module.def(
      "beside_a_trait",
      [](Object alone, Object crowd, const Priors& priors) {
        const Pooled pooled = beside_a_trait(causes_of(alone), crowd_of(crowd), priors);
        return py::make_tuple(as_tuple(pooled.causes), pooled.p_same_cause);
      },
      "alone"_a, "crowd"_a, "priors"_a);
  module.def(
      "agreed_causes",
      [](Object crowd, const Priors& priors) {
        return as_tuple(agreed_causes(crowd_of(crowd), priors));
      },
      "crowd"_a, "priors"_a);
  module.def(
      "sharpened",
      [](Object causes, const Priors& priors) {
        return as_tuple(sharpened(causes_of(causes), priors));
      },
      "causes"_a, "priors"_a);
  module.def(
      "judge",
      [](Object candidates, Object position, Object expression, Object causes, double p_locus) {
        const Judgement found =
            judge(terms_of(candidates, position, expression), causes_of(causes), p_locus);
        return py::dict("p_real"_a = found.p_real, "p_causal"_a = to_array(found.p_causal),
                        "p_product"_a = to_array(found.p_product),
                        "p_expression"_a = to_array(found.p_expression),
                        "p_shared"_a = to_array(found.p_shared),
                        "shared_signals"_a = to_array(found.shared_signals),
                        "p_mediates"_a = to_array(found.p_mediates),
                        "p_nearest"_a = to_array(found.p_nearest));
      },
      "candidates"_a, "position"_a, "expression"_a, "causes"_a, "p_locus"_a);
}

}  // namespace causeqtl
