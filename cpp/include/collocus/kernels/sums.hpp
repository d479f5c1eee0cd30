// Matrices and sums of any kernel of the squared distance.
#pragma once

#include <collocus/core/cloud.hpp>
#include <collocus/core/parallel.hpp>
#include <collocus/data/embedding.hpp>

namespace collocus::detail {

using BlockArray = Eigen::Array<double, Eigen::Dynamic, 1, 0, block_rows>;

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
