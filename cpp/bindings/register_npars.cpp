#include <algorithm>
#include <numeric>

#include "bindings/support.hpp"
#include "npars/bootstrap.hpp"
#include "npars/reassembly.hpp"
#include "npars/select.hpp"

namespace causeqtl {
namespace {

// A CallTable with the array, or the open file, that it points into.
struct OwnedCalls {
  py::object owner;
  CallTable table;

  explicit OwnedCalls(const Array<std::int8_t>& calls)
      : owner(calls), table{view(calls).rows, view(calls).columns, calls.data()} {
    const std::int8_t bits = std::accumulate(calls.data(), calls.data() + calls.size(),
                                             std::int8_t{0}, std::bit_or<std::int8_t>());
    require(bits >> 2 == 0, "calls must be 0 to 3");
  }
  OwnedCalls(py::object file, std::size_t rows, std::size_t columns)
      : owner(file), table{rows, columns, nullptr, file.attr("fileno")().cast<int>()} {}
};

using Windows = Array<std::ptrdiff_t>;
using Rows = std::pair<Array<double>, Array<double>>;  // the genes, and the traits

Measurements measurements_of(const Rows& rows, const Windows& windows, std::size_t samples) {
  const auto genes = view(rows.first), traits = view(rows.second);
  require(genes.columns == samples && traits.columns == samples && traits.rows == 1,
          "shapes differ");
  require(windows.size() == 0 || view(windows).rows == genes.rows, "bad windows");
  return {genes, traits.data, view(windows)};
}

// NparsData with the arrays that it points into.
struct OwnedData {
  OwnedCalls calls;
  Rows residuals, unadjusted;
  Design design;
  Windows windows;
  NparsData data;

