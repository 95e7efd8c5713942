#include <algorithm>
#include <numeric>

#include "bindings/support.hpp"
#include "npars/bootstrap.hpp"
#include "npars/reassembly.hpp"
#include "npars/select.hpp"

namespace causeqtl {
namespace {

// NparsData with the arrays that it points into. Measurements hold the genes, then the trait.
struct OwnedData {
  Array<std::int8_t> calls;
  Array<double> residuals, unadjusted, basis;
  Array<std::ptrdiff_t> windows;
  NparsData data;

  OwnedData(Array<std::int8_t> calls_, Array<double> residuals_, Array<double> unadjusted_,
            Array<double> basis_, Array<std::ptrdiff_t> windows_)
      : calls(calls_),
        residuals(residuals_),
        unadjusted(unadjusted_),
        basis(basis_),
        windows(windows_),
        data{view(calls), split(residuals), split(unadjusted), view(basis)} {
    const std::size_t n = data.samples();
    data.residuals.windows = view(windows);
    require(windows.size() == 0 || data.residuals.windows.rows == data.residuals.genes.rows,
            "bad windows");
    require(data.residuals.genes.columns == n && data.unadjusted.genes.columns == n &&
                data.basis.columns == n && data.residuals.genes.rows == data.unadjusted.genes.rows,
            "shapes differ");
    require(std::accumulate(calls.data(), calls.data() + calls.size(), std::int8_t{0},
                            std::bit_or<std::int8_t>()) >>
                    2 ==
                0,
            "calls must be 0 to 3");
  }

