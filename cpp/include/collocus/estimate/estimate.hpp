// From a rule and its outputs to a mean with an error bar, and a surrogate of the simulator.
#pragma once

#include <algorithm>
#include <collocus/estimate/error_bar.hpp>
#include <collocus/rules/strata.hpp>
#include <limits>
#include <vector>

namespace collocus {

/// Vectors have an entry for each output.
struct Estimate {
  Vector mean;
  Vector deviation;
  /// The half-width of an interval that holds the mean over all rows about 19 times in 20. It is
  /// infinite where a stratum has just one run.
  Vector error;
  Vector noise;    ///< The standard deviation of the simulator's noise, as fitted.
  Vector quality;  ///< The share of the variance that the surrogate predicts, leaving one run out.
  Vector lowest;   ///< Among the runs.
  Vector highest;
  /// The mass at exactly the lowest (column 0) and highest (1) value, where an output is clipped.
  Matrix plateaus;

  std::vector<detail::StratumFit> strata;
  Matrix exact_outputs;  ///< For an exact rule, the outputs, which then need no surrogate.
  Vector exact_weights;
  std::uint64_t fingerprint = 0;
  Index inputs = 0;
};

namespace detail {

/// The weight of the runs that give exactly the lowest or highest output, if several do. Ties mean
/// nothing where the outputs between tie too, as with whole numbers or on a grid.
inline double plateau_mass(const Rule& rule, const View& y, Index output, double value,
                           double opposite) {
  std::vector<Label> tied;
  std::vector<double> between;
  for (Label i = 0; i < y.rows(); ++i) {
    if (y(i, output) == value) {
      tied.push_back(i);
    } else if (y(i, output) != opposite) {
      between.push_back(y(i, output));
    }
  }
  if (tied.size() < 3 || (between.empty() && rule.rows.size() == 0)) return 0;
  std::sort(between.begin(), between.end());
  const Index distinct = std::unique(between.begin(), between.end()) - between.begin();
  return 4 * distinct >= 3 * length(between) ? rule.weights(tied).sum() : 0;
}

}  // namespace detail

/// `y` has a row for each node of the rule, and a column for each output.
inline Estimate estimate(const Samples& samples, const Rule& rule, const View& y,
                         const Progress& progress = {}) {
  using namespace detail;
  const ProgressScope scope(progress);
  const Census census = census_for(samples, rule.fingerprint);
  const std::vector<std::vector<Label>> places = nodes_by_stratum(rule, samples, census);
  Estimate result;
  result.mean = mean(rule.weights, y);
  result.deviation = deviation(rule.weights, y);
  result.lowest = y.copy().colwise().minCoeff();
  result.highest = y.copy().colwise().maxCoeff();
  result.plateaus = Matrix::NullaryExpr(y.cols(), 2, [&](Index j, Index end) {
    return end == 0 ? plateau_mass(rule, y, j, result.lowest[j], result.highest[j])
                    : plateau_mass(rule, y, j, result.highest[j], result.lowest[j]);
  });
  result.fingerprint = census.fingerprint;
  result.inputs = rule.nodes.cols();
  result.strata.resize(places.size());
  // Sums over strata are in units of the outputs' range, so that their squares cannot overflow.
  const Eigen::ArrayXd range = result.highest - result.lowest;
  const Eigen::ArrayXd unit = range.max(1 / largest_value);
  Eigen::ArrayXd shift = Eigen::ArrayXd::Zero(y.cols());
  Eigen::ArrayXXd squares = Eigen::ArrayXXd::Zero(y.cols(), 4);
  bool unbounded = false;
  for (Index s = 0; s < length(places); ++s) {
    if (places[s].empty()) continue;
    const Population& population = census.strata[s];
    const Vector weights = rule.weights(places[s]) / population.probability;
    const Matrix outputs = y.take(places[s]);
    const RowVector centre = mean(weights, outputs).transpose();
    StratumFit& fit = result.strata[s];
    fit = fit_stratum(population, View(rule.nodes).take(places[s]), weights,
                      outputs.rowwise() - centre);
    fit.surrogate.coefficients.row(fit.surrogate.nodes.rows()) += centre;
    const double p = population.probability;
    squares.col(1) += p * (fit.noise.array() / unit).square();
    squares.col(2) += p * (fit.miss.array() / unit).square();
    squares.col(3) += p * ((fit.deviation.array() / unit).square() +
                           ((centre.transpose() - result.mean).array() / unit).square());
    if (rule.exact || (rule.rows.size() > 0 && length(places[s]) == population.size())) continue;
    unbounded = unbounded || places[s].size() == 1;
    if (unbounded) continue;
    shift += p * fit.shift.array() / unit;
    squares.col(0) += (p * fit.spread.array() / unit).square();
  }
  const double rounding = rule.exact ? 0 : 8 * std::numeric_limits<double>::epsilon();
  result.error =
      (range * (shift.abs() + squares.col(0).sqrt())) +
      (range > 0).select(rounding * result.highest.cwiseMax(-result.lowest).array(), 0.0);
  result.noise = range * squares.col(1).sqrt();
  result.quality = 1 - (squares.col(2) / squares.col(3).max(1e-100));
  if (unbounded) {
    const Eigen::ArrayX<bool> constant = range <= (rule.weights.size() > 1 ? 0.0 : -1.0);
    result.error = constant.select(
        0.0, Eigen::ArrayXd::Constant(y.cols(), std::numeric_limits<double>::infinity()));
    result.quality = constant.cast<double>();
  }
  if (rule.exact) {
    result.exact_outputs = y.copy();
    result.exact_weights = rule.weights;
  }
  return result;
}

/// The surrogate's outputs at some points, whose strata are needed if the samples have any.
inline Matrix predict(const Estimate& estimate, const View& points, const Labels& strata = {},
                      const Progress& progress = {}) {
  using namespace detail;
  const ProgressScope scope(progress);
  require(points.cols() == estimate.inputs, "x: expected ", estimate.inputs, " columns, got ",
          points.cols());
  require_usable(points, "x");
  require(strata.size() == points.rows() || (strata.size() == 0 && estimate.strata.size() == 1),
          "strata: each stratum has its own surrogate, so each of the ", points.rows(),
          " points needs one; got ", strata.size());
  std::vector<std::vector<Label>> rows(estimate.strata.size());
  for (Label i = 0; i < points.rows(); ++i) {
    const Label s = stratum_of(strata, i);
    if (s < 0 || s >= length(rows) || estimate.strata[s].surrogate.choice.size() == 0) {
      throw InputError(text("strata: point ", i, " is in a stratum that has no runs"));
    }
    rows[s].push_back(i);
  }
  Matrix result(points.rows(), estimate.mean.size());
  for (Index s = 0; s < length(rows); ++s) {
    result(rows[s], every) =
        estimate.strata[s].surrogate.predict(points, to_labels(rows[s]), 0, result.cols());
  }
  return result;
}

struct PowerMean {
  Vector mean;
  Vector error;
};

/// (mean of y^m)^(1/m), such as a damage-equivalent load, with its own error bar.
inline PowerMean power_mean(const Samples& samples, const Rule& rule, const View& y, double m,
                            const Progress& progress = {}) {
  using namespace detail;
  require(is_usable(m) && m > 0, "m: must be positive, got ", m);
  check_outputs(rule.weights.size(), y);
  const Eigen::ArrayXXd values = y.copy();
  Index node = 0;
  Index output = 0;
  const double least = values.minCoeff(&node, &output);
  require(least >= 0, "a power mean needs outputs of 0 or more, but node ", node, " has ", least);
  const Eigen::ArrayXd scale = values.colwise().maxCoeff().max(1 / largest_value);
  const auto power = [](const auto& x, double exponent) {
    return x.unaryExpr([exponent](double v) { return std::pow(std::max(v, 0.0), exponent); })
        .eval();
  };
  const Matrix powers = power(values.rowwise() / scale.transpose(), m);
  const Estimate inner = estimate(samples, rule, powers, progress);
  const Eigen::ArrayXd centre = power(inner.mean.array(), 1 / m);
  const Eigen::ArrayXd above = power((inner.mean + inner.error).array(), 1 / m) - centre;
  const Eigen::ArrayXd below = centre - power((inner.mean - inner.error).array(), 1 / m);
  return {scale * centre, scale * above.max(below)};
}

}  // namespace collocus