  OwnedData(OwnedCalls calls_, Rows residuals_, Rows unadjusted_, Design design_, Windows windows_,
            bool residuals_differ)
      : calls(calls_),
        residuals(residuals_),
        unadjusted(unadjusted_),
        design(design_),
        windows(windows_),
        data{calls.table, measurements_of(residuals, windows, calls.table.columns),
             measurements_of(unadjusted, windows, calls.table.columns),
             covariates_of(design, calls.table.columns), residuals_differ} {
    require(data.residuals.genes.rows == data.unadjusted.genes.rows, "shapes differ");
  }
};

// A Scanner with the arrays that it points into.
struct OwnedScanner {
  Array<double> genes;
  Windows windows;
  std::unique_ptr<Scanner> scanner;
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

unsigned structure_bits(const std::vector<std::string>& names) {
  unsigned bits = 0;
  for (int structure = kReactive; structure < kStructureCount; ++structure) {
    if (std::count(names.begin(), names.end(), kStructureNames[structure])) bits |= 1u << structure;
  }
  return bits;
}

void register_types(py::module_& module) {
  module.attr("structures") = kStructureNames;
  module.attr("connected_structures") =
      std::vector<std::string>(kStructureNames.begin() + kReactive, kStructureNames.end());
  py::class_<OwnedCalls>(module, "CallTable")
      .def(py::init<Array<std::int8_t>>(), "calls"_a)
      .def(py::init<py::object, std::size_t, std::size_t>(), "packed_file"_a, "snps"_a, "samples"_a)
      .def(
          "part",
          [](OwnedCalls owned, std::size_t first, std::size_t count) {
            require(first + count <= owned.table.rows, "no such SNPs");
            owned.table.rows = count, owned.table.first_row += first;
            return owned;
          },
          "first"_a, "count"_a)
      .def(
          "take",
          [](const OwnedCalls& owned, const Array<std::ptrdiff_t>& snps) {
            const std::size_t count = snps.size(), samples = owned.table.columns;
            Array<std::int8_t> calls({count, samples});
            const std::ptrdiff_t* rows = snps.data();
            for (std::size_t i = 0, end; i < count; i = end) {
              for (end = i + 1; end < count && rows[end] == rows[end - 1] + 1;) ++end;
              require(rows[i] >= 0 && rows[i] + end - i <= owned.table.rows, "no such SNPs");
              std::copy_n(owned.table.block(rows[i], end - i).data(), (end - i) * samples,
                          calls.mutable_data(i));
            }
            return calls;
          },
          "snps"_a);
  py::class_<OwnedData>(module, "NparsData")
      .def(py::init<OwnedCalls, Rows, Rows, Design, Windows, bool>(), "calls"_a, "residuals"_a,
           "unadjusted"_a, "design"_a, "windows"_a, "residuals_differ"_a = false);
  py::class_<Ranking>(module, "Ranking")
      .def(py::init<bool, double, bool, double>(), "by_phi"_a, "phi_lambda"_a, "clump"_a,
           "proxy_r2"_a);
  py::class_<Reassembly>(module, "Reassembly")
      .def(py::init<Ranking, bool, std::size_t, std::size_t, int, bool>(), "ranking"_a,
           "snp_edges"_a, "top"_a, "networks_per_gene"_a, "max_nodes"_a, "intermediates_only"_a);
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
      .def(
          "phi",
          [](const Network& network, double lambda) {
            return phi(network.score, network.null_score, lambda, network.node_count());
          },
          "phi_lambda"_a);
}

}  // namespace

void register_npars(py::module_& module) {
  register_types(module);

  module.def(
      "best_keys",
      [](const OwnedData& owned, const Ranking& ranking, const Job& job) {
        return to_array(
            run(job, [&](Control& control) { return best_keys(owned.data, ranking, control); }));
      },
      "data"_a, "ranking"_a, "job"_a);

  module.def(
      "triplets_above",
      [](const OwnedData& owned, double lowest, double lambda, const Job& job) {
        return triplet_columns(
            run(job, [&](Control& control) { return triplets_above(owned.data, lowest, control); }),
            lambda);
      },
      "data"_a, "lowest"_a, "phi_lambda"_a, "job"_a);

  module.def(
      "select_triplets",
      [](const OwnedData& owned, const std::vector<double>& best, const Ranking& ranking,
         const std::vector<std::string>& structures, std::size_t top, const Job& job) {
        require(best.size() == owned.data.residuals.genes.rows && top > 0, "bad selection");
        const auto triplets = run(job, [&](Control& control) {
          return select_triplets(owned.data, best, ranking, structure_bits(structures), top,
                                 control);
        });
        return triplet_columns(triplets, ranking.lambda);
      },
      "data"_a, "best"_a, "ranking"_a, "structures"_a, "top"_a, "job"_a);

  module.attr("most_network_nodes") = kMostNetworkNodes;
  module.def(
      "reassemble",
      [](const OwnedData& owned, const Triplets& triplets, const std::vector<bool>& passed,
         const Reassembly& options, const Job& job) {
        require(passed.size() == triplets.size(), "shapes differ");
        const Assembler assembler{owned.data, triplets, passed, options};
        return run(job, [&](Control& control) { return reassemble(assembler, control); });
      },
      "data"_a, "triplets"_a, "passed"_a, "options"_a, "job"_a);

  module.def(
      "best_of_all_fives",
      [](const OwnedData& owned, const Reassembly& options, const Job& job) {
        return run(job, [&](Control& control) {
          return best_of_all_fives({owned.data, {}, {}, options}, control);
        });
      },
      "data"_a, "options"_a, "job"_a);

  module.def(
      "bootstrap_edges",
      [](const OwnedData& owned, const std::vector<Network>& networks, bool snp_edges,
         std::vector<std::vector<std::size_t>> units, std::size_t count, std::uint64_t seed,
         const Job& job) {
        const Resampling resampling{std::move(units), count, seed};
        const auto counts = run(job, [&](Control& control) {
          return bootstrap_edges(owned.data, networks, snp_edges, resampling, control);
        });
        return py::make_tuple(column(counts, &EdgeCounts::present),
                              column(counts, &EdgeCounts::directed));
      },
      "data"_a, "networks"_a, "snp_edges"_a, "units"_a, "count"_a, "seed"_a, "job"_a);

  py::class_<OwnedScanner>(module, "Scanner")
      .def(py::init([](const Array<double>& genes, const Windows& windows, const Job& job) {
             require(windows.size() == 0 || view(windows).rows == view(genes).rows, "bad windows");
             const Measurements measurements{view(genes), nullptr, view(windows)};
             return OwnedScanner{genes, windows, run(job, [&](Control& control) {
                                   return std::make_unique<Scanner>(measurements, control);
                                 })};
           }),
           "genes"_a, "windows"_a, "job"_a)
      .def(
          "best_evidence",
          [](const OwnedScanner& owned, const OwnedCalls& calls, const Array<double>& traits,
             int count_every, const Job& job) {
            const auto all = view(traits), genes = view(owned.genes);
            require(all.columns == genes.columns && calls.table.columns == genes.columns,
                    "sample counts differ");
            Array<double> best({all.rows, genes.rows});
            Array<std::ptrdiff_t> counts({std::size_t{2}, 2 * all.rows});
            const auto out = mutable_view(best);
            const auto counted = mutable_view(counts);
            run(job, [&](Control& control) {
              for (std::size_t first = 0; first < all.rows; first += kMostTraits) {
                const MatrixView<const double> some{
                    all[first], std::min(kMostTraits, all.rows - first), all.columns};
                const ScanSummary found =
                    owned.scanner->best_evidence(calls.table, some, count_every, control);
                std::copy(found.best.begin(), found.best.end(), out[first]);
                std::copy(found.connected.begin(), found.connected.end(), counted[0] + 2 * first);
                std::copy(found.counted_snps.begin(), found.counted_snps.end(),
                          counted[1] + 2 * first);
              }
            });
            return py::make_tuple(best, counts);
          },
          "calls"_a, "traits"_a, "count_every"_a, "job"_a);

  module.def(
      "assign_loci",
      [](const OwnedData& owned, const std::vector<int>& snps, double r2) {
        return assign_loci(owned.data.calls, snps, r2);
      },
      "data"_a, "snps"_a, "r2"_a);

  module.def(
      "scored_columns",
      [](const OwnedData& owned, std::vector<int> snps, std::vector<int> genes) {
        return continuous_columns(owned.data, {snps, genes}, Adjustment::kJoint);
      },
      "data"_a, "snps"_a, "genes"_a);

  module.def(
      "screen_bounds",
      [](const OwnedData& owned, const Job& job) {
        const std::vector<Bounds> bounds = run(job, [&](Control& control) {
          return Scanner(owned.data.residuals, control).bounds(owned.data.calls, control);
        });
        return py::make_tuple(column(bounds, &Bounds::snp), column(bounds, &Bounds::gene),
                              column(bounds, &Bounds::lower), column(bounds, &Bounds::upper));
      },
      "data"_a, "job"_a);
}

}  // namespace causeqtl
