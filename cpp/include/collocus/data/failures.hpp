// The parts of the inputs in which a simulator fails.
#pragma once

#include <algorithm>
#include <collocus/core/parallel.hpp>

namespace collocus::detail {

/// 0 for each point of which two of the three nearest runs have failed, and 1 for the others. A
/// lone failure is best replaced nearby, but a second one there marks a part that cannot be run.
inline Array away_from_failures(const Matrix& points, const Matrix& finished,
                                const Matrix& failed) {
  Array result = Array::Ones(points.rows());
  if (failed.rows() < 2 || finished.rows() < 2) return result;
  const auto second_nearest = [](const Matrix& runs, const RowVector& point) {
    Vector distances = (runs.rowwise() - point).rowwise().squaredNorm();
    std::partial_sort(distances.begin(), distances.begin() + 2, distances.end());
    return distances[1];
  };
  parallel_for(points.rows(), [&](Index i) {
    const RowVector point = points.row(i);
    if (second_nearest(failed, point) < second_nearest(finished, point)) result[i] = 0;
  });
  return result;
}

}  // namespace collocus::detail
