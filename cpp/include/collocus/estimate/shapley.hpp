// Shapley effects (Owen 2014; Song, Nelson and Staum 2016): the variance that an input explains on
// joining the others, averaged over the orders in which they can join.
#pragma once

#include <algorithm>
#include <collocus/estimate/estimate.hpp>
#include <collocus/estimate/expansion.hpp>
#include <vector>

namespace collocus {
namespace detail {

/// Rows drawn from every stratum, in stratum order.
struct PooledRows {
  Labels rows;
  Labels strata;
  Vector mass;
  std::vector<Index> starts{0};

  PooledRows(const Census& census, Index count) {
    for (Index s = 0; s < length(census.strata); ++s) {
      const Population& population = census.strata[s];
      const auto share = static_cast<Index>(real(count) * population.probability) + 100;
      const Subsample drawn = draw_subsample(population.mass, population.mass, share, Random(0, s));
      const Index size = drawn.members.size();
      starts.push_back(starts.back() + size);
      rows.conservativeResize(starts.back());
      strata.conservativeResize(starts.back());
      mass.conservativeResize(starts.back());
      rows.tail(size) = population.rows(drawn.members);
      strata.tail(size).setConstant(static_cast<Label>(s));
      mass.tail(size) = drawn.mass * population.probability;
    }
  }
};

/// Every order of up to six inputs; beyond that, random orders, each with its reverse.
inline std::vector<Labels> joining_orders(Index inputs, Index most) {
  std::vector<Labels> orders;
  Labels order = first_labels(inputs);
  if (inputs <= 6) {
    for (bool more = true; more; more = std::next_permutation(order.begin(), order.end()))
      orders.push_back(order);
    return orders;
  }
  for (Random random(0); length(orders) < most;) {
    random.shuffle(order);
    orders.push_back(order);
    orders.emplace_back(static_cast<Label>(inputs - 1) - order.array());
  }
  return orders;
}

/// For each input, side by side, the quadratic form that gives its summed gains in explained
/// variance for any combination of the columns of `links` (covariances with the terms).
inline Matrix shapley_forms(const Expansion& expansion, const Matrix& covariance,
                            const Matrix& links) {
  const Index terms = expansion.size();
  const Index r = links.cols();
  const auto affordable = static_cast<Index>(3e10 / std::pow(real(terms), 3));
  const std::vector<Labels> orders =
      joining_orders(expansion.inputs(), std::clamp<Index>(affordable, 16, 2'000));
  Matrix forms = Matrix::Zero(r, r * expansion.inputs());
  constexpr Index batch = 16;
  std::vector<Matrix> gains(batch);
  std::vector<Labels> owners(batch);
  for (Index first = 0; first < length(orders); first += batch) {
    report("sharing the variance", first, orders.size());
    const Index count = std::min(batch, length(orders) - first);
    parallel_for(count, [&](Index b) {
      const Labels& turn = orders[first + b];
      const Labels turns = expansion.turns(turn);
      Labels sorted = first_labels(terms);
      std::sort(sorted.begin(), sorted.end(),
                [&](Label x, Label y) { return std::pair(turns[x], x) < std::pair(turns[y], y); });
      Matrix factor = covariance(sorted, sorted);
      gains[b] = Eigen::LLT<Eigen::Ref<Matrix>>(factor).matrixL().solve(View(links).take(sorted));
      Labels input_at(turn.size());
      input_at(turn) = first_labels(turn.size());
      owners[b] = input_at(turns(sorted).eval());
    });
    parallel_for(expansion.inputs(), [&](Index j) {
      for (Index b = 0; b < count; ++b) {
        const Index begin = std::find(owners[b].begin(), owners[b].end(), j) - owners[b].begin();
        const auto own =
            gains[b].middleRows(begin, (owners[b].array() == static_cast<Label>(j)).count());
        forms.middleCols(j * r, r).noalias() += own.transpose() * own;
      }
    });
  }
  return forms;
}

/// The covariance of the terms with each other, and with each output.
inline std::pair<Matrix, Matrix> term_covariances(const Estimate& estimate, const View& values,
                                                  const PooledRows& pooled,
                                                  const Expansion& expansion) {
  const Index terms = expansion.size();
  const Matrix gram =
      parallel_sum(pooled.rows.size(), block_rows, Matrix::Zero(1 + terms, 1 + terms).eval(),
                   [&](Matrix& sum, Index begin, Index size) {
                     const Matrix scaled =
                         pooled.mass.segment(begin, size).cwiseSqrt().asDiagonal() *
                         expansion.at(begin, size);
                     sum.selfadjointView<Eigen::Lower>().rankUpdate(scaled.transpose());
                   })
          .selfadjointView<Eigen::Lower>();
  const Vector means = gram.col(0).tail(terms);
  Matrix covariance = gram.bottomRightCorner(terms, terms) - means * means.transpose();
  // Inputs computed from others make terms dependent. The later one then explains nothing new.
  covariance.diagonal().array() += 1e-10 * (1 + gram.diagonal().tail(terms).array());
  Matrix links = Matrix::Zero(terms, estimate.mean.size());
  for (Index s = 0; s < length(estimate.strata); ++s) {
    const Surrogate& surrogate = estimate.strata[s].surrogate;
    const Index start = pooled.starts[s];
    if (start == pooled.starts[s + 1]) continue;
    links += surrogate.combine(terms, 0, links.cols(), [&](Label c) {
      return parallel_sum(
          pooled.starts[s + 1] - start, block_rows,
          Matrix::Zero(terms, surrogate.coefficients.rows()).eval(),
          [&](Matrix& sum, Index begin, Index size) {
            const Matrix centred =
                expansion.at(start + begin, size).rightCols(terms).rowwise() - means.transpose();
            sum += centred.transpose() * pooled.mass.segment(start + begin, size).asDiagonal() *
                   surrogate.basis(
                       c, surrogate.embedding.map(values, &pooled.rows[start + begin], size));
          });
    });
  }
  return {covariance, links};
}

}  // namespace detail

/// Each input's share of each output's variance: a row for each input, then one for the stratum if
/// there are strata. A column sums to 1, or to 0 for a constant output.
inline Matrix importance(const Estimate& estimate, const Samples& samples,
                         const Progress& progress = {}) {
  using namespace detail;
  const ProgressScope scope(progress);
  const Index p = samples.values.cols();
  const PooledRows pooled(census_for(samples, estimate.fingerprint),
                          std::min<Index>(100'000, 3'000'000 / p));
  // Twenty rows a term keep the projections from fitting the rows' accidents.
  const Index count =
      std::clamp<Index>(std::min(60 * p, 300 + p), 1, 1 + (pooled.rows.size() / 20));
  const Embedding embedding = Embedding::by_range(
      take_census({samples.values, samples.weights, samples.periods}).strata[0]);
  std::vector<Expansion::Input> inputs(embedding.axes().size());
  std::vector<Label> players;
  parallel_for(length(inputs), [&](Index j) {
    inputs[j] = Expansion::of_column(embedding.axes()[j], samples.values, pooled.rows, pooled.mass,
                                     std::clamp<Index>(count / p, 2, 12));
  });
  for (const Axis& axis : embedding.axes()) players.push_back(static_cast<Label>(axis.column));
  if (samples.strata.size() > 0) {
    inputs.push_back(Expansion::of_strata(pooled.strata, pooled.mass));
    players.push_back(static_cast<Label>(p));
  }
  const Expansion expansion(std::move(inputs), count);
  Matrix shares = Matrix::Zero(p + (samples.strata.size() > 0 ? 1 : 0), estimate.mean.size());
  if (expansion.size() == 0) return shares;

  auto [covariance, links] = term_covariances(estimate, samples.values, pooled, expansion);
  links *= (estimate.deviation.array() > 0)
               .select(estimate.deviation.cwiseMax(1 / largest_value).cwiseInverse(), 0.0)
               .matrix()
               .asDiagonal();
  // With more outputs than terms, it is cheaper to share out the terms themselves.
  const bool direct = links.cols() <= links.rows();
  const Index r = direct ? links.cols() : links.rows();
  const Matrix forms =
      shapley_forms(expansion, covariance, direct ? links : Matrix::Identity(r, r));
  const Matrix mixes = direct ? Matrix::Identity(r, r) : std::move(links);
  parallel_blocks(shares.cols(), block_rows, [&](Index first, Index size) {
    report("sharing the variance", first, shares.cols());
    const auto mix = mixes.middleCols(first, size);
    for (Index j = 0; j < length(players); ++j) {
      shares.row(players[j]).segment(first, size) =
          (forms.middleCols(j * r, r) * mix).cwiseProduct(mix).colwise().sum();
    }
  });
  return shares * shares.colwise().sum().cwiseMax(1e-200).cwiseInverse().asDiagonal();
}

}  // namespace collocus
