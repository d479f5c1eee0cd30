// A Gaussian process with a trend, conditioned on some runs: universal kriging. It knows nothing of
// how its coordinates and settings were chosen. Equation numbers are those of Rasmussen and
// Williams (2006).
#pragma once

#include <algorithm>
#include <cmath>
#include <collocus/core/dense.hpp>
#include <collocus/core/triangular.hpp>
#include <collocus/kernels/covariance.hpp>
#include <optional>
#include <utility>

namespace collocus::detail {

/// Points as a process sees them.
struct Sites {
  Cloud<double> coordinates;  ///< Divided by their lengths.
  Matrix trend;               ///< The trend's functions at each point; the first is 1.

  [[nodiscard]] Index size() const { return coordinates.rows(); }
};

/// Variances are shares of the process's own variance, its amplitude, which is estimated.
struct ProcessPrior {
  Covariance covariance;
  Vector noise;               ///< The variance of each run's noise.
  double trend_variance = 1;  ///< Of each coefficient but the constant, whose prior is flat.
};

class GaussianProcess {
 public:
  /// Nothing, if rounding leaves the covariance matrix short of positive definite. `freedom` is how
  /// many of the values tell of the amplitude: one fewer than their number, unless some are vague.
  static std::optional<GaussianProcess> fit(ProcessPrior prior, Sites runs, const Vector& values,
                                            double freedom) {
    GaussianProcess process(std::move(prior), std::move(runs), freedom);
    if (!process.condition(values)) return std::nullopt;
    return process;
  }

  [[nodiscard]] Index size() const { return runs_.size(); }
  [[nodiscard]] const Sites& runs() const { return runs_; }
  [[nodiscard]] const Centres<double>& nodes() const { return nodes_; }
  [[nodiscard]] const ProcessPrior& prior() const { return prior_; }
  [[nodiscard]] double freedom() const { return freedom_; }

  /// The variance of the process that fits the runs best.
  [[nodiscard]] double amplitude() const { return amplitude_; }

  /// The restricted likelihood (2.45) at that amplitude, up to a constant.
  [[nodiscard]] double log_likelihood() const { return log_likelihood_; }

  /// The posterior mean is the covariances times `dual`, plus the trend times `coefficients`.
  [[nodiscard]] const Vector& dual() const { return dual_; }
  [[nodiscard]] const Vector& coefficients() const { return coefficients_; }

  /// The inverse of the runs' covariance, trend and noise included, at unit amplitude.
  [[nodiscard]] Matrix precision() const {
    const Matrix inverse = lower_inverse(factor_);
    const Matrix trend = inverse.transpose() * trend_basis_;
    Matrix result = lower_square(inverse);
    result.noalias() -= trend * trend.transpose();
    return result;
  }

  /// The diagonal of `precision`. A run misses its prediction from the others by `dual` over this,
  /// with a variance of `amplitude` over this (5.12).
  [[nodiscard]] Vector precision_diagonal() const {
    Matrix inverse = lower_inverse(factor_);
    inverse -= trend_basis_ * (trend_basis_.transpose() * inverse);
    // The second term is what the proper prior of the coefficients leaves of their projection.
    return inverse.colwise().squaredNorm().transpose() +
           (lower_inverse_times(trend_basis_) * prior_root()).rowwise().squaredNorm();
  }

  /// The residuals of some runs from what the others predict, when all of them are left out.
  [[nodiscard]] Vector residuals_without(const Labels& runs) const {
    Matrix units = Matrix::Zero(runs.size(), size());
    for (Index i = 0; i < runs.size(); ++i) units(i, runs[i]) = 1;
    divide_by_transpose(factor_, units);
    const Matrix along = units * trend_basis_;
    units -= along * trend_basis_.transpose();
    const Matrix prior = along * prior_root();
    Matrix block = units * units.transpose() + prior * prior.transpose();
    block.diagonal() *= 1 + 1e-12;
    Vector residuals = dual_(runs);
    // If the runs cannot be told apart, each is left out alone.
    Vector alone = residuals.cwiseQuotient(block.diagonal().cwiseMax(1e-100));
    if (!factor_in_place(block)) return alone;
    solve_factored(block, residuals);
    return residuals;
  }

  /// How many of the trend's coefficients, the constant aside, the runs have determined.
  [[nodiscard]] double trend_freedom() const {
    return real(runs_.trend.cols() - 1) - prior_root().squaredNorm();
  }

  /// The posterior mean (2.41).
  [[nodiscard]] Vector mean(const Sites& at) const {
    Vector result = prior_.covariance.sums(at.coordinates, nodes_, dual_).head(at.size());
    result.noalias() += at.trend * coefficients_;
    return result;
  }

