// Array types, and a view of the caller's memory.
#pragma once

#include <Eigen/Core>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace collocus {

using Eigen::Index;
using Matrix = Eigen::MatrixXd;
using Vector = Eigen::VectorXd;
using RowVector = Eigen::RowVectorXd;
using Array = Eigen::ArrayXd;
using RowMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// Row numbers and labels. 32 bits halve the memory of the per-row arrays.
using Label = std::int32_t;
using Labels = Eigen::Matrix<Label, Eigen::Dynamic, 1>;

inline constexpr double pi = 3.14159265358979323846;

/// A read-only matrix of doubles in memory that the caller keeps alive. Strides count elements.
class View {
 public:
  View() = default;
  View(const double* data, Index rows, Index cols, Index row_stride, Index col_stride)
      : data_(data), rows_(rows), cols_(cols), row_stride_(row_stride), col_stride_(col_stride) {}

  /// Row-major memory with no padding.
  View(const double* data, Index rows, Index cols) : View(data, rows, cols, cols, 1) {}

  /// Any Eigen matrix, map or block.
  template <class Derived>
  View(const Eigen::DenseBase<Derived>& m)  // NOLINT(misc-explicit-constructor)
      : View(m.derived().data(), m.rows(), m.cols(), m.derived().rowStride(),
             m.derived().colStride()) {}

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index cols() const { return cols_; }
  [[nodiscard]] bool empty() const { return rows_ == 0 || cols_ == 0; }

  const double& operator()(Index row, Index col = 0) const {
    return data_[(row * row_stride_) + (col * col_stride_)];
  }

  [[nodiscard]] Matrix copy() const {
    return Matrix::NullaryExpr(rows_, cols_, [this](Index i, Index j) { return (*this)(i, j); });
  }

  /// A copy of the listed rows.
  template <class Rows>
  [[nodiscard]] Matrix take(const Rows& rows) const {
    return Matrix::NullaryExpr(static_cast<Index>(rows.size()), cols_,
                               [&](Index i, Index j) { return (*this)(rows.data()[i], j); });
  }

 private:
  const double* data_ = nullptr;
  Index rows_ = 0;
  Index cols_ = 0;
  Index row_stride_ = 0;
  Index col_stride_ = 0;
};

namespace detail {

/// Selects all rows or columns. Its name in Eigen differs between versions 3.4 and 5.
inline const Eigen::internal::all_t every{};

template <class Container>
Index length(const Container& items) {
  return static_cast<Index>(items.size());
}

inline Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }

inline double real(Index count) { return static_cast<double>(count); }

/// 0, 1, ..., count - 1.
inline Labels first_labels(Index count) {
  return Labels::NullaryExpr(count, [](Index i) { return static_cast<Label>(i); });
}

inline Labels to_labels(const std::vector<Label>& items) {
  return Eigen::Map<const Labels>(items.data(), length(items));
}

}  // namespace detail
}  // namespace collocus
