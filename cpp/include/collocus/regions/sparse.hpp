// Sparse matrices, and products that profit from zeros in a matrix that is stored dense.
#pragma once

#include <Eigen/SparseCore>
#include <collocus/core/dense.hpp>

namespace collocus {

using SparseRows = Eigen::SparseMatrix<double, Eigen::RowMajor>;

namespace detail {

/// Whether a product is quicker by the nonzeros, each of which costs about eight dense terms.
inline bool is_mostly_zero(const Matrix& matrix) {
  constexpr Index least_size = 10'000;  // Below it, converting costs more than it saves.
  return matrix.size() >= least_size && 8 * (matrix.array() != 0).count() < matrix.size();
}

inline SparseRows nonzeros_of(const Matrix& matrix) {
  Eigen::SparseMatrix<double> columns(matrix.rows(), matrix.cols());
  for (Index j = 0; j < matrix.cols(); ++j) {
    if (j % 64 == 0) poll();
    columns.startVec(j);
    for (Index i = 0; i < matrix.rows(); ++i) {
      if (matrix(i, j) != 0) columns.insertBack(i, j) = matrix(i, j);
    }
  }
  columns.finalize();
  return columns;
}

inline Matrix sparse_product(const SparseRows& left, const Matrix& right) {
  constexpr Index width = 32;  // Rows of this many columns fill the registers, and stay in cache.
  using Panel = Eigen::Matrix<double, Eigen::Dynamic, width, Eigen::RowMajor>;
  Matrix result(left.rows(), right.cols());
  parallel_blocks(right.cols(), width, [&](Index begin, Index size) {
    Panel panel = Panel::Zero(right.rows(), width);
    panel.leftCols(size) = right.middleCols(begin, size);
    for (Index i = 0; i < left.rows(); ++i) {
      Eigen::Matrix<double, 1, width> sum = Eigen::Matrix<double, 1, width>::Zero();
      for (SparseRows::InnerIterator it(left, i); it; ++it) sum += it.value() * panel.row(it.col());
      result.row(i).segment(begin, size) = sum.head(size);
    }
  });
  return result;
}

/// The lower triangle of rows' rows. It keeps no partial sums, which would be as large as itself.
inline Matrix lower_gram(const Matrix& rows) {
  const Index d = rows.cols();
  Matrix square = Matrix::Zero(d, d);
  parallel_blocks(d, 96, [&](Index begin, Index size) {
    square.block(begin, begin, d - begin, size).noalias() =
        rows.rightCols(d - begin).transpose() * rows.middleCols(begin, size);
  });
  return square;
}

/// left * right, in whichever way is quicker.
inline Matrix product_by_nonzeros(const Matrix& left, const Matrix& right) {
  return is_mostly_zero(left) ? sparse_product(nonzeros_of(left), right) : product(left, right);
}

}  // namespace detail
}  // namespace collocus