  /// What the runs say at some points. At unit amplitude, the posterior covariance is the prior's,
  /// less explained * explained', plus trend * trend' (2.42).
  struct Projection {
    Matrix explained;
    Matrix trend;

    /// At unit amplitude, without noise.
    [[nodiscard]] Vector variance() const {
      return (1 - explained.rowwise().squaredNorm().array()).max(0.0).matrix() +
             trend.rowwise().squaredNorm();
    }
  };

  /// The prior's correlations between some points (down) and the runs (across).
  [[nodiscard]] Matrix covariances(const Sites& at) const {
    return prior_.covariance.matrix(at.coordinates, nodes_).topRows(at.size());
  }

  [[nodiscard]] Projection project(const Sites& at, Matrix covariances) const {
    Projection result{std::move(covariances), at.trend};
    divide_by_transpose(factor_, result.explained);
    divide_by_transpose(trend_factor_, result.trend);
    result.trend.noalias() -= result.explained * trend_basis_;
    return result;
  }

  /// The posterior covariance between some points and those of them that are listed, at unit
  /// amplitude.
  [[nodiscard]] Matrix covariance(const Sites& at, const Projection& projection,
                                  const Labels& listed) const {
    const Centres<double> points = at.coordinates.points()(listed, every);
    return prior_.covariance.matrix(at.coordinates, points).topRows(at.size()) -
           product(projection.explained, Matrix(projection.explained(listed, every).transpose())) +
           projection.trend * projection.trend(listed, every).transpose();
  }

 private:
  GaussianProcess(ProcessPrior prior, Sites runs, double freedom)
      : prior_(std::move(prior)),
        runs_(std::move(runs)),
        nodes_(runs_.coordinates.points()),
        freedom_(freedom) {}

  bool condition(const Vector& values) {
    const Index k = size();
    const Index q = runs_.trend.cols();
    factor_ = prior_.covariance.matrix(runs_.coordinates, nodes_, true).topRows(k);
    factor_.diagonal() += prior_.noise;
    if (!factor_in_place(factor_)) return false;
    Matrix whitened(1 + q, k);
    whitened << values.transpose(), runs_.trend.transpose();
    divide_by_transpose(factor_, whitened);
    trend_factor_ = whitened.bottomRows(q) * whitened.bottomRows(q).transpose();
    trend_factor_.diagonal().tail(q - 1).array() += 1 / prior_.trend_variance;
    if (!factor_in_place(trend_factor_)) return false;
    trend_basis_ = whitened.bottomRows(q).transpose();
    divide_by_transpose(trend_factor_, trend_basis_);
    // A second pass recovers the digits that the normal equations lose.
    Vector rest = whitened.row(0).transpose();
    coefficients_.setZero(q);
    for (int pass = 0; pass < 2; ++pass) {
      Vector step = whitened.bottomRows(q) * rest;
      step.tail(q - 1) -= coefficients_.tail(q - 1) / prior_.trend_variance;
      solve_factored(trend_factor_, step);
      coefficients_ += step;
      rest.noalias() -= whitened.bottomRows(q).transpose() * step;
    }
    // Values of order 1 are rounded to about this, so no fit can be known to be closer.
    constexpr double least_amplitude = 1e-30;
    const double misfit =
        rest.squaredNorm() + (coefficients_.tail(q - 1).squaredNorm() / prior_.trend_variance);
    amplitude_ = (misfit / freedom_) + least_amplitude;
    dual_ = factor_.triangularView<Eigen::Lower>().transpose().solve(rest);
    log_likelihood_ = (-0.5 * freedom_ * std::log(amplitude_)) -
                      factor_.diagonal().array().log().sum() -
                      trend_factor_.diagonal().array().log().sum() -
                      (0.5 * real(q - 1) * std::log(prior_.trend_variance));
    return is_finite(log_likelihood_);
  }

  /// R, for which trend_basis' trend_basis + R R' is the identity.
  [[nodiscard]] Matrix prior_root() const {
    return lower_inverse(trend_factor_).rightCols(runs_.trend.cols() - 1) /
           std::sqrt(prior_.trend_variance);
  }

  [[nodiscard]] Matrix lower_inverse_times(const Matrix& right) const {
    return factor_.triangularView<Eigen::Lower>().transpose().solve(right);
  }

  ProcessPrior prior_;
  Sites runs_;
  Centres<double> nodes_;
  double freedom_;
  Matrix factor_;        ///< L, the Cholesky factor of the covariance plus the noise.
  Matrix trend_factor_;  ///< M, that of the precision of the trend's coefficients.
  Matrix trend_basis_;   ///< L^-1 F M^-T, for the trend's functions F.
  Vector coefficients_;
  Vector dual_;
  double amplitude_ = 1;
  double log_likelihood_ = 0;
};

}  // namespace collocus::detail