  static Measurements split(const Array<double>& array) {
    const auto all = view(array);
    require(all.rows > 0, "no trait");
    return {{all.data, all.rows - 1, all.columns}, all[all.rows - 1]};
  }
};

py::dict triplet_columns(const std::vector<SelectedTriplet>& triplets, double lambda) {
  using T = const SelectedTriplet&;
  py::dict table;
  table["snp"] = column(triplets, &SelectedTriplet::snp);
  table["gene"] = column(triplets, &SelectedTriplet::gene);
  table["structure"] = column(triplets, [](T t) -> int { return t.joint.best_connected(); });
  table["evidence"] = column(triplets, [](T t) { return t.plain.evidence(); });
  table["bf_snp_gene"] = column(triplets, [](T t) { return t.plain.snp_gene; });
  table["bf_snp_phenotype"] = column(triplets, [](T t) { return t.plain.snp_trait; });
  table["bf_gene_phenotype"] = column(triplets, [](T t) { return t.plain.gene_trait; });
  Array<double> gains({triplets.size(), std::size_t{kStructureCount}});
  for (std::size_t i = 0; i < triplets.size(); ++i) {
    const auto gain = triplets[i].joint.gains();
    std::copy(gain.begin(), gain.end(), gains.mutable_data(i));
  }
  table["gains"] = gains;
  table["score"] = column(triplets, [](T t) { return t.joint.score(); });
  table["null_score"] = column(triplets, [](T t) { return t.joint.null_score(); });
  table["phi"] =
      column(triplets, [&](T t) { return phi(t.joint.score(), t.joint.null_score(), lambda, 3); });
  table["n"] = column(triplets, [](T t) { return t.plain.samples; });
  table["min_class"] = column(triplets, [](T t) { return t.plain.smallest_class; });
  table["proxies"] = column(triplets, &SelectedTriplet::proxies);
  return table;
}

void register_types(py::module_& module) {
  py::class_<OwnedData>(module, "NparsData")
      .def(py::init<Array<std::int8_t>, Array<double>, Array<double>, Array<double>,
                    Array<std::ptrdiff_t>>(),
           py::arg(), py::arg(), py::arg(), py::arg(),
           py::arg("windows") = Array<std::ptrdiff_t>(std::vector<py::ssize_t>{0, 2}));
  py::class_<Ranking>(module, "Ranking").def(py::init<bool, double, bool, double>());
  py::class_<Reassembly>(module, "Reassembly")
      .def(py::init<Ranking, bool, std::size_t, std::size_t, int, bool>());
  py::class_<Network>(module, "Network")
      .def_property_readonly("snps", [](const Network& network) { return network.nodes.snps; })
      .def_property_readonly("genes", [](const Network& network) { return network.nodes.genes; })
      .def_readonly("samples", &Network::samples)
      .def_readonly("edges", &Network::edges)
      .def_readonly("score", &Network::score)
      .def_readonly("null_score", &Network::null_score)
      .def_readonly("node_support", &Network::node_support)
      .def_readonly("upstream", &Network::upstream)
      .def_readonly("triplets", &Network::triplets)
      .def_property_readonly("genes_are_intermediate", &Network::genes_are_intermediate)
      .def_property_readonly("evidence", &Network::evidence)
      .def_property_readonly("support", &Network::support)
      .def("phi", [](const Network& network, double lambda) {
        return phi(network.score, network.null_score, lambda, network.node_count());
      });
}

}  // namespace

void register_npars(py::module_& module) {
  register_types(module);

  module.def("scan_genes", [](const OwnedData& owned, const Ranking& ranking, const Job& job) {
    const ScanSummary summary =
        run(job, [&](Control& control) { return scan_genes(owned.data, ranking, control); });
    return py::make_tuple(to_array(summary.best), summary.connected);
  });

  module.def("select_triplets",
             [](const OwnedData& owned, const std::vector<double>& best, const Ranking& ranking,
                unsigned structures, std::size_t top, const Job& job) {
               require(best.size() == owned.data.residuals.genes.rows && top > 0, "bad selection");
               const auto triplets = run(job, [&](Control& control) {
                 return select_triplets(owned.data, best, ranking, structures, top, control);
               });
               return triplet_columns(triplets, ranking.lambda);
             });

  module.attr("most_network_nodes") = kMostNetworkNodes;
  module.def("reassemble", [](const OwnedData& owned, const Triplets& triplets,
                              const Reassembly& options, const Job& job) {
    const Assembler assembler{owned.data, triplets, options};
    return run(job, [&](Control& control) { return reassemble(assembler, control); });
  });

  module.def("best_of_all_fives",
             [](const OwnedData& owned, const Reassembly& options, const Job& job) {
               return run(job, [&](Control& control) {
                 return best_of_all_fives({owned.data, {}, options}, control);
               });
             });

  module.def("bootstrap_edges", [](const OwnedData& owned, const std::vector<Network>& networks,
                                   bool snp_edges, std::vector<std::vector<std::size_t>> units,
                                   std::size_t count, std::uint64_t seed, const Job& job) {
    const Resampling resampling{std::move(units), count, seed};
    const auto counts = run(job, [&](Control& control) {
      return bootstrap_edges(owned.data, networks, snp_edges, resampling, control);
    });
    return py::make_tuple(column(counts, &EdgeCounts::present),
                          column(counts, &EdgeCounts::directed));
  });

  module.def("best_evidence", [](const Array<std::int8_t>& calls, const Array<double>& genes,
                                 const Array<double>& traits, const Array<std::ptrdiff_t>& windows,
                                 bool count_connected, const Job& job) {
    const auto trait_rows = view(traits);
    const Calls snps = view(calls);
    Measurements measurements{view(genes), nullptr, view(windows)};
    require(snps.columns == trait_rows.columns && snps.columns == measurements.genes.columns,
            "shapes differ");
    std::vector<int> all(measurements.genes.rows);
    std::iota(all.begin(), all.end(), 0);
    Array<double> best({trait_rows.rows, all.size()});
    const auto out = mutable_view(best);
    std::vector<std::size_t> connected;
    run(job, [&](Control& control) {
      for (std::size_t t = 0; t < trait_rows.rows; ++t) {
        measurements.trait = trait_rows[t];
        const ScanSummary summary =
            Scanner(measurements, all, control).best_evidence(snps, count_connected, control);
        std::copy(summary.best.begin(), summary.best.end(), out[t]);
        connected.push_back(summary.connected);
      }
    });
    return py::make_tuple(best, connected);
  });

  module.def("assign_loci", [](const OwnedData& owned, const std::vector<int>& snps, double r2) {
    return assign_loci(owned.data.calls, snps, r2);
  });

  module.def("scored_columns",
             [](const OwnedData& owned, std::vector<int> snps, std::vector<int> genes) {
               return continuous_columns(owned.data, {snps, genes}, Adjustment::kJoint);
             });

  module.def("screen_bounds", [](const OwnedData& owned, const Job& job) {
    const std::vector<Bounds> bounds = run(job, [&](Control& control) {
      std::vector<int> genes(owned.data.residuals.genes.rows);
      std::iota(genes.begin(), genes.end(), 0);
      const Scanner scanner(owned.data.residuals, genes, control);
      return scanner.bounds(owned.data.calls, control);
    });
    return py::make_tuple(column(bounds, &Bounds::snp), column(bounds, &Bounds::gene),
                          column(bounds, &Bounds::lower), column(bounds, &Bounds::upper));
  });
}

}  // namespace causeqtl
