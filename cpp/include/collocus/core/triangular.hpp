// Cholesky factors and what is done with them. Large ones are worked in blocks, on all threads, and
// can be cancelled.
#pragma once

#include <Eigen/Cholesky>
#include <algorithm>
#include <collocus/core/checks.hpp>
#include <collocus/core/parallel.hpp>

namespace collocus::detail {

/// Columns in one unit of threaded work: enough for matrix products to reach their full speed.
inline constexpr Index panel = 128;

using Panel = Eigen::Ref<Matrix>;
using ConstPanel = Eigen::Ref<const Matrix>;

/// rows <- rows L^-T, for a lower triangular L, on all threads if that is worth it.
inline void divide_by_transpose(const ConstPanel& factor, Panel rows) {
  const auto divide = [&](Index begin, Index size) {
    auto some = rows.middleRows(begin, size);  // NOLINT(misc-const-correctness): it is written.
    factor.triangularView<Eigen::Lower>().transpose().solveInPlace<Eigen::OnTheRight>(some);
  };
  parallel_blocks(rows.rows(), 2 * panel, divide, factor.rows() >= panel);
}

/// Replaces a symmetric matrix's lower triangle by its Cholesky factor. False if it has none.
inline bool factor_in_place(Matrix& matrix) {
  const Index n = matrix.rows();
  for (Index first = 0; first < n; first += panel) {
    const Index width = std::min(panel, n - first);
    const Index next = first + width;
    Panel corner = matrix.block(first, first, width, width);
    if (Eigen::LLT<Panel>(corner).info() != Eigen::Success) return false;
    auto below = matrix.block(next, first, n - next, width);
    divide_by_transpose(corner, below);
    parallel_blocks(
        n - next, panel,
        [&](Index begin, Index size) {
          matrix.block(next + begin, next + begin, n - next - begin, size).noalias() -=
              below.bottomRows(n - next - begin) * below.middleRows(begin, size).transpose();
        },
        n > next);
  }
  return is_finite(matrix.diagonal().sum());
}

/// x <- (L L')^-1 x.
inline void solve_factored(const Matrix& factor, Vector& x) {
  x = factor.triangularView<Eigen::Lower>().solve(x);
  x = factor.triangularView<Eigen::Lower>().transpose().solve(x);
}

/// L^-1, with zeros above the diagonal.
inline Matrix lower_inverse(const Matrix& factor) {
  const Index n = factor.rows();
  Matrix upper = Matrix::Identity(n, n);
  parallel_blocks(
      n, panel,
      [&](Index begin, Index size) {
        divide_by_transpose(factor.bottomRightCorner(n - begin, n - begin),
                            upper.block(begin, begin, size, n - begin));
      },
      n > panel);
  upper.transposeInPlace();
  return upper;
}

/// X'X, for a lower triangular X.
inline Matrix lower_square(const Matrix& lower) {
  const Index n = lower.rows();
  Matrix result(n, n);
  parallel_blocks(
      n, panel,
      [&](Index begin, Index size) {
        const auto rows = lower.bottomRows(n - begin);
        result.block(0, begin, begin + size, size).noalias() =
            rows.leftCols(begin + size).transpose() * rows.middleCols(begin, size);
        result.block(begin, 0, size, begin) = result.block(0, begin, begin, size).transpose();
      },
      n > panel);
  return result;
}

}  // namespace collocus::detail
