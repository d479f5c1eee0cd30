// The mean and scatter of a set of rows.
#pragma once

#include <algorithm>
#include <collocus/core/cloud.hpp>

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

}  // namespace collocus::detail
