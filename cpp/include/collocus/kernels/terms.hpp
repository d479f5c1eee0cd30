// Kernels on a fixed set of points, as terms that add up.
//
// A term has `means`, its mean over the samples at each point; `diagonal()`; and `column(c)`, a
// function that adds its values between point c and the points from `begin` on to a block.
#pragma once

#include <collocus/kernels/sums.hpp>
#include <tuple>
#include <utility>

namespace collocus::detail {

/// A kernel of the distance, with 1 on its diagonal.
template <class Kernel>
struct DistanceTerm {
  Kernel kernel;
  Cloud<double> points;
  Vector means;

  [[nodiscard]] Vector diagonal() const { return Vector::Ones(points.rows()); }

  [[nodiscard]] auto column(Index c) const {
    return [this, point = RowVector(points.points().row(c))](Index begin, BlockArray& out) {
      out += kernel_block(kernel, points, begin, out.size(), point.data());
    };
  }
};

/// F F', for explicit functions F with a row for each point.
struct FeatureTerm {
  Matrix features;
  Vector means;

  [[nodiscard]] Vector diagonal() const { return features.rowwise().squaredNorm(); }

  [[nodiscard]] auto column(Index c) const {
    return [this, own = Vector(features.row(c).transpose())](Index begin, BlockArray& out) {
      out.matrix().noalias() += features.middleRows(begin, out.size()) * own;
    };
  }
};

/// A sum of terms, which is a term itself.
template <class... Terms>
struct SumOfTerms {
  Vector means;
  std::tuple<Terms...> terms;

  explicit SumOfTerms(Terms... parts) : means((... + parts.means)), terms(std::move(parts)...) {}

  [[nodiscard]] Vector diagonal() const {
    return std::apply([](const auto&... term) { return Vector((... + term.diagonal())); }, terms);
  }

  [[nodiscard]] auto column(Index c) const {
    const auto sum = [](const auto&... columns) {
      return [columns...](Index begin, BlockArray& out) { (columns(begin, out), ...); };
    };
    return std::apply([&](const auto&... term) { return sum(term.column(c)...); }, terms);
  }
};

}  // namespace collocus::detail
