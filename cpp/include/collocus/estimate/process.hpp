// One Gaussian process over a rule's nodes, diagonalised so that every output and every noise level
// costs only a rotation.
#pragma once

#include <Eigen/Eigenvalues>
#include <Eigen/QR>
#include <collocus/estimate/surrogate.hpp>
#include <collocus/rules/digest.hpp>

namespace collocus::detail {

/// The nodes, and a trend with a flat prior: linear where enough runs are left over, else constant.
struct Design {
  Cloud<double> nodes;
  Matrix trend;      ///< Its functions at the nodes.
  Matrix fit_trend;  ///< Least squares: from values at the nodes to the trend's coefficients.
  Matrix contrasts;  ///< An orthonormal basis of the values that the trend cannot explain.
  Matrix slopes;     ///< From the trend's coefficients to those of 1 and the coordinates.

  Design(const Standardised& data, const Matrix& points) : nodes(data.embedding().map(points)) {
    constexpr Index least_left_over = 8;
    const Index k = nodes.rows();
    trend = Matrix::Ones(k, 1 + data.rank());
    trend.rightCols(data.rank()) = data.whitened(nodes);
    Eigen::ColPivHouseholderQR<Matrix> factor;
    factor.setThreshold(1e-6);
    if (k < trend.cols() + least_left_over || factor.compute(trend).rank() < trend.cols()) {
      trend = Matrix::Ones(k, 1);
      factor.compute(trend);
    }
    fit_trend = factor.solve(Matrix::Identity(k, k));
    contrasts = Matrix(factor.householderQ()).rightCols(k - trend.cols());
    slopes = data.affine_map().leftCols(trend.cols());
  }
};

class Process {
 public:
  /// Noise variances to choose from, as shares of the process variance.
  static Vector noise_levels(Index k) {
    Vector levels(21);
    for (Index t = 0; t < levels.size(); ++t) levels[t] = std::pow(10, 1 - (0.5 * real(t)));
    levels.tail(4) << 1e-8, 1e-10, 1e-12, jitter(k);
    return levels;
  }

  Process(const Design& design, Covariance covariance)
      : design_(&design),
        covariance_(covariance),
        gram_(kernel_matrix(covariance, design.nodes, design.nodes.points())),
        noise_(noise_levels(gram_.rows())) {
    const Eigen::SelfAdjointEigenSolver<Matrix> solver(design.contrasts.transpose() * gram_ *
                                                       design.contrasts);
    rotation_ = design.contrasts * solver.eigenvectors();
    precision_ = (solver.eigenvalues().cwiseMax(0).replicate(1, noise_.size()).rowwise() +
                  noise_.transpose())
                     .cwiseInverse();
    log_determinant_ = -precision_.array().log().colwise().sum().transpose();
    leave_one_out_ = rotation_.cwiseAbs2() * precision_;
  }

  /// Prepares the posterior of the mean under the digest. `weights` integrate the trend exactly.
  void integrate(const Digest& digest, const Vector& weights) {
    const Index k = weights.size();
    // Working on the rule's error, not on the two measures apart, avoids cancellation.
    Centres<double> points(k + digest.points.rows(), digest.points.cols());
    points.topRows(k) = design_->nodes.points();
    points.bottomRows(digest.points.rows()) = digest.points;
    const Vector error = (Vector(points.rows()) << -weights, digest.mass).finished();
    const Vector smoothed = kernel_sums(covariance_, design_->nodes, points, error);
    const Matrix link = rotation_.transpose() *
                        (smoothed.replicate(1, noise_.size()) - weights * noise_.transpose());
    correction_ = link.cwiseProduct(precision_);
    variance_ =
        (kernel_energy(covariance_, points, error) + (noise_.array() * weights.squaredNorm()) -
         correction_.cwiseProduct(link).colwise().sum().transpose().array())
            .max(1e-17);
  }

  /// A row for each noise level, and a column for each output.
  struct Evidence {
    Matrix rotated;
    Eigen::ArrayXXd scale;       ///< The process variance that fits best.
    Eigen::ArrayXXd likelihood;  ///< The log of the restricted likelihood, up to a constant.
  };

  [[nodiscard]] Evidence weigh(const Matrix& y) const {
    const double freedom = real(rotation_.cols());
    Evidence evidence{rotation_.transpose() * y, {}, {}};
    evidence.scale =
        ((precision_.transpose() * evidence.rotated.cwiseAbs2()) / freedom).array().max(1e-60);
    evidence.likelihood =
        -0.5 * ((freedom * evidence.scale.log()).colwise() + log_determinant_.array());
    return evidence;
  }

  /// The posterior mean of the integral, less the weighted sum of the outputs.
  [[nodiscard]] Eigen::ArrayXXd shift(const Evidence& evidence) const {
    return correction_.transpose() * evidence.rotated;
  }

  /// The posterior variance of the integral.
  [[nodiscard]] Eigen::ArrayXXd variance(const Evidence& evidence) const {
    return evidence.scale.colwise() * variance_.array();
  }

  [[nodiscard]] double noise(Index level) const { return noise_[level]; }

  struct Fit {
    Vector coefficients;  ///< Over Surrogate::basis.
    Vector misses;        ///< Each output less its prediction from the other nodes.
    Vector surprises;     ///< The squared misses over their predicted variances, at unit scale.
  };

  [[nodiscard]] Fit fit(const Vector& y, Index level) const {
    const Vector dual = rotation_ * precision_.col(level).cwiseProduct(rotation_.transpose() * y);
    const Vector trend =
        design_->slopes * (design_->fit_trend * (y - gram_ * dual - noise_[level] * dual));
    // A node that alone fixes part of the trend cannot be left out, and counts as no miss.
    const Vector misses = dual.array() / leave_one_out_.col(level).array().max(1e-9);
    return {(Vector(dual.size() + trend.size()) << dual, trend).finished(), misses,
            misses.cwiseProduct(dual)};
  }

 private:
  const Design* design_;
  Covariance covariance_;
  Matrix gram_;
  Vector noise_;
  Matrix rotation_;   ///< Contrasts in which the covariance is diagonal.
  Matrix precision_;  ///< One over that diagonal, with a column for each noise level.
  Vector log_determinant_;
  Matrix leave_one_out_;
  Matrix correction_;
  Vector variance_;
};

}  // namespace collocus::detail
