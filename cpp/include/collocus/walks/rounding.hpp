// Warm-up: finding a frame in which the region has mean 0 and covariance I.
#pragma once

#include <algorithm>
#include <array>
#include <collocus/walks/walk.hpp>

namespace collocus::detail {

/// Abadir, Distaso and Zikes's (2014) estimate: axes from one half of the points and variances
/// along them from the other. Unlike the plain covariance it invents no shape when points are few.
struct CrossCovariance {
  Matrix covariance;
  double least = largest_value;  ///< Of the variances along those axes.
  double greatest = 0;

  explicit CrossCovariance(const RowMatrix& centred) {
    const Index half = centred.rows() / 2;
    std::array<Matrix, 2> estimates;
    std::array<Vector, 2> variances;
    parallel_for(2, [&](Index h) {
      const auto own = centred.middleRows(h * half, half);
      const Matrix axes = eigensystem(product(own.transpose(), own)).eigenvectors();
      variances[h] =
          product(centred.middleRows((1 - h) * half, half), axes).cwiseAbs2().colwise().mean();
      estimates[h] = product(Matrix(axes * variances[h].asDiagonal()), axes.transpose());
    });
    covariance = (estimates[0] + estimates[1]) / 2;
    least = (variances[0] + variances[1]).minCoeff() / 2;
    greatest = (variances[0] + variances[1]).maxCoeff() / 2;
  }
};

/// Runs warm_up(frame) and corrects the frame by what it saw, until the correction is mild. The
/// chains end far from where they began.
template <class WarmUp>
Frame round_region(Chains& chains, Frame frame, const WarmUp& warm_up) {
  constexpr int most_rounds = 30;
  constexpr double mild = 3;  // A ratio of variances.
  const Index d = chains.dimensions();
  for (int round = 0; round < most_rounds; ++round) {
    const Plan plan = warm_up(frame);
    const Frame seen_in = frame.inverse().after(plan.frame);
    const Index each = ceil_div((120 + (4 * d)) * (1 + std::min(round, 4)), chains.size());
    if (round == 0) chains.run(plan, chains.size(), 24, seen_in, "warming up");
    RowMatrix points =
        chains.run(plan, each * chains.size(), 1, seen_in, "rounding the region").points;
    const Vector mean = points.colwise().mean();
    points.rowwise() -= mean.transpose();
    CrossCovariance seen(points);
    if (seen.greatest == 0) break;  // Frozen; the pilot run will say so.
    seen.covariance.diagonal().array() += 1e-10 * seen.greatest;
    frame = frame.after({mean, cholesky(seen.covariance).matrixL()});
    if (round > 0 && seen.greatest < mild * seen.least && seen.greatest < mild) break;
  }
  return frame;
}

}  // namespace collocus::detail
