// A polytope in the variables that its equalities leave free.
//
// Equalities are removed by substitution rather than by an orthogonal basis, so that the free
// variables stay the user's own and sparse constraints stay sparse.
#pragma once

#include <algorithm>
#include <cmath>
#include <collocus/core/dense.hpp>
#include <collocus/core/random.hpp>
#include <collocus/regions/errors.hpp>
#include <vector>

namespace collocus {

inline constexpr Index max_variables = 5'000;
inline constexpr Index max_coefficients = 100'000'000;

/// The points x with A x <= b and A_eq x = b_eq. An entry of b may be infinite.
struct Polytope {
  View a;
  View b;
  View a_eq{};
  View b_eq{};
};

namespace detail {

inline void check_polytope(const Polytope& polytope) {
  const Index n = polytope.a.cols();
  require(n > 0, "A: needs at least one column");
  require(n <= max_variables, "A: ", n, " variables is above the limit of ", max_variables);
  require((polytope.a.rows() + polytope.a_eq.rows()) * n <= max_coefficients,
          "A: rows times columns is above the limit of ", max_coefficients);
  require(polytope.b.rows() == polytope.a.rows() && polytope.b.cols() <= 1,
          "b: expected one value for each of the ", polytope.a.rows(), " rows of A, got ",
          polytope.b.rows() * polytope.b.cols());
  require(polytope.a_eq.rows() == 0 || polytope.a_eq.cols() == n, "A_eq: expected ", n,
          " columns, got ", polytope.a_eq.cols());
  require(polytope.b_eq.rows() == polytope.a_eq.rows() && polytope.b_eq.cols() <= 1,
          "b_eq: expected one value for each of the ", polytope.a_eq.rows(), " rows of A_eq, got ",
          polytope.b_eq.rows() * polytope.b_eq.cols());
  require_usable(polytope.a, "A");
  require_usable(polytope.a_eq, "A_eq");
  require_usable(polytope.b_eq, "b_eq");
  for (Index i = 0; i < polytope.b.rows(); ++i)
    require(!is_nan(polytope.b(i)), "b: NaN in row ", i);
}

/// Each variable's rough place and scale, from the rows that bound it alone or else from the
/// others.
struct Guess {
  Vector point;
  Vector scale;
  Vector entries;  ///< How many variables each row has.

