#include <optional>

#include "bindings/arrays.hpp"
#include "locus/adjustment.hpp"
#include "locus/conditioning.hpp"
#include "locus/effects.hpp"
#include "locus/intervals.hpp"
#include "prepare/hidden_markov.hpp"

namespace causeqtl {
namespace {

using MaybeNumbers = std::optional<Array<double>>;
using MaybeIndices = std::optional<Array<std::ptrdiff_t>>;

const double* by_sample(const MaybeNumbers& numbers, std::size_t samples) {
  require(!numbers || static_cast<std::size_t>(numbers->size()) == samples, "sample counts differ");
  return numbers ? numbers->data() : nullptr;
}

// The places that are listed, or else all of so many.
Indices chosen(const MaybeIndices& listed, std::ptrdiff_t count) {
  Indices places(listed ? listed->size() : count);
  for (std::size_t i = 0; i < places.size(); ++i) {
    places[i] = listed ? listed->data()[i] : i;
    require(places[i] >= 0 && places[i] < count, "an index is out of range");
  }
  return places;
}

py::tuple project(const Array<double>& matrices, const MaybeIndices& loci,
                  const MaybeIndices& samples, const Design& design, const MaybeNumbers& scales) {
  require(matrices.ndim() == 3, "expected a matrix for each locus");
  const Indices wanted = chosen(loci, matrices.shape(0));
  const Indices columns = samples ? chosen(samples, matrices.shape(2)) : Indices();
  const std::size_t width = matrices.shape(1), given = matrices.shape(2);
  const std::size_t size = samples ? columns.size() : given;
  const Projection projection(covariates_of(design, size), by_sample(scales, size));
  Array<double> rows({wanted.size(), width, size}), squares(wanted.size());
  double *row = rows.mutable_data(), *of_locus = squares.mutable_data();
  {
    const UnlockedIfLong unlocked(rows.size());
    for (const std::size_t locus : wanted) {
      *of_locus = 0;
      for (std::size_t c = 0; c < width; ++c, row += size) {
        const double* from = matrices.data() + (locus * width + c) * given;
        if (!samples) std::copy_n(from, size, row);
        for (std::size_t i = 0; i < columns.size(); ++i) row[i] = from[columns[i]];
        *of_locus += projection.apply(row);
      }
      ++of_locus;
    }
  }
  return py::make_tuple(rows, squares);
}

template <class T>
ProjectedLoci<T> loci_of(const Array<T>& matrices, const Array<double>& floors,
                         const MaybeIndices& loci) {
  require(matrices.ndim() == 3 && floors.size() == matrices.shape(0), "shapes differ");
  return {matrices.data(), floors.data(), static_cast<std::size_t>(matrices.shape(1)),
          static_cast<std::size_t>(matrices.shape(2)), chosen(loci, matrices.shape(0))};
}

template <class T>
Finish finish_of(const ProjectedLoci<T>& loci, const MaybeNumbers& factors,
                 const Array<double>& held, std::size_t rank) {
  Finish finish{by_sample(factors, loci.samples), Dense(view(held)), rank};
  require(rank <= loci.width && (!finish.held.rows() || finish.held.columns() == loci.samples),
          "shapes differ");
  return finish;
}

template <class T>
Array<double> orthonormal_bases(const Array<T>& matrices, const Array<double>& floors,
                                const MaybeIndices& wanted, const MaybeNumbers& factors,
                                const Array<double>& held, std::size_t rank) {
  const ProjectedLoci<T> loci = loci_of(matrices, floors, wanted);
  const Finish finish = finish_of(loci, factors, held, rank);
  Array<double> result({loci.wanted.size(), rank, loci.samples});
  double* out = result.mutable_data();
  const UnlockedIfLong unlocked(result.size());
  for_bases(loci, finish, [&](std::size_t, std::size_t count, const Dense& bases) {
    for (std::size_t row = 0; row < count * rank; ++row) {
      out = std::copy_n(bases[row], loci.samples, out);
    }
  });
  return result;
}

// Writes (loci, responses), from the products of (responses, loci × rank).
void write_shares(const Dense& products, std::size_t loci, std::size_t rank, double* out) {
  for (std::size_t locus = 0; locus < loci; ++locus) {
    for (std::size_t response = 0; response < products.rows(); ++response) {
      const double* columns = products[response] + locus * rank;
      double share = 0;
      for (std::size_t k = 0; k < rank; ++k) share += square(columns[k]);
      *out++ = share;
    }
  }
}

// As `explained` of `orthonormal_bases`, without writing those out.
template <class T>
Array<double> explained_at(const Array<T>& matrices, const Array<double>& floors,
                           const MaybeIndices& wanted, const MaybeNumbers& factors,
                           const Array<double>& held, std::size_t rank,
                           const Array<double>& responses) {
  const ProjectedLoci<T> loci = loci_of(matrices, floors, wanted);
  const Finish finish = finish_of(loci, factors, held, rank);
  const Dense rows(view(responses));
  require(rows.columns() == loci.samples, "sample counts differ");
  Array<double> shares({loci.wanted.size(), rows.rows()});
  double* out = shares.mutable_data();
  const UnlockedIfLong unlocked(loci.wanted.size() * rank * loci.samples);
  for_bases(loci, finish, [&](std::size_t first, std::size_t count, const Dense& bases) {
    write_shares(products(rows, bases), count, rank, out + first * rows.rows());
  });
  return shares;
}

Array<double> explained(const Array<double>& bases, const Array<double>& responses) {
  const MatrixView<const double> rows = view(responses);
  require(bases.ndim() == 3 && bases.shape(2) == responses.shape(1), "shapes differ");
  const std::size_t loci = bases.shape(0), rank = bases.shape(1);
  const MatrixView<const double> columns{bases.data(), loci * rank, rows.columns};
  Array<double> shares({loci, rows.rows});
  double* out = shares.mutable_data();
  const UnlockedIfLong unlocked(bases.size() * (1 + rows.rows / 16));
  // The side with fewer rows is copied. Either way, a product is summed in the same order.
  const Dense by_response = rows.rows <= columns.rows ? products(Dense(rows), columns)
                                                      : products(Dense(columns), rows).transposed();
  write_shares(by_response, loci, rank, out);
  return shares;
}

// BLAS would first copy all of the many rows, which takes longer than multiplying a few by them.
Dense few_times_many(const Array<double>& few, const Array<double>& many) {
  const MatrixView<const double> left = view(few), right = view(many);
  require(left.columns == right.columns, "shapes differ");
  const UnlockedIfLong unlocked(many.size());
  return products(Dense(left), right);
}

// Stacks the held loci, a locus and its responses for each pair, and adjusts them. A response may
// have one row, for all pairs.
py::tuple complete_cases(const Array<double>& held, const Array<double>& loci,
                         const std::vector<Array<double>>& responses, const Design& design,
                         const MaybeNumbers& scales) {
  require(loci.ndim() == 3 && view(held).columns == std::size_t(loci.shape(2)), "shapes differ");
  const std::size_t pairs = loci.shape(0), width = loci.shape(1), samples = loci.shape(2);
  std::vector<MatrixView<const double>> views;
  for (const Array<double>& response : responses) {
    views.push_back(view(response));
    require(
        views.back().columns == samples && (views.back().rows == 1 || views.back().rows == pairs),
        "shapes differ");
  }
  const std::size_t rows = held.shape(0) + width + responses.size();
  const Covariates covariates = covariates_of(design, samples);
  const CovariateFit on_all_samples(covariates, {});
  const double* weights = by_sample(scales, samples);
  Array<double> stacked({pairs, rows, samples});
  Array<std::ptrdiff_t> absent(pairs);
  for (std::size_t pair = 0; pair < pairs; ++pair) {
    const MatrixView<double> of_pair{stacked.mutable_data() + pair * rows * samples, rows, samples};
    double* out = std::copy_n(held.data(), held.size(), of_pair.data);
    out = std::copy_n(loci.data() + pair * width * samples, width * samples, out);
    for (const auto& response : views) {
      out = std::copy_n(response[response.rows == 1 ? 0 : pair], samples, out);
    }
    absent.mutable_data()[pair] =
        adjust_complete_cases(of_pair, covariates, on_all_samples, weights);
  }
  return py::make_tuple(stacked, absent);
}

// Gives the numbers that `fit` finds for each pair of `complete_cases`, as (pairs, count).
template <class Fit>
Array<double> fit_pairs(const Array<double>& stacked, std::size_t held, std::size_t width,
                        const Array<std::ptrdiff_t>& degrees_of_freedom, std::size_t count,
                        const Fit& fit) {
  require(stacked.ndim() == 3 && degrees_of_freedom.size() == stacked.shape(0), "shapes differ");
  const std::size_t pairs = stacked.shape(0), rows = stacked.shape(1), samples = stacked.shape(2);
  Array<double> found({pairs, count});
  double* out = found.mutable_data();
  const UnlockedIfLong unlocked(stacked.size());
  for (std::size_t pair = 0; pair < pairs; ++pair) {
    const MatrixView<const double> of_pair{stacked.data() + pair * rows * samples, rows, samples};
    fit(AdjustedPair(of_pair, held, width, degrees_of_freedom.data()[pair]), out + pair * count);
  }
  return found;
}

template <class T>
void register_bases(py::module_& module) {
  module.def("orthonormal_bases", &orthonormal_bases<T>, "matrices"_a, "floors"_a, "wanted"_a,
             "factors"_a, "held"_a, "rank"_a);
  module.def("explained_at", &explained_at<T>, "matrices"_a, "floors"_a, "wanted"_a, "factors"_a,
             "held"_a, "rank"_a, "responses"_a);
}

void register_effects(py::module_& module) {
  module.def("complete_cases", &complete_cases, "held"_a, "loci"_a, "responses"_a, "design"_a,
             "scales"_a);
  module.def(
      "slopes_with_errors",
      [](const Array<double>& stacked, const Array<std::ptrdiff_t>& degrees_of_freedom,
         std::size_t held, std::size_t width, int rank) {
        const auto fit = [&](const AdjustedPair& pair, double* out) {
          std::copy_n(slopes_with_errors(pair, rank).data(), 2 * width, out);
        };
        return fit_pairs(stacked, held, width, degrees_of_freedom, 2 * width, fit);
      },
      "stacked"_a, "degrees_of_freedom"_a, "held"_a, "width"_a, "rank"_a);
  module.def(
      "through_genes",
      [](const Array<double>& stacked, const Array<std::ptrdiff_t>& degrees_of_freedom,
         std::size_t held, std::size_t width, int rank, const Array<double>& quantiles) {
        require(stacked.ndim() == 3 && quantiles.size() > stacked.shape(2), "too few quantiles");
        const auto fit = [&](const AdjustedPair& pair, double* out) {
          for (const Estimate& estimate : through_gene(pair, rank, quantiles.data())) {
            out = std::copy(estimate.begin(), estimate.end(), out);
          }
        };
        return fit_pairs(stacked, held, width, degrees_of_freedom, 9, fit);
      },
      "stacked"_a, "degrees_of_freedom"_a, "held"_a, "width"_a, "rank"_a, "quantiles"_a);
  module.def(
      "ratio_intervals",
      [](const py::object& numerator, const py::object& denominator, const py::object& covariances,
         double quantile) {
        const Values above = values_of(numerator), below = values_of(denominator);
        const Dense spread = dense_of(covariances);
        require(
            below.size() == above.size() && spread.rows() == 3 && spread.columns() == above.size(),
            "shapes differ");
        Dense ratios(3, above.size());
        for (std::size_t i = 0; i < above.size(); ++i) {
          const Estimate ratio = ratio_interval(
              above[i], below[i], {spread[0][i], spread[1][i], spread[2][i]}, quantile);
          for (std::size_t k = 0; k < ratio.size(); ++k) ratios[k][i] = ratio[k];
        }
        return to_array(ratios);
      },
      "numerator"_a, "denominator"_a, "covariances"_a, "quantile"_a);
}

Array<double> probabilities_of(const py::object& prior, const Array<double>& emissions,
                               const Array<double>& transitions, const Array<std::int8_t>& calls) {
  const GenotypeChain chain{values_of(prior), view(emissions), view(transitions)};
  const auto of_calls = view(calls);
  const std::size_t genotypes = chain.prior.size();
  require(chain.emissions.rows == genotypes && chain.transitions.rows + 1 == of_calls.rows &&
              chain.transitions.columns == genotypes * genotypes,
          "shapes differ");
  const auto is_known = [&](std::uint8_t call) { return call < chain.emissions.columns; };
  require(std::all_of(calls.data(), calls.data() + calls.size(), is_known), "a call is unknown");
  Array<double> probabilities({of_calls.rows, genotypes, of_calls.columns});
  genotype_probabilities(chain, of_calls, probabilities.mutable_data());
  return probabilities;
}

}  // namespace

void register_locus(py::module_& module) {
  module.def("genotype_probabilities", &probabilities_of, "prior"_a, "emissions"_a, "transitions"_a,
             "calls"_a);
  module.def("project", &project, "matrices"_a, "loci"_a, "samples"_a, "design"_a, "scales"_a);
  register_bases<double>(module);
  register_bases<float>(module);
  module.def("explained", &explained, "bases"_a, "responses"_a);
  module.def(
      "few_times_many",
      [](const Array<double>& few, const Array<double>& many) {
        return to_array(few_times_many(few, many));
      },
      "few"_a, "many"_a);
  module.def(
      "left_to_the_locus",
      [](const Array<double>& trait_and_locus, const Array<double>& features,
         const py::object& trait_with_locus) {
        const Values correlations = values_of(trait_with_locus);
        require(view(trait_and_locus).rows == correlations.size() + 1, "shapes differ");
        return to_array(left_to_the_locus(few_times_many(trait_and_locus, features), correlations));
      },
      "trait_and_locus"_a, "features"_a, "trait_with_locus"_a);
  register_effects(module);
  module.def(
      "posterior_interval",
      [](const py::object& places, const py::object& lods, double flattening) {
        return posterior_interval(values_of(places), values_of(lods), flattening);
      },
      "places"_a, "lods"_a, "flattening"_a);
  module.def(
      "credible_set",
      [](const py::object& markers, const py::object& lods) {
        const CredibleSet found = credible_set(indices_of(markers), values_of(lods));
        return py::make_tuple(to_array(found.markers), to_array(found.probabilities));
      },
      "markers"_a, "lods"_a);
}

}  // namespace causeqtl
