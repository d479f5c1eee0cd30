// Quadratic and rational quadratic models, with their derivatives.
#pragma once

#include <collocus/core/checks.hpp>
#include <collocus/core/cloud.hpp>
#include <collocus/core/parallel.hpp>

namespace collocus {

namespace detail {

/// Whether z' form z has terms of the second order.
inline bool is_curved(const Matrix& form) {
  return !form.bottomRightCorner(form.rows() - 1, form.cols() - 1).isZero(0);
}

}  // namespace detail

/// z' N z / z' D z, where z is 1 followed by the model's own variables. N and D are symmetric.
struct Model {
  Labels variables;
  Matrix numerator;
  Matrix denominator{};  ///< Empty for a plain quadratic.
  /// If set, terms of the second order are taken to be zero, and cost nothing.
  bool known_linear = false;

  [[nodiscard]] bool is_linear() const { return !is_rational() && !detail::is_curved(numerator); }

  [[nodiscard]] bool is_rational() const { return denominator.size() > 0; }

  /// The value at a point that holds every variable.
  template <class Point>
  [[nodiscard]] double operator()(const Point& x) const {
    return is_rational() ? form(numerator, x) / form(denominator, x) : form(numerator, x);
  }

  /// Derivatives in the model's own variables.
  struct Jet {
    double value = 0;
    Vector gradient;
    Matrix hessian;
  };

  template <class Point>
  void differentiate(const Point& x, Jet& jet) const {
    differentiate(numerator, x, jet);
    if (!is_rational()) return;
    Jet below;
    differentiate(denominator, x, below);
    jet.value /= below.value;
    jet.gradient = (jet.gradient - jet.value * below.gradient) / below.value;
    const Matrix mixed = jet.gradient * below.gradient.transpose();
    jet.hessian =
        (jet.hessian - jet.value * below.hessian - mixed - mixed.transpose()) / below.value;
  }

  void check(Index dimensions) const {
    const Index size = variables.size() + 1;
    detail::require(
        numerator.rows() == size && numerator.cols() == size &&
            (!is_rational() || (denominator.rows() == size && denominator.cols() == size)),
        "model: ", size - 1, " variables need matrices of ", size, " by ", size);
    detail::require(size == 1 || (variables.minCoeff() >= 0 && variables.maxCoeff() < dimensions),
                    "model: its variables must be numbered from 0 to ", dimensions - 1);
    detail::require_usable(numerator, "model");
    detail::require_usable(denominator, "denominator");
  }

 private:
  template <class Point>
  [[nodiscard]] double form(const Matrix& q, const Point& x) const {
    double sum = q(0, 0);
    if (known_linear) {
      for (Index i = 0; i < variables.size(); ++i) sum += 2 * q(i + 1, 0) * x[variables[i]];
      return sum;
    }
    for (Index i = 0; i < variables.size(); ++i) {
      const double* column = q.col(i + 1).data();
      double row = column[0];
      for (Index j = 0; j < i; ++j) row += column[j + 1] * x[variables[j]];
      sum += x[variables[i]] * ((2 * row) + (column[i + 1] * x[variables[i]]));
    }
    return sum;
  }

  template <class Point>
  void differentiate(const Matrix& q, const Point& x, Jet& jet) const {
    const Index k = variables.size();
    jet.value = form(q, x);
    jet.hessian = 2 * q.bottomRightCorner(k, k);
    jet.gradient = 2 * q.col(0).tail(k);
    for (Index j = 0; j < k; ++j) jet.gradient += jet.hessian.col(j) * x[variables[j]];
  }
};

namespace detail {

/// z' q z for each row z of a matrix whose first column is ones.
inline Vector forms(const Matrix& q, const Matrix& z, bool linear) {
  const Index k = z.cols() - 1;
  if (linear) return (z.rightCols(k) * (2 * q.col(0).tail(k))).array() + q(0, 0);
  Vector sums = Vector::Zero(z.rows());
  Vector row(z.rows());
  for (Index i = 0; i <= k; ++i) {
    row.noalias() = z.leftCols(i) * q.col(i).head(i);
    sums += z.col(i).cwiseProduct((2 * row) + (q(i, i) * z.col(i)));
  }
  return sums;
}

}  // namespace detail

/// A row for each point: the value, followed if asked by the gradient in the model's variables.
inline RowMatrix evaluate(const Model& model, const View& points, bool with_gradient = false) {
  using namespace detail;
  model.check(points.cols());
  const Index k = model.variables.size();
  RowMatrix result(points.rows(), with_gradient ? 1 + k : 1);
  const bool linear = model.is_linear();
  parallel_blocks(points.rows(), block_rows, [&](Index begin, Index size) {
    Matrix z = Matrix::Ones(size, 1 + k);
    for (Index j = 0; j < k; ++j) {
      for (Index i = 0; i < size; ++i) z(i, 1 + j) = points(begin + i, model.variables[j]);
    }
    auto values = result.col(0).segment(begin, size);
    values = forms(model.numerator, z, linear);
    if (model.is_rational()) values.array() /= forms(model.denominator, z, false).array();
    Model::Jet jet;
    for (Index i = begin; with_gradient && i < begin + size; ++i) {
      model.differentiate(Vector::NullaryExpr(points.cols(), [&](Index j) { return points(i, j); }),
                          jet);
      result.row(i).tail(k) = jet.gradient;
    }
  });
  return result;
}

}  // namespace collocus
