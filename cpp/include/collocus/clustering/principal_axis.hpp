// The direction in which rows spread most, by the Lanczos method. It needs only products with the
// scatter matrix, where Eigen's solver needs the matrix itself and d^3 steps.
#pragma once

#include <algorithm>
#include <cmath>
#include <collocus/core/progress.hpp>
#include <collocus/core/random.hpp>

namespace collocus::detail {

/// The leading part of a symmetric tridiagonal matrix, whose eigenvalues are from 0 to 1.
struct Tridiagonal {
  Vector diagonal;
  Vector below;  ///< Positive. Entry i links rows i and i + 1.
  Index size = 0;

  /// The top eigenvector, by inverse iteration.
  [[nodiscard]] Vector top_vector() const {
    constexpr double shift = 1e-11;  // Above the eigenvalue's rounding error, far below a real gap.
    const double level = top_value() + shift;
    Vector inverse(size);  // Of the pivots of level - T.
    for (Index i = 0; i < size; ++i)
      inverse[i] =
          1 / (level - diagonal[i] - (i > 0 ? below[i - 1] * below[i - 1] * inverse[i - 1] : 0));
    Vector x = Vector::Ones(size);
    for (int pass = 0; pass < 3; ++pass) {
      for (Index i = 1; i < size; ++i) x[i] += below[i - 1] * inverse[i - 1] * x[i - 1];
      x[size - 1] *= inverse[size - 1];
      for (Index i = size - 2; i >= 0; --i) x[i] = (x[i] + (below[i] * x[i + 1])) * inverse[i];
    }
    return x.normalized();
  }

  /// Laguerre's iteration on the determinant, which falls to the top root from above.
  [[nodiscard]] double top_value() const {
    const double n = real(size);
    double level = diagonal.head(size).maxCoeff() + (2 * below.head(size).maxCoeff());
    for (int iteration = 0; iteration < 100; ++iteration) {
      double inverse = 0;  // Of a pivot, followed by its two derivatives over itself.
      double slope = 0;
      double bend = 0;
      double g = 0;
      double h = 0;
      for (Index i = 0; i < size; ++i) {
        const double pull = i > 0 ? below[i - 1] * below[i - 1] * inverse : 0;
        if (level - diagonal[i] - pull < 1e-30) return level;
        inverse = 1 / (level - diagonal[i] - pull);
        bend = pull * (bend - (2 * slope * slope)) * inverse;
        slope = (1 + (pull * slope)) * inverse;
        g += slope;
        h += (slope * slope) - bend;
      }
      const double step = n / (g + std::sqrt(std::max((n - 1) * ((n * h) - (g * g)), 0.0)));
      level -= step;
      if (step < 1e-13) break;
    }
    return level;
  }
};

/// The top eigenvector, with its largest entry positive. scatter(v, out) multiplies by a positive
/// semidefinite matrix of d rows, whose trace is given.
template <class Scatter>
Vector principal_axis(Index d, double trace, const Scatter& scatter) {
  constexpr double tolerance = 1e-11;
  const Index most = std::min<Index>(d, 400);
  Matrix basis(d, most);
  Tridiagonal t{Vector(most), Vector(most)};
  Random random(0);
  Vector next = Vector::NullaryExpr(d, [&] { return random.uniform(); }).normalized();
  Vector shares(most);
  for (Index j = 0;; ++j) {
    basis.col(j) = next;
    scatter(basis.col(j), next);
    next /= trace;
    t.diagonal[j] = next.dot(basis.col(j));
    next -= t.diagonal[j] * basis.col(j);
    if (j > 0) next -= t.below[j - 1] * basis.col(j - 1);
    t.size = j + 1;
    const auto known = basis.leftCols(t.size);  // Rounding would bring these back.
    shares.head(t.size).noalias() = known.transpose().lazyProduct(next);
    next.noalias() -= known * shares.head(t.size);
    t.below[j] = next.norm();
    const bool exhausted = t.size == most || t.below[j] < tolerance;
    if (exhausted || t.size % 8 == 0) {
      const Vector top = t.top_vector();
      if (exhausted || t.below[j] * std::abs(top[j]) < tolerance) {
        const Vector axis = known * top;
        return axis.maxCoeff() < -axis.minCoeff() ? Vector(-axis) : axis;
      }
      poll();
    }
    next /= t.below[j];
  }
}

}  // namespace collocus::detail
