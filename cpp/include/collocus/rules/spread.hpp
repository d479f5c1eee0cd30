// The mean and scatter of a set of rows, and the direction in which they spread most.
#pragma once

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <algorithm>
#include <collocus/core/cloud.hpp>
#include <collocus/core/random.hpp>

namespace collocus::detail {

/// Weighted sums of 1, x and x x' (lower triangle), with x measured from some origin.
struct Moments {
  double mass = 0;
  Vector first;
  Matrix second;

  explicit Moments(Index d) : first(Vector::Zero(d)), second(Matrix::Zero(d, d)) {}

  Moments& operator+=(const Moments& other) {
    mass += other.mass;
    first += other.first;
    second += other.second;
    return *this;
  }

  /// Adds rows [begin, begin + size) of the cloud. `root` holds the square roots of their masses.
  void add(const Cloud<double>& cloud, Index begin, Index size, const double* root,
           const Vector& origin) {
    const Index d = cloud.dimensions();
    const Index step = std::min(size, block_rows / 2);
    Cloud<double> tile(step, d);
    for (Index done = 0; done < size; done += step) {
      const Index count = std::min(step, size - done);
      const Eigen::Map<const Eigen::ArrayXd> scale(root + done, count);
      tile.points().bottomRows(step - count).setZero();
      for (Index j = 0; j < d; ++j) {
        Eigen::Map<Eigen::ArrayXd> x(tile.column(j), count);
        x = (Eigen::Map<const Eigen::ArrayXd>(cloud.column(j) + begin + done, count) - origin[j]) *
            scale;
        first[j] += (x * scale).sum();
      }
      mass += scale.square().sum();
      add_gram(tile, count, second);
    }
  }

  /// The lower triangle of the weighted scatter about the rows' own mean.
  [[nodiscard]] Matrix scatter() const { return second - first * (first.transpose() / mass); }
};

/// The top eigenvector of a scatter matrix (lower triangle), its largest entry positive. Inverse
/// iteration from the eigenvalue costs a fifth of finding all the eigenvectors.
inline Vector principal_axis(const Matrix& scatter) {
  constexpr double shift = 1e-11;  // Above the eigenvalue's rounding error, far below any real gap.
  const Index d = scatter.rows();
  const Matrix scaled = scatter / scatter.trace();
  const double top =
      Eigen::SelfAdjointEigenSolver<Matrix>(scaled, Eigen::EigenvaluesOnly).eigenvalues()[d - 1];
  const Eigen::LLT<Matrix> factor((Matrix::Identity(d, d) * top * (1 + shift)) - scaled);
  Random random(0);
  Vector axis = Vector::NullaryExpr(d, [&] { return random.uniform(); });
  for (int pass = 0; pass < 3; ++pass) axis = factor.solve(axis).normalized();
  Index largest = 0;
  axis.cwiseAbs().maxCoeff(&largest);
  return axis[largest] < 0 ? Vector(-axis) : axis;
}

}  // namespace collocus::detail
