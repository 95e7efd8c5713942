#include "regression/tuning.hpp"

#include <algorithm>
#include <optional>

namespace causeqtl {
namespace {

// 10^highest down to 10^lowest.
std::vector<double> powers_of_ten(int highest, int lowest, int per_decade) {
  std::vector<double> powers;
  for (int step = highest * per_decade; step >= lowest * per_decade; --step) {
    powers.push_back(std::pow(10.0, static_cast<double>(step) / per_decade));
  }
  return powers;
}

struct Choice {
  std::size_t setting;
  double error;
};

// For each gene, the setting with the lowest mean of errors_of(setting, fold)[gene].
template <class Errors>
std::vector<Choice> choose(const Splits& splits, std::size_t settings, const Errors& errors_of,
                           Control& control) {
  const std::size_t folds = splits.folds();
  std::vector<std::vector<double>> errors(settings * folds);
  parallel_for(control, errors.size(), [&](std::size_t i) {
    errors[i] = errors_of(i / folds, i % folds);
    control.advance(splits.gene_count() / errors.size());
  });
  std::vector<Choice> choices(splits.gene_count(), {0, HUGE_VAL});
  for (std::size_t setting = 0; setting < settings; ++setting) {
    for (std::size_t gene = 0; gene < choices.size(); ++gene) {
      double mean = 0;
      for (std::size_t fold = 0; fold < folds; ++fold) {
        mean += errors[setting * folds + fold][gene] / static_cast<double>(folds);
      }
      if (mean < choices[gene].error * (1 - 1e-9)) choices[gene] = {setting, mean};
    }
  }
  return choices;
}

}  // namespace

std::vector<SampleProducts> gene_products(const Splits& splits, const Control& control) {
  std::vector<SampleProducts> products;
  for (std::size_t i = 0; i <= splits.folds(); ++i) {
    products.emplace_back(splits[i].genes, splits[i].test_genes, control);
  }
  return products;
}

std::vector<double> tune_gene_penalties(const Splits& splits,
                                        const std::vector<SampleProducts>& over_genes,
                                        Control& control) {
  const std::vector<double> on_genes = powers_of_ten(2, -4, 1), on_snps = powers_of_ten(2, -3, 1);
  std::vector<SampleProducts> over_snps;
  for (std::size_t fold = 0; fold < splits.folds(); ++fold) {
    over_snps.emplace_back(splits[fold].snps, splits[fold].test_snps, control);
  }
  const auto errors_of = [&](std::size_t setting, std::size_t fold) {
    const Ridge ridge(splits[fold],
                      {{over_genes[fold], on_genes[setting / on_snps.size()]},
                       {over_snps[fold], on_snps[setting % on_snps.size()]}},
                      control);
    std::vector<double> errors(splits.gene_count());
    for (std::size_t gene = 0; gene < errors.size(); ++gene) {
      errors[gene] = ridge.test_error(static_cast<int>(gene), {});
    }
    return errors;
  };
  std::vector<double> penalties;
  for (const Choice& choice :
       choose(splits, on_genes.size() * on_snps.size(), errors_of, control)) {
    penalties.push_back(on_genes[choice.setting / on_snps.size()]);
  }
  return penalties;
}

RidgeStart tuned_ridge(const Splits& splits, const SnpLists& eqtls, Control& control) {
  const int genes = static_cast<int>(splits.gene_count());
  const std::vector<double> penalties = powers_of_ten(2, -5, 2);
  const std::vector<SampleProducts> products = gene_products(splits, control);
  const auto errors_of = [&](std::size_t setting, std::size_t fold) {
    const Ridge ridge(splits[fold], {{products[fold], penalties[setting]}}, control);
    std::vector<double> errors(genes);
    for (int gene = 0; gene < genes; ++gene) {
      errors[gene] = ridge.test_error(gene, ridge.unpenalised_effects(gene, eqtls[gene]));
    }
    return errors;
  };
  const std::vector<Choice> choices = choose(splits, penalties.size(), errors_of, control);

  RidgeStart start{Dense(genes, genes), std::vector<Terms>(genes), std::vector<double>(genes)};
  parallel_for(control, penalties.size(), [&](std::size_t setting) {
    std::optional<Ridge> ridge;
    for (int gene = 0; gene < genes; ++gene) {
      if (choices[gene].setting != setting) continue;
      control.stop_if_cancelled();
      if (!ridge)
        ridge.emplace(Ridge(splits.all(), {{products.back(), penalties[setting]}}, control));
      start.snp_effects[gene] = ridge->unpenalised_effects(gene, eqtls[gene]);
      ridge->gene_coefficients(gene, start.snp_effects[gene], start.gene_coefficients[gene]);
      start.errors[gene] = choices[gene].error;
    }
  });
  return start;
}

}  // namespace causeqtl
