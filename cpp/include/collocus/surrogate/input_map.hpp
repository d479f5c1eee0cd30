// From standard coordinates to those of a covariance: a length and a bend for each, and a ridge.
#pragma once

#include <collocus/core/cloud.hpp>

namespace collocus::detail {

struct InputMap {
  Vector rates;  ///< Inverse lengths. An input that does not matter gets a rate near zero.
  /// How much each coordinate is stretched at one end and squeezed at the other, which
  /// lets the output vary faster there (Snoek, Swersky, Zemel and Adams 2014).
  Vector bends;
  /// Empty, or a direction that becomes one more coordinate, for an output that follows a sum of
  /// its inputs (the factor analysis distance of Rasmussen and Williams 2006, equation 4.22).
  Vector ridge;

  /// z^2 / 2 near the centre, and straight far out, so that an outlier is not flung further.
  static Eigen::ArrayXd bend(const Eigen::Ref<const Vector>& z) {
    return 4 * ((1 + (z.array().square() / 4)).sqrt() - 1);
  }

  [[nodiscard]] Cloud<double> operator()(const Matrix& standard) const {
    const Index d = rates.size();
    Cloud<double> cloud(standard.rows(), d + (ridge.size() > 0 ? 1 : 0));
    auto points = cloud.points();
    points.leftCols(d) = standard;
    for (Index j = 0; j < bends.size(); ++j) {
      points.col(j).array() += bends[j] * bend(standard.col(j));
    }
    if (ridge.size() > 0) points.col(d) = points.leftCols(d) * ridge;
    for (Index j = 0; j < d; ++j) points.col(j) *= rates[j];
    return cloud;
  }
};

}  // namespace collocus::detail