  Guess(const Eigen::Ref<const Matrix>& a, const Vector& b)
      : point(a.cols()), scale(a.cols()), entries(by_rows(a, [](const auto& rows) {
          return (rows.array() != 0).template cast<double>().rowwise().sum().eval();
        })) {
    for (Index j = 0; j < a.cols(); ++j) {
      poll();
      double low = -largest_value;
      double high = largest_value;
      std::vector<double> reaches;
      for (Index i = 0; i < a.rows(); ++i) {
        if (a(i, j) == 0) continue;
        const double reach = b[i] / a(i, j);
        if (entries[i] == 1 && a(i, j) > 0) high = std::min(high, reach);
        if (entries[i] == 1 && a(i, j) < 0) low = std::max(low, reach);
        if (reach != 0) reaches.push_back(std::abs(reach));
      }
      const auto middle = reaches.begin() + (length(reaches) / 4);
      std::nth_element(reaches.begin(), middle, reaches.end());
      scale[j] = reaches.empty() ? 1 : *middle;
      if (high > low) scale[j] = std::min(scale[j], (high - low) / 2);
      point[j] = std::min(std::max(0.0, low + scale[j]), high - scale[j]);
    }
  }
};

class FlatSet {
 public:
  explicit FlatSet(const Polytope& polytope) {
    check_polytope(polytope);
    const Index n = polytope.a.cols();
    std::vector<Label> finite;
    for (Label i = 0; i < polytope.b.rows(); ++i) {
      if (is_usable(polytope.b(i))) {
        finite.push_back(i);
      } else if (polytope.b(i) < 0) {
        throw EmptyRegionError(text("the region is empty: b is minus infinity in row ", i));
      }
    }
    const Index m = length(finite);
    const Index equalities = polytope.a_eq.rows();
    // The last n rows say -x <= 0, and so track each variable as a function of the free ones.
    rows_ = Matrix::Zero(m + equalities + n, n + 1);
    parallel_blocks(
        m, 256,
        [&](Index begin, Index size) {
          const Eigen::Map<const Labels> some(&finite[begin], size);
          rows_.middleRows(begin, size) << polytope.a.take(some), polytope.b.take(some);
        },
        m * n > 100'000);
    if (equalities > 0)
      rows_.middleRows(m, equalities) << polytope.a_eq.copy(), polytope.b_eq.copy();
    rows_.bottomRows(n).diagonal().setConstant(-1);
    const Vector largest = largest_entries();
    // Powers of two scale the rows without rounding.
    rows_ = largest
                .unaryExpr([](double x) {
                  return x > 0 ? std::ldexp(1.0, -std::max(std::ilogb(x), -1'000)) : 1.0;
                })
                .asDiagonal() *
            rows_;
    poll();
    sizes_ = rows_.cwiseAbs();
    for (Label i = 0; i < m; ++i) inequalities_.push_back(i);
    for (Label j = 0; j < n; ++j) free_.push_back(j);
    scale_ = Guess(rows_.topLeftCorner(m, n), rows_.col(n).head(m)).scale;
    for (Index e = 0; e < equalities; ++e) substitute(m + e);
    tidy();
  }

  /// The inequalities that remain, on the free variables.
  [[nodiscard]] Matrix a() const {
    poll();
    return rows_(inequalities_, free_);
  }
  [[nodiscard]] Vector b() const { return rows_.col(last())(inequalities_); }

  /// The size of the terms that were summed to give each entry of b, which sets its rounding.
  [[nodiscard]] Vector b_sizes() const { return sizes_.col(last())(inequalities_); }

  /// x = origin + basis * (the free variables).
  [[nodiscard]] Vector origin() const { return rows_.col(last()).tail(last()); }
  [[nodiscard]] Matrix basis() const { return -rows_.bottomRows(last())(every, free_); }
  [[nodiscard]] const std::vector<Label>& free() const { return free_; }

  /// Turns some of the remaining inequalities into equalities.
  void flatten(const std::vector<Label>& positions) {
    for (const Label position : positions) substitute(inequalities_[position]);
    tidy();
  }

 private:
  static constexpr double rounding = 1e-12;  // What is left of a sum below this share is zero.

  [[nodiscard]] Index last() const { return rows_.cols() - 1; }

  static constexpr const char* conflict = "the region is empty: its constraints conflict";

  [[nodiscard]] Vector largest_entries() const {
    return by_rows(rows_.leftCols(last()),
                   [](const auto& rows) { return rows.cwiseAbs().rowwise().maxCoeff().eval(); });
  }

  void substitute(Index e) {
    // Solving for the widest variable keeps the narrow ones from drowning in its rounding.
    Index pivot = 0;
    if (rows_.row(e).head(last()).cwiseAbs().cwiseProduct(scale_.transpose()).maxCoeff(&pivot) ==
        0) {
      if (std::abs(rows_(e, last())) > 100 * rounding * sizes_(e, last()))
        throw EmptyRegionError(conflict);
      return;
    }
    const RowVector equation = rows_.row(e) / rows_(e, pivot);
    const double constant_size = sizes_(e, last()) / std::abs(rows_(e, pivot));
    const Vector factors = rows_.col(pivot);
    std::vector<Label> touched;
    for (Label i = 0; i < factors.size(); ++i) {
      if (factors[i] != 0) touched.push_back(i);
    }
    poll();
    parallel_for(
        rows_.cols(),
        [&](Index j) {
          if (equation[j] == 0 && j < last()) return;
          const double size = j < last() ? std::abs(equation[j]) : constant_size;
          for (const Label i : touched) {
            sizes_(i, j) = std::max(sizes_(i, j), std::abs(factors[i]) * size);
            rows_(i, j) -= factors[i] * equation[j];
            if (j < last() && std::abs(rows_(i, j)) <= rounding * sizes_(i, j)) rows_(i, j) = 0;
          }
        },
        length(touched) * rows_.cols() > 100'000);
    free_.erase(std::find(free_.begin(), free_.end(), pivot));
  }

  /// Drops rows that say nothing, and all but the tightest of parallel rows.
  void tidy() {
    require(origin().unaryExpr(&is_usable).all(),
            "the equalities put a variable beyond 1e300; check their scale");
    Random random(0);
    const Vector probe = Vector::NullaryExpr(last(), [&] { return random.uniform() - 0.5; });
    const Vector norms = largest_entries();
    const Vector keys =
        (rows_.leftCols(last()) * probe).cwiseQuotient(norms.cwiseMax(1 / largest_value));
    std::sort(inequalities_.begin(), inequalities_.end(),
              [&](Label i, Label j) { return std::pair(keys[i], i) < std::pair(keys[j], j); });
    const auto parallel = [&](Label i, Label j) {
      if (keys[i] - keys[j] > 1e-13) return false;
      const RowVector first = rows_.row(i).head(last()) / norms[i];
      return ((first - rows_.row(j).head(last()) / norms[j]).array().abs() <=
              1e-15 * first.array().abs())
          .all();
    };
    std::vector<Label> kept;
    for (const Label i : inequalities_) {
      if (norms[i] == 0) {
        if (rows_(i, last()) < -100 * rounding * sizes_(i, last()))
          throw EmptyRegionError(conflict);
      } else if (kept.empty() || !parallel(i, kept.back())) {
        kept.push_back(i);
      } else if (rows_(i, last()) / norms[i] < rows_(kept.back(), last()) / norms[kept.back()]) {
        kept.back() = i;
      }
    }
    std::sort(kept.begin(), kept.end());
    inequalities_ = std::move(kept);
  }

  Matrix rows_;   ///< [A b].
  Matrix sizes_;  ///< The largest term that went into each entry.
  Vector scale_;
  std::vector<Label> inequalities_;
  std::vector<Label> free_;
};

}  // namespace detail
}  // namespace collocus
