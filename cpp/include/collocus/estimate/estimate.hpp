// The usual figures of every output at once.
#pragma once

#include <collocus/estimate/answers.hpp>
#include <utility>
#include <vector>

namespace collocus {

/// A fit, with the mean and the standard deviation of each output over all the rows.
struct Estimate : Fit {
  Vector mean;
  /// A half-width about the mean that covers its 95% interval. It is infinite if a stratum has
  /// fewer than three runs, or if every run gave the same outputs.
  Vector error;
  Vector deviation;
};

/// A row for each level asked for, and a column for each output.
struct Levels {
  Matrix values;
  Eigen::MatrixXi supported;  ///< See Answer::supported.
  Matrix errors;              ///< See Answer::error.
};

struct PowerMean {
  Vector mean;
  Vector error;
};

namespace detail {

/// One kind of goal for every output. Beside outputs that vary, a constant one is trusted.
inline Levels levels_of(const Fit& fit, const Samples& samples, Goal::Kind kind,
                        const Vector& levels, const Progress& progress) {
  std::vector<Goal> goals;
  bool any_varies = false;
  for (Index j = 0; j < fit.outputs.cols(); ++j) {
    any_varies = any_varies || fit.varies(j);
    for (const double level : levels) {
      const bool is_end = kind == Goal::Kind::quantile && (level == 0 || level == 1);
      const Goal end = level == 0 ? goals::minimum(j) : goals::maximum(j);
      goals.push_back(is_end ? end : Goal{kind, level, j});
    }
  }
  const std::vector<Answer> found = answers(fit, samples, goals, {any_varies, false, progress});
  const Index rows = levels.size();
  const Index columns = fit.outputs.cols();
  Levels result{Matrix(rows, columns), Eigen::MatrixXi(rows, columns), Matrix(rows, columns)};
  for (Index i = 0; i < length(found); ++i) {
    result.values(i) = found[i].value;
    result.supported(i) = found[i].supported ? 1 : 0;
    result.errors(i) = found[i].error();
  }
  return result;
}

}  // namespace detail

/// Adds each output's mean and standard deviation to a fit.
inline Estimate estimate(Fit fit, const Samples& samples, const Progress& progress = {}) {
  const Vector none = Vector::Zero(1);
  const Levels means = detail::levels_of(fit, samples, Goal::Kind::mean, none, progress);
  const Levels deviations = detail::levels_of(fit, samples, Goal::Kind::deviation, none, progress);
  return {std::move(fit), means.values.transpose(), means.errors.transpose(),
          deviations.values.transpose()};
}

/// Fits the outputs `y`, which has a row for each node of the rule and a column for each output.
inline Estimate estimate(const Samples& samples, const Rule& rule, const View& y,
                         const Progress& progress = {}) {
  return estimate(fit_surrogates(samples, rule, y, {{}, {}, 0, progress}), samples, progress);
}

/// (mean of y^m)^(1/m) for each output, such as a damage-equivalent load, with its half-width.
inline PowerMean power_mean(const Samples& samples, const Rule& rule, const View& y, double m,
                            const Progress& progress = {}) {
  const Levels found =
      detail::levels_of(fit_surrogates(samples, rule, y, {{}, {}, 0, progress}), samples,
                        Goal::Kind::power_mean, Vector::Constant(1, m), progress);
  return {found.values.transpose(), found.errors.transpose()};
}

/// The quantiles of each output at the probabilities q, where 0 and 1 are its extremes.
inline Levels quantiles(const Fit& fit, const Samples& samples, const Vector& q,
                        const Progress& progress = {}) {
  return detail::levels_of(fit, samples, Goal::Kind::quantile, q, progress);
}

/// The probability that each output is above each threshold.
inline Levels exceedances(const Fit& fit, const Samples& samples, const Vector& thresholds,
                          const Progress& progress = {}) {
  return detail::levels_of(fit, samples, Goal::Kind::exceedance, thresholds, progress);
}

}  // namespace collocus
