// Effective sample size and R-hat, after Vehtari, Gelman, Simpson, Carpenter and Burkner (2021).
#pragma once

#include <algorithm>
#include <cmath>
#include <collocus/core/autocorrelation.hpp>
#include <collocus/core/checks.hpp>
#include <collocus/core/order.hpp>
#include <collocus/core/parallel.hpp>
#include <limits>
#include <utility>
#include <vector>

namespace collocus {

/// One entry for each coordinate. A constant one counts as perfectly mixed.
struct Diagnostics {
  Vector ess;
  Vector rhat;
};

namespace detail {

struct Mixing {
  double ess = 0;
  double rhat = 1;

  void worsen(Mixing other) { *this = {std::min(ess, other.ess), std::max(rhat, other.rhat)}; }
};

/// The first of n rows that belongs to chain c. Earlier chains are at most one row longer.
inline Index chain_start(Index n, Index chains, Index c) {
  return (c * (n / chains)) + std::min(c, n % chains);
}

/// One coordinate with each chain cut into two columns.
inline Matrix split_chains(const View& points, Index j, Index chains) {
  const Index rows = points.rows() / chains;
  Matrix halves(rows / 2, 2 * chains);
  for (Index h = 0; h < halves.cols(); ++h) {
    const Index first = chain_start(points.rows(), chains, h / 2) + ((h % 2) * (rows - (rows / 2)));
    for (Index i = 0; i < halves.rows(); ++i) halves(i, h) = points(first + i, j);
  }
  return halves;
}

inline Mixing mixing_of(Matrix halves) {
  const Index n = halves.rows();
  const double total = real(halves.size());
  const RowVector means = halves.colwise().mean();
  halves.rowwise() -= means;
  const double within = halves.squaredNorm() / total;
  const double between = (means.array() - means.mean()).square().sum() / real(means.size() - 1);
  if (within + between == 0) return {total, 1};
  const double unbiased = within * real(n) / real(n - 1);
  const double time = autocorrelation_time(n - 1, [&](Index t) {
    double sum = 0;
    for (Index h = 0; h < halves.cols(); ++h)
      sum += halves.col(h).head(n - t).dot(halves.col(h).tail(n - t));
    return 1 - ((unbiased - (sum / total)) / (within + between));
  });
  return {total / std::max(time, 1 / std::log10(total)),
          std::sqrt((within + between) / std::max(unbiased, 1e-30 * between))};
}

/// The worst over the coordinates and their squares. It skips the ranks, which cost far more.
inline Mixing worst_mixing(const View& points, Index chains) {
  std::vector<Mixing> found(points.cols());
  parallel_for(points.cols(), [&](Index j) {
    Matrix halves = split_chains(points, j, chains);
    halves.array() -= halves(0, 0);
    halves.array() -= halves.mean();
    halves *= 1 / std::max(halves.cwiseAbs().maxCoeff(), 1 / largest_value);
    found[j] = mixing_of(halves.cwiseAbs2());
    found[j].worsen(mixing_of(std::move(halves)));
  });
  for (const Mixing other : found) found[0].worsen(other);
  return found[0];
}

/// The standard normal quantile, by Halley's iteration from Hastings's approximation.
inline double normal_quantile(double p) {
  const double tail = std::min(p, 1 - p);
  const double t = std::sqrt(-2 * std::log(tail));
  double x = ((2.30753 + (0.27061 * t)) / (1 + (t * (0.99229 + (0.04481 * t))))) - t;
  for (int step = 0; step < 2; ++step) {
    const double u =
        ((std::erfc(-x / std::sqrt(2.0)) / 2) - tail) * std::sqrt(2 * pi) * std::exp(x * x / 2);
    x -= u / (1 + (x * u / 2));
  }
  return p < 0.5 ? x : -x;
}

/// Replaces values by the normal scores of their ranks, and returns their median.
inline double rank_normalise(Matrix& values, const Vector& score_by_twice_rank) {
  const Index n = values.size();
  const Labels order = ascending(values.data(), n);
  const Vector sorted = values.reshaped()(order);
  for (Index first = 0, end = 0; first < n; first = end) {
    while (end < n && sorted[end] == sorted[first]) ++end;
    for (Index i = first; i < end; ++i) values(order[i]) = score_by_twice_rank[first + end - 1];
  }
  return (sorted[(n - 1) / 2] + sorted[n / 2]) / 2;
}

}  // namespace detail

/// Bulk effective sample size and rank-normalised split R-hat, for points stored chain after chain.
/// They are NaN where chains have fewer than eight points.
inline Diagnostics diagnose(const View& points, Index chains, const Progress& progress = {}) {
  using namespace detail;
  require(chains >= 1, "chains: must be at least 1, got ", chains);
  require_usable(points, "points");
  const ProgressScope scope(progress);
  const Vector unknown = Vector::Constant(points.cols(), std::numeric_limits<double>::quiet_NaN());
  Diagnostics result{unknown, unknown};
  const Index total = (points.rows() / chains / 2) * 2 * chains;
  if (total < 8 * chains) return result;
  Vector scores((2 * total) - 1);
  for (Index i = 0; i < total; ++i) {
    scores[i] = normal_quantile(((real(i) / 2) + 0.625) / (real(total) + 0.25));
    scores[scores.size() - 1 - i] = -scores[i];
  }
  parallel_for(points.cols(), [&](Index j) {
    report("checking the chains", j, points.cols());
    const Matrix halves = split_chains(points, j, chains);
    Matrix bulk = halves;
    Matrix folded = (halves.array() - rank_normalise(bulk, scores)).abs();
    rank_normalise(folded, scores);
    const Mixing mixing = mixing_of(std::move(bulk));
    result.ess[j] = mixing.ess;
    result.rhat[j] = std::max(mixing.rhat, mixing_of(std::move(folded)).rhat);
  });
  return result;
}

}  // namespace collocus
