// A long series of outputs as a few principal components (Higdon, Gattiker, Williams and Rightley
// 2008), found by a randomised range finder (Halko, Martinsson and Tropp 2011).
#pragma once

#include <algorithm>
#include <collocus/core/dense.hpp>
#include <collocus/core/random.hpp>
#include <collocus/kernels/polynomials.hpp>

namespace collocus::detail {

/// The outputs are about scores * loadings, plus `centre` in every row.
struct Components {
  Matrix scores;    ///< A row for each run.
  Matrix loadings;  ///< A column for each output.
  RowVector centre;
  Vector residual;         ///< The root mean square of what is left of each output.
  double worst_share = 0;  ///< The largest residual, over its output's standard deviation.
};

/// Each output counts alike, whatever its size. `weights` are the rule's: they give the centre, so
/// that what the components leave is averaged by the rule.
inline Components principal_components(const Matrix& y, const Vector& weights) {
  constexpr Index most = 32;       // Each costs as much as an output fitted alone.
  constexpr Index spare = 8;       // Further directions, which make the leading ones accurate.
  constexpr double enough = 1e-6;  // A component this much smaller than the first is rounding.
  const Index k = y.rows();
  const RowVector first = y.row(0);
  Matrix z = y.rowwise() - first;
  const RowVector mean = (z / real(k)).colwise().sum();
  z.rowwise() -= mean;
  const RowVector size =
      (z.colwise().stableNorm() / std::sqrt(real(k))).cwiseMax(1 / largest_value);
  z *= size.cwiseInverse().asDiagonal();
  Random random(0);
  const Index width = std::min(most + spare, k);
  Matrix basis = Matrix::NullaryExpr(k, width, [&] { return random.normal(); });
  const Vector even = Vector::Constant(k, 1 / real(k));
  for (int pass = 0; pass < 3; ++pass) {
    const Matrix across =
        product(z.transpose(), basis).colwise().normalized().unaryExpr([](double x) {
          return is_finite(x) ? x : 0.0;
        });
    basis = orthonormal(product(z, across), Vector::Zero(width), even).values;
  }
  const Matrix projected = product(z.transpose(), basis) / real(k);
  const auto solver = eigensystem(projected.transpose() * projected);
  const Vector& variances = solver.eigenvalues();
  const Index count = std::clamp<Index>(
      (variances.array() > enough * enough * variances[width - 1]).count(), 1, most);
  const Matrix axes = solver.eigenvectors().rightCols(count).rowwise().reverse();
  Components result{basis * axes, (projected * axes).transpose(), {}, {}};
  z -= product(result.scores, result.loadings);
  const RowVector shares = z.colwise().norm() / std::sqrt(real(k));
  result.loadings *= size.asDiagonal();
  result.centre = first + mean + (weights.transpose() * z).cwiseProduct(size);
  result.residual = shares.cwiseProduct(size);
  result.worst_share = shares.maxCoeff();
  return result;
}

}  // namespace collocus::detail
