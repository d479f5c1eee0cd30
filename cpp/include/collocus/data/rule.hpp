// A rule, the options that all methods share, and the moments of outputs under a rule.
#pragma once

#include <cmath>
#include <collocus/core/checks.hpp>
#include <collocus/core/progress.hpp>
#include <collocus/core/types.hpp>
#include <cstdint>

namespace collocus {

/// The runs to make, and how to weigh their outputs.
struct Rule {
  Matrix nodes;     ///< One run a row, in the caller's units.
  Vector weights;   ///< Sums to 1.
  Labels rows{};    ///< Each node's row in the samples; empty where nodes are not rows.
  Labels strata{};  ///< Each node's stratum; empty if the samples have none.
  Labels labels{};  ///< Each row's cluster; empty for the kernel rule.
  /// Weighted squared distances from rows to their nodes, with columns scaled by their ranges.
  double sum_of_squares = 0;
  bool exact = false;             ///< The nodes are all the distinct rows.
  std::uint64_t fingerprint = 0;  ///< Of the samples; 0 if the rule was not built from samples.
  Matrix failed{};                ///< Replaced nodes, which are never chosen again.
  Labels failed_strata{};
  /// The kernel rule had enough nodes to keep the inputs' means, but found no weights that do.
  bool missed_means = false;
};

struct RuleOptions {
  Index k = 0;  ///< The number of nodes.
  std::uint64_t seed = 0;
  Progress progress{};
};

namespace detail {

inline void check_noise(double noise) {
  require(is_usable(noise) && noise >= 0 && noise <= 100, "noise: must be from 0 to 100, got ",
          noise);
}

inline void check_outputs(Index nodes, const View& y) {
  require(y.rows() == nodes, "y: expected an output for each of ", nodes, " nodes, got ", y.rows(),
          y.rows() < nodes ? text(", so node ", y.rows(), " has none") : "",
          ". If a run failed, keep its place and swap that node with replace");
  require(y.cols() > 0, "y: there are no outputs");
  for (Index i = 0; i < y.rows(); ++i) {
    for (Index j = 0; j < y.cols(); ++j) {
      if (is_usable(y(i, j))) continue;
      throw InputError(text("y: ", describe_unusable(y(i, j)), " at node ", i,
                            y.cols() > 1 ? text(", output ", j) : "",
                            ". If that run failed, swap the node with replace([", i,
                            "]) and run the new one; leaving it out would bias the result"));
    }
  }
}

}  // namespace detail

/// The weighted mean of each column of y, which has a row for each node.
inline Vector mean(const Vector& weights, const View& y) {
  detail::check_outputs(weights.size(), y);
  // Measuring from the heaviest node's output returns a constant exactly.
  Index anchor = 0;
  weights.maxCoeff(&anchor);
  const Matrix values = y.copy();
  return (values.row(anchor) + weights.transpose() * (values.rowwise() - values.row(anchor)))
      .transpose();
}

/// The standard deviation of each column of y. Negative weights can take a variance below zero,
/// which is reported as an error unless it is rounding.
inline Vector deviation(const Vector& weights, const View& y) {
  const Matrix centred = y.copy().rowwise() - mean(weights, y).transpose();
  Vector result = Vector::Zero(y.cols());
  for (Index j = 0; j < y.cols(); ++j) {
    const double scale = centred.col(j).cwiseAbs().maxCoeff();
    if (scale == 0) continue;
    const double variance = weights.dot((centred.col(j) / scale).cwiseAbs2());
    detail::require(variance > -1e-12, "the rule's negative weights give output ", j,
                    " a negative variance; use a finer grid or a rule with positive weights");
    result[j] = scale * std::sqrt(std::max(variance, 0.0));
  }
  return result;
}

/// The mean of y^order for each column of y (equation 1), about the mean if `central`.
inline Vector moment(const Vector& weights, const View& y, double order, bool central = false) {
  detail::check_outputs(weights.size(), y);
  detail::require(detail::is_finite(order), "the order of a moment must be finite, got ", order);
  Matrix values = y.copy();
  if (central) values.rowwise() -= mean(weights, y).transpose();
  detail::require(order == std::floor(order) || values.minCoeff() >= 0, "a moment of order ", order,
                  " needs values of 0 or more, got ", values.minCoeff());
  const Matrix powers = values.unaryExpr([order](double x) { return std::pow(x, order); });
  detail::require(powers.unaryExpr(&detail::is_usable).all(), "y to the power ", order,
                  " is not finite");
  return mean(weights, powers);
}

}  // namespace collocus
