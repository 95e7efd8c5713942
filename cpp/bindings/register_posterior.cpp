#include "bindings/support.hpp"
#include "posterior/chain.hpp"

namespace causeqtl {

void register_posterior(py::module_& module) {
  module.attr("SWEEPS_PER_ROUND") = kSweepsPerRound;
  py::class_<Evidence>(module, "NetworkEvidence")
      .def(
          py::init([](const Array<double>& genes, const Array<double>& snps, std::vector<int> local,
                      std::vector<std::vector<int>> given, std::vector<SnpRange> ranges,
                      double samples, double searched_snps, std::size_t most_parents) {
            const auto of_genes = view(genes), of_snps = view(snps);
            require(of_genes.columns == of_snps.columns && local.size() == of_genes.rows &&
                        given.size() == of_genes.rows && ranges.size() == of_genes.rows,
                    "shapes differ");
            const int count = static_cast<int>(of_genes.rows);
            for (int& snp : local) snp += snp == kNone ? 0 : count;
            for (std::vector<int>& own : given) {
              for (int& snp : own) snp += count;
            }
            return Evidence{FixedRows({of_genes, of_snps, of_genes}),
                            count,
                            static_cast<int>(of_snps.rows),
                            std::move(local),
                            std::move(given),
                            std::move(ranges),
                            samples,
                            searched_snps,
                            most_parents};
          }),
          "genes"_a, "snps"_a, "local"_a, "given"_a, "ranges"_a, "samples"_a, "searched_snps"_a,
          "most_parents"_a);
  module.def(
      "run_chains",
      [](const Evidence& evidence, const std::vector<std::uint64_t>& seeds, int rounds,
         const Job& job) {
        require(rounds >= 2, "too few rounds");
        std::vector<std::vector<Tally>> chains(seeds.size());
        run(job, [&](Control& control) {
          control.expect(seeds.size() * rounds);
          parallel_for(control, seeds.size(), [&](std::size_t chain) {
            chains[chain] = run_chain(evidence, seeds[chain], rounds, control);
          });
        });
        py::list tables;
        for (const std::vector<Tally>& tallies : chains) {
          tables.append(py::dict("source"_a = column(tallies, &Tally::source),
                                 "target"_a = column(tallies, &Tally::target),
                                 "visits"_a = column(tallies, &Tally::visits),
                                 "weight"_a = column(tallies, &Tally::weight),
                                 "square"_a = column(tallies, &Tally::square),
                                 "gain"_a = column(tallies, &Tally::gain)));
        }
        return tables;
      },
      "evidence"_a, "seeds"_a, "rounds"_a, "job"_a);
}

}  // namespace causeqtl
