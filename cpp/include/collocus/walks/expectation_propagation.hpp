// The mean and covariance of the uniform law on a polytope, approximated without walking.
//
// Expectation propagation (Minka 2001; for polytopes, Braunstein, Muntoni and Pagnani 2017) stands
// a normal factor in for each inequality. It tunes each until the product's mean and variance along
// that row are those that the inequality itself would give. The first factors are the barrier's.
#pragma once

#include <algorithm>
#include <cmath>
#include <collocus/regions/interior.hpp>
#include <collocus/walks/walk.hpp>
#include <optional>
#include <utility>

namespace collocus::detail {

/// The mean and variance of z - x, for a standard normal x that is known to be below z.
inline std::pair<double, double> truncated_slack(double z) {
  constexpr double tail = -4;  // Below it the plain formulas cancel.
  if (z > tail) {
    const double hazard = std::sqrt(2 / pi) * std::exp(-z * z / 2) / std::erfc(-z / std::sqrt(2.0));
    return {z + hazard, 1 - (hazard * (z + hazard))};
  }
  double rest = 0;  // Laplace's continued fraction, which has converged by 30 terms there.
  for (int k = 30; k > 1; --k) rest = k / (rest - z);
  const double mean = 1 / (rest - z);
  return {mean, mean * (rest - mean)};
}

class ExpectationPropagation {
 public:
  /// Working on the nonzeros is quicker, but squares the condition number of the rows.
  ExpectationPropagation(const Interior& region, bool is_sparse)
      : region_(&region),
        is_sparse_(is_sparse),
        precisions_(region.b.cwiseAbs2().cwiseInverse()),
        shifts_(-region.b.cwiseInverse()) {
    if (is_sparse_) {
      sparse_ = nonzeros_of(region.a);
    } else {
      dense_ = product(region.a, region.shape);  // These axes keep any polytope well conditioned.
    }
  }

  /// A frame in which the law has about mean 0 and covariance I, unless rounding defeats the
  /// method.
  std::optional<Frame> run() {
    constexpr int most_sweeps = 40;  // Networks take about 5.
    constexpr double settled = 0.2;  // In standard deviations; a walk does not feel less.
    Frame frame;
    for (int sweep = 0; sweep < most_sweeps; ++sweep) {
      report("rounding the region", sweep, sweep + 5);
      const Eigen::LLT<Matrix> factor = cholesky(precision());
      if (factor.info() != Eigen::Success) return std::nullopt;
      frame = {factor.solve(is_sparse_ ? Vector(sparse_.transpose() * shifts_)
                                       : Vector(dense_.transpose() * shifts_)),
               inverse_of_upper(factor)};
      const Matrix rows =
          is_sparse_ ? sparse_product(sparse_, frame.axes) : product(dense_, frame.axes);
      const double error = match_moments(
          is_sparse_ ? Vector(sparse_ * frame.centre) : Vector(dense_ * frame.centre),
          by_rows(rows, [](const auto& some) { return some.rowwise().squaredNorm().eval(); }));
      if (!is_finite(precisions_.sum() + shifts_.sum())) return std::nullopt;
      if (error < settled) break;
    }
    if (is_sparse_) return frame;
    return Frame{Vector::Zero(frame.centre.size()), region_->shape}.after(frame);
  }

 private:
  /// Its lower triangle.
  [[nodiscard]] Matrix precision() const {
    if (!is_sparse_) return lower_gram(precisions_.cwiseMax(0).cwiseSqrt().asDiagonal() * dense_);
    Matrix sum = Matrix::Zero(sparse_.cols(), sparse_.cols());
    for (Index i = 0; i < sparse_.rows(); ++i) {
      if (i % 64 == 0) poll();
      for (SparseRows::InnerIterator first(sparse_, i); first; ++first) {
        const double weight = precisions_[i] * first.value();
        for (auto second = first; second; ++second)
          sum(second.col(), first.col()) += weight * second.value();
      }
    }
    return sum;
  }

  static Matrix inverse_of_upper(const Eigen::LLT<Matrix>& factor) {
    const Index d = factor.rows();
    Matrix inverse = Matrix::Identity(d, d);
    parallel_blocks(d, 96, [&](Index begin, Index size) {
      const Index end = begin + size;  // These columns are zero from there on.
      factor.matrixLLT()
          .topLeftCorner(end, end)
          .triangularView<Eigen::Lower>()
          .transpose()
          .solveInPlace(inverse.block(0, begin, end, size));
    });
    return inverse;
  }

  /// Moves every factor part of the way to its match, and returns the worst mismatch.
  double match_moments(const Vector& means, const Vector& variances) {
    constexpr double damping = 0.6;       // Factors that all move at once would overshoot.
    constexpr double least_share = 1e-6;  // Of a row's precision that the other rows supply.
    constexpr double idle = 8;            // A facet this many deviations away cuts off under 1e-15.
    double worst = 0;
    for (Index i = 0; i < means.size(); ++i) {
      const double cavity =
          std::max((1 / variances[i]) - precisions_[i], least_share / variances[i]);
      const double cavity_shift = (means[i] / variances[i]) - shifts_[i];
      const double deviation = 1 / std::sqrt(cavity);
      const double distance = (region_->b[i] - (cavity_shift / cavity)) / deviation;
      if (!(variances[i] > 0) || distance > idle) {
        precisions_[i] *= 1 - damping;
        shifts_[i] *= 1 - damping;
        continue;
      }
      const auto [slack, share] = truncated_slack(distance);
      const double mean = region_->b[i] - (slack * deviation);
      const double precision = cavity / share;
      worst = std::max({worst, std::abs(mean - means[i]) / std::sqrt(variances[i]),
                        std::abs(std::log(precision * variances[i])) / 2});
      precisions_[i] += damping * (precision - cavity - precisions_[i]);
      shifts_[i] += damping * ((mean * precision) - cavity_shift - shifts_[i]);
    }
    return worst;
  }

  const Interior* region_;
  bool is_sparse_;
  SparseRows sparse_;
  Matrix dense_;
  Vector precisions_;  ///< A factor is exp(shift t - precision t^2 / 2), at its row's value t.
  Vector shifts_;
};

/// By the nonzeros if they are few and that succeeds, or else in the ellipsoid's axes.
inline std::optional<Frame> approximate_frame(const Interior& region) {
  std::optional<Frame> frame;
  if (is_mostly_zero(region.a)) frame = ExpectationPropagation(region, true).run();
  return frame ? frame : ExpectationPropagation(region, false).run();
}

}  // namespace collocus::detail
