#include "bindings/support.hpp"
#include "search/exact.hpp"
#include "search/exhaustive.hpp"
#include "search/greedy.hpp"

namespace causeqtl {

void register_search(py::module_& module) {
  module.attr("most_search_nodes") =
      py::dict(py::arg("exact") = kMaxExactNodes, py::arg("greedy") = kMaxGreedyNodes,
               py::arg("exhaustive") = kMaxExhaustiveNodes);
  py::class_<Constraints>(module, "Constraints")
      .def(py::init<std::vector<NodeSet>, std::vector<NodeSet>>(), "allowed"_a, "required"_a);
  py::class_<Edge>(module, "Edge")
      .def_readonly("source", &Edge::source)
      .def_readonly("target", &Edge::target)
      .def_readonly("directed", &Edge::directed);
  module.def("list_edges", &list_edges, "graph"_a, "constraints"_a);

  module.def(
      "directed_edges",
      [](const std::vector<std::pair<int, int>>& pairs, const std::vector<bool>& is_snp) {
        std::vector<Edge> edges;
        for (const auto& [source, target] : pairs) edges.push_back({source, target});
        mark_directed(edges, static_cast<int>(is_snp.size()),
                      [&](int source, int target) { return is_snp[source] && !is_snp[target]; });
        return column(edges, &Edge::directed);
      },
      "edges"_a, "is_snp"_a);

  module.def(
      "exact_search",
      [](const MixedTable& table, const Prior& prior, const Constraints& constraints,
         const Job& job) {
        return run(job, [&](Control& control) {
          return ExactSearch(all_set_scores(table, prior, control), constraints,
                             table.node_count() - 1, control)
              .best_graph();
        });
      },
      "table"_a, "prior"_a, "constraints"_a, "job"_a);

  module.def(
      "hill_climb",
      [](const MixedTable& table, const Prior& prior, const Constraints& constraints, int restarts,
         int most_connected, std::uint64_t seed, const Job& job) {
        return run(job, [&](Control& control) {
          return hill_climb(table, prior, constraints, {restarts, most_connected, seed}, control);
        });
      },
      "table"_a, "prior"_a, "constraints"_a, "restarts"_a, "most_connected"_a, "seed"_a, "job"_a);

  module.def(
      "enumerate_graphs",
      [](const MixedTable& table, const Prior& prior, const Constraints& constraints,
         std::size_t top, const Job& job) {
        const Enumeration found = run(job, [&](Control& control) {
          return enumerate_graphs(all_set_scores(table, prior, control), constraints, top, control);
        });
        return py::make_tuple(found.best, found.count);
      },
      "table"_a, "prior"_a, "constraints"_a, "top"_a, "job"_a);
}

}  // namespace causeqtl
