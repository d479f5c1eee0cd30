// A Gaussian as a sum of squares, and the place and shape of its bulk within a polytope.
#pragma once

#include <algorithm>
#include <cmath>
#include <collocus/densities/density.hpp>
#include <numeric>
#include <vector>

namespace collocus::detail {

/// The potential y' precision y / 2 + slope' y.
struct QuadraticForm {
  Matrix precision;
  Vector slope;
};

/// A checked Gaussian on n variables.
class Whitening {
 public:
  Whitening(const Gaussian& gaussian, Index n)
      : mean_(gaussian.mean), variables_(gaussian.variables) {
    if (variables_.empty()) {
      variables_.resize(n);
      std::iota(variables_.begin(), variables_.end(), 0);
    }
    require(mean_.size() == length(variables_), "mean: expected a value for each of ",
            variables_.size(), " variables, got ", mean_.size());
    std::vector<bool> seen(n);
    for (const Index j : variables_) {
      require(j >= 0 && j < n, "variables: ", j, " is not among the ", n, " columns");
      if (seen[j]) throw InputError(text("variables: column ", j, " is repeated"), j);
      seen[j] = true;
    }
    require_usable(mean_, "mean");
    factor_ = checked_factor(gaussian.covariance, mean_.size());
  }

  /// The Cholesky factor of a k by k covariance. The tests do not depend on the variables' units.
  static Matrix checked_factor(const Matrix& covariance, Index k) {
    constexpr double most_asymmetry = 1e-8;  // Of a correlation: what an inverse may leave.
    constexpr double least_pivot = 1e-7;     // Its square is what rounding leaves of a zero.
    require(covariance.rows() == k && covariance.cols() == k, "covariance: expected ", k, " by ", k,
            " values, got ", covariance.rows(), " by ", covariance.cols());
    require(covariance.unaryExpr(&is_usable).all(), "covariance: every value must be finite");
    for (Index j = 0; j < k; ++j) {
      require(covariance(j, j) > 0, "covariance: it is not positive definite, since variance ", j,
              " is ", covariance(j, j));
    }
    const Vector deviations = covariance.diagonal().cwiseSqrt();
    const Matrix correlation = covariance.cwiseQuotient(deviations * deviations.transpose());
    require(((correlation - correlation.transpose()).array().abs() <= most_asymmetry).all(),
            "covariance: it is not symmetric");
    const Eigen::LLT<Matrix> factored = cholesky(correlation);
    require(factored.info() == Eigen::Success &&
                (factored.matrixLLT().diagonal().array() > least_pivot).all(),
            "covariance: it is not positive definite. If a combination of the variables is known "
            "exactly, give it to the region as an equality");
    return deviations.asDiagonal() * Matrix(factored.matrixL());
  }

  [[nodiscard]] const std::vector<Index>& variables() const { return variables_; }
  [[nodiscard]] const Vector& mean() const { return mean_; }
  [[nodiscard]] Vector deviations() const { return factor_.rowwise().norm(); }

  /// Independent standard scores of the point x.
  [[nodiscard]] Vector scores(const Vector& x) const {
    return factor_.triangularView<Eigen::Lower>().solve(Vector(x(variables_) - mean_));
  }

  /// The map to those scores, from coordinates that `output` maps to the variables.
  [[nodiscard]] Frame scores(const Frame& output) const {
    Matrix axes = output.axes(variables_, every);
    parallel_blocks(axes.cols(), 64, [&](Index begin, Index size) {
      factor_.triangularView<Eigen::Lower>().solveInPlace(axes.middleCols(begin, size));
    });
    return {scores(output.centre), std::move(axes)};
  }

 private:
  Vector mean_;
  std::vector<Index> variables_;
  Matrix factor_;
};

/// Half the squared length of the scores, less a constant that far in a tail would swamp the rest.
inline QuadraticForm form_of(const Frame& scores) {
  return {product(scores.axes.transpose(), scores.axes), scores.axes.transpose() * scores.centre};
}

inline Potential potential_of(const QuadraticForm& form) {
  const auto at = [form](const Vector& y, Vector* gradient) {
    if (gradient == nullptr) return y.dot(form.slope + (form.precision * y / 2));
    *gradient = form.slope;
    gradient->noalias() += form.precision * y;
    return y.dot(form.slope + *gradient) / 2;
  };
  // Truncation only narrows a Gaussian, so in a rounded frame no true stiffness is above 1.
  return {at, true, 30 + (real(form.precision.size()) / 10),
          std::min(1.0, form.precision.diagonal().mean()), -form.slope};
}

inline InputError too_narrow() {
  return InputError(
      "density: it is too narrow beside the region, or too far outside it, for double precision. "
      "Tighten the region's bounds around it, or give what is known exactly as an equality");
}

/// The least point of |scores|^2 / 2 plus the barrier of a z <= b, with the axes of the inverse
/// Hessian there. However sharp or distant the Gaussian is, that is near the mean and the shape of
/// its truncated law. The barrier method (Boyd and Vandenberghe 2004, section 11.3) raises the
/// Gaussian's weight step by step, from `frame`, which is at the polytope's analytic centre.
inline Frame find_bulk(const Matrix& a, const Vector& b, const Frame& scores, Frame frame) {
  constexpr int most_steps = 1'000;
  constexpr double growth = 8;
  constexpr double centred = 0.5;  // A Newton decrement.
  const Frame first = scores.after(frame);
  double weight =
      std::min(1.0, 1 / (first.axes.norm() * (first.centre.norm() + first.axes.norm())));
  for (int step = 0; step < most_steps; ++step) {
    report("finding the density's bulk", step, most_steps);
    // Each step works in the last one's frame, where the Hessian is well conditioned.
    const Vector slack = b - a * frame.centre;
    if (!(slack.array() > 0).all()) break;
    const Matrix rows = slack.cwiseInverse().asDiagonal() * product(a, frame.axes);
    const QuadraticForm form = form_of(scores.after(frame));
    const Vector gradient = (weight * form.slope) + rows.colwise().sum().transpose();
    const auto factored = cholesky((weight * form.precision) + product(rows.transpose(), rows));
    if (factored.info() != Eigen::Success || !is_finite(gradient.sum()) || weight == 0) break;
    const Vector newton = -factored.solve(gradient);
    const double decrement = std::sqrt(std::abs(newton.dot(gradient)));
    // The damped step is always safe. A longer one is taken while the objective still falls.
    const Array used = rows * newton;
    const double curvature = newton.dot(form.precision * newton);
    const auto falls_at = [&](double t) {
      return t * used.maxCoeff() < 1 && (weight * (form.slope.dot(newton) + (t * curvature))) +
                                                (used / (1 - (t * used))).sum() <
                                            0;
    };
    double size = 1;
    while (size > 1 / (1 + decrement) && !falls_at(size)) size *= 0.8;
    frame = frame.after({size * newton, inverse_of(factored.matrixU())});
    if (decrement > centred) continue;
    if (weight == 1) return frame;
    weight = std::min(1.0, growth * weight);
  }
  throw too_narrow();
}

}  // namespace collocus::detail
