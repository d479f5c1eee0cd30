// Dense linear algebra that can be cancelled. Eigen's own calls cannot, and on thousands of
// dimensions they take many seconds.
#pragma once

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <Eigen/LU>
#include <chrono>
#include <collocus/core/parallel.hpp>
#include <future>
#include <thread>
#include <utility>

namespace collocus::detail {

/// Gives step(matrix). On a large matrix it runs on a thread of its own, which owns all that it
/// touches, and which a cancelled call leaves to finish.
template <class Step>
auto on_matrix(Matrix matrix, Step step) {
  constexpr Index quick_rows = 700;
  if (matrix.rows() <= quick_rows) return step(matrix);
  std::packaged_task<decltype(step(matrix))()> task(
      [own = std::move(matrix), step] { return step(own); });
  auto result = task.get_future();
  std::thread(std::move(task)).detach();
  while (result.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready) poll();
  return result.get();
}

/// Of a symmetric matrix, from its lower triangle.
inline Eigen::SelfAdjointEigenSolver<Matrix> eigensystem(Matrix matrix) {
  return on_matrix(std::move(matrix),
                   [](const Matrix& m) { return Eigen::SelfAdjointEigenSolver<Matrix>(m); });
}

inline Eigen::LLT<Matrix> cholesky(Matrix matrix) {
  return on_matrix(std::move(matrix), [](const Matrix& m) { return Eigen::LLT<Matrix>(m); });
}

inline Eigen::PartialPivLU<Matrix> lower_upper(Matrix matrix) {
  return on_matrix(std::move(matrix),
                   [](const Matrix& m) { return Eigen::PartialPivLU<Matrix>(m); });
}

inline Matrix inverse_of(Matrix matrix) {
  return on_matrix(std::move(matrix),
                   [](const Matrix& m) { return m.partialPivLu().inverse().eval(); });
}

/// A figure for each row, from figure(a few rows). Those stay in cache, as whole columns would not.
template <class Rows, class Figure>
Vector by_rows(const Rows& matrix, const Figure& figure) {
  Vector result(matrix.rows());
  parallel_blocks(
      matrix.rows(), 256,
      [&](Index begin, Index size) {
        result.segment(begin, size) = figure(matrix.middleRows(begin, size));
      },
      matrix.size() > 100'000);
  return result;
}

/// left * right, on all threads if it is large.
template <class Left, class Right>
Matrix product(const Left& left, const Right& right) {
  constexpr double block_work = 5e8;
  Matrix result(left.rows(), right.cols());
  const auto rows = static_cast<Index>(block_work / real(right.size() + 1));
  parallel_blocks(left.rows(), std::max<Index>(rows, 96), [&](Index begin, Index size) {
    result.middleRows(begin, size).noalias() = left.middleRows(begin, size) * right;
  });
  return result;
}

}  // namespace collocus::detail
