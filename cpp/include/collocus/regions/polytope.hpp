// A polytope as the caller gives it, and as a list of sparse rows.
#pragma once

#include <algorithm>
#include <cmath>
#include <collocus/core/parallel.hpp>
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

struct Term {
  Label column;
  double value;
};

/// The sum of the terms is at most `right`, or equal to it.
struct LinearRow {
  std::vector<Term> terms;
  double right = 0;

  /// Scaled by a power of two, which rounds nothing, so that its largest term is near 1.
  static LinearRow scaled(const View& a, const View& b, Index i) {
    constexpr int least_exponent = -1'000;  // Its negative is still the exponent of a double.
    double largest = 0;
    Index count = 0;
    for (Index j = 0; j < a.cols(); ++j) {
      largest = std::max(largest, std::abs(a(i, j)));
      count += a(i, j) != 0 ? 1 : 0;
    }
    const double factor =
        largest > 0 ? std::ldexp(1.0, -std::max(std::ilogb(largest), least_exponent)) : 1;
    LinearRow row{{}, factor * b(i)};
    row.terms.reserve(count);
    for (Label j = 0; j < a.cols(); ++j) {
      if (factor * a(i, j) != 0) row.terms.push_back({j, factor * a(i, j)});
    }
    return row;
  }
};

/// The rows of A and then those of A_eq. They never change, and every verdict is checked on them.
struct LinearSystem {
  Index variables;
  Index inequalities;
  std::vector<LinearRow> rows;

  explicit LinearSystem(const Polytope& polytope)
      : variables(polytope.a.cols()), inequalities(polytope.a.rows()) {
    check_polytope(polytope);
    rows.resize(inequalities + polytope.a_eq.rows());
    parallel_for(
        length(rows),
        [&](Index i) {
          rows[i] = i < inequalities
                        ? LinearRow::scaled(polytope.a, polytope.b, i)
                        : LinearRow::scaled(polytope.a_eq, polytope.b_eq, i - inequalities);
        },
        length(rows) * variables > 100'000);
    for (Label i = 0; i < length(rows); ++i) {
      if (i >= inequalities || is_usable(polytope.b(i))) {
        require(is_usable(rows[i].right) || (i < inequalities && rows[i].right > 0),
                "the constraints put a variable beyond 1e300; check their scale");
      } else if (polytope.b(i) < 0) {
        throw EmptyRegionError({i}, inequalities);
      }
      if (!is_usable(rows[i].right)) rows[i] = {};  // No bound at all is written as 0 <= 0.
    }
  }

  /// The directions in which the polytope goes on for ever.
  [[nodiscard]] LinearSystem recession_cone() const {
    LinearSystem cone = *this;
    for (LinearRow& row : cone.rows) row.right = 0;
    return cone;
  }
};

/// One variable's rough place and scale, from the rows that bound it alone or else from the others.
class Guess {
 public:
  /// Takes in a row with this coefficient, in which the variable may be `alone`.
  void add(double coefficient, double right, bool alone) {
    const double reach = right / coefficient;
    if (alone && coefficient > 0) high_ = std::min(high_, reach);
    if (alone && coefficient < 0) low_ = std::max(low_, reach);
    if (reach != 0 && is_usable(reach)) reaches_.push_back(std::abs(reach));
  }

  /// The lower quartile of how far the rows let it go, within half of its own range.
  double scale() {
    const auto quartile = reaches_.begin() + (length(reaches_) / 4);
    std::nth_element(reaches_.begin(), quartile, reaches_.end());
    const double usual = reaches_.empty() ? 1 : *quartile;
    return high_ > low_ ? std::min(usual, (high_ - low_) / 2) : usual;
  }

  /// The place nearest to zero that is `scale` inside its own bounds.
  [[nodiscard]] double place(double scale) const {
    return std::min(std::max(0.0, low_ + scale), high_ - scale);
  }

 private:
  double low_ = -largest_value;
  double high_ = largest_value;
  std::vector<double> reaches_;
};

inline Vector guessed_scales(const LinearSystem& system) {
  constexpr Index enough_terms = 2'000'000;  // A sample of a larger system's rows guesses as well.
  Index terms = 0;
  for (const LinearRow& row : system.rows) terms += length(row.terms);
  std::vector<Guess> guesses(system.variables);
  for (Index i = 0; i < length(system.rows); ++i) {
    const LinearRow& row = system.rows[i];
    const bool alone = row.terms.size() == 1;
    if (!alone && i % (1 + (terms / enough_terms)) != 0) continue;
    for (const Term& term : row.terms) guesses[term.column].add(term.value, row.right, alone);
  }
  Vector scales(system.variables);
  for (Index j = 0; j < scales.size(); ++j) scales[j] = guesses[j].scale();
  return scales;
}

}  // namespace detail
}  // namespace collocus
