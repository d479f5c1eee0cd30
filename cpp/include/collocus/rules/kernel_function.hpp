// Kernels of the squared distance, and sums of them over points.
#pragma once

#include <collocus/core/cloud.hpp>
#include <collocus/core/parallel.hpp>
#include <collocus/rules/embedding.hpp>

namespace collocus::detail {

using BlockArray = Eigen::Array<double, Eigen::Dynamic, 1, 0, block_rows>;

/// The rational quadratic kernel (1 + r^2 / 8 l^2)^-4. As a mixture of Gaussians of many lengths
/// it suits more functions than one Gaussian does, and it costs a division, not an exponential.
struct RuleKernel {
  double length = 2.5;  ///< In standard coordinates, where a typical row lies 1 from the mean.

  /// Turns squared distances into kernel values.
  void apply(BlockArray& x) const {
    x = (1 + (x * (1 / (8 * length * length)))).square().square().inverse();
  }
};

/// The kernel between rows [begin, begin + size) of a cloud and one point.
template <class Kernel>
BlockArray kernel_block(const Kernel& kernel, const Cloud<double>& cloud, Index begin, Index size,
                        const double* point) {
  BlockArray values(padded(size));
  squared_distances(cloud, begin, size, point, values.data());
  values.conservativeResize(size);
  kernel.apply(values);
  return values;
}

/// The kernel between each row of a cloud (down) and each point (across).
template <class Kernel>
Matrix kernel_matrix(const Kernel& kernel, const Cloud<double>& cloud,
                     const Centres<double>& points) {
  Matrix values(cloud.rows(), points.rows());
  parallel_blocks(cloud.rows(), block_rows, [&](Index begin, Index size) {
    for (Index j = 0; j < points.rows(); ++j) {
      values.col(j).segment(begin, size) =
          kernel_block(kernel, cloud, begin, size, points.row(j).data());
    }
  });
  return values;
}

/// For rows [begin, begin + size) of a cloud, the weighted sum of the kernel over some points.
template <class Kernel>
BlockArray kernel_block_sums(const Kernel& kernel, const Cloud<double>& cloud, Index begin,
                             Index size, const Centres<double>& points, const Vector& weights,
                             Index from, Index to) {
  constexpr Index run = 64;  // Summing in runs keeps rounding near one unit in the last place.
  BlockArray sums = BlockArray::Zero(size);
  for (Index first = from; first < to; first += run) {
    BlockArray part = BlockArray::Zero(size);
    for (Index j = first; j < std::min(first + run, to); ++j) {
      part += weights[j] * kernel_block(kernel, cloud, begin, size, points.row(j).data());
    }
    sums += part;
  }
  return sums;
}

/// w'Kw, from the lower triangle of the kernel matrix of the points.
template <class Kernel>
double kernel_energy(const Kernel& kernel, const Centres<double>& points, const Vector& weights) {
  const Cloud<double> cloud(points);
  const auto add = [&](long double& sum, Index begin, Index size) {
    const auto over = [&](Index from, Index to) {
      return kernel_block_sums(kernel, cloud, begin, size, points, weights, from, to);
    };
    const BlockArray sums = (2 * over(0, begin)) + over(begin, begin + size);
    // The terms nearly cancel when the weights are a rule's error.
    for (Index i = 0; i < size; ++i) sum += static_cast<long double>(weights[begin + i]) * sums[i];
  };
  return static_cast<double>(parallel_sum(cloud.rows(), 2 * row_padding, 0.0L, add));
}

/// For each row of a cloud, the weighted sum of the kernel over the points.
template <class Kernel>
Vector kernel_sums(const Kernel& kernel, const Cloud<double>& cloud, const Centres<double>& points,
                   const Vector& weights) {
  Vector sums(cloud.rows());
  parallel_blocks(cloud.rows(), block_rows / 2, [&](Index begin, Index size) {
    sums.segment(begin, size) =
        kernel_block_sums(kernel, cloud, begin, size, points, weights, 0, points.rows());
  });
  return sums;
}

/// For each point, the mean of the kernel over every row of the population.
template <class Kernel>
Vector kernel_means(const Kernel& kernel, const Population& population, const Embedding& embedding,
                    const Centres<double>& points) {
  return embedding.sum_over(
      population, Vector::Zero(points.rows()).eval(),
      [&](Vector& sum, const Cloud<double>& block, Index begin) {
        const auto mass = population.mass.segment(begin, block.rows());
        for (Index j = 0; j < points.rows(); ++j) {
          sum[j] +=
              mass.dot(kernel_block(kernel, block, 0, block.rows(), points.row(j).data()).matrix());
        }
      });
}

}  // namespace collocus::detail
